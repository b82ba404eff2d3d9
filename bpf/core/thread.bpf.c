// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Updates thread and task state on fork and exec. syscall/hooks.bpf.c handles exits. */
#include "core/thread.h"
#include "core/hook.h"

static __always_inline void copy_all_but_tid(struct thread *to, const struct thread *from)
{
	bpf_probe_read_kernel(&to->syscall_index,
			      sizeof(*to) - offsetof(struct thread, syscall_index),
			      &from->syscall_index);
}

__noinline int create_thread(__u32 tid)
{
	__u32 last = config.thread_table_size;
	struct thread *thread, *blank;

	if (!config.has_threads)
		return 0;
	thread = get_thread_table_entry(tid);
	blank = bpf_map_lookup_elem(&thread_table, &last);
	if (!thread || !blank)
		return 0;

	if (!thread->tid && !__sync_val_compare_and_swap(&thread->tid, 0, tid))
		copy_all_but_tid(thread, blank);
	else
		bpf_map_update_elem(&threads, &tid, blank, BPF_NOEXIST);
	thread = state.pid_level ? find_thread(tid) : NULL;
	if (thread)
		thread->is_foreign = get_visible_tid(bpf_get_current_task_btf()) == KEY_NULL;
	return 0;
}

/* This runs in the parent under a run queue's lock, so nothing can preempt it. */
SEC("?tp_btf/sched_wakeup_new")
int BPF_PROG(handle_task_fork, struct task_struct *child)
{
	struct task_state *inherited = find_task_state(bpf_get_current_task_btf());
	struct task_state *task_state;

	/* A thread that died halfway through an execve left state under its old TID. */
	if (config.has_threads)
		remove_thread(child->pid);

	remove_task_state(child); /* in case handle_task_free() was skipped */
	if (!inherited)
		return 0;
	task_state = get_task_state(child);
	if (!task_state)
		return 0;
	*task_state = *inherited;
	task_state->pid_masks[FILTER_TID] = 0;
	if (child->pid == child->tgid)
		task_state->pid_masks[FILTER_PID] = 0;
	return 0;
}

SEC("?tp_btf/sched_process_free")
int BPF_PROG(handle_task_free, struct task_struct *task)
{
	remove_task_state(task);
	return 0;
}

/* A thread that calls execve takes over the TID of its group's leader. */
DEFINE_HOOK(handle_exec_tid, sched_process_exec)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	int old_tid = get_hook_scalar(hook, 1);
	struct thread *old, *new;

	if (old_tid == task->pid)
		return;
	old = find_thread(old_tid);
	if (!old)
		return;
	new = get_thread(task->pid);
	if (new)
		copy_all_but_tid(new, old);
	remove_thread(old_tid);
}
