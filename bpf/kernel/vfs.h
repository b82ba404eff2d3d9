/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Kernel types: files, and the tree of names and mounts that leads to them. */
#pragma once

#include <linux/magic.h>

#include "kernel/task.h"

#ifndef PID_FS_MAGIC
#define PID_FS_MAGIC 0x50494446 /* from Linux 6.9 */
#endif

#define FMODE_CREATED 0x100000

#define S_IFMT	0170000
#define S_IFDIR 0040000
#define S_IFBLK 0060000
#define S_IFREG 0100000
#define S_IFLNK 0120000

#define S_CASEFOLD BIT(15)

#define DCACHE_OP_HASH	     BIT(0)
#define DCACHE_OP_REVALIDATE BIT(2)

struct block_device;
struct posix_acl;
struct unicode_map;

struct list_head {
	struct list_head *next;
} __kernel_type;

struct hlist_node {
	struct hlist_node *next;
} __kernel_type;

struct hlist_head {
	struct hlist_node *first;
} __kernel_type;

struct hlist_bl_node {
	struct hlist_bl_node **pprev;
} __kernel_type;

typedef struct {
	__u32 val;
} __kernel_type kgid_t;

struct super_block {
	__u32 s_dev;
	unsigned long s_magic;
	struct dentry *s_root;
	struct block_device *s_bdev;
	void *s_fs_info;
	unsigned char s_blocksize_bits;
	struct unicode_map *s_encoding;
} __kernel_type;

struct address_space {
	struct inode *host;
} __kernel_type;

struct inode {
	__u16 i_mode;
	unsigned int i_flags;
	struct posix_acl *i_acl;
	kuid_t i_uid;
	kgid_t i_gid;
	struct super_block *i_sb;
	struct address_space *i_mapping;
	unsigned long i_ino;
	__s64 i_size;
	__u8 i_blkbits;
	struct hlist_head i_dentry;
	char *i_link;
} __kernel_type;

struct qstr {
	__u64 hash_len; /* the length, above a hash that is salted by the parent */
	__u32 hash;
	__u32 len;
	const char *name;
} __kernel_type;

/* A seqcount or a seqlock, by version. Either begins with the count. */
struct sequence {
	__u32 count;
};

struct lockref {
	__u64 lock_count; /* the low half is d_lock */
	int count;
} __kernel_type;

struct dentry {
	unsigned int d_flags;
	struct sequence d_seq;
	struct hlist_bl_node d_hash;
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
	struct super_block *d_sb;
	struct lockref d_lockref;
	struct hlist_node d_alias;
	unsigned long d_seed;
} __kernel_type;

struct vfsmount {
	struct dentry *mnt_root;
} __kernel_type;

struct mnt_namespace {
	__u64 event;
} __kernel_type;

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
	struct list_head mnt_mounts;
	struct list_head mnt_child;
	struct mnt_namespace *mnt_ns;
	int mnt_id;
} __kernel_type;

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
} __kernel_type;

struct file {
	unsigned int f_mode;
	unsigned int f_flags;
	struct address_space *f_mapping;
	struct inode *f_inode;
	struct path f_path;
	void *private_data;
} __kernel_type;

struct mm_struct___exec {
	unsigned long arg_start, arg_end, env_start, env_end;
	struct file *exe_file;
} __kernel_type;

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
} __kernel_type;

struct files_struct {
	struct fdtable *fdt;
} __kernel_type;

struct fs_struct {
	int users;
	struct sequence seq;
	struct path root;
	struct path pwd;
} __kernel_type;

struct file___private {
	void *private_data;
} __kernel_type;

struct seq_file {
	void *private;
} __kernel_type;

/* The state of an open /proc/PID/mountinfo. */
struct proc_mounts {
	struct mnt_namespace *ns;
	struct path root;
} __kernel_type;

/* The struct that has @member at @pointer. */
#define kernel_container(pointer, type, member) \
	((type *)((__u64)(pointer) - bpf_core_field_offset(type, member)))

static __always_inline struct mount *get_mount(const struct path *path)
{
	return kernel_container(kread(path, mnt), struct mount, mnt);
}

/* It grows whenever the working directory or the root is set. */
static __always_inline __u32 get_fs_sequence(const struct fs_struct *fs)
{
	return read_kernel(__u32, &fs->seq);
}

static __always_inline __u32 get_name_length(const struct dentry *dentry)
{
	return kread(dentry, d_name.hash_len) >> 32;
}

static __always_inline __u32 get_dentry_device(const struct dentry *dentry)
{
	const struct super_block *super = kread(dentry, d_sb);

	return kread(super, s_dev);
}

/* A dentry leaves the hash when its name is removed or invalidated, and before it is freed. */
static __always_inline bool is_hashed(const struct dentry *dentry)
{
	return kread(dentry, d_hash.pprev);
}

static __always_inline __u32 get_file_type(const struct inode *inode)
{
	return kread(inode, i_mode) & S_IFMT;
}

/* It grows by 2 whenever the dentry is renamed, or gains or loses its inode. */
static __always_inline __u32 get_dentry_sequence(const struct dentry *dentry)
{
	return read_kernel(__u32, &dentry->d_seq);
}

/* Where a spinlock is larger than half a word, as under PREEMPT_RT, this is always false. */
static __always_inline bool is_dentry_locked(const struct dentry *dentry)
{
	return bpf_core_field_exists(dentry->d_lockref.lock_count) &&
	       (__u32)kread(dentry, d_lockref.lock_count);
}

/* The salt of the hashes of the names in @directory. */
static __always_inline __u64 get_name_salt(const struct dentry *directory)
{
	return bpf_core_field_exists(directory->d_seed) ? kread(directory, d_seed) :
							  (__u64)directory;
}

enum dentry_flags { DCACHE_MOUNTED = 1 };

static __always_inline bool is_mount_point(const struct dentry *dentry)
{
	/* The flags were renumbered when they became an enum. */
	__u32 mounted = bpf_core_enum_value_exists(enum dentry_flags, DCACHE_MOUNTED) ?
				bpf_core_enum_value(enum dentry_flags, DCACHE_MOUNTED) :
				BIT(16);

	return kread(dentry, d_flags) & mounted;
}

/* Such a filesystem may drop a dentry right after using it. */
static __always_inline bool needs_revalidation(const struct dentry *dentry)
{
	return kread(dentry, d_flags) & DCACHE_OP_REVALIDATE;
}

static __always_inline bool has_casefold_flag(const struct dentry *directory)
{
	return kread(kread(directory, d_inode), i_flags) & S_CASEFOLD;
}

/* A filesystem with an encoding decides for each directory. vfat and the like always fold case. */
static __always_inline bool is_case_insensitive(const struct dentry *directory)
{
	const struct super_block *super;

	if (likely(!(kread(directory, d_flags) & DCACHE_OP_HASH)))
		return false;
	super = kread(directory, d_sb);
	return !bpf_core_field_exists(super->s_encoding) || !kread(super, s_encoding) ||
	       has_casefold_flag(directory);
}

/* Whether a name that is not in the dcache cannot exist. */
static __always_inline bool is_fully_cached(const struct super_block *super)
{
	__u64 magic = kread(super, s_magic);

	return magic == TMPFS_MAGIC || magic == RAMFS_MAGIC;
}

static __always_inline bool is_subvolume(const struct dentry *dentry)
{
	return kread(kread(dentry, d_inode), i_ino) == BTRFS_SUBVOLUME_INO &&
	       kread(kread(dentry, d_sb), s_magic) == BTRFS_SUPER_MAGIC;
}

/* d_alias lay in a union with a name of its own up to 6.12 at least. */
struct dentry___d_u {
	union {
		struct hlist_node d_alias;
	} d_u;
} __kernel_type;

static __always_inline __u64 get_alias_offset(void)
{
	if (bpf_core_field_exists(struct dentry, d_alias))
		return bpf_core_field_offset(struct dentry, d_alias);
	return bpf_core_field_offset(struct dentry___d_u, d_u.d_alias);
}

/* The entry of @dentry in its inode's list of names. */
static __always_inline const struct hlist_node *get_alias_node(const struct dentry *dentry)
{
	return (void *)((__u64)dentry + get_alias_offset());
}

/* The dentry whose entry is @node, or NULL. */
static __always_inline struct dentry *get_alias_dentry(const struct hlist_node *node)
{
	return node ? (void *)((__u64)node - get_alias_offset()) : NULL;
}

/* The open file @fd of @task, which must be a typed pointer; or NULL. */
static __always_inline struct file *lookup_fd(const struct task_struct *task, __u32 fd)
{
	const struct fdtable *table = task->files->fdt;

	return fd < table->max_fds ? read_kernel(struct file *, table->fd + fd) : NULL;
}
