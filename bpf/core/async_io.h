/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What block I/O and io_uring share: I/O that one task submits, and that completes in any context.
 */
#pragma once

#include "core/hook.h"
#include "core/task.h"

/* The task keys of the submitter. */
struct task_keys {
	__u64 words[LAST_WORD_CGROUP - WORD_PID + 1];
};

static __always_inline struct task_keys *get_task_keys(struct event *event)
{
	return (struct task_keys *)&event->key[WORD_PID];
}

static __always_inline void save_task_keys(struct event *event, struct task_keys *keys,
					   const struct task_struct *task, __u64 cgroup)
{
	if (!config.task_keyed)
		return;
	compute_task_keys(event, task);
	if (config.keyed[KEY_CGROUP])
		event->key[WORD_CGROUP] = compute_cgroup_key(event, cgroup, true);
	*keys = *get_task_keys(event);
}

static __always_inline void set_task_keys_null(struct task_keys *keys)
{
	__builtin_memset(keys, 0xff, sizeof(*keys));
}

/* For an I/O that did not fit in its table. An untimed tally loses a key or a filter instead. */
static __always_inline void record_untracked_io(tallies_t tallies)
{
	record_health(tallies & config.timed, BIT(HEALTH_UNTRACKED));
	record_health(tallies & ~config.timed, BIT(HEALTH_UNREADABLE));
}

/* Counts an I/O whose completion was missed. The reader adds it to the current drain's health. */
int count_lost_completion(__u32 tallies);
