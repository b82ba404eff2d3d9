// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "plan/probe_points.h"
#include "base/common.h"

#if defined(__x86_64__)
#define NUMBERS(x86_64, i386, arm64, arm) x86_64, i386
#elif defined(__aarch64__)
#define NUMBERS(x86_64, i386, arm64, arm) arm64, arm
#else
#error "systally supports x86-64 and arm64"
#endif

const char *const source_names[NR_SOURCES] = { "syscall", "block", "io_uring", "fault" };

/* clang-format off */
const struct probe_point_info probe_points[NR_POINTS] = {
#define SYSCALL(name, x86_64, i386, arm64, arm, ...) \
	{ #name, SOURCE_SYSCALL, { NUMBERS(x86_64, i386, arm64, arm) }, { .unused = 0, __VA_ARGS__ } },
#include "syscall_table.h"
#undef SYSCALL
	{ .source = SOURCE_SYSCALL, .number = { NA, NA } },
#define X(id, op) { .name = #op, .source = SOURCE_BLOCK },
	BLOCK_OPS(X)
#undef X
#define X(op) { .name = #op, .source = SOURCE_URING },
	URING_OPS(X)
#undef X
	{ .source = SOURCE_URING },
	{ .name = "major", .source = SOURCE_FAULT },
	{ .name = "minor", .source = SOURCE_FAULT },
};
/* clang-format on */

int get_syscall_index(enum probe_point point, bool compat)
{
	int number = probe_points[point].number[compat];

	return number == NA ? NA : number + compat * SYSCALLS_PER_ABI;
}

/* A syscall that an ABI lacks initialises an element of its own, past those that are read. */
#define TABLE_INDEX(point, number, compat)                              \
	((number) == NA ? NR_SYSCALL_INDEXES + 2 * (point) + (compat) : \
			  (number) + (compat) * SYSCALLS_PER_ABI)
#define TABLE_ENTRIES(point, native, compat)           \
	[TABLE_INDEX(point, native, 0)] = (point) + 1, \
				    [TABLE_INDEX(point, compat, 1)] = (point) + 1,
#define EXPAND_TABLE_ENTRIES(...) TABLE_ENTRIES(__VA_ARGS__)

enum probe_point get_syscall_point(__u32 syscall_index)
{
	/* clang-format off */
	static const __u16 points_plus_one[] = {
#define SYSCALL(name, x86_64, i386, arm64, arm, ...) \
		EXPAND_TABLE_ENTRIES(POINT_SYS_##name, NUMBERS(x86_64, i386, arm64, arm))
#include "syscall_table.h"
#undef SYSCALL
	};
	/* clang-format on */

	return (points_plus_one[syscall_index] ?: POINT_OTHER_SYSCALL + 1) - 1;
}

#define FIRST_X32_ONLY 512

/* x32 shares the numbers of x86-64, except for calls whose structures have a 32-bit layout. */
const char *get_x32_name(int number)
{
#ifdef __x86_64__
	/* clang-format off */
	static const char *const x32_only[] = {
		"rt_sigaction", "rt_sigreturn", "ioctl", "readv",
		"writev", "recvfrom", "sendmsg", "recvmsg",
		"execve", "ptrace", "rt_sigpending", "rt_sigtimedwait",
		"rt_sigqueueinfo", "sigaltstack", "timer_create", "mq_notify",
		"kexec_load", "waitid", "set_robust_list", "get_robust_list",
		"vmsplice", "move_pages", "preadv", "pwritev",
		"rt_tgsigqueueinfo", "recvmmsg", "sendmmsg", "process_vm_readv",
		"process_vm_writev", "setsockopt", "getsockopt", "io_setup",
		"io_submit", "execveat", "preadv2", "pwritev2",
	};
	/* clang-format on */
	__u32 index = (__u32)number - X32_SYSCALL_BIT;

	if (index < FIRST_X32_ONLY)
		return probe_points[get_syscall_point(index)].name;
	if (index - FIRST_X32_ONLY < ARRAY_SIZE(x32_only))
		return x32_only[index - FIRST_X32_ONLY];
#endif
	return NULL;
}

static enum path_class get_path_class(enum probe_point point, bool compat)
{
	const struct syscall_traits *traits = &probe_points[point].traits;

	if (compat && point == POINT_SYS_mmap)
		return PATH_CLASS_OLD_MMAP;
	if (compat && point == POINT_SYS_fanotify_mark)
		return PATH_CLASS_FANOTIFY32;
	if (traits->path_class || traits->file.lookup_mode == LOOKUP_MODE_NONE)
		return traits->path_class;
	if (traits->file.lookup_mode == LOOKUP_MODE_FD && !traits->file.fd &&
	    traits->from.lookup_mode == LOOKUP_MODE_NONE)
		return PATH_CLASS_FIRST_FD;
	return PATH_CLASS_GENERIC;
}

struct syscall_traits get_syscall_traits(__u32 syscall_index)
{
	enum probe_point point = get_syscall_point(syscall_index);
	struct syscall_traits traits = probe_points[point].traits;

	traits.path_class = get_path_class(point, syscall_index >= SYSCALLS_PER_ABI);
	traits.flags = get_syscall_flags(&traits);
	return traits;
}
