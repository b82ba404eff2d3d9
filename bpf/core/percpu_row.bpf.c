// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The slow path of find_row(). It is verified once for all tallies, so it masks every index. */
#include "core/percpu_row.h"

static __always_inline __u64 get_key_word(const struct event *event,
					  const volatile struct tally_spec *spec, __u64 i)
{
	return event->key[mask_index(spec->words[i], MAX_KEY_WORDS)];
}

static __always_inline bool is_matching_row(struct percpu_row *row, const struct event *event,
					    const volatile struct tally_spec *spec, __u64 record)
{
	if (!row || row->record.word != record || row->count[COUNT_CALLS] >= ROW_MAX_CALLS)
		return false;
	for (__u64 i = 0; i < MAX_ROW_WORDS && i < spec->nr_words; i++)
		if (get_row_key(row, spec)[i] != get_key_word(event, spec, i))
			return false;
	return true;
}

static __always_inline __u32 get_overflow_row(struct store *store, union record record)
{
	__u32 writer = record.cpu * OVERFLOW_CONTEXTS + record.context_id % OVERFLOW_CONTEXTS;
	__u32 index = (writer * config.nr_tallies + record.tally) * NR_BUCKET_GROUPS +
		      record.bucket_group;
	__u32 offset = config.store.overflow_rows + index * config.store.overflow_row_size;
	struct percpu_row *row = get_record(store, offset);

	if (row && !row->record.word) {
		row->record.word = record.word;
		store->has_overflow = true;
	}
	return offset;
}

/* Returns the offset of the row, or 0 if the store is full. */
static __always_inline __u32 find_or_add_row(struct event *event, struct store *store,
					     const volatile struct tally_spec *spec,
					     __u64 record_word, __u64 hash)
{
	__u32 offset = lookup_record_offset(store, hash);
	struct percpu_row *row;

	if (is_matching_row(get_record(store, offset), event, spec, record_word))
		return offset;
	offset = append_record(event, hash, record_word, spec->limit);
	row = get_record(store, offset);
	for (__u64 i = 0; row && i < MAX_ROW_WORDS && i < spec->nr_words; i++)
		get_row_key(row, spec)[i] = get_key_word(event, spec, i);
	return row ? offset : 0;
}

__noinline __u32 find_row_slow(struct event *event, __u32 tally, __u64 record_word, __u64 hash)
{
	const volatile struct tally_spec *spec = &config.tallies[mask_index(tally, MAX_TALLIES)];
	struct store *store = event ? get_store(event) : NULL;

	if (!store)
		return 0;
	return find_or_add_row(event, store, spec, record_word, hash) ?:
		       get_overflow_row(store, (union record){ .word = record_word });
}

/* An item's hash gives the chunk in its top bits, then the register, and the rank in its low half.
 */
static long add_sketch_item(__u32 iteration, struct event **loop_data)
{
	struct event *event = *loop_data;
	struct sketch_update *update = &event->sketch_update;
	const volatile struct tally_spec *spec =
		&config.tallies[mask_index(update->tally, MAX_TALLIES)];
	__u64 hash =
		hash_word(hash_word(hash_word(config.seed, update->first_item + iteration), 0), 0);
	__u64 group = update->first_group + (hash >> (64 - CHUNK_INDEX_BITS));

	__u64 record = event->writer | spec->record | group << 16;
	struct store *store = get_store(event);
	struct percpu_row *row;
	__u64 index, rank_bits;
	__u8 *registers;

	WRITE_ONCE(update->item_hash, hash);
	if (!store)
		return 1;
	row = get_record(store, find_or_add_row(event, store, spec, record,
						hash_word(update->key_hash, record)));
	if (!row) {
		set_health_flag(event, BIT(update->tally), HEALTH_TRUNCATED);
		return 1;
	}
	hash = READ_ONCE(update->item_hash);
	rank_bits = hash | BIT(32);
	registers = (__u8 *)&row->count[COUNT_CALLS + 1];
	index = mask_index((hash << CHUNK_INDEX_BITS >> 48) * REGISTERS_PER_CHUNK >> 16, 128);
	if (!(rank_bits & (BIT(registers[index]) - 1)))
		registers[index] = floor_log2(rank_bits & -rank_bits) + 1;
	return 0;
}

__noinline int add_to_row_sketch(struct event *event, __u32 tally, __u32 kind, __u64 first_item,
				 __u32 count)
{
	const volatile struct tally_spec *spec = &config.tallies[mask_index(tally, MAX_TALLIES)];
	struct sketch_update *update;
	struct event *loop_data;

	if (!config.distinct || !event)
		return 0;
	update = &event->sketch_update;
	*update = (struct sketch_update){ first_item, config.seed, 0, tally,
					  FIRST_CHUNK_GROUP + kind * CHUNKS_PER_SKETCH };
	for (__u64 i = 0; i < MAX_ROW_WORDS && i < spec->nr_words; i++)
		update->key_hash = hash_word(update->key_hash, get_key_word(event, spec, i));
	loop_data = event;
	bpf_loop(count, add_sketch_item, &loop_data, 0);
	return 0;
}
