/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the inode and superblock of a bio. */
#pragma once

#include "block/bio_owner.h"

/* Kernel pointers, each of which may be 0. They are valid only as long as the bio is. */
struct bio_file {
	__u64 super;
	__u64 inode;
	__u64 dentry;	      /* that of the struct file, for direct I/O */
	bool is_file_unknown; /* it is file data, of an unknown inode */
	bool is_filesystem_unknown;
};

/* Fills in @file_info, which must be zeroed, and the offset and direct flag of @owner. */
int find_bio_file(struct bio_file *file_info, struct bio_owner *owner, __u64 bio,
		  bool is_submitting);

/* The tallies whose processes may have dirtied the pages of @inode, a struct inode *. */
__u32 get_possible_dirtiers(__u64 inode);
