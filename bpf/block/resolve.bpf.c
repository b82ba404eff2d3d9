// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Resolves a bio to a file, to a filesystem alone, or to nothing. */
#include "path/resolve.h"
#include "block/file.h"
#include "block/submitter.h"

#define MAX_ALIASES 16

#define BIO_RESOLVE_FLAGS (OPERAND_FILE | PATH_PERSISTENT)

/* Resolves one alias of the inode. It supplies the path keys if it is @first, or adds a scope. */
static __always_inline void resolve_alias(struct event *event, struct bio_owner *owner,
					  __u64 dentry, bool first)
{
	const struct resolved_path *resolved = &event->resolved[OPERAND_FILE];
	__u64 scopes;

	clear_resolved_paths(event);
	resolve_dentry(event, BIO_RESOLVE_FLAGS, 0, dentry);
	scopes = owner->resolved.scopes;
	if (first || resolved->scopes & ~scopes) {
		owner->resolved = *resolved;
		owner->resolved.scopes |= scopes;
	}
}

/* Cached pages belong to no one hard link, so they are in the scope of every cached alias. */
static __always_inline void resolve_all_aliases(struct event *event, struct bio_owner *owner,
						const struct hlist_node *node)
{
#pragma nounroll
	for (__u32 iteration = 0; iteration < MAX_ALIASES; iteration++) {
		resolve_alias(event, owner, (__u64)get_alias_dentry(node), !iteration);
		node = kread(node, next);
		if (likely(!node) || !(event->tallies & config.needs_path & ~config.path.unscoped))
			return;
	}
	owner->resolved.health_flags |= BIT(HEALTH_TRUNCATED);
}

/*
 * Some stacked drivers submit their own data, such as parity, which has no parent bio. A tally can
 * be missing that only if one of its filesystems is on a stacked disk.
 */
static __always_inline bool may_be_in_scope(const struct bio *bio)
{
	return READ_ONCE(state.has_stacked_disk_in_scope) && may_be_stacked_driver() &&
	       has_disk_above(kread(bio, bi_bdev));
}

__noinline int resolve_bio_file(struct event *event, struct bio_owner *owner, __u64 bio,
				bool is_submitting)
{
	struct bio_file file_info = { 0 };
	const struct hlist_node *names;

	if (!config.block.needs_files || !event || !owner)
		return 0;
	find_bio_file(&file_info, owner, bio, is_submitting);
	if (config.block.tracks_dirtiers && owner->unowned && owner->has_offset && !owner->direct &&
	    kread((const struct bio *)bio, bi_opf) & REQ_OP_WRITE)
		owner->unowned &= get_possible_dirtiers(file_info.inode);
	if (!(config.needs_path & config.by_source[SOURCE_BLOCK]))
		return 0;
	if (!file_info.super) {
		if (file_info.is_filesystem_unknown ||
		    (is_submitting && may_be_in_scope((const void *)bio)))
			owner->resolved.health_flags = BIT(HEALTH_UNREADABLE);
		return 0;
	}
	event->tallies = owner->accepted | owner->unowned;
	if (is_device_out_of_scope(event, BIO_RESOLVE_FLAGS,
				   kread((const struct super_block *)file_info.super, s_dev)))
		return 0;
	if (unlikely(!READ_ONCE(state.has_stacked_disk_in_scope)) && takes_bios((const void *)bio))
		state.has_stacked_disk_in_scope = true;

	names = file_info.inode ? kread((const struct inode *)file_info.inode, i_dentry.first) :
				  NULL;
	if (file_info.dentry) {
		resolve_alias(event, owner, file_info.dentry, true);
	} else if (names) {
		resolve_all_aliases(event, owner, names);
	} else {
		resolve_super_block(event, BIO_RESOLVE_FLAGS, file_info.super);
		owner->resolved = event->resolved[OPERAND_FILE];
		/* Under memory pressure, a dirty file can outlive its name in the dentry cache. */
		if (file_info.is_file_unknown || owner->has_offset)
			owner->resolved.health_flags |= BIT(HEALTH_UNREADABLE);
	}
	return 0;
}
