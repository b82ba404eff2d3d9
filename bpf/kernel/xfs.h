/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Kernel types: XFS inodes and their buffer cache. */
#pragma once

#include "kernel/vfs.h"

struct xfs_iext_rec {
	__u64 lo, hi;
} __kernel_type;

struct xfs_ifork {
	void *if_data;
	__s8 if_format;
} __kernel_type;

struct rhash_head {
	struct rhash_head *next;
} __kernel_type;

struct bucket_table {
	unsigned int size;
	__u32 hash_rnd;
	struct bucket_table *future_tbl;
	struct rhash_lock_head *buckets[];
} __kernel_type;

struct rhashtable {
	struct bucket_table *tbl;
} __kernel_type;

struct xfs_buftarg {
	struct rhashtable bt_hash; /* each allocation group has its own in older kernels */
} __kernel_type;

struct xfs_sb {
	__u32 sb_agblocks;
	__u8 sb_agblklog;
} __kernel_type;

struct xfs_mount {
	struct xfs_sb m_sb;
	struct xfs_buftarg *m_ddev_targp;
	__u8 m_blkbb_log;
} __kernel_type;

struct xfs_inode {
	struct xfs_mount *i_mount;
	struct xfs_ifork i_df;
	struct inode i_vnode;
} __kernel_type;

struct xfs_buf {
	struct rhash_head b_rhash_head;
	__s64 b_rhash_key;
	void *b_addr;
} __kernel_type;

struct xfs_dsymlink_hdr {
	__be32 sl_magic;
	__be32 sl_bytes;
	__be64 sl_owner;
} __kernel_type;
