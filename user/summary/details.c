// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "summary/summary.h"

/* The correction term for empty registers. @fraction, their proportion, must be below 1. */
static double compute_sigma(double fraction)
{
	double sum = fraction, power = 1, previous;

	do {
		previous = sum;
		fraction *= fraction;
		sum += fraction * power;
		power *= 2;
	} while (sum != previous);
	return sum;
}

/*
 * Ertl's improved estimator, which needs no table of biases and no separate rule for small sets.
 * His term for saturated registers is left out: it would take some 2^44 items to matter.
 */
__u64 estimate_cardinality(const __u32 rank_counts[NR_SKETCH_RANKS])
{
	double registers = rank_counts[0], sum = 0;

	for (int rank = 1; rank < NR_SKETCH_RANKS; rank++) {
		registers += rank_counts[rank];
		sum += ldexp(rank_counts[rank], -rank);
	}
	if (!sum)
		return 0;
	sum += registers * compute_sigma(rank_counts[0] / registers);
	return llround(registers * registers / (2 * M_LN2 * sum));
}

static __u64 estimate_sketch(const struct row_details *details, enum row_sketch_kind kind)
{
	__u32 rank_counts[NR_SKETCH_RANKS] = { CHUNKS_PER_SKETCH * REGISTERS_PER_CHUNK };

	for (size_t i = 0; i < details->nr_chunks; i++) {
		if (details->chunks[i].index / CHUNKS_PER_SKETCH != kind)
			continue;
		rank_counts[0] -= REGISTERS_PER_CHUNK;
		for (size_t j = 0; j < REGISTERS_PER_CHUNK; j++)
			rank_counts[details->chunks[i].registers[j]]++;
	}
	return estimate_cardinality(rank_counts);
}

static void set_distinct_counts(struct counts *counts, const struct row_details *details)
{
	counts->count[COUNT_DISTINCT_FILES] = estimate_sketch(details, ROW_SKETCH_FILES);
	counts->count[COUNT_WORKING_SET] =
		(sum_t)estimate_sketch(details, ROW_SKETCH_BLOCKS) * SKETCH_BLOCK_SIZE;
}

static void free_slowest(struct slowest_call *call)
{
	free(call->comm);
	free(call->file);
	free(call);
}

static void clear_details(struct row_details *details)
{
	g_clear_pointer(&details->slowest, free_slowest);
	g_clear_pointer(&details->chunks, free);
	details->nr_chunks = 0;
}

static void free_details(void *details)
{
	clear_details(details);
	free(details);
}

static void merge_chunk(struct row_details *sum, const struct sketch_chunk *chunk)
{
	for (size_t i = 0; i < sum->nr_chunks; i++) {
		__u8 *registers = sum->chunks[i].registers;

		if (sum->chunks[i].index != chunk->index)
			continue;
		for (size_t j = 0; j < REGISTERS_PER_CHUNK; j++)
			registers[j] = MAX(registers[j], chunk->registers[j]);
		return;
	}
	APPEND(sum->chunks, sum->nr_chunks) = *chunk;
}

static void merge_details(struct row_details *sum, const struct row_details *addend)
{
	const struct slowest_call *call = addend->slowest;

	if (call && (!sum->slowest || call->duration_ns > sum->slowest->duration_ns)) {
		g_clear_pointer(&sum->slowest, free_slowest);
		sum->slowest = g_memdup2(call, sizeof(*call));
		sum->slowest->comm = g_strdup(call->comm);
		sum->slowest->file = g_strdup(call->file);
	}
	for (size_t i = 0; i < addend->nr_chunks; i++)
		merge_chunk(sum, &addend->chunks[i]);
}

static struct row_details *find_details(const struct summary *summary, struct packed_key key)
{
	g_autoptr(GBytes) bytes = NULL;

	if (!summary->details.rows)
		return NULL;
	bytes = g_bytes_new_static(key.bytes, key.size);
	return g_hash_table_lookup(summary->details.rows, bytes);
}

static struct row_details *insert_details(struct summary *summary, struct packed_key key)
{
	struct row_details *details = g_new0(struct row_details, 1);

	g_hash_table_insert(summary->details.rows, g_bytes_new(key.bytes, key.size), details);
	return details;
}

void summary_add_details(struct summary *summary, const struct packed_key *key,
			 const struct row_details *details)
{
	struct summary_details *all = &summary->details;
	struct row_details *sum = key ? find_details(summary, *key) : NULL;

	if (summary->cumulative)
		return;
	if (!all->rows)
		all->rows = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						  (GDestroyNotify)g_bytes_unref, free_details);
	if (!sum && key && summary_has_key(summary, *key))
		sum = insert_details(summary, *key);
	merge_details(sum ?: &all->evicted, details);
	merge_details(&all->total, details);
}

const struct slowest_call *summary_get_slowest(const struct summary *summary, const struct row *row)
{
	const struct row_details *details = find_details(summary, row_get_key(row));

	return details ? details->slowest : NULL;
}

/* The estimates only grow, and counts_add() keeps the larger of two. */
void update_distinct_counts(struct summary *summary)
{
	g_autoptr(GString) key = g_string_new(NULL);
	struct counts counts = {};

	for (size_t i = 0; summary->details.total.nr_chunks && i < summary->nr_slots; i++) {
		struct row **slot = &summary->slots[i];
		const struct row_details *details =
			*slot ? find_details(summary, row_get_key(*slot)) : NULL;

		if (!details)
			continue;
		/* The row may move, and its key with it. */
		g_string_truncate(key, 0);
		g_string_append_len(key, row_get_key(*slot).bytes, (gssize)row_get_key(*slot).size);
		set_distinct_counts(&counts, details);
		*slot = row_add(*slot, get_packed_key(key), &counts);
	}
}

/* Merges the details of the row @key into @sum, and removes them. */
static void move_details(struct summary *summary, struct packed_key key, struct row_details *sum)
{
	g_autoptr(GBytes) bytes = g_bytes_new_static(key.bytes, key.size);

	merge_details(sum, find_details(summary, key));
	g_hash_table_remove(summary->details.rows, bytes);
}

void evict_row_details(struct summary *summary, const struct row *row)
{
	if (find_details(summary, row_get_key(row)))
		move_details(summary, row_get_key(row), &summary->details.evicted);
}

void rekey_row_details(struct summary *summary, struct packed_key old_key,
		       struct packed_key new_key)
{
	if (find_details(summary, old_key) && key_compare(old_key, new_key))
		move_details(summary, old_key,
			     find_details(summary, new_key) ?: insert_details(summary, new_key));
}

void close_other_details(struct summary *summary)
{
	struct summary_details *all = &summary->details;
	g_autoptr(GHashTable) shown = NULL;

	if (!all->rows)
		return;
	shown = g_hash_table_new(NULL, NULL);
	for (size_t i = 0; i < summary->nr_rows; i++)
		g_hash_table_add(shown, summary->rows[i]);
	clear_details(&all->other);
	merge_details(&all->other, &all->evicted);
	for_each_stored_row(row, summary) {
		const struct row_details *details = find_details(summary, row_get_key(row));

		if (details && !g_hash_table_contains(shown, row))
			merge_details(&all->other, details);
	}
	set_distinct_counts(&summary->other, &all->other);
	set_distinct_counts(&summary->total, &all->total);
}

void free_summary_details(struct summary_details *details)
{
	g_clear_pointer(&details->rows, g_hash_table_unref);
	clear_details(&details->evicted);
	clear_details(&details->other);
	clear_details(&details->total);
}
