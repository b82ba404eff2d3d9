/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What --slowest and --distinct keep for a row, beside its counts. A cumulative summary has none.
 */
#pragma once

#include <time.h>

#include "summary/row.h"

struct summary;

struct slowest_call {
	struct timespec time; /* of its start */
	__u64 duration_ns;
	__s64 pid;	   /* or -1 */
	char *comm, *file; /* or NULL */
};

struct sketch_chunk {
	__u8 index; /* enum row_sketch_kind * CHUNKS_PER_SKETCH + its index in that sketch */
	__u8 registers[REGISTERS_PER_CHUNK];
};

struct row_details {
	struct slowest_call *slowest; /* or NULL */
	struct sketch_chunk *chunks;  /* in no order */
	size_t nr_chunks;
};

struct summary_details {
	GHashTable *rows; /* of struct row_details, by packed key; or NULL */
	struct row_details evicted, total;
	struct row_details other; /* set by summary_close() */
};

/* Merges a copy of @details into those of the row @key, or of other if @key is NULL. */
void summary_add_details(struct summary *summary, const struct packed_key *key,
			 const struct row_details *details);

/* Returns NULL if @row has no timed call. */
const struct slowest_call *summary_get_slowest(const struct summary *summary,
					       const struct row *row);

/* For summary.c. */
void update_distinct_counts(struct summary *summary);
void evict_row_details(struct summary *summary, const struct row *row);
void rekey_row_details(struct summary *summary, struct packed_key old_key,
		       struct packed_key new_key);
void close_other_details(struct summary *summary);
void free_summary_details(struct summary_details *details);

#define NR_SKETCH_RANKS 65

/* The estimate of a HyperLogLog sketch in which @rank_counts[N] registers have the value N. */
__u64 estimate_cardinality(const __u32 rank_counts[NR_SKETCH_RANKS]);
