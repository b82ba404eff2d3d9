/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The id of a module: a hash that differs for any two files, and for any two versions of one. */
#pragma once

#include "kernel/block.h"
#include "kernel/mm.h"

/*
 * Filesystems such as squashfs, erofs and FUSE have no inode generations, reproducible images have
 * equal times, and device numbers are reused. The sequence numbers of disks and of backing devices
 * are not.
 */
static __always_inline __u64 hash_backing_device(__u64 hash, const struct super_block *super)
{
	const struct block_device *device = kread(super, s_bdev);

	if (device)
		return hash_word(hash, kread(kread(device, bd_disk), diskseq));
	return hash_word(hash, kread(kread((const struct super_block___bdi *)super, s_bdi), id));
}

static __always_inline __u64 hash_inode(const struct inode *inode, __u64 time_ns)
{
	const struct super_block *super = kread(inode, i_sb);
	__u32 generation = kread((const struct inode___version *)inode, i_generation);
	__u64 hash = hash_word(config.seed, kread(inode, i_ino));

	hash = hash_word(hash, (__u64)kread(super, s_dev) << 32 | generation);
	if (unlikely(!generation))
		hash = hash_backing_device(hash, super);
	return hash_word(hash_word(hash, kread(inode, i_size)), time_ns);
}

/* A file can be rewritten with its size and mtime restored, as by cp -p, but not its ctime. */
static __always_inline __u64 compute_module_id(const struct inode *inode)
{
	return hash_inode(inode, get_inode_ctime_ns((const void *)inode));
}

/* Unlinking a file changes its ctime too. This identifies it afterwards. */
static __always_inline __u64 compute_unlinked_id(const struct inode *inode)
{
	return hash_inode(inode, get_inode_mtime_ns((const void *)inode));
}
