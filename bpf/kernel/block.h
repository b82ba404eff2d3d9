/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Kernel types: the block layer, and the pages and direct I/O above it. */
#pragma once

#include "kernel/vfs.h"

#define SECTOR_SIZE 512

/* These have had their values since 6.1. */
#define REQ_OP_MASK	  0xff
#define PF_LOCAL_THROTTLE 0x00100000
#define IOCB_DIRECT	  (1 << 17)
#define IOMAP_DIRECT	  (1 << 4)

enum req_op {
	REQ_OP_READ = 0,
	REQ_OP_WRITE = 1,
	REQ_OP_FLUSH = 2,
	REQ_OP_DISCARD = 3,
	REQ_OP_DRV_IN = 34,
};

enum req_flag_bits { __REQ_META, __REQ_FUA, __REQ_PREFLUSH, __REQ_RAHEAD, __REQ_SWAP };
enum pageflags { PG_locked, PG_writeback };

#define REQ_FLAG(name)	BIT(bpf_core_enum_value(enum req_flag_bits, __REQ_##name))
#define PAGE_FLAG(name) BIT(bpf_core_enum_value(enum pageflags, PG_##name))

struct kernfs_node___block {
	struct {
		struct {
			struct rb_node *rb_node;
		} __kernel_type children;
	} __kernel_type dir;
} __kernel_type;

struct kobject {
	struct kernfs_node *sd;
} __kernel_type;

struct file_system_type {
	struct hlist_head fs_supers;
} __kernel_type;

struct super_block___block {
	struct file_system_type *s_type;
	struct hlist_node s_instances;
} __kernel_type;

struct block_device {
	__u64 bd_nr_sectors;
	struct gendisk *bd_disk;
	void *bd_holder;
	struct kobject *bd_holder_dir;
	struct super_block *bd_super; /* until 6.6 */
} __kernel_type;

struct gendisk {
	int major;
	int first_minor;
	char disk_name[DISK_NAME_SIZE];
	struct block_device *part0;
	struct request_queue *queue;
	__u64 diskseq;
} __kernel_type;

struct request_queue {
	const struct blk_mq_ops *mq_ops;
	struct gendisk *disk;
	int id;
} __kernel_type;

struct cgroup_subsys_state {
	struct cgroup *cgroup;
} __kernel_type;

struct blkcg {
	struct cgroup_subsys_state css;
} __kernel_type;

struct blkcg_gq {
	struct blkcg *blkcg;
} __kernel_type;

struct bio_vec {
	struct page *bv_page;
	unsigned int bv_offset;
} __kernel_type;

struct bvec_iter {
	__u64 bi_sector;
	unsigned int bi_size;
	unsigned int bi_idx;
	unsigned int bi_bvec_done;
	unsigned int bi_offset; /* its name in the newest kernels */
} __kernel_type;

enum rw_hint { WRITE_LIFE_NOT_SET } __attribute__((packed));

struct bio_set {
	unsigned int front_pad;
} __kernel_type;

struct bio {
	struct bio *bi_next;
	struct block_device *bi_bdev;
	__u32 bi_opf;
	unsigned short bi_flags;
	enum rw_hint bi_write_hint; /* from 6.9 */
	__u8 bi_status;
	struct bvec_iter bi_iter;
	void *bi_private;
	struct blkcg_gq *bi_blkg;
	struct bio_vec *bi_io_vec;
	struct bio_set *bi_pool;
} __kernel_type;

struct blk_flush_queue {
	unsigned int flush_running_idx : 1;
	struct list_head flush_queue[2];
	struct request *flush_rq;
} __kernel_type;

struct blk_mq_hw_ctx {
	struct blk_flush_queue *fq;
} __kernel_type;

struct request {
	struct request_queue *q;
	struct blk_mq_hw_ctx *mq_hctx;
	__u32 cmd_flags;
	__u32 rq_flags;
	unsigned int __data_len;
	__u64 __sector;
	__u64 start_time_ns; /* 0 unless the disk has iostats or a scheduler */
	struct bio *bio;
	struct bio *biotail;
	struct list_head queuelist;
	struct {
		struct list_head list; /* until 6.5 */
	} __kernel_type flush;
	struct {
		int counter;
	} __kernel_type ref;
	void *end_io_data;
} __kernel_type;

struct task_struct___block {
	struct bio_list *bio_list;
} __kernel_type;

struct page {
	char opaque;
} __kernel_type;

/* Its flags come first, and a tail page's link to its head second. Both have been renamed. */
struct folio {
	struct address_space *mapping;
	unsigned long index;
} __kernel_type;

struct kiocb {
	struct file *ki_filp;
	__s64 ki_pos;
	int ki_flags;
} __kernel_type;

struct iomap_dio {
	struct kiocb *iocb;
	__s64 size;
} __kernel_type;

struct iomap_dio_simple {
	struct kiocb *iocb;
	struct bio bio;
} __kernel_type;

struct iomap {
	__u64 length;
} __kernel_type;

struct iomap_iter {
	struct inode *inode;
	__s64 pos;
	unsigned int flags;
	struct iomap iomap;
} __kernel_type;

/*
 * Device mapper is a module, whose types take CAP_SYS_ADMIN to read and may not be loaded yet. So
 * these have fixed layouts, and what they lead to is believed only if it is a bio in flight.
 */
#define DM_TIO_MAGIC   28714
#define DM_IO_MAX_SIZE 256

/* The end of a struct dm_io, and the struct dm_target_io in it, as far as the clone in that. */
struct dm_clone_front_pad {
	__u64 orig_bio;
	__u32 sector_offset, sectors;
	__u16 magic, flags;
	__u32 target_bio_nr;
	__u64 io, target, len_ptr;
	__u64 old_sector;
};

/* The start of a struct dm_crypt_io. */
struct dm_crypt_front_pad {
	void *config;
	struct bio *base_bio;
};

/* The start of a struct dm_rq_target_io. */
struct dm_rq_front_pad {
	void *device, *target;
	struct request *orig;
};

/* A struct dm_rq_clone_bio_info, as far as the clone in it. */
struct dm_rq_bio_front_pad {
	struct bio *orig;
	void *tio;
};

/* A load from a bad address is safe, but costs a page fault. */
static __always_inline bool is_kernel_pointer(const void *pointer)
{
	return (__s64)pointer < -MAX_ERRNO && !((__u64)pointer & 7);
}

/* Whether @bio is for a disk with no request queue, as most stacked ones are. */
static __always_inline bool takes_bios(const struct bio *bio)
{
	return !kread(kread(kread(kread(bio, bi_bdev), bd_disk), queue), mq_ops);
}

/* Whether its "holders" directory in sysfs has anything in it. */
static __always_inline bool has_disk_above(const struct block_device *device)
{
	const struct kernfs_node___block *holders = (void *)kread(kread(device, bd_holder_dir), sd);

	return kread(holders, dir.children.rb_node);
}

/* Commands that a driver or ioctl makes up. /proc/diskstats leaves them out too. */
static __always_inline bool is_passthrough(__u32 opf)
{
	return (opf & REQ_OP_MASK) >= REQ_OP_DRV_IN;
}

/* Sorted as in /proc/diskstats, where any other operation that changes the disk is a write. */
static __always_inline enum block_op block_op_of(__u32 opf)
{
	switch (opf & REQ_OP_MASK) {
	case REQ_OP_FLUSH:
		return BLOCK_FLUSH;
	case REQ_OP_DISCARD:
		return BLOCK_DISCARD;
	default:
		return opf & REQ_OP_WRITE ? BLOCK_WRITE : BLOCK_READ;
	}
}

/* Whether it moves data, unlike a discard or a command to write zeroes. */
static __always_inline bool has_data(__u32 opf)
{
	return (opf & REQ_OP_MASK) <= REQ_OP_WRITE;
}

#define BLK_STS_DEV_RESOURCE 13
#define BLK_STS_INVAL	     19

struct blk_zone_wplug {
	unsigned int flags;
} __kernel_type;

struct block_device___mapping {
	struct address_space *bd_mapping;
} __kernel_type;

/*
 * Zone write plugging (Linux 6.10) removed BLK_STS_ZONE_RESOURCE, 14, and renumbered the statuses
 * above it. Without CONFIG_BLK_DEV_ZONED its type is absent; bd_mapping is from the same release.
 */
static __always_inline bool has_zone_resource_status(void)
{
	return !bpf_core_type_exists(struct blk_zone_wplug) &&
	       !bpf_core_field_exists(((struct block_device___mapping *)0)->bd_mapping);
}

/* As blk_status_to_errno(). Each constant packs the errnos of eight statuses, a byte each. */
static __always_inline int errno_of_status(__u8 status, bool has_zone_resource)
{
	const __u64 from_1 = EOPNOTSUPP | ETIMEDOUT << 8 | ENOSPC << 16 | ENOLINK << 24 |
			     (__u64)EREMOTEIO << 32 | (__u64)EBADE << 40 | (__u64)ENODATA << 48 |
			     (__u64)EILSEQ << 56;
	const __u64 from_9 = ENOMEM | EIO << 8 | EREMCHG << 16 | EAGAIN << 24 | (__u64)EBUSY << 32 |
			     (__u64)ETOOMANYREFS << 40 | (__u64)EOVERFLOW << 48 |
			     (__u64)ENODEV << 56;
	const __u64 from_17 = ETIME | EIO << 8 | EINVAL << 16;

	if (likely(!status))
		return 0;
	if (status > BLK_STS_INVAL)
		return EIO;
	if (has_zone_resource && status > BLK_STS_DEV_RESOURCE && status < BLK_STS_INVAL)
		status--;
	return (status < 9  ? from_1 :
		status < 17 ? from_9 :
			      from_17) >>
		       (status - 1) % 8 * 8 &
	       0xff;
}
