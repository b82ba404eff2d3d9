/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Operations that have not completed, as a scan at the time of a summary finds them. */
#pragma once

#include "keys.h"

#define MAX_LISTED_CALLS  20
#define MIN_LISTED_AGE_NS 1000000000ULL

#define MAX_LISTED_PATH	 1024
#define LISTED_NAME_SIZE 256 /* NAME_MAX + 1 */

struct in_flight {
	__u64 calls;
	__u64 oldest_ns;

	/* The tally's elements of the listed_calls map. */
	__u32 listed_count;
	__u32 youngest_index; /* these two are 0 until the list is full */
	__u64 youngest_ns;
};

/* The file of a listed call. No filesystem code runs to obtain it. */
struct listed_file {
	__u64 magic; /* of its filesystem, or 0 if the file is unknown */
	__u32 size;
	bool is_attached; /* names[] ends at the root of a mount namespace */
	/* Its components, last first, each ended by a NUL. */
	char names[MAX_LISTED_PATH + LISTED_NAME_SIZE];
};

/* Tally N has the MAX_LISTED_CALLS elements from N * MAX_LISTED_CALLS on, in no order. */
struct listed_call {
	__u64 age_ns;
	__u64 pid, tid, syscall, comm[2]; /* as the words of those keys */
	bool age_is_lower_bound;
	char wchan[96];
	struct listed_file file;
};
