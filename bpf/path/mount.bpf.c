// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Finds the mount on a dentry among the children of its mount, and caches it. */
#include "path/lookup.h"

#define MAX_MOUNTS 100000 /* the kernel's default limit for a namespace */

static __always_inline bool is_mounted_on_context(const struct mount *mount,
						  const struct path_context *context)
{
	return kread(mount, mnt_mountpoint) == context->dentry &&
	       kread(mount, mnt_parent) == context->mount && mount != context->mount;
}

/* Mounts can be stacked, so the search starts again from each one that it finds. */
static long try_child_mount(__u32 step, struct path_context **loop_data)
{
	struct path_context *context = *loop_data;
	__u64 key =
		compute_cache_key(CACHE_KIND_MOUNT, (__u64)context->dentry, (__u64)context->mount);
	__u64 node = context->next_child_mount, cached = 0, unused;
	struct mount *mount = kernel_container(node, struct mount, mnt_child);

	if (node == (__u64)&context->mount->mnt_mounts)
		return LOOP_STOP;
	if (!node) {
		cache_lookup(key, &cached, &unused, &unused);
		mount = (struct mount *)cached;
	}
	if (!is_mounted_on_context(mount, context)) {
		/* A mount that has just been unmounted is in no list. */
		bool is_listed = node && kread(mount, mnt_parent) == context->mount;

		context->next_child_mount = is_listed ?
						    read_kernel(__u64, node) :
						    (__u64)kread(context->mount, mnt_mounts.next);
		return LOOP_CONTINUE;
	}
	if (node)
		cache_insert(key, (__u64)mount, 0, 0);
	context->mount = mount;
	context->dentry = kread(mount, mnt.mnt_root);
	context->next_child_mount = 0;
	return is_mount_point(context->dentry) ? LOOP_CONTINUE : LOOP_STOP;
}

int traverse_mounts(struct path_context *context)
{
	if (!config.path.resolves_path_strings || !context)
		return 0;
	context->next_child_mount = 0;
	if (context_loop(MAX_MOUNTS, try_child_mount, context) == MAX_MOUNTS)
		mark_inexact(context);
	return 0;
}
