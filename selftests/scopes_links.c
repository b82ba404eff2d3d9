// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Hard links that are open or being unlinked, and symlinks whose targets are not in their inodes.
 */
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <bpf/btf.h>
#include <linux/userfaultfd.h>

#include "scopes.h"

static void stat_links_that_are_open(void *unused)
{
	OK(open("out", O_RDONLY));
	OK(stat_path("S/f"));
	OK(open("S/f", O_RDONLY));
	OK(stat_path("S/f"));
	OK(stat_path("out"));
	OK(unlink("out"));
	OK(stat_path("S/f"));
}

TEST(an_open_hard_link_is_not_taken_for_the_one_in_a_path)
{
	for (size_t i = 0; i < NR_READABLE_LINK_FILESYSTEMS; i++) {
		struct run *run;

		OK(chdir(mount_filesystem(filesystems[i], filesystems[i])));
		touch(textf("%s/f", make_directory("S")));
		OK(link("S/f", "out"));
		run = count_function(stat_links_that_are_open, NULL, "-e stat --path S");
		EXPECT_EQ(3, TOTAL(run, "calls"));
		EXPECT_TRUE(IS_COMPLETE(run));
		OK(chdir(get_scratch_directory()));
	}
}

struct fault_handler {
	int fd;
	struct uffdio_range page;
};

static void *unlink_at_the_fault(void *context)
{
	const struct fault_handler *handler = context;
	struct uffd_msg fault;

	OK(read(handler->fd, &fault, sizeof(fault)));
	OK(unlink("S/f"));
	OK(ioctl(handler->fd, UFFDIO_ZEROPAGE,
		 &(struct uffdio_zeropage){ .range = handler->page }));
	return NULL;
}

/* The name is unlinked while the kernel copies out the result, and relinked before the next stat.
 */
static void stat_relinked_name(void *unused)
{
	void *result =
		OK(mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	struct fault_handler handler = { OK(syscall(SYS_userfaultfd, 0)),
					 { (uintptr_t)result, getpagesize() } };
	pthread_t thread;

	OK(ioctl(handler.fd, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	OK(ioctl(handler.fd, UFFDIO_REGISTER,
		 &(struct uffdio_register){ .range = handler.page,
					    .mode = UFFDIO_REGISTER_MODE_MISSING }));
	ASSERT_EQ(0, pthread_create(&thread, NULL, unlink_at_the_fault, &handler));
	OK(syscall(SYS_newfstatat, AT_FDCWD, "S/f", result, AT_SYMLINK_NOFOLLOW));
	pthread_join(thread, NULL);
	OK(link("out", "S/f"));
	OK(stat_path("/proc/version"));
}

TEST(a_stale_stat_dentry_is_not_reused_by_the_next_stat, .where = HOST_ONLY, .may_skip = true)
{
	struct run *run;

	if (syscall(SYS_userfaultfd, 0) < 0)
		SKIP("this needs userfaultfd");
	OK(chdir(mount_filesystem("ext4", "ext4")));
	touch(textf("%s/f", make_directory("S")));
	OK(link("S/f", "out"));
	run = count_function(stat_relinked_name, NULL, "-e stat --path S");
	EXPECT_EQ(1, TOTAL(run, "calls"));
	EXPECT_TRUE(IS_COMPLETE(run));
}

/* @first and @last, with enough slashes between them to make @length. */
static char *pad_with_slashes(const char *first, const char *last, int length)
{
	char *target = textf("%s%*s", first, length - (int)strlen(first), last);

	for (char *space = target; (space = strchr(space, ' '));)
		*space = '/';
	return target;
}

static const char *const page_cache_filesystems[] = { "btrfs", "tmpfs" };

/* None of these reaches the stat tracepoint, and the file has a second name outside the scope. */
static void follow_page_cache_symlinks(void *unused)
{
	struct statx status;

	for (size_t i = 0; i < ARRAY_SIZE(page_cache_filesystems); i++) {
		OK(statx(AT_FDCWD, textf("%s/link/f", page_cache_filesystems[i]), 0, STATX_SIZE,
			 &status));
		OK(access_path(textf("%s/link/f", page_cache_filesystems[i])));
		stat_path(textf("%s/link/missing", page_cache_filesystems[i]));
	}
}

TEST(symlinks_in_the_page_cache_are_followed, .where = HOST_ONLY, .may_skip = true)
{
	struct resolve_support support = select_resolve_method("");
	const char *roots[ARRAY_SIZE(page_cache_filesystems)];
	struct run *run;

	if (!support.has_namei_hooks && !support.has_page_cache_links)
		SKIP("this needs function hooks, or Linux 6.13");
	for (size_t i = 0; i < ARRAY_SIZE(page_cache_filesystems); i++) {
		roots[i] = mount_filesystem(page_cache_filesystems[i], page_cache_filesystems[i]);
		touch(textf("%s/f", make_directory(textf("%s/S", page_cache_filesystems[i]))));
		OK(link(textf("%s/S/f", page_cache_filesystems[i]),
			textf("%s/other", page_cache_filesystems[i])));
		OK(symlink(pad_with_slashes("./", "S", 3999),
			   textf("%s/link", page_cache_filesystems[i])));
	}
	run = count_function(follow_page_cache_symlinks, NULL,
			     "-e stat,syscall.faccessat --path btrfs/S --path tmpfs/S -b file");

	for (size_t i = 0; i < ARRAY_SIZE(page_cache_filesystems); i++) {
		EXPECT_EQ(2, CALLS(run, textf("file=%s/S/f", roots[i])));
		EXPECT_EQ(1, CALLS(run, textf("file=%s/S/missing", roots[i])));
	}
	EXPECT_TRUE(IS_COMPLETE(run));
}

#define XFS_LINKS	 200
#define XFS_LONGEST_LINK 1023

static bool xfs_has_one_buffer_table(void)
{
	struct btf *btf = btf__load_vmlinux_btf();
	bool found = btf__find_str(btf, "bt_hash") > 0;

	btf__free(btf);
	return found;
}

static void follow_xfs_links(void *unused)
{
	struct statx status;

	for (int i = 0; i < XFS_LINKS; i++)
		OK(statx(AT_FDCWD, textf("%d/link", i), 0, STATX_SIZE, &status));
}

/* Each new directory goes to the next allocation group, and the table grows as they do. */
TEST(long_symlinks_on_xfs_are_followed, .where = HOST_ONLY, .may_skip = true)
{
	struct run *run;

	if (!select_resolve_method("").has_namei_hooks && !xfs_has_one_buffer_table())
		SKIP("this needs function hooks, or a newer XFS that is built in");
	OK(chdir(mount_filesystem("xfs", "xfs")));
	touch(textf("%s/f", make_directory("S")));
	for (int i = 0; i < XFS_LINKS; i++)
		OK(symlink(pad_with_slashes("../", "S/f", XFS_LONGEST_LINK - 4 * i),
			   textf("%s/link", make_directory(textf("%d", i)))));
	run = count_function(follow_xfs_links, NULL, "-e stat --path S");
	EXPECT_EQ(XFS_LINKS, TOTAL(run, "calls"));
	EXPECT_TRUE(IS_COMPLETE(run));
}
