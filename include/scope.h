/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Scopes and path keys, as BPF and the reader share them.
 *
 * A scope reaches BPF as prefixes, which form a trie of hashed keys. A prefix starts at the root of
 * a mount and continues by name, so it pins nothing, and holds through every mount and namespace.
 */
#pragma once

#include "compiler.h"
#include "hash.h"
#include "syscall.h"
#include "tally.h"

#define MAX_SCOPES	   64
#define MAX_SCOPE_PREFIXES 32768
#define MAX_PATH	   4096 /* with its NUL */

#define BTRFS_SUBVOLUME_INO 256

struct scope_prefix {
	__u64 key;	     /* its own, which its children extend; an alias has its original's */
	__u64 subtrees;	     /* the scopes that contain everything from here down */
	__u64 volumes;	     /* the same, but for other btrfs subvolumes */
	__u64 filesystem;    /* in a device's prefix: the --fs scopes anywhere on that device */
	__u64 child_lengths; /* get_length_bit() of the name of each child in the trie */
};

/* The root of a filesystem that has only one. @device is in the kernel's encoding. */
ALWAYS_INLINE __u64 hash_device_prefix(__u64 seed, __u32 device)
{
	return hash_word(seed, device);
}

/*
 * The root of any other mount, by the address of its dentry, which the mount pins. Its name would
 * not do: it can be renamed or deleted, and on NFS it has no parent until a lookup reaches it.
 */
ALWAYS_INLINE __u64 hash_root_prefix(__u64 seed, __u32 device, __u64 dentry)
{
	return hash_word(hash_device_prefix(~seed, device), dentry);
}

/* The last two are aliases, which apply only in a case-insensitive directory. */
enum child_key_kind {
	CHILD_BY_NAME,
	CHILD_BY_LOWERCASE_NAME,
	CHILD_BY_INODE, /* for a name that is not ASCII, whose case BPF cannot fold */
};

ALWAYS_INLINE __u64 hash_child_prefix(__u64 parent_key, enum child_key_kind kind, __u64 hash)
{
	return hash_word(parent_key + kind, hash);
}

ALWAYS_INLINE __u32 get_length_bit(__u32 name_length)
{
	return 1U << name_length % 32;
}

#define PREFIX_FILTER_BITS 11
#define PREFIX_FILTER_SIZE (1 << PREFIX_FILTER_BITS)

/* Flags in path_state.filter. Collisions cause false positives, never false negatives. */
enum prefix_filter_flag {
	DEVICE_HAS_SCOPE = 1 << 0,
	DEVICE_HAS_PATHS = 1 << 1, /* its files do not all match the same prefixes */
	DEVICE_HAS_ROOTS = 1 << 2, /* some prefix on it is a hash_root_prefix() */
	DEVICE_HAS_VOLUMES = 1 << 3,
	DEVICE_SHARED = 1 << 4, /* the reader has several mounts of it */
	DENTRY_IS_ROOT = 1 << 5,
};

/* The filter's index for a device, or for the address of a dentry. */
ALWAYS_INLINE __u32 get_filter_index(__u32 value)
{
	return value * 0x9e3779b1U >> (32 - PREFIX_FILTER_BITS);
}

enum path_call_flag {
	PATH_CALL_AT_ENTRY = 1 << 0,	  /* its operands need work at sys_enter */
	PATH_CALL_SINGLE_LOOKUP = 1 << 1, /* it is selected, and is_single_lookup() */
	PATH_CALL_CHANGES_CWD = 1 << 2,
};

struct path_config {
	__u64 scopes[MAX_TALLIES]; /* each tally's scopes, one bit each; 0 for everywhere */
	__u64 named_scopes;	   /* those of the tallies in .named */
	__u64 subtree_scopes;	   /* those that are a --path */
	__u32 socket_device;	   /* that of sockfs */
	tallies_t unscoped;	   /* need paths, but have no scope */
	tallies_t named;	   /* have a path key that is an interned string */
	tallies_t whole_dir;	   /* keyed by dir */
	tallies_t cut_dir;	   /* keyed by dir:N */
	__u32 cut_levels;	   /* the largest such N */

	bool resolves_path_strings; /* some selected event has a path operand */
	bool needs_entry_state;	    /* sys_enter fills in struct path_entry_state */
	bool resolves_at_entry;	    /* and looks some paths up */
	bool uses_namei_hooks;
	bool uses_stat_tracepoint;
	bool matches_by_device; /* st_dev decides the scopes of a stat that succeeds */
	bool tracks_cwd;	/* see has_cwd_changed() */
	bool reads_page_cache;

	__u8 call_flags[NR_SYSCALL_INDEXES];
};

#define NR_DEVICE_ENTRIES 256

ALWAYS_INLINE __u32 get_device_index(__u32 device)
{
	return get_filter_index(device) / (PREFIX_FILTER_SIZE / NR_DEVICE_ENTRIES);
}

struct device_scopes {
	__u64 scopes; /* those that are this filesystem */
	__u32 device;
};

/* The kernel's dentry_hashtable and d_hash_shift. */
struct dentry_table {
	__u64 address; /* 0 unless it has been verified */
	__u32 shift;
};

/* The rest of this file's addresses are the kernel's, and pin nothing. */

struct namespace_info {
	__u64 address;
	__u64 event; /* counts the changes to its mount table */
	__u64 root_mount;
	__u64 root_dentry;
};

struct mount_info {
	__u64 first_child, next_sibling; /* mounts, or 0 */
	__u64 mount_point;
	__u64 root;
	__u64 top;	   /* the ancestor of .root that has no parent */
	__u64 volume_root; /* the nearest btrfs subvolume at or above .root */
	__u32 id;
	__u32 rename_count; /* changes when a directory above the mount point is renamed */
};

struct dentry_info {
	__u64 dentry;
	__u64 inode;
	__u64 inode_number;
	__u64 identity; /* differs for the next file that has this inode number */
	__s64 ctime;
	__u64 hash_link; /* d_hash.pprev */
	__u32 name_hash;
	bool is_symlink;
};

enum dentry_status {
	DENTRY_PRESENT,
	DENTRY_ABSENT,
	DENTRY_UNCACHED, /* it was deleted or evicted */
	DENTRY_EVICTED,
	DENTRY_UNKNOWN, /* the hash table, or the filesystem's hash function, is not known */
};

/* The inputs and outputs of the programs in bpf/path/query.bpf.c. */
struct path_query {
	__u64 argument;
	__u64 cursor;
	struct namespace_info namespace;
	struct mount_info mount;
	struct dentry_info dentry;
	struct dentry_info previous; /* what the reader last found at the same path, or zeros */
	__u32 status;
	__u64 prefix_key;
	struct scope_prefix prefix;
	char text[MAX_PATH];
};

struct path_state {
	__u64 epoch;			 /* random, and replaced whenever the prefixes change */
	struct namespace_info namespace; /* the reader's, as of the current prefixes */
	struct dentry_table dentry_table;
	__u64 regs_offset; /* of a task's user registers, within its kernel stack */

	/* See page_cache.bpf.c. Each is 0 until it is found. */
	__u64 page_bias, candidate_page_bias;

	__u8 filter[PREFIX_FILTER_SIZE];

	/* For config.path.matches_by_device. */
	bool has_device_scopes;
	struct device_scopes device_scopes[NR_DEVICE_ENTRIES];

	struct path_query query;
};

enum path_kind {
	PATH_KIND_REACHABLE,   /* through one of the reader's mounts */
	PATH_KIND_UNREACHABLE, /* through another, or none: there is no mount point */
	PATH_KIND_FILESYSTEM,  /* no file, only a device */
	PATH_KIND_PIPE,
	PATH_KIND_SOCKET,
	PATH_KIND_PIDFD,
	PATH_KIND_NAMESPACE,
	PATH_KIND_ANONYMOUS, /* in no directory, with a label such as "[eventfd]" */
	PATH_KIND_TEXT,
};

/*
 * The start of the interned string for the keys fs, file, dir and from. The text follows: the mount
 * point, the mount's root within its filesystem, and the path below that. Each may be empty.
 * The string for fs or dir is that of any one file there, and the reader truncates it.
 */
struct path_header {
	__u64 top; /* on NFS, the dentry at which the path within the filesystem starts; else 0 */
	__u32 device;
	__u16 mount_point_size;
	__u16 root_size;
	__u8 kind;
} __attribute__((packed));
