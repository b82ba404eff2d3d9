/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Caches the directory that a path leads to, by the text before its last component. An entry is
 * valid while no mount has changed and the way back up passes the same names, so only paths that
 * go straight down are cached: through no symlink and no "..". For lookup.bpf.c alone.
 */
#pragma once

#include "path/lookup.h"

#define MAX_DIRECTORY_WORDS 32
#define MAX_DIRECTORY_STEPS 48
#define MAX_LAST_WORDS	    8

/* Hashes the names from @dentry up to where the lookup started. Returns 0 if it is not above. */
static __always_inline __u64 hash_way_to_start(const struct path_context *context,
					       const struct mount *mount,
					       const struct dentry *dentry)
{
	const struct dentry *root = kread(mount, mnt.mnt_root);
	__u64 hash = 1;

#pragma nounroll
	for (int i = 0; i < MAX_DIRECTORY_STEPS; i++) {
		if (dentry == context->lookup.start && mount == context->lookup.start_mount)
			return hash;
		if (dentry != root) {
			hash = hash_level(hash, kread(dentry, d_name.hash));
			dentry = kread(dentry, d_parent);
			continue;
		}
		dentry = kread(mount, mnt_mountpoint);
		mount = kread(mount, mnt_parent);
		root = kread(mount, mnt.mnt_root);
	}
	return 0;
}

/* Sets lookup.last_component. Returns false if the text before it is empty or too long. */
static __always_inline bool find_last_component(struct path_context *context)
{
	const __u64 low = REPEAT_BYTE(0x7f);
	__u32 *offset = &context->lookup.last_component;
	__u64 slashes = 0;

	*offset = context->end;
#pragma nounroll
	for (int i = 0; i < MAX_LAST_WORDS && !slashes; i++) {
		*offset -= 8;
		slashes = *(const __u64 *)get_text(context, *offset) ^ REPEAT_BYTE('/');
		slashes = ~(((slashes & low) + low) | slashes | low);
	}
	/* Count the bytes up to the highest that is marked. */
	slashes |= slashes >> 8;
	slashes |= slashes >> 16;
	slashes |= slashes >> 32;
	*offset += (slashes >> 7) * REPEAT_BYTE(1) >> 56;
	return slashes && *offset > context->remaining &&
	       *offset - context->remaining < MAX_DIRECTORY_WORDS * 8;
}

static __always_inline __u64 compute_directory_key(struct path_context *context,
						   const struct mnt_namespace *namespace)
{
	__u64 key = compute_cache_key(CACHE_KIND_DIRECTORY, (__u64)context->dentry,
				      (__u64)context->mount);
	const __u64 *words = (const __u64 *)get_text(context, context->remaining);
	__u64 left = READ_ONCE(context->lookup.last_component) - context->remaining, word = 0;

	key = hash_word(key + (__u64) namespace, kread(namespace, event));
#pragma nounroll
	for (int i = 0; i < MAX_DIRECTORY_WORDS; i++, left -= 8) {
		word = words[i];
		if (left < 8)
			break;
		key = hash_word(key, word);
	}
	return hash_word(key, get_first_bytes(word, left % 8));
}

/* A dentry outlives its directory, and may be a symlink's by now. */
static __always_inline bool is_live_directory(const struct mount *mount,
					      const struct dentry *dentry)
{
	return get_file_type(kread(dentry, d_inode)) == S_IFDIR &&
	       (is_hashed(dentry) || dentry == kread(mount, mnt.mnt_root));
}

/* Moves to the last component, and returns true, if its directory is cached. */
__noinline int skip_cached_directories(struct path_context *context)
{
	const struct mnt_namespace *namespace;
	__u64 mount, dentry, hash;

	if (!config.path.resolves_path_strings || !context)
		return false;
	namespace = kread(context->mount, mnt_ns);
	if (!namespace || !find_last_component(context))
		return false;
	context->lookup.start_mount = context->mount;
	context->lookup.start = context->dentry;
	context->lookup.directory_key = compute_directory_key(context, namespace);

	if (!cache_lookup(READ_ONCE(context->lookup.directory_key), &mount, &dentry, &hash) ||
	    !is_live_directory((void *)mount, (void *)dentry) ||
	    hash_way_to_start(context, (void *)mount, (void *)dentry) != hash)
		return false;
	context->mount = (struct mount *)mount;
	context->dentry = (struct dentry *)dentry;
	context->remaining = context->lookup.last_component;
	context->lookup.directory_key = 0;
	return true;
}

/* The lookup has reached the last component, after a miss in skip_cached_directories(). */
__noinline int cache_directory(struct path_context *context)
{
	__u64 hash;

	if (!config.path.resolves_path_strings || !context || needs_revalidation(context->dentry))
		return 0;
	hash = hash_way_to_start(context, context->mount, context->dentry);
	if (hash)
		cache_insert(context->lookup.directory_key, (__u64)context->mount,
			     (__u64)context->dentry, hash);
	return 0;
}
