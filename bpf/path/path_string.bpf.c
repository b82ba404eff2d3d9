// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Path strings: reading a component, and building the path of a dentry. */
#include "path/context.h"

int read_component(struct path_context *context, __u32 start, __u32 end)
{
	__u64 hash = config.seed, word = 0, slashes = 0, size, mask, left = end - start;
	const char *text;

	if (!config.needs_path || !context)
		return 0;
	text = get_text(context, start);
#pragma nounroll
	for (size = 0; size <= MAX_COMPONENT; size += 8, left -= 8) {
		word = *(const __u64 *)(text + size);
		slashes = word ^ REPEAT_BYTE('/');
		/* The lowest bit that this leaves is the top bit of the first zero byte. */
		slashes = (slashes - REPEAT_BYTE(1)) & ~slashes & REPEAT_BYTE(0x80);
		if (slashes || left < 8)
			break;
		hash = hash_word(hash, word);
	}
	if (left < 8)
		slashes |= 0x80ULL << left * 8;
	mask = ((slashes - 1) & ~slashes) >> 7;

	context->component.start = start;
	context->component.size = size + ((mask & REPEAT_BYTE(1)) * REPEAT_BYTE(1) >> 56);
	context->component.hash = hash_word(hash, word & mask);
	return 0;
}

/* Prepends the name of string.dentry, and moves to its parent. False if there is no space. */
static __always_inline bool prepend_dentry_name(struct path_context *context)
{
	struct string_state *string = &context->string;
	const char *name = kread(READ_ONCE(string->dentry), d_name.name);
	__u32 length = kread(READ_ONCE(string->dentry), d_name.len);
	__u32 start = prepend_text(context, string->start, name, length);

	if (!start)
		return false;
	*get_text(context, start - 1) = '/';
	string->start = start - 1;
	string->dentry = kread(READ_ONCE(string->dentry), d_parent);
	return true;
}

/* Where paths through @mount begin: its root, or the reader's root if that lies in it. */
static __always_inline struct dentry *get_visible_root(const struct mount *mount)
{
	if ((__u64)mount == state.path.namespace.root_mount)
		return (struct dentry *)state.path.namespace.root_dentry;
	return kread(mount, mnt.mnt_root);
}

static long prepend_filesystem_level(__u32 step, struct path_context **loop_data)
{
	struct path_context *context = *loop_data;
	struct string_state *string = &context->string;

	if (string->dentry == string->mount_root)
		string->below_start = string->start;
	if (string->dentry == kread(string->dentry, d_parent))
		return LOOP_STOP;
	if (prepend_dentry_name(context))
		return LOOP_CONTINUE;

	/* The top of the path says more, so drop what is below. */
	context->health_flags |= BIT(HEALTH_TRUNCATED);
	string->start = context->end;
	string->below_start = 0;
	return LOOP_CONTINUE;
}

static long prepend_mount_level(__u32 step, struct path_context **loop_data)
{
	struct path_context *context = *loop_data;
	struct string_state *string = &context->string;
	struct mount *parent;

	if (get_visible_root(string->mount) != READ_ONCE(string->dentry)) {
		if (kread(string->dentry, d_parent) == READ_ONCE(string->dentry))
			return LOOP_STOP;
		return prepend_dentry_name(context) ? LOOP_CONTINUE : LOOP_STOP;
	}
	string->is_reachable = (__u64)string->mount == state.path.namespace.root_mount;
	string->dentry = kread(string->mount, mnt_mountpoint);
	parent = kread(string->mount, mnt_parent);
	if (string->is_reachable || parent == string->mount)
		return LOOP_STOP;
	string->mount = parent;
	return LOOP_CONTINUE;
}

int build_path(struct path_context *context)
{
	struct string_state *string;

	if (!config.path.named || !context || context->string.is_built)
		return 0;
	string = &context->string;
	*string = (struct string_state){
		.is_built = true,
		.start = context->remaining,
		.mount = context->mount,
		.dentry = context->dentry,
		.mount_root = get_visible_root(context->mount),
	};
	if (has_remaining_text(context))
		*get_text(context, --string->start) = '/';
	context_loop(2 * MAX_DEPTH, prepend_filesystem_level, context);
	string->top = string->dentry;
	string->root_start = string->start;

	if (string->below_start && is_readers_mount(context->mount)) {
		string->dentry = string->mount_root;
		context_loop(2 * MAX_DEPTH, prepend_mount_level, context);
	}
	if (!string->is_reachable)
		string->start = string->below_start = string->root_start;
	return 0;
}
