/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The store: where BPF keeps rows and long strings until the reader drains them.
 *
 * There are two generations. BPF writes the one that state.generation selects while the reader
 * empties the other. Each is one array element, laid out as
 *
 * 	struct store | index | overflow rows | records
 *
 * Records are appended and never move. A per-CPU row is the part of a row that one program has
 * counted on one CPU, so it has one writer and needs no atomics. An interned string is a path or a
 * stack, which rows refer to by id. The reader adds up per-CPU rows with equal keys. That makes the
 * index a mere cache: a lost or evicted entry costs a second record, never a count.
 *
 * When the records are full, calls go to overflow rows, which have no key and fixed offsets.
 */
#pragma once

#include "counters.h"
#include "details.h"
#include "histogram.h"
#include "keys.h"
#include "syscall.h"

#define CACHE_LINE	  64
#define INDEX_WAYS	  8
#define OVERFLOW_CONTEXTS 4
#define MAX_STRING_SIZE	  8192
#define MAX_RECORD_SIZE	  (MAX_STRING_SIZE + CACHE_LINE)

struct store {
	__u64 used;	    /* bytes of records */
	__u64 has_overflow; /* whether any overflow row is in use */
} __attribute__((aligned(CACHE_LINE)));

#define RECORD_STRING 0xff

union record {
	struct {
		__u8 lines; /* its size, in cache lines */
		__u8 tally; /* or RECORD_STRING */
		__u8 bucket_group;
		__u8 context_id;
		__u32 cpu;
	};
	__u64 word;
};

/*
 * A per-CPU row is the counters of its tally's source, then the histograms that the tally has, then
 * the words of its key. COUNT_MIN holds the complement of the minimum, so zeroed memory is an empty
 * row.
 */
struct percpu_row {
	union record record;
	__u64 count[];
};

struct histograms {
	__u32 time[BUCKETS_PER_GROUP]; /* if timed */
	__u32 gap[LOG2_BUCKETS];       /* with --hist; of a block tally, the queue depth */
	__u32 size[LOG2_BUCKETS];      /* with --hist */
};

ALWAYS_INLINE __u32 get_counter_count(enum source source)
{
	return source == SOURCE_BLOCK ? FIRST_DETAIL_COUNTER : FIRST_BLOCK_COUNTER;
}

ALWAYS_INLINE struct histograms *get_histograms(struct percpu_row *row, enum source source)
{
	return (struct histograms *)&row->count[get_counter_count(source)];
}

struct interned_string {
	union record record;
	__u64 id;
	__u32 size;
	__u32 persistent; /* a call in flight may refer to it from a later generation */
	char bytes[];
};

/* One generation of the count-only fast path's native successes on one CPU. */
struct count_only_rows {
	struct count_only_row {
		__u64 calls;
		__u64 results; /* their sum, which is bytes for a read or a write */
	} of[SYSCALLS_PER_ABI];
	__u64 errors[SYSCALLS_PER_ABI];
};

struct store_layout {
	__u32 index_mask;	 /* entries - 1 */
	__u32 overflow_rows;	 /* offset of the first overflow row */
	__u32 overflow_row_size; /* of each */
	__u32 records;		 /* offset of the first record */
	__u32 strings_limit;	 /* the store.used at which strings, and rows with them, stop */
	__u32 records_limit;	 /* and other rows, so that one tally cannot starve the rest */
	__u32 last_record;	 /* the highest offset with room for any record */
};

static_assert(sizeof(union record) == 8, "compared as one word");
static_assert(sizeof(__u64) * INDEX_WAYS == CACHE_LINE, "a set is one cache line");
static_assert(sizeof(struct interned_string) + MAX_STRING_SIZE <= 255UL * CACHE_LINE,
	      "record.lines is 8 bits");
