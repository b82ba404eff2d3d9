/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* All that the syscall source knows of x86-64 and arm64. */
#pragma once

#include "kernel/task.h"

/* The number that the kernel leaves in the registers after a sigreturn. */
#define NO_SYSCALL (-1)

#if defined(__TARGET_ARCH_x86)

#define PERF_REGS_WORDS 21

#define TS_COMPAT   0x0002
#define SA_IA32_ABI 0x02000000

/* i386's mmap has more arguments than there once were registers, and passes them in memory. */
#define COMPAT_MMAP_IN_MEMORY true

/* Whether an exec of a program of the other ABI returns with the old ABI's number. */
#define EXEC_KEEPS_NUMBER false

struct pt_regs {
	unsigned long ax, bx, cx, dx, si, di, bp, r8, r9, r10, orig_ax, ip, sp;
} __kernel_type;

static __always_inline int get_syscall_number(const struct pt_regs *regs)
{
	return (int)regs->orig_ax;
}

static __always_inline long get_syscall_result(const struct pt_regs *regs)
{
	return (long)regs->ax;
}

/* What the result's register held before the call. */
static __always_inline long get_rolled_back_result(const struct pt_regs *regs)
{
	return (long)regs->orig_ax;
}

/* It is the call that is 32-bit, not the program: 64-bit code can use int $0x80. */
static __always_inline bool in_compat_syscall(const struct task_struct *task)
{
	return task->thread_info.status & TS_COMPAT;
}

/* The entry code presets the result, and interrupts clear the number. */
static __always_inline bool in_syscall(const struct pt_regs *regs)
{
	return get_syscall_number(regs) != NO_SYSCALL && get_syscall_result(regs) == -ENOSYS;
}

static __always_inline bool is_compat_handler(const struct task_struct *task, unsigned long flags)
{
	return flags & SA_IA32_ABI;
}

/* Argument @index, a constant, of the kernel function that a kprobe is on. */
static __always_inline __u64 get_kprobe_argument(const struct pt_regs *regs, int index)
{
	switch (index) {
	case 1:
		return regs->si;
	case 2:
		return regs->dx;
	case 3:
		return regs->cx;
	case 4:
		return regs->r8;
	default:
		return index ? regs->r9 : regs->di;
	}
}

/* The argument registers outlast the call, unless it replaces them all, as execve does. */
static __always_inline void load_args(__u64 *args, const struct pt_regs *regs, bool compat)
{
	if (unlikely(compat)) {
		args[0] = (__u32)regs->bx;
		args[1] = (__u32)regs->cx;
		args[2] = (__u32)regs->dx;
		args[3] = (__u32)regs->si;
		args[4] = (__u32)regs->di;
		args[5] = (__u32)regs->bp;
		barrier();
	} else {
		args[0] = regs->di;
		args[1] = regs->si;
		args[2] = regs->dx;
		args[3] = regs->r10;
		args[4] = regs->r8;
		args[5] = regs->r9;
	}
}

#elif defined(__TARGET_ARCH_arm64)

#define PERF_REGS_WORDS 34

#define TIF_32BIT 22

#define COMPAT_MMAP_IN_MEMORY false
#define EXEC_KEEPS_NUMBER     true

struct pt_regs {
	__u64 regs[31];
	__u64 sp, pc, orig_x0;
	__s32 syscallno;
} __kernel_type;

static __always_inline int get_syscall_number(const struct pt_regs *regs)
{
	return regs->syscallno;
}

static __always_inline long get_syscall_result(const struct pt_regs *regs)
{
	return (long)regs->regs[0];
}

static __always_inline long get_rolled_back_result(const struct pt_regs *regs)
{
	return (long)regs->orig_x0;
}

static __always_inline bool in_compat_syscall(const struct task_struct *task)
{
	return task->thread_info.flags & BIT(TIF_32BIT);
}

/* The number stays after the call has returned, but then the result has replaced x0. */
static __always_inline bool in_syscall(const struct pt_regs *regs)
{
	return get_syscall_number(regs) != NO_SYSCALL && regs->regs[0] == regs->orig_x0;
}

static __always_inline bool is_compat_handler(const struct task_struct *task, unsigned long flags)
{
	return in_compat_syscall(task);
}

static __always_inline __u64 get_kprobe_argument(const struct pt_regs *regs, int index)
{
	return ((const __u64 *)regs)[index]; /* the context is a struct user_pt_regs */
}

static __always_inline void load_args(__u64 *args, const struct pt_regs *regs, bool compat)
{
	__u64 mask = compat ? (__u32)-1 : (__u64)-1;

	args[0] = regs->orig_x0 & mask;
	args[1] = regs->regs[1] & mask;
	args[2] = regs->regs[2] & mask;
	args[3] = regs->regs[3] & mask;
	args[4] = regs->regs[4] & mask;
	args[5] = regs->regs[5] & mask;
}

#else
#error "systally supports x86-64 and arm64"
#endif

/* struct bpf_perf_event_data, whose header would bring a second struct pt_regs. */
struct perf_event_context {
	__u64 regs[PERF_REGS_WORDS];
	__u64 sample_period;
	__u64 address;
};

static __always_inline const struct pt_regs *get_user_regs(struct task_struct *task)
{
	return (const struct pt_regs *)bpf_task_pt_regs(task);
}

static __always_inline __u64 get_syscall_index(int number, bool compat)
{
	__u64 syscall_index = (__u32)number;

	barrier_var(syscall_index);
	if (unlikely(syscall_index >= SYSCALLS_PER_ABI))
		return UNKNOWN_SYSCALL_INDEX;
	return mask_index(syscall_index + (compat ? SYSCALLS_PER_ABI : 0), UNKNOWN_SYSCALL_INDEX);
}

static __always_inline __u64 compute_syscall_key(__u64 syscall_index, const struct pt_regs *regs)
{
	if (likely(syscall_index != UNKNOWN_SYSCALL_INDEX))
		return syscall_index;
	return syscall_index | (__u64)(__u32)get_syscall_number(regs) << UNKNOWN_NUMBER_SHIFT;
}

/* The call that @task is making, if in_syscall(). */
static __always_inline __u32 get_current_syscall_index(struct task_struct *task)
{
	return get_syscall_index(get_syscall_number(get_user_regs(task)), in_compat_syscall(task));
}

/* @syscall_index, in a form that the verifier accepts as an index. */
static __always_inline __u64 clamp_syscall_index(__u64 syscall_index)
{
	barrier_var(syscall_index);
	if (syscall_index > UNKNOWN_SYSCALL_INDEX)
		syscall_index = UNKNOWN_SYSCALL_INDEX;
	barrier_var(syscall_index);
	return syscall_index;
}

static __always_inline const volatile struct syscall_traits *get_syscall_traits(__u32 syscall_index)
{
	return &config.traits[clamp_syscall_index(syscall_index)];
}

static __always_inline const volatile struct selection *get_syscall_selection(__u32 syscall_index)
{
	return &config.syscalls[clamp_syscall_index(syscall_index)];
}
