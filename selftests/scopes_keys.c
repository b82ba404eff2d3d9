// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The path keys, every syscall that takes a file, and the edge cases of path resolution. */
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/fsuid.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

#include "scopes.h"

FIXTURE(resolved)
{
	const char *root;
	struct resolve_support support;
};

RESOLVE_METHOD_VARIANTS(resolved);

FIXTURE_SETUP(resolved)
{
	self->support = select_resolve_method(variant->disabled);
	self->root = mount_filesystem("ext4", "mnt");
	make_directory("mnt/S/a/b/c");
	OK(chdir("mnt"));
}

static const char *format_path_condition(const char *key, const char *root, const char *path)
{
	return textf("%s=%s/%s", key, root, path);
}

static void expect_listed_calls(const struct run *run, const char *directory)
{
	char *list = read_text(textf("%s.list", directory)), call[64], file[64];
	int count = 0;

	for (int size; sscanf(list, "%63s %63s%n", call, file, &size) == 2; list += size, count++) {
		const char *syscall = textf("syscall=%s", call);

		if (!EXPECT_EQ(1, CALLS(run, syscall,
					format_path_condition("file", directory, file))) ||
		    !EXPECT_EQ(1, CALLS(run, syscall, textf("dir=%s", directory))))
			printf("for %s in %s\n", call, directory);
	}
	EXPECT_GE(count, 33);
}

TEST_F(resolved, every_syscall_resolves_to_its_file)
{
	const char *native = make_directory("S/native"), *compat = make_directory("S/compat");
	struct run *run;

	write_text("S/script", "#!/bin/sh\n");
	OK(chmod("S/script", 0755));
	run = count_command("--path S -b syscall,file,dir --count-only -- sh -c '"
			    "cd S/native; file_calls >../native.list;"
			    "cd ../compat; file_calls32 >../compat.list; ../script'");
	expect_listed_calls(run, native);
	expect_listed_calls(run, compat);
	EXPECT_EQ(1, CALLS(run, "syscall=execve",
			   format_path_condition("file", self->root, "S/script")));
	EXPECT_EQ(1, CALLS(run, "syscall=chdir",
			   format_path_condition("file", self->root, "S/compat")));
}

/* Its files are on a filesystem that the reader cannot reach. Writes the device number to "device".
 */
static void stat_in_private_mount(void)
{
	struct statx status;

	if (OK(fork())) {
		OK(wait(NULL));
		return;
	}
	OK(unshare(CLONE_NEWNS));
	OK(mount("tmpfs", "S/a", "tmpfs", 0, NULL));
	stat_path("S/a/private");
	OK(statx(AT_FDCWD, "S/a", 0, 0, &status));
	write_text("device", textf("[%u:%u]", status.stx_dev_major, status.stx_dev_minor));
	_exit(0);
}

static void make_keyed_calls(void *unused)
{
	static const char *const paths[] = {
		"S/a/b/c/report.2024.tar.gz",
		"S/a/b/wal000123.log",
		"S/a/wal7.log",
		"S/.profile",
		"S/no/such/place/x",
		"S",
	};
	int ends[2], from = OK(open("outside", O_RDONLY));

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		stat_path(paths[i]);
	OK(pipe(ends));
	OK(stat_at(ends[0], "", AT_EMPTY_PATH));
	OK(stat_path(textf("/proc/self/fd/%d", ends[1])));
	OK(stat_at(OK(socket(AF_UNIX, SOCK_STREAM, 0)), "", AT_EMPTY_PATH));
	OK(stat_at(OK(eventfd(0, 0)), "", AT_EMPTY_PATH));
	stat_in_private_mount();

	OK(sendfile(OK(open("S/copy", O_WRONLY | O_CREAT, 0644)), from, NULL, 5));
	OK(sendfile(ends[1], OK(open("S/copy", O_RDONLY)), NULL, 3));
	OK(syscall(SYS_renameat2, AT_FDCWD, "S/copy", AT_FDCWD, "left", 0));
	OK(syscall(SYS_linkat, AT_FDCWD, "left", AT_FDCWD, "S/hard", 0));
	OK(syscall(SYS_symlinkat, "any//text/", AT_FDCWD, "S/soft"));
	OK(syscall(SYS_symlinkat, "S/a", AT_FDCWD, "soft"));
}

TEST_F(resolved, path_keys_describe_the_resolved_file)
{
	const char *root = self->root, *device;
	struct run *run;

	write_text("outside", "0123456789");
	write_text(
		"tallies",
		"tally all = syscall.newfstatat { by = file,fs,dir,ext,prefix,scope }\n"
		"tally cut = syscall.newfstatat { path = S; by = dir:1 }\n"
		"tally top = syscall.newfstatat { by = dir:1 }\n"
		"tally two = transfer, rename, link, syscall.symlinkat { path = S; by = syscall,from,file }\n");
	run = count_function(make_keyed_calls, NULL, "-c tallies");
	device = read_text("device");

	EXPECT_EQ(1, CALLS(run, "tally=all", format_path_condition("dir", root, "S/a/b/c"),
			   textf("fs=%s", root), "ext=gz", "prefix=report.2024.tar", "scope=null"));
	EXPECT_EQ(2, CALLS(run, "tally=all", "ext=log", "prefix=wal"));
	EXPECT_EQ(1, CALLS(run, "tally=all", "ext=null", "prefix=.profile"));
	EXPECT_EQ(1, CALLS(run, "tally=all", format_path_condition("dir", root, "S/no/such/place"),
			   "prefix=x"));
	EXPECT_EQ(2, CALLS(run, "tally=all", "file=[pipe]", "dir=null", "fs=null", "prefix=null"));
	EXPECT_EQ(1, CALLS(run, "tally=all", "file=[socket]"));
	EXPECT_EQ(1, CALLS(run, "tally=all", "file=[eventfd]"));
	EXPECT_EQ(1, CALLS(run, "tally=all", format_path_condition("file", device, "private"),
			   textf("fs=%s", device), format_path_condition("dir", device, "")));

	EXPECT_EQ(3, CALLS(run, "tally=cut", format_path_condition("dir", root, "S/a")));
	EXPECT_EQ(1, CALLS(run, "tally=cut", format_path_condition("dir", root, "S")));
	EXPECT_EQ(1, CALLS(run, "tally=cut", format_path_condition("dir", root, "S/no")));
	EXPECT_EQ(1, CALLS(run, "tally=cut", textf("dir=%s", root)));
	EXPECT_EQ(6, CALLS(run, "tally=top",
			   textf("dir=%.*s", (int)strcspn(root + 1, "/") + 1, root)));

	EXPECT_EQ(2, CALLS(run, "tally=two", format_path_condition("file", root, "S/copy"),
			   "from=null"));
	EXPECT_EQ(5, TOTAL(run, "bytes_written", "tally=two"));
	EXPECT_EQ(3, TOTAL(run, "bytes_read", "tally=two"));
	EXPECT_EQ(1, CALLS(run, "tally=two", format_path_condition("from", root, "S/copy"),
			   format_path_condition("file", root, "left")));
	EXPECT_EQ(1, CALLS(run, "tally=two", format_path_condition("from", root, "left"),
			   format_path_condition("file", root, "S/hard")));
	EXPECT_EQ(1, CALLS(run, "tally=two", "from=any//text/",
			   format_path_condition("file", root, "S/soft")));
	EXPECT_EQ(5, TOTAL(run, "calls", "tally=two"));
	EXPECT_TRUE(IS_COMPLETE(run));
}

static void access_edge_case_paths(void *unused)
{
	int directory = OK(open("S/a", O_PATH));

	OK(access_path(textf("/proc/self/fd/%d/b", directory)));
	OK(access_path("/proc/self/cwd/S/a/b"));
	OK(access_path("/proc/thread-self/cwd/S/a/b"));
	OK(access_path("/proc/self/ns/mnt"));
	OK(access_path("long"));
	access_path("loop");
	access_path("dangling/on");
	access_path("S/file/below");
	/* The last name is in the cache, and would lead out of the scope. */
	setfsuid(1);
	setuid(1);
	access_path("S/shut/out");
}

TEST_F(resolved, a_failure_resolves_to_where_the_lookup_stopped)
{
	const char *root = self->root;
	struct run *run;

	touch("S/file");
	OK(mkdir("S/shut", 0700));
	OK(symlink("../..", "S/shut/out"));
	OK(symlink(textf("%s/S/a/b/../b/../b/../b/../b/../b/../b/../b/../b/../b/c", root), "long"));
	OK(symlink("S/loop", "loop"));
	OK(symlink("loop", "S/loop"));
	OK(symlink("S/a/none", "dangling"));
	run = count_function(access_edge_case_paths, NULL,
			     "-e syscall.faccessat --path S -b errno,file");

	EXPECT_EQ(3, CALLS(run, "errno=null", format_path_condition("file", root, "S/a/b")));
	EXPECT_EQ(1, CALLS(run, "errno=null", format_path_condition("file", root, "S/a/b/c")));
	EXPECT_EQ(1, CALLS(run, "errno=ELOOP", format_path_condition("file", root, "S/loop")));
	EXPECT_EQ(1,
		  CALLS(run, "errno=ENOENT", format_path_condition("file", root, "S/a/none/on")));
	EXPECT_EQ(1,
		  CALLS(run, "errno=ENOTDIR", format_path_condition("file", root, "S/file/below")));
	EXPECT_EQ(1, CALLS(run, "errno=EACCES", format_path_condition("file", root, "S/shut/out")));
	EXPECT_TRUE(IS_COMPLETE(run));
}

static void rename_twice(void *unused)
{
	OK(syscall(SYS_renameat2, AT_FDCWD, "S/first", AT_FDCWD, "S/taken", 0));
	OK(syscall(SYS_renameat2, AT_FDCWD, "S/taken", AT_FDCWD, "S/free", 0));
}

TEST_F(resolved, a_replaced_file_need_not_be_cached)
{
	const char *device = create_formatted_device("ext4"), *root = make_directory("cold");
	struct run *run;

	OK(mount(device, root, "ext4", 0, NULL));
	make_directory("cold/S");
	touch("cold/S/first");
	touch("cold/S/taken");
	OK(umount(root));
	OK(mount(device, root, "ext4", 0, NULL));
	OK(chdir(root));
	run = count_function(rename_twice, NULL, "-e rename --path S -b event,file");

	EXPECT_EQ(1, CALLS(run, "event=move", format_path_condition("file", root, "S/free")));
	if (self->support.has_namei_hooks || self->support.has_stat_dentry) {
		EXPECT_EQ(1, CALLS(run, "event=replace",
				   format_path_condition("file", root, "S/taken")));
		EXPECT_TRUE(IS_COMPLETE(run));
	} else {
		EXPECT_EQ(2, HEALTH(run, "located_by_name"));
	}
}
