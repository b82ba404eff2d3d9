/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Path resolution: from an event's operands to their scopes and path keys.
 *
 * An operand resolves to a mount, a dentry and any remaining text, by the first of these that
 * applies:
 *
 *  1. The kernel holds the answer, as in a struct file: resolve_file(), resolve_dentry().
 *  2. The kernel's own lookup was observed: bpf/syscall/namei_hooks.bpf.c and stat_fast_path.h.
 *  3. The lookup is repeated in the dcache: resolve_operand(), in lookup.bpf.c.
 *  4. What that cannot resolve is matched as text, and counted in HEALTH_LOCATED_BY_NAME.
 *
 * scope_match.bpf.c then finds its scopes, and path_keys.bpf.c its keys.
 *
 * A source calls clear_resolved_paths(), then resolves each operand that it has. These functions
 * use event->tallies, context_id and generation, and work in any context unless they mention the
 * current task. Kernel pointers are passed as scalars.
 */
#pragma once

#include "core/event.h"
#include "kernel/arch.h"
#include "kernel/vfs.h"

/* @resolve_flags is an enum operand_index, with any of these. */
enum {
	PATH_OPERAND_MASK = 1 << 0,
	PATH_PERSISTENT = 1 << 1,    /* the result is saved, and counted later by another program */
	PATH_PAIRED = 1 << 2,	     /* a name of a rename or link: shown even if out of scope */
	PATH_KERNEL_STRING = 1 << 3, /* the string is in kernel or map memory */
	PATH_DIRFD_CHANGED = 1 << 4, /* another thread has changed it since the call began */
	PATH_ROOT_CHANGED = 1 << 5,  /* the same for the task's root */
	PATH_NO_ENTRY = 1 << 6,	     /* the entry was not seen, so neither of those is known */
	PATH_STAT_DENTRY = 1 << 7,   /* event->stat_dentry is valid */
};

/* @mount may be 0. */
int resolve_dentry(struct event *event, __u32 resolve_flags, __u64 mount, __u64 dentry);

/* If the dentry of a socket is that of a Unix socket with a path, sets event->socket_path. */
int find_socket_path(struct event *event, __u64 socket_dentry);

/* In the filesystem, but in no file. */
int resolve_super_block(struct event *event, __u32 resolve_flags, __u64 super_block);

/* A path that the current task passed to the kernel. See decode_lookup_flags(). */
struct path_operand {
	__u64 path; /* a string. If it is empty or 0, the operand is dirfd itself */
	int dirfd;
	__u8 lookup_mode;  /* LOOKUP_MODE_FOLLOW, _NOFOLLOW, _ENTRY or _TEXT */
	__u8 restrictions; /* openat2's RESOLVE_... */
	__u16 error; /* the errno of the kernel's own lookup; 0 if none, or if it is yet to come */
};

/* The entry point for every path string. */
int resolve_operand(struct event *event, __u32 resolve_flags, const struct path_operand *operand);

/*
 * A short form of that for sys_exit, after ENOENT. Returns the directory that lacks the last
 * component of the user string @path; or 0, if it takes resolve_operand() to tell.
 */
__u64 lookup_missing_file(__u64 path, int dirfd);

/*
 * Whether another thread may have changed the working directory since the current call began, for a
 * call whose entry was not seen. Call it too when the task has changed that itself.
 */
int has_cwd_changed(void);

static __always_inline struct resolved_path *get_resolved_path(struct event *event,
							       __u32 resolve_flags)
{
	return &event->resolved[mask_index(resolve_flags, NR_OPERANDS)];
}

/* The event has no file: it is in no scope, and its path keys are null. */
static __always_inline void clear_resolved_paths(struct event *event)
{
	for (int operand_index = 0; operand_index < NR_OPERANDS; operand_index++) {
		event->resolved[operand_index].scopes = 0;
		event->resolved[operand_index].flags = 0;
		if (config.file.inspected)
			event->resolved[operand_index].file_type = FILE_TYPE_NONE;
	}
}

/* Call it after resolving OPERAND_FROM. */
static __always_inline void set_source_kind(struct event *event, enum source_kind source_kind)
{
	event->resolved[OPERAND_FROM].source_kind = source_kind;
}

/* Whether the mount table has changed since the reader last derived the prefixes from it. */
static __always_inline bool are_prefixes_stale(void)
{
	const struct mnt_namespace *namespace = (void *)state.path.namespace.address;

	return kread(namespace, event) != READ_ONCE(state.path.namespace.event);
}

/* Returns the enum prefix_filter_flag bits of a device, or of a dentry's address. */
static __always_inline __u32 get_filter_flags(__u32 value)
{
	return state.path.filter[mask_index(get_filter_index(value), PREFIX_FILTER_SIZE)];
}

/* Whether no tally selects anything on @device. This is all that most calls cost. */
static __always_inline bool is_device_out_of_scope(const struct event *event, __u32 resolve_flags,
						   __u32 device)
{
	return !(resolve_flags & PATH_PAIRED) && !has_any_tally(event, config.path.unscoped) &&
	       !(get_filter_flags(device) & DEVICE_HAS_SCOPE) && !are_prefixes_stale();
}

/* Whether any of @tallies shows the path of an operand that is in @scopes. */
static __always_inline bool needs_path_keys(tallies_t tallies, __u32 resolve_flags, __u64 scopes)
{
	tallies_t named = config.path.named & tallies;

	return named && (named & config.path.unscoped || scopes & config.path.named_scopes ||
			 resolve_flags & PATH_PAIRED);
}

static __always_inline void resolve_path(struct event *event, __u32 resolve_flags,
					 const struct path *path)
{
	const struct dentry *dentry = kread(path, dentry);
	__u32 device = get_dentry_device(dentry);

	if (unlikely(device == config.path.socket_device) && find_socket_path(event, (__u64)dentry))
		resolve_dentry(event, resolve_flags, event->socket_path.mount,
			       event->socket_path.dentry);
	else if (!is_device_out_of_scope(event, resolve_flags, device))
		resolve_dentry(event, resolve_flags, (__u64)get_mount(path), (__u64)dentry);
}

/* For a descriptor that is not open. Unless the call found that too, another thread closed it. */
static __always_inline void flag_closed_descriptor(struct event *event, __u32 resolve_flags, int fd,
						   __u16 error)
{
	if (fd >= 0 && error != EBADF)
		get_resolved_path(event, resolve_flags)->health_flags = BIT(HEALTH_UNREADABLE);
}

/* @file may be NULL. */
static __always_inline void resolve_file(struct event *event, __u32 resolve_flags,
					 const struct file *file)
{
	if (file)
		resolve_path(event, resolve_flags, &file->f_path);
}

/* These two apply after resolve_syscall_paths(). */
static __always_inline bool did_rename_replace(const struct event *event)
{
	return event->resolved[OPERAND_FILE].replaced;
}

static __always_inline bool did_open_create(const struct event *event)
{
	return event->resolved[OPERAND_FILE].created;
}

static __always_inline void set_name_keys(struct event *event, __u32 tally,
					  const struct resolved_path *resolved)
{
	const struct resolved_path *from = &event->resolved[OPERAND_FROM];
	const struct resolved_path *file = from->source_kind == FROM_TRANSFER_SOURCE ?
						   resolved :
						   &event->resolved[OPERAND_FILE];
	/* All ones, which is KEY_NULL, where there is no name. Branches would multiply by tally. */
	__u64 unnamed = (__u64)resolved->named - 1;

	if (config.keyed[KEY_FS] & BIT(tally))
		event->key[WORD_FS] = resolved->fs | unnamed;
	if (config.keyed[KEY_FILE] & BIT(tally))
		event->key[WORD_FILE] = file->file | ((__u64)file->named - 1);
	if (config.path.whole_dir & BIT(tally))
		event->key[WORD_DIR] = resolved->dir | unnamed;
	if (config.path.cut_dir & BIT(tally))
		event->key[WORD_DIR] = resolved->cut_dir | unnamed;
	if (config.keyed[KEY_EXT] & BIT(tally))
		event->key[WORD_EXT] = resolved->ext | unnamed;
	if (config.keyed[KEY_PREFIX] & BIT(tally))
		event->key[WORD_PREFIX] = resolved->prefix | unnamed;
	if (config.keyed[KEY_FROM] & BIT(tally))
		event->key[WORD_FROM] = from->source_kind > FROM_TRANSFER_SOURCE && from->named ?
						from->file :
						KEY_NULL;
}

static __always_inline void set_path_keys(struct event *event, __u32 tally,
					  const struct resolved_path *resolved)
{
	if (!(config.post_scope_keyed & BIT(tally)))
		return;
	if (config.keyed[KEY_SCOPE] & BIT(tally)) {
		__u64 scopes = resolved->scopes & config.path.scopes[tally];

		/* The reader numbers the scopes from the deepest. */
		event->key[WORD_SCOPE] = scopes & -scopes;
	}
	if (config.path.named & BIT(tally))
		set_name_keys(event, tally, resolved);
}

/*
 * Returns BIT(OPERAND_...) of each operand that is in the scope of @tally. The only operand of a
 * call counts as both, so that BIT(OPERAND_FROM) decides bytes_read and BIT(OPERAND_FILE)
 * bytes_written. Unless the result is 0, this sets the BY_PATH keys for @tally, but for KEY_EVENT.
 */
static __always_inline __u32 match_tally_scope(struct event *event, __u32 tally)
{
	const struct resolved_path *file = &event->resolved[OPERAND_FILE];
	const struct resolved_path *from = &event->resolved[OPERAND_FROM];
	__u32 operand_mask = BIT(OPERAND_FILE) | BIT(OPERAND_FROM);
	__u64 scopes = config.path.scopes[tally];

	if (unlikely(file->health_flags | from->health_flags))
		record_health(BIT(tally), file->health_flags | from->health_flags);

	if (unlikely(scopes && !(file->scopes & scopes))) {
		if (!(from->scopes & scopes))
			return 0;
		set_path_keys(event, tally, from);
		return BIT(OPERAND_FROM);
	}
	if (scopes && unlikely(from->source_kind) && from->source_kind != FROM_SYMLINK_TARGET &&
	    !(from->scopes & scopes))
		operand_mask = BIT(OPERAND_FILE);
	set_path_keys(event, tally, file);
	return operand_mask;
}
