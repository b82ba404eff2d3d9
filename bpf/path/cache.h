/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A direct-mapped cache from a 64-bit key to three 64-bit values, shared by all CPUs. It is
 * lockless: a torn entry fails its checksum, and reads as a miss.
 */
#pragma once

#include "kernel/common.h"

#define NR_CACHE_ENTRIES 8192

struct cache_entry {
	__u64 checksum;
	__u64 values[3];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, NR_CACHE_ENTRIES);
	__type(key, __u32);
	__type(value, struct cache_entry);
} path_cache __shared_map;

/* Each kind of entry, and each kind of string id, has its own space of keys. */
enum cache_kind {
	CACHE_KIND_MOUNT = 1,
	CACHE_KIND_SOLE_MOUNT,
	CACHE_KIND_DIRECTORY,
	CACHE_KIND_SYMLINK,
	CACHE_KIND_CWD,
	CACHE_KIND_PARTS,
	CACHE_KIND_DIR,
	CACHE_KIND_CUT_DIR,
	CACHE_KIND_FS,
	CACHE_KIND_TEXT,
	CACHE_KIND_SOCKET,
};

static __always_inline __u64 compute_cache_key(enum cache_kind kind, __u64 first, __u64 second)
{
	return hash_word(hash_word(config.seed + kind, first), second);
}

static __always_inline struct cache_entry *get_cache_entry(__u64 key)
{
	__u32 index = key % NR_CACHE_ENTRIES;

	return bpf_map_lookup_elem(&path_cache, &index);
}

static __always_inline __u64 compute_cache_checksum(__u64 key, __u64 first, __u64 second,
						    __u64 third)
{
	return key + first * 0x9e3779b97f4a7c15ULL + second * 0xc2b2ae3d27d4eb4fULL + third;
}

/* The outputs are undefined after a miss. */
static __always_inline bool cache_lookup(__u64 key, __u64 *first, __u64 *second, __u64 *third)
{
	const struct cache_entry *entry = get_cache_entry(key);

	if (!entry)
		return false;
	*first = READ_ONCE(entry->values[0]);
	*second = READ_ONCE(entry->values[1]);
	*third = READ_ONCE(entry->values[2]);
	return READ_ONCE(entry->checksum) == compute_cache_checksum(key, *first, *second, *third);
}

static __always_inline void cache_insert(__u64 key, __u64 first, __u64 second, __u64 third)
{
	struct cache_entry *entry = get_cache_entry(key);

	if (entry)
		*entry = (struct cache_entry){ compute_cache_checksum(key, first, second, third),
					       { first, second, third } };
}
