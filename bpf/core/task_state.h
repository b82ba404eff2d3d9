/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Per-task state that is rarely read and must never be dropped. It is keyed by the task's address,
 * which unlike its TID survives an execve. Task storage would not do: on Linux 6.1 and 6.12 it
 * fails whenever any other user of it has been preempted on the same CPU.
 */
#pragma once

#include "kernel/task.h"

struct task_state {
	/* The tallies whose --pid or --tid names this task. A reused PID inherits none. */
	tallies_t pid_masks[NR_PID_FILTERS];
	__u32 exec_index;    /* of the latest execve or execveat, plus 1 */
	__u64 signal_frames; /* a stack of enum signal_frame, two bits each */
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, __u64);
	__type(value, struct task_state);
} task_states __shared_map;

static __always_inline struct task_state *find_task_state(const struct task_struct *task)
{
	return bpf_map_lookup_elem(&task_states, &task);
}

/* If the map is full, the reader reports that. */
static __always_inline struct task_state *get_task_state(const struct task_struct *task)
{
	struct task_state *task_state = find_task_state(task);

	if (task_state)
		return task_state;
	if (bpf_map_update_elem(&task_states, &task, &(struct task_state){ 0 }, BPF_NOEXIST))
		__sync_fetch_and_add(&state.lost, 1);
	return find_task_state(task);
}

static __always_inline void remove_task_state(const struct task_struct *task)
{
	bpf_map_delete_elem(&task_states, &task);
}
