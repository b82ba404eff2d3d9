// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The task filters, and the iterator that sets the PID masks of the tasks that --pid names. */
#include "core/task_filter.h"
#include "kernel/arch.h"

__noinline __u32 match_process_filters(__u32 context_id)
{
	return config.task_filtered ? match_process(bpf_get_current_task_btf(), context_id) :
				      ALL_TALLIES;
}

__noinline int is_command_starting(void)
{
	const struct task_struct *task = bpf_get_current_task_btf();

	return config.filtered[FILTER_COMMAND] && task->flags & PF_FORKNOEXEC &&
	       lookup_filter_mask(FILTER_COMMAND, get_visible_tid(task), 0);
}

static __always_inline bool is_in_execve(struct task_struct *task)
{
	return get_syscall_traits(get_current_syscall_index(task))->return_kind == RETURN_EXEC;
}

__noinline __u32 match_task_filters(__u32 context_id)
{
	if (config.filtered[FILTER_COMMAND] && is_command_starting() &&
	    !is_in_execve(bpf_get_current_task_btf()))
		return 0;
	if (!config.cgroup_filtered)
		return match_process_filters(context_id);
	return match_process_filters(context_id) &
	       match_cgroup_filter(begin_event(context_id, 0),
				   get_cgroup(bpf_get_current_task_btf()));
}

static __always_inline void identify_reader(const struct task_struct *reader)
{
	const struct cgroup *root = reader->nsproxy->cgroup_ns->root_cset->dfl_cgrp;
	__u32 level = reader->thread_pid->level;

	state.self_tgid = reader->tgid;
	state.pid_level = level;
	state.pid_namespace = (__u64)kread(get_upid(reader, level), ns);
	state.cgroup_root = root->kn->id;
	state.cgroup_level = root->level;
	state.started_ns = bpf_ktime_get_ns();
}

static __always_inline void propagate_pid_masks(struct task_struct *task)
{
	const struct task_state *parent = find_task_state(task->real_parent);
	__u64 pid = get_visible_tid(task->group_leader);
	struct task_state *task_state;
	union {
		tallies_t of[NR_PID_FILTERS];
		__u64 all;
	} pid_masks;

	pid_masks.of[FILTER_PID] = lookup_filter_mask(FILTER_PID, pid, 0);
	pid_masks.of[FILTER_DESCENDANTS] = lookup_filter_mask(FILTER_DESCENDANTS, pid, 0);
	pid_masks.of[FILTER_COMMAND] = lookup_filter_mask(FILTER_COMMAND, pid, 0);
	pid_masks.of[FILTER_TID] = lookup_filter_mask(FILTER_TID, get_visible_tid(task), 0);
	if (parent) {
		pid_masks.of[FILTER_DESCENDANTS] |= parent->pid_masks[FILTER_DESCENDANTS];
		pid_masks.of[FILTER_COMMAND] |= parent->pid_masks[FILTER_COMMAND];
	}

	task_state = pid_masks.all ? get_task_state(task) : NULL;
	if (task_state && pid_masks.all & ~*(__u64 *)task_state->pid_masks) {
		*(__u64 *)task_state->pid_masks |= pid_masks.all;
		state.pid_masks_changed = true;
	}
}

/*
 * The reader runs this until no mask propagates from a parent to a child any more.
 * handle_task_fork() is attached by then, so one of the two covers a concurrent fork.
 */
SEC("?iter/task")
int set_pid_masks(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;

	if (!state.self_tgid)
		identify_reader(bpf_get_current_task_btf());
	if (task && config.task_filtered)
		propagate_pid_masks(task);
	return 0;
}

/* Finds a process for the reader to wait for. If there is none, --pid has nothing left to count. */
SEC("?iter/task")
int find_selected_pid(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	const struct task_state *task_state;

	if (!task || task->exit_state || is_self(task))
		return 0;
	task_state = find_task_state(task);
	if (task_state &&
	    (task_state->pid_masks[FILTER_PID] || task_state->pid_masks[FILTER_DESCENDANTS] ||
	     task_state->pid_masks[FILTER_TID]))
		state.selected_pid = get_visible_tid(task->group_leader);
	return 0;
}
