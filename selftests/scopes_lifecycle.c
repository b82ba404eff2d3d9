// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A scope matches by path: it outlives its directory and its mount, and pins neither. */
#include <sys/ioctl.h>
#include <sys/uio.h>

#include <linux/btrfs.h>
#include <linux/fuse.h>

#include "scopes.h"

#define STATS "-e syscall.newfstatat --count-only"

/* Counts the test's own calls. After a flush the reader has seen every change of the mounts. */
static struct run *count_self(const char *options)
{
	return count_start(STATS " -p %d --no-children %s", getpid(), options);
}

static long long get_last_number(const struct run *run, const char *member)
{
	return get_json_number(SUMMARY(run), member);
}

TEST(a_scope_survives_deletion_and_remounting)
{
	const char *device = create_formatted_device("ext4"), *root = make_directory("mnt");
	struct run *run;

	OK(mount(device, root, "ext4", 0, NULL));
	make_directory("mnt/S");
	run = count_self("--path mnt/S -b file");

	OK(rmdir("mnt/S"));
	stat_path("mnt/S/gone");
	count_flush(run);
	EXPECT_EQ(0, get_last_number(run, "total.calls"));
	EXPECT_EQ(1, get_last_number(run, "health.scope_missing"));

	OK(mkdir("mnt/S", 0755));
	stat_path("mnt/S/again");
	count_flush(run);
	EXPECT_EQ(1, CALLS(run, textf("file=%s/S/again", root)));
	count_flush(run);
	EXPECT_EQ(0, get_last_number(run, "health.scope_missing"));

	/* It keeps nothing busy, and what lies under the mount is not the scope. */
	OK(umount(root));
	OK(mkdir("mnt/S", 0755));
	count_flush(run);
	stat_path("mnt/S/underneath");
	count_flush(run);
	EXPECT_EQ(0, get_last_number(run, "total.calls"));
	EXPECT_EQ(1, get_last_number(run, "health.scope_missing"));

	OK(mount("tmpfs", root, "tmpfs", 0, NULL));
	OK(mkdir("mnt/S", 0755));
	count_flush(run);
	count_flush(run);
	stat_path("mnt/S/remounted");
	/* A new mount below it counts at once, and its files keep their names once it is gone. */
	OK(mkdir("mnt/S/sub", 0755));
	OK(kill(run->pid, SIGSTOP));
	OK(mount("tmpfs", "mnt/S/sub", "tmpfs", 0, NULL));
	stat_path("mnt/S/sub/fleeting");
	OK(umount("mnt/S/sub"));
	OK(kill(run->pid, SIGCONT));
	count_stop(run);
	EXPECT_EQ(1, CALLS(run, textf("file=%s/S/remounted", root)));
	EXPECT_EQ(1, CALLS(run, textf("file=%s/S/sub/fleeting", root)));
	EXPECT_EQ(3, TOTAL(run, "calls"));
	EXPECT_EQ(0, get_last_number(run, "health.scope_missing"));
}

/*
 * How many scopes the next summary finds missing. A change that the reader sees only as it writes
 * that one reaches into the second, but the third must find none.
 */
static long long count_missing_scopes(struct run *run)
{
	long long missing;

	count_flush(run);
	missing = get_last_number(run, "health.scope_missing");
	count_flush(run);
	count_flush(run);
	EXPECT_EQ(0, get_last_number(run, "health.scope_missing"));
	return missing;
}

TEST(a_mount_that_changes_what_is_in_scope_elsewhere_is_reported, .where = HOST_ONLY)
{
	struct run *run;

	OK(chdir(mount_filesystem("ext4", "ext4")));
	make_directory("S/bound");
	mount_filesystem("tmpfs", "out/nested");
	run = count_self("--path S");

	mount_filesystem("tmpfs", "S/fresh");
	EXPECT_EQ(0, count_missing_scopes(run));
	OK(mount("out", "S/bound", NULL, MS_BIND, NULL));
	EXPECT_EQ(1, count_missing_scopes(run));
	OK(umount("S/bound"));
	EXPECT_EQ(1, count_missing_scopes(run));
	/* The second change wakes the reader, and must not hide the first. */
	OK(rename("out", "S/in"));
	mount_filesystem("tmpfs", "unrelated");
	EXPECT_EQ(1, count_missing_scopes(run));
}

TEST(a_bound_file_stays_in_scope_when_its_source_is_replaced)
{
	const char *scope = make_directory("S");
	struct run *run;

	touch("S/conf");
	touch("source");
	touch("new");
	OK(mount("source", "S/conf", NULL, MS_BIND, NULL));
	OK(rename("new", "source"));
	run = count_self("--path S -b file");
	for (int i = 0; i < 2; i++) {
		OK(stat_path("S/conf"));
		OK(stat_path("source"));
	}
	count_stop(run);
	EXPECT_EQ(2, CALLS(run, textf("file=%s/conf", scope)));
	EXPECT_EQ(2, TOTAL(run, "calls"));
	EXPECT_TRUE(IS_COMPLETE(run));
}

TEST(a_scope_is_missing_if_it_was_replaced_but_not_if_evicted, .where = HOST_ONLY)
{
	const char *root = mount_filesystem("ext4", "mnt");
	struct run *run;

	make_directory("mnt/large/S");
	for (int name = 0; name < 30000; name++)
		touch(textf("mnt/large/%d", name));
	make_directory("mnt/S");
	run = count_self("--path mnt/S --path mnt/large/S");
	touch("mnt/large/sibling");
	EXPECT_EQ(0, count_missing_scopes(run));

	OK(rmdir("mnt/S"));
	OK(mkdir("mnt/S", 0755));
	EXPECT_EQ(1, count_missing_scopes(run));

	/* Reconfiguring a filesystem empties its dentry cache. */
	touch("mnt/sibling");
	OK(mount(NULL, root, NULL, MS_REMOUNT, NULL));
	EXPECT_EQ(0, count_missing_scopes(run));
}

TEST(a_rename_above_a_file_moves_it_at_once, .where = HOST_ONLY)
{
	const char *scope = make_directory("S");
	struct run *run;
	int fd;

	make_directory("out/a/b");
	fd = OK(open("out/a/b/f", O_CREAT | O_RDONLY, 0644));
	run = count_self("--path S -b file");
	OK(stat_at(fd, "", AT_EMPTY_PATH));
	OK(rename("out/a", "S/a"));
	OK(stat_at(fd, "", AT_EMPTY_PATH));
	OK(rename("S/a", "S/z"));
	OK(stat_at(fd, "", AT_EMPTY_PATH));
	OK(unlink("S/z/b/f"));
	OK(stat_at(fd, "", AT_EMPTY_PATH));
	OK(rename("S/z", "out/a"));
	OK(stat_at(fd, "", AT_EMPTY_PATH));
	count_stop(run);

	EXPECT_EQ(1, CALLS(run, textf("file=%s/a/b/f", scope)));
	EXPECT_EQ(2, CALLS(run, textf("file=%s/z/b/f", scope)));
	EXPECT_EQ(3, TOTAL(run, "calls"));
}

static void send_fuse_reply(int fuse, const struct fuse_in_header *request, int error, void *body,
			    size_t size)
{
	struct fuse_out_header header = { sizeof(header) + size, error, request->unique };

	OK(writev(fuse, (struct iovec[]){ { &header, sizeof(header) }, { body, size } }, 2));
}

/* An empty filesystem that caches nothing, so that every access needs a reply. */
static void serve_fuse(int fuse)
{
	static __u64 buffer[FUSE_MIN_READ_BUFFER];
	const struct fuse_in_header *request = (void *)buffer;
	struct fuse_init_out init = { FUSE_KERNEL_VERSION, FUSE_KERNEL_MINOR_VERSION,
				      .max_write = 4096 };
	struct fuse_attr_out root = { .attr = { .ino = FUSE_ROOT_ID, .mode = S_IFDIR | 0755 } };

	while (read(fuse, buffer, sizeof(buffer)) > 0) {
		if (request->opcode == FUSE_INIT)
			send_fuse_reply(fuse, request, 0, &init, sizeof(init));
		else if (request->opcode == FUSE_GETATTR)
			send_fuse_reply(fuse, request, 0, &root, sizeof(root));
		else
			send_fuse_reply(fuse, request,
					request->opcode == FUSE_LOOKUP ? -ENOENT : -ENOSYS, NULL,
					0);
	}
	_exit(0);
}

static void stat_twice(void *path)
{
	stat_path(path);
	child_pause();
	stat_path(path);
}

TEST(a_hung_filesystem_does_not_hang_the_reader, .where = HOST_ONLY)
{
	int fuse = OK(open("/dev/fuse", O_RDWR | O_CLOEXEC));
	const char *root = make_directory("mnt");
	pid_t server, client;
	struct run *run;

	OK(mount("test", root, "fuse", 0,
		 textf("fd=%d,rootmode=40000,user_id=0,group_id=0", fuse)));
	server = OK(fork());
	if (!server)
		serve_fuse(fuse);
	OK(close(fuse));
	client = child_start(stat_twice, "mnt/f");
	run = count_start("-e syscall.newfstatat -p %d --fs mnt --path mnt -b file,fs", client);
	child_resume(client);

	OK(kill(server, SIGSTOP));
	child_wait(server);
	OK(kill(client, SIGCONT));
	wait_for_syscall(client, SYS_newfstatat);
	mount_filesystem("tmpfs", "elsewhere");
	count_flush(run);
	EXPECT_EQ(1, CALLS(run, textf("file=%s/f", root), textf("fs=%s", root)));
	EXPECT_EQ(1, get_last_number(run, "in_flight"));
	usleep(1000000);
	count_flush(run);
	EXPECT_STREQ(textf("%s/f", root), get_json_text(SUMMARY(run), "in_flight_calls.0.file"));
	EXPECT_MATCHES(get_json_text(SUMMARY(run), "in_flight_calls.0.wchan"), "request|fuse");
	EXPECT_TRUE(IS_COMPLETE(run));
	count_stop(run);
	OK(kill(server, SIGKILL));
}

static void make_subvolume(const char *directory, const char *name)
{
	struct btrfs_ioctl_vol_args arguments = { 0 };

	strcpy(arguments.name, name);
	OK(ioctl(OK(open(directory, O_RDONLY)), BTRFS_IOC_SUBVOL_CREATE, &arguments));
}

TEST(an_fs_on_btrfs_is_one_subvolume, .where = HOST_ONLY)
{
	const char *device = create_formatted_device("btrfs");
	struct run *run;

	OK(mount(device, make_directory("top"), "btrfs", 0, NULL));
	make_subvolume("top", "home");
	make_subvolume("top", "data");
	make_subvolume("top/home", "nested");
	OK(mount(device, make_directory("home"), "btrfs", 0, "subvol=home"));
	run = count_self("--fs top --fs home --fs top/data -b scope");
	stat_path("top/f");
	stat_path("top/home/f");
	stat_path("home/f");
	stat_at(AT_FDCWD, "top/home", AT_SYMLINK_NOFOLLOW);
	stat_path("top/data/f");
	stat_path("top/data");
	stat_path("home/nested/f");
	stat_at(AT_FDCWD, "home/nested", AT_SYMLINK_NOFOLLOW);
	count_stop(run);

	EXPECT_EQ(1, CALLS(run, "scope=top"));
	EXPECT_EQ(3, CALLS(run, "scope=home"));
	EXPECT_EQ(2, CALLS(run, "scope=top/data"));
	EXPECT_TRUE(IS_COMPLETE(run));
}

TEST(the_deepest_of_64_scopes_matches, .where = HOST_ONLY)
{
	char *options = "-b scope", *path = ".";
	struct run *run;

	for (int i = 0; i < MAX_SCOPES; i++) {
		path = textf("%s/d", path);
		make_directory(path);
		options = textf("%s --path %s", options, path);
	}
	run = count_self(options);
	for (path = strdup(path); strchr(path, '/'); *strrchr(path, '/') = '\0')
		stat_path(textf("%s/f", path));
	count_stop(run);
	EXPECT_EQ(MAX_SCOPES, NR_ROWS(run));
	EXPECT_EQ(MAX_SCOPES, TOTAL(run, "calls"));
}

TEST(a_scope_must_exist_and_an_fs_must_be_mounted, .where = HOST_ONLY)
{
	const char *root = mount_filesystem("tmpfs", "mnt");
	struct run *run = run_systally("--path mnt/nothing -- true");

	EXPECT_NE(0, run->status);
	EXPECT_CONTAINS(run->err, "--path mnt/nothing: No such file or directory");

	run = run_systally("--fs %s -- true", make_directory("mnt/directory"));
	EXPECT_NE(0, run->status);
	EXPECT_CONTAINS(run->err, textf("is not a mount point: it lies in %s.", root));
}

/* The same text is looked up each time, so a stale cache entry would show. */
TEST(a_path_is_resolved_again_after_any_change, .where = HOST_ONLY)
{
	const char *scope = make_directory("S"), *path = "out/a/b/f";
	struct run *run;

	make_directory("out/a/b");
	make_directory("S/in/b");
	run = count_start("-e syscall.faccessat -p %d --no-children --path S -b file", getpid());
	for (int i = 0; i < 2; i++)
		access_path(path);
	OK(mount("S/in", "out/a", NULL, MS_BIND, NULL));
	for (int i = 0; i < 2; i++)
		access_path(path);
	OK(umount("out/a"));
	access_path(path);
	OK(rename("out/a", "S/moved"));
	access_path(path);
	OK(symlink("../S/moved", "out/a"));
	access_path(path);
	count_stop(run);

	EXPECT_EQ(2, CALLS(run, textf("file=%s/in/b/f", scope)));
	EXPECT_EQ(1, CALLS(run, textf("file=%s/moved/b/f", scope)));
	EXPECT_EQ(3, TOTAL(run, "calls"));
}

TEST(a_stat_is_named_by_the_mount_that_it_traversed, .where = HOST_ONLY)
{
	const char *first = mount_filesystem("ext4", "first"), *second = make_directory("second");
	struct run *run;

	touch("first/f");
	run = count_self("-b file");
	for (int i = 0; i < 2; i++)
		OK(stat_path("first/f"));
	OK(mount(first, second, NULL, MS_BIND, NULL));
	OK(stat_path("second/f"));
	count_flush(run);
	for (int i = 0; i < 2; i++) {
		OK(stat_path("first/f"));
		OK(stat_path("second/f"));
	}
	count_stop(run);
	EXPECT_EQ(4, CALLS(run, textf("file=%s/f", first)));
	EXPECT_EQ(3, CALLS(run, textf("file=%s/f", second)));
}

/* A bare --fs goes by the device in the result, and a bare --path by the inode of the last stat. */
TEST(a_stat_is_not_mistaken_for_the_one_before, .where = HOST_ONLY)
{
	static const char *const options[] = { "--fs mnt", "--path mnt" };
	int fd;

	mount_filesystem("ext4", "mnt");
	make_directory("mnt/lower");
	make_directory("mnt/empty");
	touch("mnt/lower/f");
	OK(mount("overlay", make_directory("overlay"), "overlay", 0,
		 "lowerdir=mnt/lower:mnt/empty"));
	OK(symlink("mnt/lower/f", "link"));
	fd = OK(open("link", O_RDONLY));

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		struct run *run = count_self(options[i]);
		struct stat status;

		OK(stat_path("link"));
		OK(stat_path("/proc/version"));
		OK(syscall(SYS_fstat, fd, &status));
		OK(stat_path("/proc/version"));
		OK(stat_path("overlay/f"));
		OK(stat_at(AT_FDCWD, "link", AT_SYMLINK_NOFOLLOW));
		stat_path("mnt/nothing");
		count_stop(run);
		EXPECT_EQ(2, TOTAL(run, "calls"));
		EXPECT_EQ(1, TOTAL(run, "errors"));
	}
}

static void touch_both_filesystems(void *unused)
{
	for (int i = 0; i < 3; i++) {
		OK(stat_path("one/f"));
		OK(stat_path(i ? "two/f" : "."));
		OK(syscall(SYS_pwrite64, OK(open("two/f", O_WRONLY)), "xy", 2, 0));
		syscall(SYS_getppid);
	}
}

/* With no key on files, a scope is applied as a filter, by device or by a cached scope match. */
TEST(tallies_with_bare_scopes_each_get_their_own_calls)
{
	static const char *const kinds[] = { "fs", "path" };

	touch(textf("%s/f", mount_filesystem("ext4", "one")));
	touch(textf("%s/f", mount_filesystem("tmpfs", "two")));
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct run *run;

		write_text("conf", textf("probe p = newfstatat, pwrite64, getppid\n"
					 "tally one = p { %s = one }\n"
					 "tally two = p { %s = two }\n"
					 "tally all = p\n",
					 kinds[i], kinds[i]));
		run = count_function(touch_both_filesystems, NULL, "-c conf");
		EXPECT_EQ(3, TOTAL(run, "calls", "tally=one"));
		EXPECT_EQ(5, TOTAL(run, "calls", "tally=two"));
		EXPECT_EQ(6, TOTAL(run, "bytes_written", "tally=two"));
		EXPECT_EQ(12, TOTAL(run, "calls", "tally=all"));
		EXPECT_TRUE(IS_COMPLETE(run));
	}
}

TEST(a_rejected_stat_leaves_nothing_for_the_next, .where = HOST_ONLY)
{
	char path[16] = "mnt/f";
	struct run *run;

	mount_filesystem("ext4", "mnt");
	touch(path);
	run = count_start("-e syscall.newfstatat.ok -p %d --no-children --path mnt", getpid());
	OK(stat_path(path));
	EXPECT_EQ(-1, syscall(SYS_newfstatat, AT_FDCWD, path, NULL, 0));
	OK(stat_path(strcpy(path, "/proc/version")));
	count_stop(run);
	EXPECT_EQ(1, TOTAL(run, "calls"));
}

TEST(the_capabilities_of_bpf_are_enough, .where = HOST_ONLY)
{
	const char *scope = make_directory("S");
	struct run *run;

	touch("S/f");
	OK(symlink("S/f", "link"));
	run = run_shell(
		"setpriv --bounding-set=-all,+bpf,+perfmon $SYSTALLY $JSON -e file --path S "
		"-b syscall,file,event -- cat link");
	EXPECT_EQ(1, CALLS(run, "syscall=openat", textf("file=%s/f", scope)));
}
