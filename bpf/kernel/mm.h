/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Kernel types: address spaces, and the files mapped into them. */
#pragma once

#include "kernel/task.h"
#include "kernel/vfs.h"

#define VM_EXEC	  0x4
#define VM_SHARED 0x8

/* A pointer to a maple node has the node's type and other marks in its low byte. */
#define MAPLE_NODE_MASK	 0xffULL
#define MAPLE_TYPE(node) ((node) >> 3 & 0xf)

enum { MAPLE_LEAF = 1, MAPLE_RANGE = 2, MAPLE_ARANGE = 3 };

struct maple_range_64 {
	unsigned long pivot[15];
	void *slot[16];
} __kernel_type;

struct maple_arange_64 {
	unsigned long pivot[9];
	void *slot[10];
} __kernel_type;

struct maple_tree {
	void *ma_root;
} __kernel_type;

typedef struct {
	void *vdso;
} __kernel_type mm_context_t;

struct mm_struct {
	struct maple_tree mm_mt;
	unsigned long brk;
	unsigned long start_stack;
	mm_context_t context;
} __kernel_type;

struct vm_area_struct {
	unsigned long vm_start;
	unsigned long vm_end;
	struct mm_struct *vm_mm;
	unsigned long vm_flags;
	unsigned long vm_pgoff;
	struct file *vm_file;
} __kernel_type;

struct task_struct___signal_stack {
	unsigned long sas_ss_sp;
	unsigned long sas_ss_size;
} __kernel_type;

/* i_ctime was renamed in 6.6 and i_mtime in 6.7. Both were split in 6.11. */
struct inode___version {
	unsigned int i_nlink;
	__u32 i_generation;
	struct timespec64 i_mtime, i_ctime;
	struct timespec64 __i_mtime, __i_ctime;
	__s64 i_mtime_sec, i_ctime_sec;
	__u32 i_mtime_nsec, i_ctime_nsec;
} __kernel_type;

/* From 6.13, a flag in i_ctime_nsec. */
#define I_CTIME_QUERIED (1U << 31)

static __always_inline __u64 get_inode_ctime_ns(const struct inode___version *inode)
{
	const struct timespec64 *time;

	if (bpf_core_field_exists(inode->i_ctime_sec))
		return kread(inode, i_ctime_sec) * 1000000000 +
		       (kread(inode, i_ctime_nsec) & ~I_CTIME_QUERIED);
	time = bpf_core_field_exists(inode->i_ctime) ? &inode->i_ctime : &inode->__i_ctime;
	return kread(time, tv_sec) * 1000000000 + kread(time, tv_nsec);
}

static __always_inline __u64 get_inode_mtime_ns(const struct inode___version *inode)
{
	const struct timespec64 *time;

	if (bpf_core_field_exists(inode->i_mtime_sec))
		return kread(inode, i_mtime_sec) * 1000000000 + kread(inode, i_mtime_nsec);
	time = bpf_core_field_exists(inode->i_mtime) ? &inode->i_mtime : &inode->__i_mtime;
	return kread(time, tv_sec) * 1000000000 + kread(time, tv_nsec);
}

struct backing_dev_info {
	__u64 id;
} __kernel_type;

struct super_block___bdi {
	struct backing_dev_info *s_bdi;
} __kernel_type;

/* Since 6.7 an overlayfs mapping holds a layer's file, with the overlay's path beside it. */
struct backing_file___mapped {
	struct path user_path;
} __kernel_type;

#define MNT_NS_INTERNAL ((__u64) - EINVAL)

/* The path by which a mapped file was opened. An overlay's layers have internal mounts. */
static __always_inline const struct path *get_mapped_path(const struct file *file)
{
	const struct backing_file___mapped *backing = (const void *)file;
	const struct mount *mount = get_mount(&file->f_path);
	const struct dentry *dentry = kread(file, f_path.dentry);

	if (bpf_core_field_exists(backing->user_path) &&
	    (__u64)kread(mount, mnt_ns) == MNT_NS_INTERNAL && kread(dentry, d_parent) != dentry)
		return &backing->user_path;
	return &file->f_path;
}
