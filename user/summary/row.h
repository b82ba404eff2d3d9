/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A row of a summary. An always-on reader holds tens of thousands, so they are packed. */
#pragma once

#include "summary/counts.h"
#include "summary/key.h"
#include "summary/leb128.h"

/* Of a row in a cumulative summary: see series.h. */
enum series_state : __u8 {
	SERIES_CANDIDATE, /* never shown; it holds only the counts since the last report */
	SERIES_EXPORTED,
	SERIES_SUSPENDED, /* shown earlier; its counts are frozen, and new ones go to other */
};

struct row {
	__u32 updated_seconds; /* when it was last added to, on CLOCK_MONOTONIC */
	float credit;	       /* an upper bound on the weight that it lost by earlier evictions */

	/* In a cumulative summary only. */
	float recent_weight;
	enum series_state state;
	bool has_new_counts : 1; /* since the last report */
	bool is_shown : 1;	 /* in the current report */

	bool is_lower_bound : 1; /* read it with summary_row_is_lower_bound() */
	__u8 data[];		 /* the size of the packed key, the key, and the packed counts */
};

/* Adds @counts to @row, which may move. If @row is NULL, it is allocated, with @key. */
struct row *row_add(struct row *row, struct packed_key key, const struct counts *counts);

void row_clear_counts(struct row *row);

static inline struct packed_key row_get_key(const struct row *row)
{
	const __u8 *cursor = row->data;
	size_t size = read_leb128(&cursor);

	return (struct packed_key){ cursor, size };
}

/* Fills one element of @values for each key of the tally. They point into @row. */
static inline void row_get_values(const struct row *row, struct key_value values[MAX_ROW_WORDS])
{
	key_unpack(row_get_key(row), values);
}

/* Fills @counts, and returns it. */
struct counts *row_get_counts(const struct row *row, struct counts *counts);
