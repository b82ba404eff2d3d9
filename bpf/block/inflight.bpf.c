// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The slow paths of inflight.h. The hooks run with cold caches, so their own code is kept short. */
#include "block/inflight.h"

#define MAX_PROBES 16

static __always_inline tallies_t match_named_disks(__u64 major, __u64 minor)
{
	tallies_t tallies = 0;

	/* With no branch, since the verifier would follow each both ways. */
	for (__u32 i = 0; i < config.block.nr_named; i++) {
		const volatile struct named_disk *named = &config.block.named[i];
		__u64 borrow = ((major ^ named->major) | (minor ^ named->minor)) - 1;
		__u64 matches;

		barrier_var(borrow);
		matches = borrow >> 63;
		barrier_var(matches);
		tallies |= named->tallies * matches;
	}
	return tallies;
}

__noinline int init_disk(struct disk *disk, __u32 index, __u64 address)
{
	const struct gendisk *gendisk = (const void *)address;
	__u32 major, minor;

	if (!config.by_source[SOURCE_BLOCK] || !disk)
		return 0;
	major = kread(gendisk, major);
	minor = kread(gendisk, first_minor);
	bpf_probe_read_kernel(disk->name, sizeof(disk->name), gendisk->disk_name);
	disk->key = index == MAX_DISKS - 1 ? KEY_NULL : DISK_KEY(index, major, minor);
	disk->tallies = config.block.any_disk | match_named_disks(major, minor);
	disk->bytes = kread(kread(gendisk, part0), bd_nr_sectors) * SECTOR_SIZE;
	WRITE_ONCE(disk->sequence, kread(gendisk, diskseq));
	return 0;
}

__noinline __u32 search_slot(__u64 address)
{
	if (!config.by_source[SOURCE_BLOCK])
		return NO_SLOT;
#pragma nounroll
	for (__u32 iteration = 0; iteration < MAX_PROBES; iteration++) {
		__u32 index = compute_slot_index(address, iteration);
		const struct inflight_slot *slot = get_slot(index);

		if (slot && READ_ONCE(slot->address) == address)
			return index;
	}
	return NO_SLOT;
}

/* For an I/O whose completion was missed, and whose address is being reused. */
static __always_inline void drop_stale_io(const struct inflight_io *io)
{
	struct disk *disk = get_disk(io->disk);

	if (!disk)
		return;
	decrement_queue_depth(disk, io);
	record_health(get_selecting_tallies(disk, io->op), BIT(HEALTH_SKIPPED));
}

__noinline __u32 search_free_slot(__u64 address)
{
	if (!config.by_source[SOURCE_BLOCK])
		return NO_SLOT;
#pragma nounroll
	for (__u32 iteration = 0; iteration < MAX_PROBES; iteration++) {
		__u32 index = compute_slot_index(address, iteration);
		struct inflight_slot *slot = get_slot(index);
		__u64 holder;

		if (!slot)
			break;
		holder = __sync_val_compare_and_swap(&slot->address, 0, address);
		if (holder == address)
			drop_stale_io(&slot->io);
		if (!holder || holder == address)
			return index;
	}
	return NO_SLOT;
}
