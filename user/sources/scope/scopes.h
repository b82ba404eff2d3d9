/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The scopes of all tallies, and keeping BPF's prefixes true to them as the tree changes. */
#pragma once

#include "sources/scope/location.h"
#include "sources/scope/mounts.h"

/* A component of a scope's path whose name is not ASCII: see CHILD_BY_INODE. */
struct inode_alias {
	size_t path_length; /* up to its end */
	__u64 identity;
};

struct resolved_scope {
	const struct scope *scope;
	char *absolute_argument;
	tallies_t tallies;
	struct scope_location location;
	struct inode_alias *aliases;
	size_t alias_count;

	/* It is missing if the mount that contains it is higher up than when it was resolved. */
	size_t mount_point_length;
	bool is_dangling; /* its argument no longer resolves to something that can be a scope */
	struct location_job *job;
	__u64 prefix_key; /* of its own prefix, or 0 while it has none */

	struct dentry_info dentry; /* where it was last found, or zeros */
	bool is_absent;
	time_t cached_at; /* when it was last in the dcache; 0 once it has been evicted */
	__u64 missing_ns; /* when it was last known to be missing, or 0 */
};

/* A mount table that is watched for changes. */
struct mount_watch {
	struct scope_set *set;
	pid_t pid;	  /* or 0 for the reader */
	int mountinfo_fd; /* -1 once the process has exited, since it pins the namespace */
	int pid_fd;
};

struct scope_set {
	struct session *session;
	struct resolved_scope scopes[MAX_SCOPES]; /* in order of their bits: the deepest first */
	size_t scope_count;
	struct mount_watch watches[1 + MAX_SCOPES];
	size_t watch_count;
	struct mount_table mounts;
	bool is_table_outdated; /* during a drain that names the files of mounts that have gone */
	GHashTable *prefixes;	/* what BPF has; NULL before the first publish_prefixes() */
	bool has_timer;
};

#define for_each_scope(scope, set)                            \
	for (typeof(&(set)->scopes[0]) scope = (set)->scopes; \
	     scope < (set)->scopes + (set)->scope_count; scope++)

/* Resolves the arguments of --path and --fs. */
int locate_scopes(struct scope_set *set);

/* Once set->mounts has their tables: checks and numbers the scopes, and completes the config. */
int compile_scopes(struct scope_set *set);
int find_inode_aliases(struct scope_set *set);

/* Resolves a scope again if a symlink on its way has been replaced. Returns 1 if any has moved. */
int follow_scope_links(struct scope_set *set);

/* Records the scopes whose directories are gone, or were replaced some time before @drained_ns. */
int check_scopes(struct scope_set *set, __u64 drained_ns);
void free_scopes(struct scope_set *set);

/* The mount of @table that @scope is on, or NULL if the scope is missing. */
const struct mountinfo_entry *find_scope_mount(const struct resolved_scope *scope,
					       const struct mount_table *table);

/* Whether the device that a stat reports decides its scopes. If so, fills in @entries. */
bool compute_device_scopes(const struct scope_set *set, const struct mount_table *table,
			   struct device_scopes *entries);

/* Gives BPF the prefixes for @table, which is to replace set->mounts. */
int publish_prefixes(struct scope_set *set, const struct mount_table *table);

void register_scope_formatters(struct scope_set *set);
