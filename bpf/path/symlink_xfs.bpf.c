// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The target of a symlink on XFS. A short one is in the inode. A long one has a block of its own,
 * which is in XFS's buffer cache, behind a header that says whose it is.
 */
#include <bpf/bpf_endian.h>

#include "kernel/xfs.h"
#include "path/lookup.h"

#define XFS_DINODE_FMT_LOCAL 1
#define XFS_SYMLINK_MAGIC    0x58534c4d
#define MAX_CHAIN 16 /* the kernel rehashes a table rather than let a chain grow past it */

/* A block's number has its allocation group above its index there. */
static __always_inline __u64 get_first_sector(const struct xfs_inode *xfs)
{
	const struct xfs_iext_rec *extent = kread(xfs, i_df.if_data);
	const struct xfs_mount *mount = kread(xfs, i_mount);
	__u64 block = kread(extent, hi) >> 22 << 10 | kread(extent, lo) >> 54;
	__u32 bits = kread(mount, m_sb.sb_agblklog);

	block = (block >> bits) * kread(mount, m_sb.sb_agblocks) + (block & (BIT(bits) - 1));
	return block << kread(mount, m_blkbb_log);
}

/* Bob Jenkins's lookup3 of two words, which is what an rhashtable makes of such a key. */
static __always_inline __u32 hash_sector(__u64 sector, __u32 seed)
{
	const __u8 rotations[] = { 14, 11, 25, 16, 4, 14, 24 };
	__u32 word = 0xdeadbeef + sizeof(sector) + seed;
	__u32 last = word + (sector >> 32), next = word + sector;

#pragma unroll
	for (__u32 i = 0; i < sizeof(rotations); i++) {
		__u32 mixed = (word ^ last) - __builtin_rotateleft32(last, rotations[i]);

		word = next;
		next = last;
		last = mixed;
	}
	return last;
}

/* A bucket's lowest bit is its lock, and an odd link ends a chain. */
static __always_inline const struct xfs_buf *find_buffer(const struct bucket_table *table,
							 __u64 sector)
{
	__u64 bucket = hash_sector(sector, kread(table, hash_rnd)) & (kread(table, size) - 1);
	__u64 link = read_kernel(__u64, (__u64)table->buckets + bucket * sizeof(void *)) & ~1ULL;

#pragma nounroll
	for (int i = 0; i < MAX_CHAIN && link && !(link & 1); i++) {
		const struct xfs_buf *buffer = kernel_container(link, struct xfs_buf, b_rhash_head);

		if (kread(buffer, b_rhash_key) == (__s64)sector)
			return buffer;
		link = (__u64)kread(buffer, b_rhash_head.next);
	}
	return NULL;
}

static __always_inline __u64 find_buffered_target(const struct xfs_inode *xfs)
{
	const struct xfs_buftarg *target = kread(kread(xfs, i_mount), m_ddev_targp);
	const struct bucket_table *table = kread(target, bt_hash.tbl);
	const struct xfs_dsymlink_hdr *header;
	__u64 sector = get_first_sector(xfs);
	const struct xfs_buf *buffer = find_buffer(table, sector);

	/* The table may be on its way to another size. */
	if (!buffer)
		buffer = find_buffer(kread(table, future_tbl), sector);
	header = kread(buffer, b_addr);
	if (kread(header, sl_magic) != bpf_htonl(XFS_SYMLINK_MAGIC) ||
	    __builtin_bswap64(kread(header, sl_owner)) != kread(xfs, i_vnode.i_ino) ||
	    __builtin_bswap32(kread(header, sl_bytes)) != kread(xfs, i_vnode.i_size))
		return 0;
	return (__u64)header + bpf_core_type_size(struct xfs_dsymlink_hdr);
}

__noinline __u64 find_xfs_symlink_target(__u64 inode)
{
	const struct xfs_inode *xfs;

	if (!config.path.resolves_path_strings ||
	    !bpf_core_field_exists(struct xfs_inode, i_df.if_data))
		return 0;
	xfs = kernel_container(inode, struct xfs_inode, i_vnode);
	if (kread(xfs, i_df.if_format) == XFS_DINODE_FMT_LOCAL)
		return (__u64)kread(xfs, i_df.if_data);
	return bpf_core_field_exists(struct xfs_buftarg, bt_hash) ? find_buffered_target(xfs) : 0;
}
