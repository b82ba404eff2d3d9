/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The dentry that the fill_mg_cmtime tracepoint reported for a stat: event->stat_dentry. */
#pragma once

#include "kernel/vfs.h"
#include "path/cache.h"

/* The dentry is one of the inode's hard links, but the call may have used another. */
#define STAT_DENTRY_AMBIGUOUS 1ULL

static __always_inline struct dentry *get_any_stat_dentry(__u64 stat_dentry)
{
	return (struct dentry *)(stat_dentry & ~STAT_DENTRY_AMBIGUOUS);
}

/* The very dentry that the call reached, or NULL. */
static __always_inline struct dentry *get_exact_stat_dentry(__u64 stat_dentry)
{
	return unlikely(stat_dentry & STAT_DENTRY_AMBIGUOUS) ? NULL : (struct dentry *)stat_dentry;
}

/*
 * The tracepoint gives no mount, and a path key needs one. But if the reader has just one mount of
 * a filesystem, every path there is written through that, so one lookup finds it for all the rest.
 */
static __always_inline __u64 get_sole_mount_key(__u32 device)
{
	return compute_cache_key(CACHE_KIND_SOLE_MOUNT, device,
				 READ_ONCE(state.path.namespace.event));
}
