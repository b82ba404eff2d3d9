// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The reader runs this at each drain. It counts in-flight I/O, and deletes entries whose completion
 * was missed. A bio must look idle in two consecutive scans, since the kernel sets
 * BIO_TRACE_COMPLETION only after block_bio_queue.
 */
#include "block/bio_owner.h"
#include "block/inflight.h"

static __always_inline bool is_bio_pending(const struct bio *bio)
{
	return kread(bio, bi_flags) & config.block.bio_trace_completion;
}

static __always_inline bool is_io_pending(const struct inflight_io *io, __u64 address)
{
	if (io->flags & INFLIGHT_IS_BIO)
		return is_bio_pending((const void *)address);
	return kread((const struct request *)address, ref.counter);
}

static __always_inline tallies_t get_io_tallies(const struct disk *disk,
						const struct inflight_io *io, __u64 address)
{
	tallies_t tallies = get_selecting_tallies(disk, io->op);
	const struct bio_owner *owner;
	__u64 bio = address;

	if (!config.block.needs_owner)
		return tallies;
	if (!(io->flags & INFLIGHT_IS_BIO))
		bio = (__u64)kread((const struct request *)address, biotail);
	owner = lookup_bio_owner(bio);
	return tallies & (owner ? owner->accepted : ~config.task_filtered);
}

/* For an I/O that is no longer pending. Reuse of @slot would clear INFLIGHT_MAYBE_STALE. */
static __always_inline bool is_completion_lost(struct inflight_slot *slot, __u64 address)
{
	__u8 flags = READ_ONCE(slot->io.flags);

	if (READ_ONCE(slot->address) != address)
		return false;
	WRITE_ONCE(slot->io.flags, flags | INFLIGHT_MAYBE_STALE);
	if (flags & INFLIGHT_IS_BIO && !(flags & INFLIGHT_MAYBE_STALE))
		return false;
	return !is_io_pending(&slot->io, address) && READ_ONCE(slot->address) == address &&
	       READ_ONCE(slot->io.flags) & INFLIGHT_MAYBE_STALE;
}

static long scan_inflight_slot(void *map, const __u32 *index, struct inflight_slot *slot,
			       void *unused)
{
	__u64 address = READ_ONCE(slot->address);
	struct inflight_io *io = &slot->io;
	struct disk *disk = unlikely(address) ? get_disk(io->disk) : NULL;
	tallies_t tallies;

	if (!disk)
		return 0;
	tallies = get_io_tallies(disk, io, address);
	if (is_io_pending(io, address)) {
		record_in_flight(tallies & config.timed & config.by_source[SOURCE_BLOCK],
				 io->issued_ns);
	} else if (is_completion_lost(slot, address)) {
		count_lost_completion(tallies);
		release_slot(slot, disk);
	}
	return 0;
}

static __always_inline bool is_owner_stale(struct bio_owner *owner, __u64 bio)
{
	bool maybe_stale = owner->maybe_stale;

	owner->maybe_stale = !is_bio_pending((const void *)bio);
	return maybe_stale && owner->maybe_stale;
}

static long scan_owner_slot(void *map, const __u32 *index, struct bio_owner_slot *slot,
			    void *unused)
{
	__u64 bio = READ_ONCE(slot->bio);

	if (bio && is_owner_stale(&slot->owner, bio)) {
		slot->owner.maybe_stale = false;
		__sync_val_compare_and_swap(&slot->bio, bio, 0);
	}
	return 0;
}

static long scan_overflow_owner(void *map, const __u64 *bio, struct bio_owner *owner, void *unused)
{
	if (is_owner_stale(owner, *bio))
		bpf_map_delete_elem(&bio_owner_overflow, bio);
	return 0;
}

SEC("?raw_tp")
int scan_block_in_flight(void *ctx)
{
	bpf_for_each_map_elem(&block_inflight_slots, scan_inflight_slot, NULL, 0);
	if (!config.block.needs_owner)
		return 0;
	bpf_for_each_map_elem(&bio_owner_slots, scan_owner_slot, NULL, 0);
	bpf_for_each_map_elem(&bio_owner_overflow, scan_overflow_owner, NULL, 0);
	return 0;
}
