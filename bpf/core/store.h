/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finding and adding records in the store, which include/store.h describes. */
#pragma once

#include "core/event.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 2);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct store)); /* the reader sets the real size */
} stores __shared_map;

static __always_inline struct store *get_store(const struct event *event)
{
	__u32 generation = event->generation;

	return bpf_map_lookup_elem(&stores, &generation);
}

/* The record at @offset, or NULL for 0. */
static __always_inline void *get_record(struct store *store, __u64 offset)
{
	barrier_var(offset);
	if (unlikely(!offset || offset > config.store.last_record))
		return NULL;
	barrier_var(offset); /* or clang may do the addition before the test */
	return (char *)store + offset;
}

/* An entry is one word, so that it changes whole: a hash's high half, then a record's offset. */
static __always_inline __u64 *get_index_entry(struct store *store, __u64 hash, __u32 way)
{
	return (__u64 *)(store + 1) + mask_index(hash ^ way, config.store.index_mask + 1ULL);
}

/* The way of @hash's set that has its tag, or else the first free one, or else INDEX_WAYS. */
static __always_inline __u32 find_way(struct store *store, __u64 hash)
{
	__u32 way;

	for (way = 0; way < INDEX_WAYS; way++) {
		__u64 entry = READ_ONCE(*get_index_entry(store, hash, way));

		if (!entry || !((entry ^ hash) >> 32))
			break;
	}
	return way;
}

static __always_inline __u32 lookup_record_offset(struct store *store, __u64 hash)
{
	__u64 entry = READ_ONCE(*get_index_entry(store, hash, find_way(store, hash) % INDEX_WAYS));

	return (entry ^ hash) >> 32 ? 0 : entry;
}

/* These return the offset of a record, or 0. */
__u32 search_store(struct event *event, __u64 hash);
__u32 append_record(struct event *event, __u64 hash, __u64 record_word, __u32 limit);

static __always_inline void *find_record(struct event *event, struct store *store, __u64 hash)
{
	__u64 entry = READ_ONCE(*get_index_entry(store, hash, 0));

	if (unlikely((entry ^ hash) >> 32))
		entry = search_store(event, hash);
	return get_record(store, (__u32)entry);
}

/*
 * Whether this generation has the string @id already. An id is a hash, from config.seed, of
 * whatever determines the string's bytes. Several ids may refer to equal bytes.
 */
static __always_inline bool is_string_interned(struct event *event, __u64 id, bool persistent)
{
	struct store *store = get_store(event);
	const struct interned_string *string = store ? find_record(event, store, id) : NULL;

	return string && string->id == id && string->persistent >= persistent;
}

/*
 * Interns @size bytes of kernel or map memory as @id. If the store is full, it is full for a row
 * that refers to the string too, and the call goes to the overflow row. Pass @persistent if another
 * program may count the event later: the reader then keeps the string after this generation.
 */
static __always_inline void intern_string(struct event *event, __u64 id, const void *bytes,
					  __u64 size, bool persistent)
{
	union record record = {
		.lines = (sizeof(struct interned_string) + size + CACHE_LINE - 1) / CACHE_LINE,
		.tally = RECORD_STRING,
	};
	struct store *store = get_store(event);
	struct interned_string *string;

	if (!store)
		return;
	string = get_record(store,
			    append_record(event, id, record.word, config.store.strings_limit));
	barrier_var(size);
	if (!string || size > MAX_STRING_SIZE)
		return;
	string->id = id;
	string->size = size;
	string->persistent = persistent;
	bpf_probe_read_kernel(string->bytes, size, bytes);
}
