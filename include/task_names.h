/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The names of a task's program and of its owner, which is its unit, container and pod.
 *
 * Only the reader can name an owner, from a cgroup's path and the files of the runtimes. So BPF
 * announces each cgroup, and the reader answers with a verdict: the tallies that reject it. Until
 * then BPF counts the cgroup's calls, in rows whose last word is the cgroup, and the reader drops
 * those that do not match. No call is lost to the delay, or to a verdict that was displaced.
 */
#pragma once

#include "hash.h"
#include "tally.h"

#define MAX_CMDLINE_SIZE 256
#define MAX_CGROUP_PATH	 4096

/* Bit N of a set of lists is the own list of tally N, and this much higher, the command line's. */
#define COMMAND_LINE_LISTS MAX_TALLIES

ALWAYS_INLINE bool is_owner_filter(enum task_filter_kind kind)
{
	return kind == FILTER_UNIT || kind == FILTER_CONTAINER || kind == FILTER_POD;
}

/* One pattern of --comm or --exe. Of those in a list that match a name, the last decides. */
struct name_pattern {
	__u32 list; /* one bit */
	__u8 kind;  /* enum task_filter_kind */
	bool is_negated;
	bool is_basename; /* it is compared with the last component of the path */
	char text[256];
};

struct name_config {
	__u32 pattern_count;
	__u32 initial[NR_TASK_FILTERS]; /* the lists that accept a name that matches no pattern */
	bool saves_program_keys;	/* an exiting task loses its mm before sched_process_exit */
};

/* The path follows, without a NUL. */
struct cgroup_announcement {
	__u64 key; /* the word of the cgroup key */
	__u64 path_size;
};

#define NR_VERDICT_SETS 8192

/* Each way is the high bits of a cgroup key, above the tallies that reject that cgroup. */
struct verdict_set {
	__u64 ways[2];
};

ALWAYS_INLINE __u32 get_verdict_set_index(__u64 key)
{
	return (key >> 32) % NR_VERDICT_SETS;
}

ALWAYS_INLINE bool is_verdict_for(__u64 way, __u64 key)
{
	return (way ^ key) <= ALL_TALLIES;
}
