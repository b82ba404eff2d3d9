/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A snapshot of mount tables: the reader's, and that of each process that a scope names as
 * /proc/PID/root. Paths here are absolute, and have no slash at the end: the root is "". So one is
 * joined to another by concatenation.
 */
#pragma once

#include "reader/session.h"

struct mountinfo_entry {
	pid_t pid; /* whose table it is in; 0 for the reader's */
	int id;
	int parent;	     /* 0 if it is not in the table */
	__u32 device;	     /* in the kernel's encoding */
	__u32 parent_device; /* the filesystem of its mount point */
	char *target;	     /* with "/proc/PID/root" before it, if pid is not 0 */
	char *root;	     /* within its filesystem */
	bool reports_device; /* it is the st_dev of all its files */
	bool hides_root;     /* mountinfo does not give its true root */
	bool is_nfs;

	/* From add_kernel_mounts(), or 0. */
	__u64 address;
	struct mount_info kernel;
};

struct mount_table {
	struct mountinfo_entry *entries;
	size_t count;
};

#define for_each_mount(each, table)                           \
	for (struct mountinfo_entry *each = (table)->entries; \
	     each < (table)->entries + (table)->count; each++)

/* Returns a descriptor of the mountinfo of @pid, or of the reader for 0; or -1. */
int open_mountinfo(pid_t pid);

/* Adds the mounts in @fd, the mountinfo of @pid, to @table. */
int read_mount_table(struct mount_table *table, int fd, pid_t pid);
void free_mount_table(struct mount_table *table);

/* Fills in the kernel's side of @table's entries for @pid, from the tree below @root_mount. */
int add_kernel_mounts(struct session *session, struct mount_table *table, pid_t pid,
		      __u64 root_mount);

/* Updates @mount->root where mountinfo hides it. On NFS it changes when a lookup reaches it. */
int update_hidden_root(struct session *session, struct mountinfo_entry *mount);

/* The mount that a lookup of @path would end in, or NULL. */
const struct mountinfo_entry *find_mount_for_path(const struct mount_table *table,
						  const char *path);

/* The mount of the same filesystem at the same mount point as @mount, of another table; or NULL. */
const struct mountinfo_entry *find_same_mount(const struct mount_table *table,
					      const struct mountinfo_entry *mount);

/* A copy of the absolute @path in that form, and the way back to the usual one. */
char *copy_path(const char *path);
const char *get_shown_path(const char *path);

/* What follows @directory in @path, or NULL if @path is not that or below it. */
const char *get_path_below(const char *path, const char *directory);
