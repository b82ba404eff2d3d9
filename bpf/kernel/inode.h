/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Kernel types: the inode fields that tell one file, or one version of it, from another. */
#pragma once

#include "kernel/vfs.h"

struct inode___6_1 {
	struct timespec64 i_ctime;
} __kernel_type;

struct inode___6_6 {
	struct timespec64 __i_ctime;
} __kernel_type;

struct inode___6_11 {
	__s64 i_ctime_sec;
} __kernel_type;

struct inode___counted {
	unsigned int i_nlink;
	__u32 i_generation;
} __kernel_type;

static __always_inline __s64 get_ctime_seconds(const struct inode *inode)
{
	if (bpf_core_field_exists(struct inode___6_1, i_ctime))
		return kread((struct inode___6_1 *)inode, i_ctime.tv_sec);
	if (bpf_core_field_exists(struct inode___6_6, __i_ctime))
		return kread((struct inode___6_6 *)inode, __i_ctime.tv_sec);
	return kread((struct inode___6_11 *)inode, i_ctime_sec);
}

/* This outlasts an eviction, and differs for the next file that has the same inode number. */
static __always_inline __u64 hash_inode_identity(const struct inode *inode)
{
	return hash_word(hash_word((__u64)kread(inode, i_sb), kread(inode, i_ino)),
			 kread((const struct inode___counted *)inode, i_generation));
}
