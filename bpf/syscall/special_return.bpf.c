// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The hooks that save task state for special_return.h. */
#include "syscall/special_return.h"
#include "core/hook.h"

#define SIG_IGN	   1
#define SA_SIGINFO 4

DEFINE_HOOK(handle_signal, signal_deliver)
{
	const struct k_sigaction *action = (const void *)get_hook_address(hook, 2);
	struct task_struct *task = bpf_get_current_task_btf();
	unsigned long flags = kread(action, sa.sa_flags);
	enum signal_frame frame = FRAME_RT;
	struct task_state *notes;

	if ((__u64)kread(&action->sa, sa_handler) <= SIG_IGN)
		return;
	if (is_compat_handler(task, flags))
		frame = flags & SA_SIGINFO ? FRAME_COMPAT_RT : FRAME_COMPAT_OLD;
	notes = get_task_state(task);
	if (notes)
		notes->signal_frames = notes->signal_frames << FRAME_BITS | frame;
}

/* An execve renames its task after the point of no return, and before it changes the registers. */
DEFINE_HOOK(handle_exec_commit, task_rename)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 syscall_index = get_current_syscall_index(task);
	struct task_state *notes;

	if (get_syscall_traits(syscall_index)->return_kind != RETURN_EXEC)
		return;
	notes = get_task_state(task);
	if (notes) {
		notes->exec_index = syscall_index + 1;
		notes->signal_frames = 0;
	}
}
