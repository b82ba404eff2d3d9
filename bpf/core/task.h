/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The calling task: its filters and the BY_TASK keys. */
#pragma once

#include "core/event.h"
#include "core/task_state.h"

/* The inputs of the task filters that can change during a thread's life. */
struct task_identity {
	__u64 comm[2];
	__u64 cgroup; /* its id */
	__u64 exec_id;
	__u32 uid;
	__u32 verdict_serial;
};

/*
 * The tallies whose filters on processes (all but config.cgroup_filtered) accept the current task,
 * and those whose filters on cgroups accept @cgroup, a struct cgroup *. Tallies with no such filter
 * are included.
 */
__u32 match_process_filters(__u32 context_id);
__u32 match_cgroup_filter(struct event *event, __u64 cgroup);

/* Both, for the current task. */
__u32 match_task_filters(__u32 context_id);

/* Whether the current task is the child for "-- COMMAND", and still runs the reader's code. */
int is_command_starting(void);

/* The key of @cgroup, a struct cgroup *. Its path is interned. */
__u64 compute_cgroup_key(struct event *event, __u64 cgroup, bool persistent);

static __always_inline const struct upid *get_upid(const struct task_struct *task, __u64 level)
{
	const struct pid *pid = kread(task, thread_pid);

	return (const void *)pid->numbers + level * bpf_core_type_size(struct upid);
}

/* @task's thread id in the reader's PID namespace, or KEY_NULL if it has none there. */
static __always_inline __u64 get_visible_tid(const struct task_struct *task)
{
	__u64 level = state.pid_level;
	const struct upid *upid;

	if (likely(!level))
		return task->pid;
	upid = get_upid(task, level);
	if (task->thread_pid->level < level || (__u64)kread(upid, ns) != state.pid_namespace)
		return KEY_NULL;
	return kread(upid, nr);
}

/* @task's thread id in its own PID namespace. */
static __always_inline __u64 get_namespace_tid(const struct task_struct *task)
{
	return kread(get_upid(task, task->thread_pid->level), nr);
}

/* Whether @task is the reader, or one of the processes that parse files for it. */
static __always_inline bool is_self(const struct task_struct *task)
{
	__u64 parser = IS_FULL_OBJECT && config.keyed[KEY_STACK] ? state.stack.parser_pid : 0;

	return task->tgid == state.self_tgid ||
	       (parser &&
		(get_visible_tid(task) == parser || get_visible_tid(task->real_parent) == parser));
}

static __always_inline __u64 get_cgroup(const struct task_struct *task)
{
	return (__u64)kread(task->cgroups, dfl_cgrp);
}

/* Bytes after the NUL may be left from an earlier name; the reader merges such rows. */
static __always_inline void copy_comm(__u64 *words, const struct task_struct *task)
{
	words[0] = ((const __u64 *)task->comm)[0];
	words[1] = ((const __u64 *)task->comm)[1];
}

/* Sets the BY_TASK keys, but for KEY_CGROUP. @task must be a typed pointer. */
static __always_inline void compute_task_keys(struct event *event, const struct task_struct *task)
{
	if (config.keyed[KEY_PID])
		event->key[WORD_PID] = get_visible_tid(task->group_leader);
	if (config.keyed[KEY_TID])
		event->key[WORD_TID] = get_visible_tid(task);
	if (config.keyed[KEY_UID])
		event->key[WORD_UID] = task->real_cred->uid.val;
	if (config.keyed[KEY_COMM])
		copy_comm(&event->key[WORD_COMM], task->group_leader);
	if (config.keyed[KEY_PARENT])
		copy_comm(&event->key[WORD_PARENT], task->real_parent->group_leader);
	if (config.keyed[KEY_THREAD])
		copy_comm(&event->key[WORD_THREAD], task);
}

/* Sets every BY_TASK key, for an event that is counted at once. */
static __always_inline void compute_current_task_keys(struct event *event,
						      const struct task_struct *task)
{
	if (!config.task_keyed)
		return;
	compute_task_keys(event, task);
	if (needs_key(event, KEY_CGROUP))
		event->key[WORD_CGROUP] = compute_cgroup_key(event, get_cgroup(task), false);
}

/* Updates the members of @known that the filters in use test. Returns whether any changed. */
static __always_inline bool update_task_identity(struct task_identity *known,
						 const struct task_struct *task)
{
	bool changed = false;

	if (config.filtered[FILTER_UID] && known->uid != task->real_cred->uid.val) {
		known->uid = task->real_cred->uid.val;
		changed = true;
	}
	if (config.filtered[FILTER_EXE] && known->exec_id != task->self_exec_id) {
		known->exec_id = task->self_exec_id;
		changed = true;
	}
	if (config.owner_filtered && known->verdict_serial != READ_ONCE(state.verdict_serial)) {
		known->verdict_serial = READ_ONCE(state.verdict_serial);
		changed = true;
	}
	if (config.cgroup_filtered && known->cgroup != task->cgroups->dfl_cgrp->kn->id) {
		known->cgroup = task->cgroups->dfl_cgrp->kn->id;
		changed = true;
	}
	if (config.filtered[FILTER_COMM] | config.filtered[FILTER_COMM_PATTERN]) {
		__u64 comm[2];

		copy_comm(comm, task->group_leader);
		if (known->comm[0] != comm[0] || known->comm[1] != comm[1]) {
			known->comm[0] = comm[0];
			known->comm[1] = comm[1];
			changed = true;
		}
	}
	return changed;
}
