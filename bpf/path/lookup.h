/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The parts of a path lookup in the dcache. */
#pragma once

#include <linux/fcntl.h>
#include <linux/openat2.h>

#include "path/context.h"

/*
 * Looks context->component up in context->dentry. Returns DENTRY_PRESENT, and sets search.child;
 * DENTRY_ABSENT if the name does not exist; DENTRY_UNCACHED; or DENTRY_UNKNOWN.
 */
int lookup_child(struct path_context *context);

/* Moves to the root of whatever is mounted on the context. */
int traverse_mounts(struct path_context *context);

/*
 * Prepends the target of the symlink search.child to the remaining text, or moves the context to
 * where a magic link jumps. Returns false, having changed nothing, if the target cannot be read.
 */
int expand_symlink(struct path_context *context);

/* The address of the target of the symlink whose XFS inode is at @inode, or 0. */
__u64 find_xfs_symlink_target(__u64 inode);

/* Whether the symlink search.child may have replaced another since the current call began. */
int may_symlink_be_replaced(struct path_context *context);

/* Whether the current task may search context->dentry. Marks the result inexact if unsure. */
int may_search_directory(struct path_context *context);

int trim_trailing_slashes(struct path_context *context);

/* Resolves the remaining text as far as it leads. The caller has called start_lookup(). */
int lookup_path(struct path_context *context);

/* Makes @string the remaining text. Returns its size with the NUL, or a negative errno. */
static __always_inline long read_path_string(struct path_context *context, __u64 string,
					     bool is_kernel_address)
{
	char *text = context->text + TEXT_START;
	long size = is_kernel_address ?
			    bpf_probe_read_kernel_str(text, MAX_PATH + 1, (void *)string) :
			    bpf_probe_read_user_str(text, MAX_PATH + 1, (void *)string);

	context->remaining = TEXT_START;
	context->end = TEXT_START + (size > 0 ? size - 1 : 0);
	return size;
}

static __always_inline bool is_absolute_path(const struct path_context *context)
{
	return context->text[TEXT_START] == '/';
}

/* Moves the context to where a relative path starts. Returns false if @dirfd is not open. */
static __always_inline bool move_to_dirfd(struct path_context *context, int dirfd)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	const struct file *file;

	if (dirfd == AT_FDCWD) {
		set_context_path(context, &task->fs->pwd);
		return true;
	}
	file = lookup_fd(task, dirfd);
	set_context_path(context, &file->f_path);
	return file;
}

/* Prepares to look up @operand, whose path has been read. False if its dirfd is not open. */
static __always_inline bool start_lookup(struct path_context *context, __u32 resolve_flags,
					 const struct path_operand *operand)
{
	const struct fs_struct *fs = bpf_get_current_task_btf()->fs;
	bool is_in_root = operand->restrictions & RESOLVE_IN_ROOT;
	bool uses_dirfd = is_in_root || !is_absolute_path(context);

	set_context_path(context, &fs->root);
	context->lookup.root_mount = context->mount;
	context->lookup.root = context->dentry;
	if (uses_dirfd && !move_to_dirfd(context, operand->dirfd))
		return false;
	if (unlikely(is_in_root)) {
		context->lookup.root_mount = context->mount;
		context->lookup.root = context->dentry;
	}
	context->lookup.mode = operand->lookup_mode;
	context->lookup.error = operand->error;
	if (unlikely(resolve_flags & PATH_ROOT_CHANGED ||
		     (resolve_flags & PATH_DIRFD_CHANGED && uses_dirfd)))
		context->health_flags |= BIT(HEALTH_LOCATED_BY_NAME);
	return true;
}

/* The remaining text is then matched lexically. */
static __always_inline void mark_inexact(struct path_context *context)
{
	context->health_flags |= BIT(HEALTH_LOCATED_BY_NAME);
	context->remaining_exists = true;
}
