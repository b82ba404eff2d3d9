// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The kernel has no pointer from a stacked driver's bio to its parent, the bio that the driver
 * received. Three methods find it, in order of reliability: device mapper's front pad, a shared
 * bi_io_vec, and the bio with which the task entered the driver.
 */
#include "block/stacked.h"
#include "block/submitter.h"

#define NR_STACKED_BIO_SLOTS 8192

/* Recent bios for stacked disks, direct-mapped by bi_io_vec. An entry is validated on use. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, NR_STACKED_BIO_SLOTS);
	__type(key, __u32);
	__type(value, __u64);
} stacked_bios SEC(".maps");

static __always_inline __u64 *get_stacked_bio_slot(const struct bio_vec *bvec)
{
	__u32 index = hash_word(0, (__u64)bvec) % NR_STACKED_BIO_SLOTS;

	return bpf_map_lookup_elem(&stacked_bios, &index);
}

__noinline int record_stacked_bio(__u64 bio)
{
	struct bio_submitter *submitter;
	__u64 *slot;

	if (!config.block.needs_owner)
		return 0;
	slot = get_stacked_bio_slot(kread((const struct bio *)bio, bi_io_vec));
	if (slot)
		*slot = bio;
	submitter = is_inside_driver() ? NULL : get_or_create_submitter();
	if (submitter)
		submitter->outer_bio = bio;
	return 0;
}

/* @bio maps the part of the parent bio that starts at @sector. */
static __always_inline bool inherit_owner(struct bio_owner *owner, const struct bio *bio,
					  const struct bio_owner *parent, __u64 sector)
{
	if (!parent)
		return false;
	*owner = *parent;
	owner->offset_bias += (sector - kread(bio, bi_iter.bi_sector)) * SECTOR_SIZE;
	return true;
}

/* Returns the front pad of @bio if it is a device-mapper clone, or else NULL. */
static __always_inline const struct dm_clone_front_pad *get_dm_front_pad(const struct bio *bio)
{
	const struct dm_clone_front_pad *front = (const struct dm_clone_front_pad *)bio - 1;

	if (!is_kernel_pointer(bio) || kread(front, magic) != DM_TIO_MAGIC)
		return NULL;
	return (__u64)front - kread(front, io) < DM_IO_MAX_SIZE ? front : NULL;
}

/* Most targets submit the clone. dm-crypt submits another bio, whose bi_private leads to it. */
static __always_inline bool inherit_by_dm(struct bio_owner *owner, const struct bio *bio)
{
	const struct dm_crypt_front_pad *crypt = kread(bio, bi_private);
	const struct dm_clone_front_pad *front = get_dm_front_pad(bio);

	if (!front && is_kernel_pointer(crypt))
		front = get_dm_front_pad(kread(crypt, base_bio));
	return front && inherit_owner(owner, bio, lookup_bio_owner(kread(front, orig_bio)),
				      kread(front, old_sector));
}

static __always_inline bool inherit_by_bvec(struct bio_owner *owner, const struct bio *bio)
{
	const struct bio_vec *bvec = kread(bio, bi_io_vec);
	const __u64 *slot = get_stacked_bio_slot(bvec);
	const struct bio *parent = slot ? (const void *)READ_ONCE(*slot) : NULL;

	/* The loop driver shares pages too, but its I/O belongs to the backing file. */
	if (!bvec || !parent || bpf_get_current_task_btf()->flags & PF_LOCAL_THROTTLE)
		return false;
	/* So do the pieces of one bio, which are for one device. */
	if (kread(parent, bi_io_vec) != bvec || kread(parent, bi_bdev) == kread(bio, bi_bdev))
		return false;
	return inherit_owner(owner, bio, lookup_bio_owner((__u64)parent),
			     kread(parent, bi_iter.bi_sector));
}

static __always_inline bool inherit_by_task(struct bio_owner *owner, const struct bio *bio)
{
	const struct bio_submitter *submitter = is_inside_driver() ? lookup_submitter() : NULL;
	const struct bio_owner *cached;
	const struct bio *parent;

	if (!submitter || submitter->outer_bio == (__u64)bio)
		return false;
	parent = (const void *)submitter->outer_bio;
	cached = lookup_bio_owner((__u64)parent);
	return cached && cached->submitter == (__u32)bpf_get_current_pid_tgid() &&
	       inherit_owner(owner, bio, cached, kread(parent, bi_iter.bi_sector));
}

__noinline int inherit_stacked_owner(struct bio_owner *owner, __u64 address)
{
	const struct bio *bio = (const void *)address;

	if (!config.block.needs_owner || !owner)
		return false;
	return inherit_by_dm(owner, bio) || inherit_by_bvec(owner, bio) ||
	       inherit_by_task(owner, bio);
}

static __always_inline const struct blk_flush_queue *get_flush_queue(const struct request *request)
{
	return kread(kread(request, mq_hctx), fq);
}

__noinline __u64 get_flush_bio(__u64 address)
{
	const struct request *flush = (const void *)address, *waiter;
	const struct blk_flush_queue *queue;
	__u64 first;

	if (!config.block.needs_owner)
		return 0;
	/* A queue has one request for flushing. Any other is a clone of the one above. */
	if (kread(get_flush_queue(flush), flush_rq) != flush)
		flush = kread((const struct dm_rq_front_pad *)kread(flush, end_io_data), orig);
	queue = get_flush_queue(flush);
	if (BPF_CORE_READ_BITFIELD_PROBED(queue, flush_running_idx))
		first = (__u64)kread(queue, flush_queue[1].next);
	else
		first = (__u64)kread(queue, flush_queue[0].next);

	if (bpf_core_field_exists(flush->flush.list))
		waiter = kernel_container(first, struct request, flush.list);
	else
		waiter = kernel_container(first, struct request, queuelist);
	return (__u64)kread(waiter, biotail);
}

SEC("?tp_btf/sched_process_free")
int handle_block_task_free(__u64 *ctx)
{
	__u64 task = read_kernel(__u64, ctx);

	bpf_map_delete_elem(&bio_submitters, &task);
	return 0;
}
