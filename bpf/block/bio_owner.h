/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A bio's owner is what is known only at submission: the task and the file. It is stored until the
 * bio completes, and only if config.block.needs_owner.
 *
 * The slots are direct-mapped by the bio's address. A hash map, which costs several times as much,
 * holds the owners of bios whose slot is in use.
 */
#pragma once

#include "core/async_io.h"
#include "kernel/block.h"

#define NR_BIO_OWNER_SLOTS 1024

struct bio_owner {
	tallies_t accepted;
	tallies_t unowned; /* those whose task filter cannot be evaluated */
	bool has_offset;
	bool direct;
	bool continues_file; /* it starts where the file's previous I/O of its direction ended */
	bool maybe_stale;    /* as INFLIGHT_MAYBE_STALE */
	__u64 offset_bias;   /* from disk offset to file offset, for any part of the bio */
	__u64 first_offset;  /* in the file, before any split */
	__u64 kstack;
	struct resolved_path resolved;
	struct task_keys task_keys;
	__u32 submitter; /* its TID, even if the rest is inherited */
};

struct bio_owner_slot {
	__u64 bio; /* its address, or 0 */
	struct bio_owner owner;
} __attribute__((aligned(CACHE_LINE)));

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE); /* which aligns the slots to cache lines */
	__uint(max_entries, NR_BIO_OWNER_SLOTS);
	__type(key, __u32);
	__type(value, struct bio_owner_slot);
} bio_owner_slots __shared_map;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, __u64); /* the bio's address */
	__type(value, struct bio_owner);
} bio_owner_overflow __shared_map;

static __always_inline struct bio_owner_slot *get_owner_slot(__u64 bio)
{
	__u32 index = hash_word(0, bio) % NR_BIO_OWNER_SLOTS;

	return bpf_map_lookup_elem(&bio_owner_slots, &index);
}

static __always_inline struct bio_owner *lookup_bio_owner(__u64 bio)
{
	struct bio_owner_slot *slot = get_owner_slot(bio);

	if (unlikely(!slot || !bio))
		return NULL;
	if (likely(READ_ONCE(slot->bio) == bio))
		return &slot->owner;
	return bpf_map_lookup_elem(&bio_owner_overflow, &bio);
}

static __always_inline void delete_bio_owner(__u64 bio)
{
	struct bio_owner_slot *slot = get_owner_slot(bio);

	if (unlikely(!slot || __sync_val_compare_and_swap(&slot->bio, bio, 0) != bio))
		bpf_map_delete_elem(&bio_owner_overflow, &bio);
}

/* Records the owner of @bio, which the current task is submitting. */
int record_bio_owner(struct event *event, __u64 bio, __u64 kstack);

/* Sets the path, offset and direct flag of @owner. @is_submitting: called from submit_bio(). */
int resolve_bio_file(struct event *event, struct bio_owner *owner, __u64 bio, bool is_submitting);

/* Initialises @owner from @bio alone, for a bio that has no record. */
static __always_inline void infer_bio_owner(struct event *event, struct bio_owner *owner, __u64 bio)
{
	__builtin_memset(owner, 0, sizeof(*owner));
	set_task_keys_null(&owner->task_keys);
	owner->kstack = KEY_NULL;
	owner->accepted = config.by_source[SOURCE_BLOCK] & ~config.task_filtered;
	owner->unowned = config.by_source[SOURCE_BLOCK] & config.task_filtered;
	resolve_bio_file(event, owner, bio, false);
}
