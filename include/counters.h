/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a row counts, and the reasons for which a summary can be incomplete. */
#pragma once

#include "compiler.h"

enum unit { UNIT_COUNT, UNIT_NS, UNIT_BYTES };

enum counter_trait {
	IS_TIMING = 1 << 0,	  /* absent under --count-only */
	IS_MIN_MAX = 1 << 1,	  /* merged by taking the larger, not the sum */
	IS_ALWAYS_SHOWN = 1 << 2, /* a table shows it even if it is 0 */
	IS_BREAKDOWN = 1 << 3,	  /* only with --breakdown */
	IS_DISTINCT = 1 << 4,	  /* only with --distinct: an estimate, which cannot be summed */
};

/*
 * X(ID, name, table heading, unit, sources, traits) is a counter. P(percent) is a column that the
 * reader computes from the histogram, except that P(0) is the mean.
 */
/* clang-format off */
#define COUNTERS(X, P) \
	X(CALLS,           "calls",               "CALLS",   UNIT_COUNT, FROM_ANY,     IS_ALWAYS_SHOWN) \
	X(ERRORS,          "errors",              "ERRORS",  UNIT_COUNT, FROM_ANY,     IS_ALWAYS_SHOWN) \
	X(INTERRUPTED,     "interrupted",         "INTR",    UNIT_COUNT, FROM_ANY,     0) \
	X(TIMED,           "timed",               NULL,      UNIT_COUNT, FROM_ANY,     IS_TIMING) \
	X(TIME,            "time_ns",             "TIME",    UNIT_NS,    FROM_ANY,     IS_TIMING | IS_ALWAYS_SHOWN) \
	X(MIN,             "min_ns",              NULL,      UNIT_NS,    FROM_ANY,     IS_TIMING | IS_MIN_MAX) \
	P(0) \
	P(50) \
	P(99) \
	X(MAX,             "max_ns",              "MAX",     UNIT_NS,    FROM_ANY,     IS_TIMING | IS_MIN_MAX | IS_ALWAYS_SHOWN) \
	X(GAP,             "gap_ns",              "GAP",     UNIT_NS,    FROM_ANY,     IS_TIMING) \
	X(BYTES_READ,      "bytes_read",          "READ",    UNIT_BYTES, FROM_ANY,     0) \
	X(BYTES_WRITTEN,   "bytes_written",       "WRITTEN", UNIT_BYTES, FROM_ANY,     0) \
	X(ADDRESS_SPACE,   "address_space_bytes", "MAPPED",  UNIT_BYTES, FROM_ANY,     IS_TIMING) \
	X(SLEEP_REQUESTED, "sleep_requested_ns",  "ASKED",   UNIT_NS,    FROM_ANY,     IS_TIMING) \
	X(READY,           "ready_events",        "READY",   UNIT_COUNT, FROM_SYSCALL, 0) \
	X(BYTES_DISCARDED, "bytes_discarded",     "DISCARD", UNIT_BYTES, FROM_BLOCK,   0) \
	X(SEQUENTIAL,      "sequential",          "SEQ",     UNIT_COUNT, FROM_BLOCK,   0) \
	X(DEPTH_SUM,       "queue_depth_sum",     NULL,      UNIT_COUNT, FROM_BLOCK,   0) \
	X(DEPTH_MAX,       "queue_depth_max",     "QMAX",    UNIT_COUNT, FROM_BLOCK,   IS_MIN_MAX) \
	X(QUEUE,           "queue_ns",            "QUEUED",  UNIT_NS,    FROM_BLOCK,   BREAKDOWN_TRAITS) \
	X(CPU,             "cpu_ns",              "CPU",     UNIT_NS,    FROM_SYSCALL, BREAKDOWN_TRAITS) \
	X(BLOCKED,         "blocked_ns",          "BLOCKED", UNIT_NS,    FROM_SYSCALL, BREAKDOWN_TRAITS) \
	X(RUNQUEUE,        "runqueue_ns",         "RUNQ",    UNIT_NS,    FROM_SYSCALL, BREAKDOWN_TRAITS) \
	X(BLOCKED_CALLS,   "blocked_calls",       "WAITED",  UNIT_COUNT, FROM_SYSCALL, IS_TIMING | IS_BREAKDOWN) \
	X(DISK_READ,       "disk_read_bytes",     "DISK (HIT)", UNIT_BYTES, FROM_SYSCALL, BREAKDOWN_TRAITS) \
	X(DISTINCT_FILES,  "distinct_files",      "FILES",   UNIT_COUNT, FROM_ANY,     DISTINCT_TRAITS) \
	X(WORKING_SET,     "working_set_bytes",   "WSET",    UNIT_BYTES, FROM_BLOCK,   DISTINCT_TRAITS)

#define BREAKDOWN_TRAITS (IS_BREAKDOWN | IS_TIMING | IS_ALWAYS_SHOWN)
#define DISTINCT_TRAITS  (IS_DISTINCT | IS_MIN_MAX | IS_ALWAYS_SHOWN)

#define NO_PERCENTILE(percent)

/* X(ID, name, what the count is of, which figures may then be wrong, what to do) */
#define HEALTH_REASONS(X) \
	X(OVERFLOWED,      "overflowed",      "calls joined [other] because the rows were full", \
	  "rows may be missing or too low, though total is exact", \
	  "raise --max-rows, or use fewer keys") \
	X(UNTRACKED,       "untracked",       "calls were not timed", \
	  "the time columns leave them out", \
	  "raise --max-threads") \
	X(CLAMPED,         "clamped",         "negative times became 0", NULL, NULL) \
	X(UNREADABLE,      "unreadable",      "calls had an argument or a file that could not be read", \
	  "they may have a null key, or be missing from a scope or from the bytes", \
	  "compare with a tally that has no scope and no key on arguments") \
	X(TRUNCATED,       "truncated",       "calls had a path or a stack past its limit", \
	  "their keys are cut short, and a scope may have missed them", \
	  "read those rows as prefixes") \
	X(LOCATED_BY_NAME, "located_by_name", "paths were matched lexically", \
	  "that many calls may be in the wrong row or scope", \
	  "see --check, since fentry resolves more of them") \
	X(SCOPE_MISSING,   "scope_missing",   "scopes were absent or changed", \
	  "calls in them may be missing from every figure", \
	  "check that each --path exists and each --fs is mounted") \
	X(SKIPPED,         "skipped",         "events were skipped by the kernel or never completed", \
	  "every figure may be too low by that many", \
	  "stop other BPF tools, or raise --max-threads") \
	X(UNOWNED,         "unowned",         "requests came from kernel threads that no process filter can match", \
	  "every figure may be too low by that many", \
	  "select with --path, --fs or --cgroup instead")

enum counter {
#define X(id, ...) COUNT_##id,
	COUNTERS(X, NO_PERCENTILE)
#undef X
	NR_COUNTERS
};

enum health {
#define X(id, ...) HEALTH_##id,
	HEALTH_REASONS(X)
#undef X
	NR_HEALTH
};
/* clang-format on */

ALWAYS_INLINE bool is_min_max(enum counter counter)
{
#define X(id, name, heading, unit, sources, traits) | ((traits) & IS_MIN_MAX ? 1U << COUNT_##id : 0)
	return (0 COUNTERS(X, NO_PERCENTILE)) >> counter & 1;
#undef X
}

/* From here on the counters come from event->values[], which a source or a decoder sets. */
#define FIRST_VALUE_COUNTER COUNT_BYTES_READ

/* And from here on only block requests have them. */
#define FIRST_BLOCK_COUNTER COUNT_BYTES_DISCARDED

/* And from here on they are not in percpu_row.count[]: see details.h. */
#define FIRST_DETAIL_COUNTER COUNT_QUEUE
