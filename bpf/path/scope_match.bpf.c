// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* From a path context to its scopes, through the scope cache. */
#include "core/file_type.h"
#include "path/context.h"

#define MAX_NESTED_MOUNTS 8

__noinline __u32 lock_shared_context(void)
{
	__u32 index = 1;

	for (; config.needs_path && index < NR_PATH_CONTEXTS; index++) {
		struct path_context *context =
			bpf_map_lookup_elem(&path_contexts, &(__u32){ index });

		if (context && !__sync_lock_test_and_set(&context->busy, 1))
			break;
	}
	return index;
}

static long hash_deep_level(__u32 step, struct path_context **loop_data)
{
	struct parent_walk *walk = &(*loop_data)->match.walk;
	const struct dentry *parent = kread(walk->top, d_parent);

	if (parent == walk->top)
		return LOOP_STOP;
	walk->hash = hash_level(walk->hash, kread(walk->top, d_name.hash));
	walk->top = parent;
	walk->depth++;
	return LOOP_CONTINUE;
}

__noinline __u64 hash_directory_path(struct path_context *context, __u64 directory)
{
	__u32 device;

	if (!config.needs_path || !context)
		return 0;
	device = get_dentry_device((void *)directory);
	context->match.walk =
		walk_parents(UNTYPED_ACCESS, (void *)directory, device, get_filter_flags(device));
	barrier();
	if (unlikely(context->match.walk.depth == INLINE_DEPTH))
		context_loop(MAX_DEPTH - INLINE_DEPTH, hash_deep_level, context);
	return context->match.walk.hash;
}

/* Every dentry of nsfs and pidfs has the name "/" and no parent, as a disconnected one does. */
static __always_inline bool has_no_directories(const struct super_block *super)
{
	__u64 magic = kread(super, s_magic);

	return magic == NSFS_MAGIC || magic == PID_FS_MAGIC;
}

/* A file opened by handle may have no parent. NFS has a root for each export that is mounted. */
static __always_inline bool is_path_truncated(const struct parent_walk *walk)
{
	const struct super_block *super = kread(walk->top, d_sb);

	if (likely(walk->top == kread(super, s_root)) ||
	    !(config.path.named || get_filter_flags(kread(super, s_dev)) & DEVICE_HAS_PATHS) ||
	    has_no_directories(super))
		return false;
	return kread(super, s_magic) != NFS_SUPER_MAGIC || walk->depth == MAX_DEPTH;
}

/* Sets match.result for @directory, and returns the hash of its path. */
static __always_inline __u64 match_directory(struct path_context *context, __u64 directory)
{
	struct scope_match *result = &context->match.result;
	__u64 path_hash = hash_directory_path(context, directory);
	__u64 key = get_match_key(path_hash);

	if (unlikely(is_path_truncated(&context->match.walk)))
		context->health_flags |= BIT(HEALTH_TRUNCATED);
	if (likely(lookup_cached_match(key, result)))
		return path_hash;

	match_prefixes(context, directory, false);
	/* A rename during the match would leave a wrong entry for good. */
	if (!(context->health_flags & BIT(HEALTH_TRUNCATED)) &&
	    hash_directory_path(context, directory) == path_hash)
		cache_insert(key, result->scopes, result->cut, result->word);
	return path_hash;
}

/* A new mount has no prefix until the reader has seen it. Until then its mount point decides. */
int inherit_scopes(struct path_context *context)
{
	struct match_state *match;

	if (!config.path.subtree_scopes || !context || !context->mount)
		return 0;
	match = &context->match;
	match->inheriting_mount = context->mount;
#pragma nounroll
	for (int i = 0; i < MAX_NESTED_MOUNTS; i++) {
		const struct mount *mount = READ_ONCE(match->inheriting_mount);

		match->inheriting_mount = kread(mount, mnt_parent);
		if (match->inheriting_mount == mount)
			break;
		match_prefixes(context, (__u64)kread(mount, mnt_mountpoint), false);
		match->inherited_scopes |= match->result.scopes & config.path.subtree_scopes;
	}
	return 0;
}

/* Pipes, sockets, memfds and the like have a dentry, but it is in no directory. */
static __always_inline bool is_pseudo_dentry(const struct path_context *context)
{
	const struct dentry *dentry = context->dentry;
	const struct super_block *super;
	const char *name;

	if (likely(dentry != kread(dentry, d_parent)))
		return false;
	super = kread(dentry, d_sb);
	/* A bind mount, such as those in /run/netns, gives it a path. */
	if (has_no_directories(super))
		return !context->mount || dentry != kread(context->mount, mnt.mnt_root);
	name = kread(dentry, d_name.name);
	return dentry != kread(super, s_root) && read_kernel(char, name) != '/';
}

/* After match_directory(): whether the operand itself may be a prefix. */
static __always_inline bool needs_own_match(struct path_context *context)
{
	__u32 child_lengths = context->match.result.child_lengths;

	if (!has_remaining_text(context))
		return may_be_prefix(UNTYPED_ACCESS, context->dentry, &context->match.result,
				     get_filter_flags(get_dentry_device(context->dentry)));
	return context->remaining_exists && child_lengths &&
	       (context->health_flags & BIT(HEALTH_LOCATED_BY_NAME) ||
		child_lengths & get_length_bit(context->end - context->remaining));
}

int match_context_scopes(struct event *event, __u32 resolve_flags, struct path_context *context)
{
	struct resolved_path *resolved;
	struct match_state *match;

	if (!config.needs_path || !event || !context)
		return KEYS_NONE;
	resolved = get_resolved_path(event, resolve_flags);
	resolved->scopes = 0;
	resolved->flags = 0;
	if (config.file.inspected)
		resolved->file_type = has_remaining_text(context) ?
					      FILE_TYPE_NONE :
					      get_inode_type(kread(context->dentry, d_inode));
	if (unlikely(is_pseudo_dentry(context)))
		return needs_path_keys(event->tallies, resolve_flags, 0) ? KEYS_FROM_PSEUDO_NAME :
									   KEYS_NONE;

	match = &context->match;
	match->directory_hash = match_directory(
		context, (__u64)(has_remaining_text(context) ? context->dentry :
							       kread(context->dentry, d_parent)));
	match->is_own_result = needs_own_match(context);
	barrier();
	if (unlikely(match->is_own_result) && has_remaining_text(context))
		match_prefixes(context, (__u64)context->dentry, true);
	else if (unlikely(match->is_own_result))
		match_directory(context, (__u64)context->dentry);

	/* In another namespace the mount may be a private one, which the reader will never see. */
	if (unlikely(match->inherited_scopes & ~match->result.scopes) &&
	    !is_readers_mount(context->mount))
		context->health_flags |= BIT(HEALTH_LOCATED_BY_NAME);
	resolved->scopes = match->result.scopes | match->inherited_scopes;
	return needs_path_keys(event->tallies, resolve_flags, resolved->scopes) ? KEYS_FROM_PATH :
										  KEYS_NONE;
}

int resolve_dentry(struct event *event, __u32 resolve_flags, __u64 mount, __u64 dentry)
{
	struct path_context *context =
		config.needs_path && event ? acquire_operand_context(event, resolve_flags) : NULL;

	if (!context)
		return 0;
	context->mount = (struct mount *)mount;
	context->dentry = (struct dentry *)dentry;
	resolve_context(event, resolve_flags, context);
	release_path_context(context);
	return 0;
}

int resolve_super_block(struct event *event, __u32 resolve_flags, __u64 super_block)
{
	const struct super_block *super = (void *)super_block;
	const struct scope_prefix *prefix;
	struct resolved_path *resolved;
	struct path_context *context;
	__u32 device;

	if (!config.needs_path || !event || !super)
		return 0;
	device = kread(super, s_dev);
	prefix = bpf_map_lookup_elem(&scope_prefixes,
				     &(__u64){ hash_device_prefix(config.seed, device) });
	resolved = get_resolved_path(event, resolve_flags);
	resolved->scopes = prefix ? prefix->filesystem | prefix->subtrees : 0;
	resolved->flags = 0;
	if (!needs_path_keys(event->tallies, resolve_flags, resolved->scopes))
		return 0;

	context = acquire_operand_context(event, resolve_flags);
	if (context) {
		intern_text_key(event, resolve_flags, context, PATH_KIND_FILESYSTEM, device);
		release_path_context(context);
	}
	return 0;
}
