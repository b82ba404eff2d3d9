// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The counts are packed as LEB128 numbers: a mask of the counters that are not 0, those counters,
 * the number of buckets, and each bucket's histogram, index and count.
 */
#include <string.h>

#include "summary/row.h"

#define INDEX_BITS	8
#define MAX_PACKED_SIZE (2 * sizeof(struct counts))

/* The minimum is kept complemented, which would make it the longest number there is. */
static sum_t complement_if_minimum(enum counter counter, sum_t value)
{
	return counter == COUNT_MIN ? ~(__u64)value : value;
}

static size_t pack_counts(__u8 *packed, const struct counts *counts)
{
	__u64 present = 0;
	__u8 *cursor;

	for (enum counter i = 0; i < NR_COUNTERS; i++)
		present |= counts->count[i] ? BIT(i) : 0;
	cursor = write_leb128(packed, present);
	for (enum counter i = 0; i < NR_COUNTERS; i++)
		if (counts->count[i])
			cursor = write_leb128(cursor, complement_if_minimum(i, counts->count[i]));

	cursor = write_leb128(cursor, counts->nr_buckets);
	for (const struct bucket *bucket = counts->buckets;
	     bucket < counts->buckets + counts->nr_buckets; bucket++)
		cursor = write_leb128(
			write_leb128(cursor, bucket->histogram << INDEX_BITS | bucket->index),
			bucket->count);
	return cursor - packed;
}

struct counts *row_get_counts(const struct row *row, struct counts *counts)
{
	struct packed_key key = row_get_key(row);
	const __u8 *cursor = (const __u8 *)key.bytes + key.size;
	__u64 present = read_leb128(&cursor);

	for (enum counter i = 0; i < NR_COUNTERS; i++)
		counts->count[i] =
			present & BIT(i) ? complement_if_minimum(i, read_leb128(&cursor)) : 0;

	counts->nr_buckets = read_leb128(&cursor);
	for (__u32 i = 0; i < counts->nr_buckets; i++) {
		__u64 id = read_leb128(&cursor);

		counts->buckets[i] = (struct bucket){ id >> INDEX_BITS, id % BIT(INDEX_BITS),
						      read_leb128(&cursor) };
	}
	return counts;
}

struct row *row_add(struct row *row, struct packed_key key, const struct counts *counts)
{
	__u8 prefix[MAX_LEB128_SIZE], packed[MAX_PACKED_SIZE];
	size_t prefix_size = write_leb128(prefix, key.size) - prefix, size;
	struct counts sum;
	bool is_new = !row;

	if (row)
		counts_add(row_get_counts(row, &sum), counts);
	size = pack_counts(packed, row ? &sum : counts);
	row = g_realloc(row, sizeof(*row) + prefix_size + key.size + size);
	if (is_new)
		*row = (struct row){};
	memcpy(mempcpy(mempcpy(row->data, prefix, prefix_size), key.bytes, key.size), packed, size);
	return row;
}

void row_clear_counts(struct row *row)
{
	struct packed_key key = row_get_key(row);

	/* An empty mask and no buckets, which is the shortest form. */
	write_leb128(write_leb128((__u8 *)key.bytes + key.size, 0), 0);
}
