/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the parent of a stacked driver's bio. Kernel pointers are passed as scalars. */
#pragma once

#include "block/bio_owner.h"

/* Records @bio, which is for a stacked disk, as a possible parent. */
int record_stacked_bio(__u64 bio);

/* Copies the owner of the parent of the bio at @address, or returns false. */
int inherit_stacked_owner(struct bio_owner *owner, __u64 address);

/* Device mapper's multipath clones whole requests, whose bios are never queued. */
static __always_inline __u64 get_clone_source_bio(const struct bio *bio)
{
	const struct dm_rq_bio_front_pad *front = (const struct dm_rq_bio_front_pad *)bio - 1;
	const struct bio *original = is_kernel_pointer(bio) ? kread(front, orig) : NULL;

	if (!is_kernel_pointer(original) || kread(original, bi_io_vec) != kread(bio, bi_io_vec))
		return 0;
	return (__u64)original;
}

/* The bio that the flush request at @address serves; the first, if it serves several. */
__u64 get_flush_bio(__u64 address);
