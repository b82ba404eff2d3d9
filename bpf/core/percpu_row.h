/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the per-CPU row that counts an event. */
#pragma once

#include "core/store.h"

/* Half the range of a histogram bucket. The next call starts a new row, so that none can wrap. */
#define ROW_MAX_CALLS 0x7fffffff

/* The same for sums: @sums is those just updated, ORed. No writer has the id NR_CONTEXTS. */
static __always_inline void close_row_on_overflow(struct percpu_row *row, __u64 sums)
{
	if (unlikely((__s64)sums < 0))
		row->record.context_id = NR_CONTEXTS;
}

/* Returns the offset of an existing row, a new one or the overflow row. */
__u32 find_row_slow(struct event *event, __u32 tally, __u64 record_word, __u64 hash);

/* Adds the @count items from @first_item on to the sketch @kind of the event's row in @tally. */
int add_to_row_sketch(struct event *event, __u32 tally, __u32 kind, __u64 first_item, __u32 count);

static __always_inline __u64 *get_row_key(struct percpu_row *row,
					  const volatile struct tally_spec *spec)
{
	return (__u64 *)row + spec->key_offset;
}

static __always_inline struct percpu_row *find_row(struct event *event, struct store *store,
						   __u32 tally, __u64 bucket_group)
{
	const volatile struct tally_spec *spec = &config.tallies[tally];
	__u64 record = event->writer | spec->record | bucket_group << 16;
	__u64 hash = config.seed;
	struct percpu_row *row;
	__u64 entry;

	for_each_index(i, spec->nr_words, hash = hash_word(hash, event->key[spec->words[i]]));
	hash = hash_word(hash, record); /* last: bucket_group waits for the clock */

	/* Nearly every row is in its first way, and a function call costs more than this lookup. */
	entry = READ_ONCE(*get_index_entry(store, hash, 0));
	row = get_record(store, (__u32)entry);
	if (likely(row)) {
		__u64 differs = row->record.word ^ record;

		for_each_index(i, spec->nr_words,
			       differs |= get_row_key(row, spec)[i] ^ event->key[spec->words[i]]);
		if (likely(!differs && row->count[COUNT_CALLS] < ROW_MAX_CALLS))
			return row;
	}
	return get_record(store, find_row_slow(event, tally, record, hash));
}
