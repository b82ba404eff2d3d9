/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Identifies the call that is returning. Usually the registers do. After a sigreturn or an execve
 * they do not, and there may be no entry hook, so two rarely run hooks save it in struct
 * task_state.
 */
#pragma once

#include "core/thread.h"
#include "kernel/arch.h"

#define NOT_A_CALL NR_SYSCALL_INDEXES

#define SIGSYS 31

#define FRAME_BITS 2

static __always_inline __u32 get_sigreturn_index(struct task_struct *task, long result)
{
	const struct thread *thread = config.has_threads ? find_thread(task->pid) : NULL;
	struct task_state *notes = find_task_state(task);
	__u64 frame = FRAME_NONE;

	if (notes) {
		frame = mask_index(notes->signal_frames, NR_SIGNAL_FRAMES);
		notes->signal_frames >>= FRAME_BITS;
	}
	/* Prefer the entry: signal_frames misses a handler that calls longjmp() or forks. */
	if (thread && thread->in_call &&
	    get_syscall_traits(thread->syscall_index)->return_kind == RETURN_SIGRETURN)
		return thread->syscall_index;
	if (frame != FRAME_NONE)
		return config.sigreturn_indexes[frame];
	/* The caller passed number -1, or else the handler began before the hooks. */
	if (result == -ENOSYS)
		return UNKNOWN_SYSCALL_INDEX;
	return config.sigreturn_indexes[in_compat_syscall(task) ? FRAME_COMPAT_RT : FRAME_RT];
}

/* Clears exec_index, since on arm64 a later call can look just like this return. */
static __always_inline __u32 take_exec_index(struct task_struct *task, __u32 syscall_index)
{
	struct task_state *notes = find_task_state(task);

	if (!notes || !notes->exec_index)
		return syscall_index;
	syscall_index = notes->exec_index - 1;
	notes->exec_index = 0;
	return syscall_index;
}

struct syscall_exit {
	__u64 syscall_index;
	long result;
};

static __always_inline bool may_be_exec_of_other_abi(struct syscall_exit call)
{
	return EXEC_KEEPS_NUMBER && !call.result &&
	       get_syscall_traits(call.syscall_index ^ SYSCALLS_PER_ABI)->return_kind ==
		       RETURN_EXEC;
}

static __always_inline bool is_normal_return(struct syscall_exit call, const struct pt_regs *regs)
{
	return call.syscall_index != UNKNOWN_SYSCALL_INDEX &&
	       !config.traits[call.syscall_index].return_kind &&
	       call.result != get_rolled_back_result(regs) && !may_be_exec_of_other_abi(call);
}

/* SECCOMP_RET_TRAP puts the registers back, so the call seems to return whatever was there. */
static __always_inline bool was_trapped(const struct task_struct *task, struct syscall_exit call,
					const struct pt_regs *regs)
{
	return call.result == get_rolled_back_result(regs) &&
	       task->pending.signal.sig[0] & BIT(SIGSYS - 1);
}

/* The real call and result behind a return that is not normal, or NOT_A_CALL. */
static __always_inline struct syscall_exit resolve_special_return(struct task_struct *task,
								  struct syscall_exit call,
								  const struct pt_regs *regs)
{
	__u8 return_kind = config.traits[call.syscall_index].return_kind;

	if (get_syscall_number(regs) == NO_SYSCALL) {
		call.syscall_index = get_sigreturn_index(task, call.result);
		if (call.syscall_index != UNKNOWN_SYSCALL_INDEX)
			call.result = 0; /* it was whatever the interrupted code had there */
	} else if (was_trapped(task, call, regs)) {
		call.result = -ENOSYS;
	} else if (return_kind == RETURN_FORK && !call.result) {
		call.syscall_index = NOT_A_CALL; /* the child's first return */
	} else if ((return_kind == RETURN_EXEC && !call.result) || may_be_exec_of_other_abi(call)) {
		call.syscall_index = take_exec_index(task, call.syscall_index);
	}
	return call;
}
