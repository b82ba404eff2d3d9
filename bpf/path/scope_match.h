/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The scope cache. Nothing tells BPF of a rename, so each call follows d_parent to the top and
 * hashes what it passes. A directory's scopes are cached under that hash, and its files share them.
 * A rename anywhere above simply gives another hash, so nothing needs invalidation.
 */
#pragma once

#include "path/cache.h"
#include "path/resolve.h"

#define MAX_DEPTH 320 /* directories above a file, within one filesystem */

/* A function call costs as much as ten levels, so the levels that most files have are inline. */
#define INLINE_DEPTH 48

/* Three words of a cache entry. */
struct scope_match {
	__u64 scopes;
	__u64 cut; /* identifies the ancestor that is config.path.cut_levels below .base */
	union {
		struct {
			__u32 child_lengths; /* of names that may match differently */
			__u32 base;	     /* identifies the deepest prefix at or above it */
		};
		__u64 word;
	};
};

struct parent_walk {
	const struct dentry *top;
	__u64 hash;
	__u64 depth;
};

/*
 * How a function reads dentries. A pointer from a hook's arguments has a type, and so has all that
 * it leads to. That allows plain loads on Linux 6.1 too, where kread() is a helper call.
 */
struct dentry_access {
	bool is_typed;	/* a constant in each caller */
	__u64 *scratch; /* if so: a word of map memory that no other task uses */
};

#define UNTYPED_ACCESS ((struct dentry_access){})

#define load_member(access, pointer, member) \
	((access).is_typed ? (pointer)->member : kread(pointer, member))

/* The verifier forbids arithmetic on a typed pointer, but forgets the type of one in a map. */
static __always_inline __u64 get_dentry_address(struct dentry_access access,
						const struct dentry *dentry)
{
	if (!access.is_typed)
		return (__u64)dentry;
	WRITE_ONCE(*access.scratch, (__u64)dentry);
	return READ_ONCE(*access.scratch);
}

static __always_inline __u64 hash_level(__u64 hash, __u32 name_hash)
{
	return (hash + name_hash) * 0x9e3779b97f4a7c15ULL;
}

/*
 * Walks up to INLINE_DEPTH levels. The address identifies @directory. The kernel's hash of each
 * name is salted by its parent, so those show any change above, even of the top dentry.
 */
static __always_inline struct parent_walk walk_parents(struct dentry_access access,
						       const struct dentry *directory, __u32 device,
						       __u32 device_flags)
{
	struct parent_walk walk = { .top = directory, .hash = config.seed + device };

	if (!config.path.named && !(device_flags & DEVICE_HAS_PATHS))
		return walk;
	walk.hash = hash_word(walk.hash, get_dentry_address(access, directory));
	/* This tells a subvolume from a directory that had its dentry before. */
	if (unlikely(device_flags & DEVICE_HAS_VOLUMES))
		walk.hash += load_member(access, load_member(access, directory, d_inode), i_ino);
#pragma nounroll
	for (; walk.depth < INLINE_DEPTH; walk.depth++) {
		const struct dentry *parent = load_member(access, walk.top, d_parent);

		if (parent == walk.top)
			break;
		walk.hash = hash_level(walk.hash, load_member(access, walk.top, d_name.hash));
		walk.top = parent;
	}
	return walk;
}

static __always_inline __u64 get_match_key(__u64 path_hash)
{
	return hash_word(READ_ONCE(state.path.epoch), path_hash);
}

static __always_inline bool lookup_cached_match(__u64 key, struct scope_match *match)
{
	return cache_lookup(key, &match->scopes, &match->cut, &match->word);
}

/* Whether @dentry may be a prefix itself, given the @match of its parent. */
static __always_inline bool may_be_prefix(struct dentry_access access, const struct dentry *dentry,
					  const struct scope_match *match, __u32 device_flags)
{
	if (unlikely(match->child_lengths) &&
	    match->child_lengths & get_length_bit(load_member(access, dentry, d_name.len)))
		return true;
	if (likely(!(device_flags & DEVICE_HAS_ROOTS)))
		return false;
	return get_filter_flags(get_dentry_address(access, dentry)) & DENTRY_IS_ROOT ||
	       (device_flags & DEVICE_HAS_VOLUMES &&
		load_member(access, load_member(access, dentry, d_inode), i_ino) ==
			BTRFS_SUBVOLUME_INO);
}

/*
 * What resolve_dentry() comes to for most calls, with no function call and no path context. Sets
 * *@match for @dentry, or returns false if that is not cached. With @is_directory, @dentry has an
 * entry of its own, and otherwise it shares its parent's. The prefixes must not be stale.
 */
static __always_inline bool lookup_cached_scopes(struct dentry_access access,
						 const struct dentry *dentry, bool is_directory,
						 struct scope_match *match)
{
	__u32 device = load_member(access, load_member(access, dentry, d_sb), s_dev);
	__u32 device_flags = get_filter_flags(device);
	struct parent_walk walk;

	*match = (struct scope_match){};
	if (!(device_flags & DEVICE_HAS_SCOPE))
		return access.is_typed || device != config.path.socket_device;
	walk = walk_parents(access, is_directory ? dentry : load_member(access, dentry, d_parent),
			    device, device_flags);
	return likely(walk.depth < INLINE_DEPTH &&
		      lookup_cached_match(get_match_key(walk.hash), match) &&
		      (is_directory || !may_be_prefix(access, dentry, match, device_flags)));
}
