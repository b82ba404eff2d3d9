// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Syscalls, errnos and flags that are newer than the C library's headers. */
#include <linux/openat2.h>

#include "base/text.h"
#include "harness.h"

#define NR_FCHROOT	472
#define EMPTY_PATH_FLAG (1 << 26)
#define REGULAR_FLAG	(1ULL << 32)
#define X32_BIT		0x40000000

TEST(errnos_have_names, .where = NO_BPF)
{
	EXPECT_STREQ("EFTYPE", get_errno_name(134));
	EXPECT_STREQ("ERECALLCONFLICT", get_errno_name(530));
	EXPECT_STREQ("ENOGRACE", get_errno_name(531));
}

/* A kernel that lacks a call or flag fails it, which counts under the same name. */
static void make_new_calls(void *unused)
{
	struct open_how how = { .flags = REGULAR_FLAG };

	syscall(NR_FCHROOT, -1, 0);
	syscall(SYS_openat, -1, "", EMPTY_PATH_FLAG);
	syscall(SYS_openat2, AT_FDCWD, ".", &how, sizeof(how));
#ifdef __x86_64__
	syscall(X32_BIT | SYS_getppid);
	syscall(X32_BIT | 515, -1, NULL, 0);
	syscall(X32_BIT | 548);
#endif
}

TEST(calls_and_open_flags_have_names)
{
	struct run *run = count_function(make_new_calls, NULL, "-b syscall,flags");

	EXPECT_EQ(1, CALLS(run, "syscall=fchroot"));
	EXPECT_EQ(1, CALLS(run, "syscall=openat", "flags=O_RDONLY|O_EMPTYPATH"));
	EXPECT_EQ(1, CALLS(run, "syscall=openat2", "flags=O_RDONLY|OPENAT2_REGULAR"));
#ifdef __x86_64__
	EXPECT_EQ(1, CALLS(run, "syscall=x32_getppid"));
	EXPECT_EQ(1, CALLS(run, "syscall=x32_readv"));
	EXPECT_EQ(1, CALLS(run, textf("syscall=syscall_%d", X32_BIT | 548)));
#endif
}

static void use_directory_fd(void *argument)
{
	struct open_how how = { .flags = REGULAR_FLAG };
	int fd = *(int *)argument;

	syscall(SYS_openat, fd, "", EMPTY_PATH_FLAG);
	syscall(SYS_openat, fd, "", EMPTY_PATH_FLAG | O_WRONLY);
	syscall(SYS_openat, fd, "", O_RDONLY);
	syscall(SYS_openat2, fd, ".", &how, sizeof(how));
	syscall(NR_FCHROOT, fd, 0);
}

TEST(new_calls_and_flags_resolve_to_the_descriptor)
{
	int fd;

	OK(mkdir("scope", 0755));
	fd = OK(open("scope", O_PATH));

	struct open_how how = { .flags = REGULAR_FLAG };
	bool has_empty_path = syscall(SYS_openat, fd, "", EMPTY_PATH_FLAG) >= 0;
	bool has_regular = syscall(SYS_openat2, fd, ".", &how, sizeof(how)) < 0 && errno != EINVAL;
	struct run *run = count_function(use_directory_fd, &fd, "--path scope -b syscall,errno");

	/* Without O_EMPTYPATH, an empty path is ENOENT and resolves to nothing. */
	EXPECT_EQ(has_empty_path, CALLS(run, "syscall=openat", "errno=null"));
	EXPECT_EQ(has_empty_path, CALLS(run, "syscall=openat", "errno=EISDIR"));
	EXPECT_EQ(0, CALLS(run, "syscall=openat", "errno=ENOENT"));
	EXPECT_EQ(has_regular, CALLS(run, "syscall=openat2", "errno=EFTYPE"));
	EXPECT_EQ(1, CALLS(run, "syscall=fchroot"));
}
