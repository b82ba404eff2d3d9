// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "syscall/namei_text.h"

#define MAX_STACKED_MOUNTS 8

/* The hash is salted by the parent, so the two names of a/a differ. */
__noinline int has_passed_last_name(void)
{
	const struct nameidata *nd = get_current_nameidata();
	const struct mount *mount = get_mount(&nd->path);
	const struct dentry *dentry = kread(nd, path.dentry);

	if (!config.path.named || get_last_type(nd) > LAST_ROOT)
		return true;
	for (int i = 0; i < MAX_STACKED_MOUNTS && dentry == kread(mount, mnt.mnt_root); i++) {
		dentry = kread(mount, mnt_mountpoint);
		mount = kread(mount, mnt_parent);
	}
	/* Not the length: a case-insensitive directory may have the name in another form. */
	return kread(dentry, d_name.hash) == kread(nd, last.hash);
}

/* Copies @string to TEXT_LIMIT, and returns its length. */
static __always_inline __u64 copy_to_scratch(struct path_context *context, __u64 string)
{
	long size = bpf_probe_read_kernel_str(context->text + TEXT_LIMIT, MAX_PATH, (void *)string);

	return size > 0 ? size - 1 : 0;
}

static __always_inline void prepend_scratch(struct path_context *context, __u64 length)
{
	__u32 start;

	if (has_remaining_text(context))
		*get_text(context, --context->remaining) = '/';
	start = prepend_text(context, context->remaining, context->text + TEXT_LIMIT, length);
	if (start)
		context->remaining = start;
	else
		context->health_flags |= BIT(HEALTH_TRUNCATED);
}

/* Adds what follows one symlink in progress, unless the lookup is back in that text already. */
static long prepend_link_level(__u32 level, struct path_context **loop_data)
{
	const struct nameidata *nd = get_current_nameidata();
	const struct saved *saved = (void *)kread(nd, stack) + level * bpf_core_type_size(*saved);
	__u64 rest = (__u64)kread(saved, name);
	struct path_context *context = *loop_data;
	__u64 length = copy_to_scratch(context, rest);

	if (get_last_name(nd) - rest < length)
		return LOOP_STOP;
	prepend_scratch(context, length);
	context->open_link_count++;
	return LOOP_CONTINUE;
}

__noinline int prepend_open_links(struct path_context *context, struct namei_state *namei)
{
	if (!config.path.named || !context || !namei)
		return 0;
	context->open_link_count = 0;
	context_loop(namei->open_link_count, prepend_link_level, context);
	namei->open_link_count = context->open_link_count;
	return 0;
}

/*
 * LAST_ROOT means either that the last component failed, or that the first directory refused the
 * search. In the second case nameidata.last is left over from another call.
 */
static __always_inline bool failed_at_start_directory(struct path_context *context)
{
	__u16 health_flags = context->health_flags;
	bool is_refused;

	if (get_last_type(get_current_nameidata()) != LAST_ROOT)
		return false;
	is_refused = !may_search_directory(context);
	context->health_flags = health_flags;
	context->remaining_exists = false;
	return is_refused;
}

__noinline int prepend_remaining_path(struct path_context *context, const struct namei_state *namei,
				      bool has_passed_last)
{
	const struct nameidata *nd = get_current_nameidata();
	__u64 path = (__u64)kread(kread(nd, name), name);
	__u64 rest = get_last_name(nd) + (has_passed_last ? kread(nd, last.len) : 0);

	if (!config.path.named || !context || !namei)
		return 0;
	if (is_last_name_freed(nd, namei))
		rest = 0;
	else if (!namei->link_count &&
		 (rest - path >= MAX_PATH || failed_at_start_directory(context)))
		rest = path;
	prepend_scratch(context, copy_to_scratch(context, rest));
	return trim_trailing_slashes(context);
}
