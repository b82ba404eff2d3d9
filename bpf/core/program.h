/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The program that a task runs: the keys exe and cmdline, and the filters on its names. */
#pragma once

#include "core/event.h"

struct program_keys {
	__u64 exe, cmdline;
};

/* These return the word of a key, for the current task. */
__u64 compute_exe_key(struct event *event, bool persistent);
__u64 compute_cmdline_key(struct event *event, bool persistent);

/*
 * The tallies whose patterns of @kind accept @task, a struct task_struct *, and those that have
 * none. @kind is FILTER_COMM_PATTERN or FILTER_EXE.
 */
__u32 match_name_patterns(__u32 context_id, __u64 task, __u32 kind);

static __always_inline bool needs_program_keys(tallies_t tallies)
{
	tallies_t keyed = config.keyed[KEY_EXE] | config.keyed[KEY_CMDLINE];

	return keyed && keyed & tallies;
}

static __always_inline struct program_keys *get_program_keys(struct event *event)
{
	static_assert(WORD_CMDLINE == WORD_EXE + 1);
	return (struct program_keys *)&event->key[WORD_EXE];
}

static __always_inline void compute_program_keys(struct event *event, struct program_keys *keys,
						 bool persistent)
{
	if (needs_key(event, KEY_EXE))
		keys->exe = compute_exe_key(event, persistent);
	if (needs_key(event, KEY_CMDLINE))
		keys->cmdline = compute_cmdline_key(event, persistent);
}
