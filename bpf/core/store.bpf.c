// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The globals, and the store's slow paths: searching a set of the index, and adding a record. */
#include "core/store.h"

const volatile struct config config;
struct shared_state state;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct health_counts);
} health SEC(".maps");

/* Carries no events: it only wakes the reader, once per generation, when the store is filling. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} drain_wakeup SEC(".maps");

struct rcu_sync_inner {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} rcu_sync_inner SEC(".maps");

/* Updating a map of maps waits for every running program. The reader does so after each flip. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__type(key, __u32);
	__array(values, struct rcu_sync_inner);
} rcu_sync_outer SEC(".maps");

char LICENSE[] SEC("license") = "Dual BSD/GPL";

__noinline __u32 search_store(struct event *event, __u64 hash)
{
	struct store *store = event ? get_store(event) : NULL;

	return store ? lookup_record_offset(store, hash) : 0;
}

__noinline __u32 append_record(struct event *event, __u64 hash, __u64 record_word, __u32 limit)
{
	union record header = { .word = record_word };
	struct store *store = event ? get_store(event) : NULL;
	__u64 size = (__u64)header.lines * CACHE_LINE;
	union record *record;
	__u64 used, offset;
	__u32 way;

	if (!store || READ_ONCE(store->used) >= limit)
		return 0;
	used = __sync_fetch_and_add(&store->used, size);
	if (used < state.drain_watermark && used + size >= state.drain_watermark) {
		__u32 generation = event->generation;

		bpf_ringbuf_output(&drain_wakeup, &generation, sizeof(generation),
				   BPF_RB_FORCE_WAKEUP);
	}

	offset = config.store.records + used;
	record = get_record(store, offset);
	if (!record)
		return 0;
	*record = header;

	way = find_way(store, hash);
	if (way == INDEX_WAYS)
		way = bpf_get_prandom_u32() % INDEX_WAYS;
	WRITE_ONCE(*get_index_entry(store, hash, way), hash >> 32 << 32 | offset);
	return offset;
}

static __always_inline void record_tally_health(__u32 tally, __u32 health_flags)
{
	struct health_counts *counts = get_generation_value(&health);

	/* Atomic, because the contexts of a CPU share these. */
	for (int reason = 0; counts && reason < NR_HEALTH; reason++)
		__sync_fetch_and_add(&counts->count[mask_index(tally, MAX_TALLIES)][reason],
				     health_flags >> reason & 1);
}

__noinline int record_health(__u32 tallies, __u32 health_flags)
{
	for (__u32 tally = 0; tally < config.nr_tallies; tally++)
		if (tallies >> tally & 1)
			record_tally_health(tally, config.timed >> tally & 1 ?
							   health_flags :
							   health_flags & ~TIMING_HEALTH_FLAGS);
	return 0;
}

__noinline int record_event_health(const struct event *event)
{
	if (!event)
		return 0;
	record_health(event->tallies, event->health_flags);
	for (int reason = 0; event->health_flags & HEALTH_FLAG_PER_TALLY && reason < NR_HEALTH;
	     reason++)
		if (event->health_tallies[reason])
			record_health(event->tallies & event->health_tallies[reason], BIT(reason));
	return 0;
}

__noinline int record_in_flight(__u32 tallies, __u64 began_ns)
{
	__s64 age = bpf_ktime_get_ns() - began_ns;

	for (__u32 i = 0; i < config.nr_tallies; i++) {
		struct in_flight *in_flight = &state.in_flight[i];

		barrier_var(tallies);
		if (!(tallies >> i & 1))
			continue;
		in_flight->calls++;
		if (age > (__s64)in_flight->oldest_ns)
			in_flight->oldest_ns = age;
	}
	return 0;
}
