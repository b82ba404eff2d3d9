/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Kernel types: where ext4, overlayfs and procfs keep the target of a symlink. */
#pragma once

#include "kernel/vfs.h"

struct block_device___mapped {
	struct address_space *bd_mapping;
} __kernel_type;

struct block_device___with_inode {
	struct inode *bd_inode;
} __kernel_type;

struct buffer_head {
	struct buffer_head *b_this_page;
	__u64 b_blocknr;
	char *b_data;
} __kernel_type;

struct ext4_inode_info {
	__u32 i_data[15];
	struct inode vfs_inode;
} __kernel_type;

struct ovl_path {
	struct dentry *dentry;
} __kernel_type;

struct ovl_entry {
	struct ovl_path __lowerstack[1];
} __kernel_type;

struct ovl_inode {
	struct inode vfs_inode;
	struct dentry *__upperdentry;
	struct ovl_entry *oe;
} __kernel_type;

struct proc_dir_entry {
	void *data;
} __kernel_type;

struct proc_inode {
	struct pid *pid;
	unsigned int fd;
	struct proc_dir_entry *pde;
	struct inode vfs_inode;
} __kernel_type;

struct pid___tasks {
	struct hlist_head tasks[1];
} __kernel_type;

struct task_struct___linked {
	struct hlist_node pid_links[1];
} __kernel_type;

struct pid_namespace___level {
	unsigned int level;
} __kernel_type;

struct proc_fs_info {
	struct pid_namespace___level *pid_ns;
} __kernel_type;
