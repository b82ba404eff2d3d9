/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The compiled form of a tally: its probes, filters and keys. */
#pragma once

#include "keys.h"

#define MAX_TALLIES 16

/* A set of tallies, one bit each. Selecting and filtering is narrowing such a set. */
typedef __u16 tallies_t;

#define ALL_TALLIES ((tallies_t) - 1)

enum outcome { OUTCOME_OK, OUTCOME_ERROR, OUTCOME_INTERRUPTED, NR_OUTCOMES };

/* The tallies that select one probe point. */
struct selection {
	tallies_t any;
	tallies_t by_outcome[NR_OUTCOMES];
};

struct tally_spec {
	__u64 slower_ns;
	__u32 record;		       /* the lines and tally of its rows' union record */
	__u32 limit;		       /* store_layout.strings_limit or .records_limit */
	__u8 key_offset;	       /* of the key in a per-CPU row, in words */
	__u8 extension_offset;	       /* of its struct row_extension, likewise; or 0 */
	__u8 nr_words;		       /* at least 1 */
	__u8 words[MAX_ROW_WORDS + 1]; /* enum key_word; one more for config.owner_filtered */
	bool needs_arguments;	       /* it has a scope, or is in config.post_scope_keyed */
	bool timed;
	bool hist;
	bool has_details; /* --breakdown, --slowest or --distinct */
};

/* The task filters are one map, from a value to the tallies that accept it. */
enum task_filter_kind {
	FILTER_PID,	    /* this process alone */
	FILTER_DESCENDANTS, /* this process and its descendants */
	FILTER_COMMAND,	    /* the same, for "-- COMMAND", so that it can narrow --pid */
	FILTER_TID,
	NR_PID_FILTERS, /* those above are looked up once, into task_state.pid_masks */
	FILTER_UID = NR_PID_FILTERS,
	FILTER_COMM,
	FILTER_CGROUP, /* the hash of its path: see hash_cgroup_name() */

	/* Lists of patterns. BPF matches the first two, and the reader the rest: see task_names.h.
	 */
	FILTER_COMM_PATTERN,
	FILTER_EXE,
	FILTER_UNIT,
	FILTER_CONTAINER,
	FILTER_POD,
	NR_TASK_FILTERS,
};

struct task_filter_key {
	__u64 kind;
	__u64 value[2];
};
