/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The table of in-flight I/O. An entry is one request, or one bio on a bio-based disk, from issue
 * to completion.
 *
 * A hash map would cost a lock, an allocation and a free for each. This is an open-addressed array
 * instead, keyed by address, in which one compare-and-swap claims a slot. A request often completes
 * on another CPU, so a slot fits in one cache line.
 */
#pragma once

#include "core/event.h"
#include "kernel/block.h"

#define NO_SLOT (~0U)

struct inflight_io {
	__u64 issued_ns;
	__u64 queue_ns; /* for config.breakdown: from its allocation to its issue */
	__u64 sector;
	__u32 bytes;
	__u32 opf;
	__u16 depth;
	__u16 disk;
	__u8 op;
	__u8 status; /* of a part that has failed already */
	bool sequential;
	__u8 flags;
};

enum {
	INFLIGHT_IS_BIO = 1 << 0,
	INFLIGHT_REQUEUED = 1 << 1,
	INFLIGHT_MAYBE_STALE = 1 << 2, /* the last scan found it no longer pending */
};

struct inflight_slot {
	__u64 address; /* the address of the request or bio, or 0 */
	struct inflight_io io;
	__u8 scratch; /* see prefetch_and_read_clock() */
} __attribute__((aligned(CACHE_LINE)));

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE); /* which aligns the slots to cache lines */
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct inflight_slot);
} block_inflight_slots __shared_map;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, MAX_DISKS);
	__type(key, __u32);
	__type(value, struct disk);
} block_disks __shared_map;

static __always_inline struct disk *get_disk(__u32 index)
{
	return bpf_map_lookup_elem(&block_disks, &index);
}

static __always_inline __u32 get_disk_index(const struct request_queue *queue)
{
	__u32 id = queue->id;

	return id < MAX_DISKS ? id : MAX_DISKS - 1;
}

/* @address is that of its struct gendisk. */
int init_disk(struct disk *disk, __u32 index, __u64 address);

/* Reinitialises @disk, the entry of @queue, if its diskseq or size has changed. */
static __always_inline void refresh_disk(struct disk *disk, const struct request_queue *queue)
{
	const struct gendisk *gendisk = queue->disk;

	if (unlikely(disk->sequence != (__u32)gendisk->diskseq ||
		     disk->bytes != gendisk->part0->bd_nr_sectors * SECTOR_SIZE))
		init_disk(disk, get_disk_index(queue), (__u64)kread(queue, disk));
}

/* Returns the entry of @queue's disk. It is refreshed only if no tally selects it. */
static __always_inline struct disk *get_queue_disk(const struct request_queue *queue)
{
	struct disk *disk = get_disk(get_disk_index(queue));

	if (disk && unlikely(!disk->tallies))
		refresh_disk(disk, queue);
	return disk;
}

static __always_inline struct inflight_slot *get_slot(__u32 index)
{
	return bpf_map_lookup_elem(&block_inflight_slots, &index);
}

static __always_inline __u32 compute_slot_index(__u64 address, __u32 iteration)
{
	return (hash_word(0, address) + iteration) & (config.block.nr_slots - 1);
}

/* The first slot in the probe sequence of @address, which nearly always holds the entry. */
static __always_inline struct inflight_slot *get_first_slot(__u64 address)
{
	return get_slot(compute_slot_index(address, 0));
}

/* The slow paths of find_slot() and claim_slot(). They return an index, or NO_SLOT. */
__u32 search_slot(__u64 address);
__u32 search_free_slot(__u64 address);

static __always_inline struct inflight_slot *find_slot(struct inflight_slot *first_slot,
						       __u64 address)
{
	return likely(READ_ONCE(first_slot->address) == address) ? first_slot :
								   get_slot(search_slot(address));
}

/* Returns NULL if every slot in the probe sequence is in use. */
static __always_inline struct inflight_slot *claim_slot(struct inflight_slot *first_slot,
							__u64 address)
{
	if (likely(!__sync_val_compare_and_swap(&first_slot->address, 0, address)))
		return first_slot;
	return get_slot(search_free_slot(address));
}

static __always_inline void decrement_queue_depth(struct disk *disk, const struct inflight_io *io)
{
	__u32 depth;

	if (unlikely(io->flags & INFLIGHT_REQUEUED))
		__sync_fetch_and_add(&disk->requeued, -1);
	/* An addition whose result is used is a full barrier, on arm64 too. */
	depth = __sync_fetch_and_add(&disk->depth, -1);
	barrier_var(depth);
}

static __always_inline void release_slot(struct inflight_slot *slot, struct disk *disk)
{
	decrement_queue_depth(disk, &slot->io);
	WRITE_ONCE(slot->address, 0);
}

/* The tallies that select operation @op on @disk. */
static __always_inline tallies_t get_selecting_tallies(const struct disk *disk, __u64 op)
{
	return disk->tallies & config.block.ops[mask_index(op, NR_BLOCK_OPS)].any;
}

/*
 * Returns the time, or 0 if no tally is timed. Another CPU usually owns the cache lines of @disk
 * and @first_slot, and each transfer is as slow as reading the clock. The clock read waits for
 * earlier loads but not for stores, so a store to each line overlaps all three.
 */
static __always_inline __u64 prefetch_and_read_clock(struct disk *disk,
						     struct inflight_slot *first_slot)
{
	WRITE_ONCE(first_slot->scratch, 0);
	WRITE_ONCE(disk->scratch, 0);
	return config.timed & config.by_source[SOURCE_BLOCK] ? bpf_ktime_get_ns() : 0;
}
