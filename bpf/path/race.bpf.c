// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A dcache lookup runs after the kernel's own, so another task may have changed the path between
 * them. These tests need no entry hook: whatever a thread saw in an earlier call predates this one.
 */
#include "kernel/inode.h"
#include "path/lookup.h"

#define NS_PER_SECOND 1000000000

/* A call is assumed not to be delayed for longer between its lookup and its return. */
#define RACE_WINDOW_SECONDS 2

/* The d_seq of a dentry that has been given an inode once, and has never been renamed. */
#define FRESH_SEQUENCE 2

static __always_inline bool has_recent_ctime(const struct inode *inode)
{
	__s64 now = (bpf_ktime_get_tai_ns() - state.tai_offset_ns) / NS_PER_SECOND;
	__s64 age = now - get_ctime_seconds(inode);

	return age >= -RACE_WINDOW_SECONDS && age <= RACE_WINDOW_SECONDS;
}

__noinline int may_symlink_be_replaced(struct path_context *context)
{
	__u64 key, identity, seen = 0, unused;
	const struct dentry *link;
	const struct inode *inode;
	bool was_seen;

	if (!config.path.resolves_path_strings || !context)
		return false;
	link = context->search.child;
	inode = kread(link, d_inode);
	if (likely(!has_recent_ctime(inode)) ||
	    kread(kread(inode, i_sb), s_magic) == PROC_SUPER_MAGIC)
		return false;

	/* hash_len stands for the parent too. */
	key = compute_cache_key(CACHE_KIND_SYMLINK, context->search.hash_len,
				bpf_get_current_task_btf()->pid);
	identity = hash_word(hash_inode_identity(inode), get_dentry_sequence(link));
	was_seen = cache_lookup(key, &seen, &unused, &unused);
	cache_insert(key, identity, 0, 0);
	return was_seen ? seen != identity : get_dentry_sequence(link) > FRESH_SEQUENCE;
}

__noinline int has_cwd_changed(void)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	__u64 key, sequence, seen = 0, unused;
	bool was_seen;

	if (!config.path.tracks_cwd)
		return false;
	key = compute_cache_key(CACHE_KIND_CWD, task->start_time, task->pid);
	sequence = get_fs_sequence(task->fs);
	was_seen = cache_lookup(key, &seen, &unused, &unused);
	if (was_seen && seen == sequence)
		return false;
	cache_insert(key, sequence, 0, 0);
	return was_seen;
}
