/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The map from the values of task filters to tallies. */
#pragma once

#include "core/program.h"
#include "core/task.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct task_filter_key);
	__type(value, tallies_t);
} filters __shared_map;

/* The tallies whose filter @kind lists the value. */
static __always_inline tallies_t lookup_filter_mask(enum task_filter_kind kind, __u64 value,
						    __u64 value_high)
{
	struct task_filter_key key = { kind, { value, value_high } };
	tallies_t *tallies = config.filtered[kind] ? bpf_map_lookup_elem(&filters, &key) : NULL;

	return tallies ? *tallies : 0;
}

/* @matched, and the tallies that have no filter @kind. */
static __always_inline tallies_t add_unfiltered_tallies(enum task_filter_kind kind,
							tallies_t matched)
{
	return matched | ~config.filtered[kind];
}

/* Every filter but those on cgroups. */
static __always_inline tallies_t match_process(struct task_struct *task, __u32 context_id)
{
	const struct task_state *task_state = find_task_state(task);
	tallies_t tallies = add_unfiltered_tallies(
		FILTER_UID, lookup_filter_mask(FILTER_UID, task->real_cred->uid.val, 0));
	__u64 comm[2] = { 0 };

	/* Unlike copy_comm(), this stops at the NUL. */
	bpf_probe_read_kernel_str(comm, sizeof(comm), task->group_leader->comm);
	tallies &= add_unfiltered_tallies(FILTER_COMM,
					  lookup_filter_mask(FILTER_COMM, comm[0], comm[1]));

	for (enum task_filter_kind kind = 0; kind < NR_PID_FILTERS; kind++)
		tallies &=
			add_unfiltered_tallies(kind, task_state ? task_state->pid_masks[kind] : 0);
	if (config.filtered[FILTER_COMM_PATTERN])
		tallies &= match_name_patterns(context_id, pointer_to_scalar(task),
					       FILTER_COMM_PATTERN);
	if (config.filtered[FILTER_EXE])
		tallies &= match_name_patterns(context_id, pointer_to_scalar(task), FILTER_EXE);
	return tallies;
}
