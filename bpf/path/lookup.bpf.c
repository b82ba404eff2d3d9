// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Repeats a path lookup in the dcache, as fs/namei.c does it. This needs no fentry. It runs after
 * the kernel's own lookup, which has cached every component, and whose errno says how far it got.
 *
 * Where it cannot continue, the rest of the path stays text, and the result is inexact.
 */
#include "kernel/namei.h"
#include "path/directory_cache.h"
#include "path/stat_dentry.h"

#define MAX_STEPS (2 * MAX_PATH)

static long drop_trailing_slash(__u32 step, struct path_context **loop_data)
{
	struct path_context *context = *loop_data;

	if (context->end <= context->remaining || *get_text(context, context->end - 1) != '/')
		return LOOP_STOP;
	context->end--;
	return LOOP_CONTINUE;
}

int trim_trailing_slashes(struct path_context *context)
{
	if (config.path.resolves_path_strings && context)
		context_loop(MAX_PATH, drop_trailing_slash, context);
	return 0;
}

/* Begins on a path, or on a symlink's target that has just been prepended. */
static __always_inline void start_text(struct path_context *context)
{
	if (!has_remaining_text(context))
		return;
	if (*get_text(context, context->remaining) == '/') {
		context->mount = context->lookup.root_mount;
		context->dentry = context->lookup.root;
		context->remaining++;
	}
	if (unlikely(*get_text(context, context->end - 1) == '/')) {
		trim_trailing_slashes(context);
		if (context->lookup.mode == LOOKUP_MODE_NOFOLLOW)
			context->lookup.mode = LOOKUP_MODE_FOLLOW;
	}
}

static __always_inline bool is_last_component(const struct path_context *context)
{
	return context->component.start + context->component.size == context->end;
}

/* 1 for ".", 2 for "..", and 0 for any other component. */
static __always_inline int count_dots(struct path_context *context)
{
	__u16 bytes = *(__u16 *)get_text(context, context->component.start);

	if (context->component.size == 1)
		return (char)bytes == '.';
	return context->component.size == 2 && bytes == ('.' << 8 | '.') ? 2 : 0;
}

static __always_inline long consume_component(struct path_context *context)
{
	if (is_last_component(context)) {
		context->remaining = context->end;
		return LOOP_STOP;
	}
	context->remaining = context->component.start + context->component.size + 1;
	return LOOP_CONTINUE;
}

static __always_inline long step_into(struct path_context *context, struct dentry *dentry)
{
	context->dentry = dentry;
	if (unlikely(is_mount_point(dentry)))
		traverse_mounts(context);
	return consume_component(context);
}

static __always_inline long follow_dotdot(struct path_context *context)
{
	const struct mount *mount = context->mount;
	struct dentry *dentry = context->dentry;

	context->lookup.directory_key = 0;
	if (dentry == context->lookup.root && mount == context->lookup.root_mount)
		return step_into(context, dentry);
	if (dentry != kread(mount, mnt.mnt_root))
		return step_into(context, kread(dentry, d_parent));
	if (kread(mount, mnt_parent) == mount)
		return step_into(context, dentry);

	/* The next step takes the same ".." from the mount point. */
	context->mount = kread(mount, mnt_parent);
	context->dentry = kread(mount, mnt_mountpoint);
	return LOOP_CONTINUE;
}

static __always_inline long follow_symlink(struct path_context *context)
{
	context->lookup.directory_key = 0;
	if (context->lookup.link_count++ >= MAXSYMLINKS)
		return LOOP_STOP;
	if (may_symlink_be_replaced(context))
		context->health_flags |= BIT(HEALTH_LOCATED_BY_NAME);

	/* Any slash after the symlink's name stays, to follow its target. */
	context->remaining = context->component.start + context->component.size;
	if (!expand_symlink(context)) {
		context->remaining = context->component.start;
		mark_inexact(context);
		return LOOP_STOP;
	}
	if (!context->lookup.has_jumped)
		start_text(context);
	return LOOP_CONTINUE;
}

static __always_inline bool has_child_mounts(const struct mount *mount)
{
	return kread(mount, mnt_mounts.next) != &mount->mnt_mounts;
}

/* The component has no inode here. The result is exact if the kernel must have stopped there too.
 */
static __always_inline long handle_missing_component(struct path_context *context, int status)
{
	__u16 error = context->lookup.error;
	bool is_exact;

	if (is_last_component(context) && context->lookup.mode != LOOKUP_MODE_FOLLOW) {
		/* Its name is enough, unless it is a mount point, which is always cached. */
		context->remaining_exists = !error;
		is_exact = status != DENTRY_UNKNOWN || !has_child_mounts(context->mount);
	} else if (status == DENTRY_UNCACHED) {
		is_exact = error && (is_last_component(context) ||
				     (error == ENOENT && !needs_revalidation(context->dentry)));
	} else {
		is_exact = error && status == DENTRY_ABSENT;
	}
	if (!is_exact)
		mark_inexact(context);
	context->lookup.uncached = status != DENTRY_ABSENT;
	return LOOP_STOP;
}

/* The dcache would let the lookup past what stopped the kernel. */
static __always_inline bool did_kernel_stop_here(struct path_context *context)
{
	if (context->lookup.error == ENOTDIR)
		return get_file_type(kread(context->dentry, d_inode)) != S_IFDIR;
	return context->lookup.error == EACCES && !may_search_directory(context);
}

static long walk_component(__u32 step, struct path_context **loop_data)
{
	struct path_context *context = *loop_data;
	const struct lookup_state *lookup = &context->lookup;
	int status;

	if (context->remaining >= context->end)
		return LOOP_STOP;
	if (unlikely(lookup->directory_key) && context->remaining == lookup->last_component)
		cache_directory(context);
	read_component(context, context->remaining, context->end);
	if (!context->component.size)
		return consume_component(context);
	if (unlikely(did_kernel_stop_here(context) || context->component.size > MAX_COMPONENT))
		return LOOP_STOP;

	if (is_last_component(context) && lookup->mode == LOOKUP_MODE_ENTRY) {
		context->remaining_exists = true;
		return LOOP_STOP;
	}
	if (unlikely(count_dots(context)))
		return context->component.size == 1 ? consume_component(context) :
						      follow_dotdot(context);
	if (is_last_component(context) && lookup->mode == LOOKUP_MODE_NOFOLLOW &&
	    lookup->error == ENOENT)
		return LOOP_STOP;

	status = lookup_child(context);
	if (status != DENTRY_PRESENT)
		return handle_missing_component(context, status);
	if (unlikely(get_file_type(kread(context->search.child, d_inode)) == S_IFLNK) &&
	    (!is_last_component(context) || lookup->mode == LOOKUP_MODE_FOLLOW))
		return follow_symlink(context);
	return step_into(context, context->search.child);
}

int lookup_path(struct path_context *context)
{
	struct lookup_state *lookup;

	if (!config.path.resolves_path_strings || !context)
		return 0;
	lookup = &context->lookup;
	lookup->link_count = 0;
	lookup->uncached = lookup->left_tree = false;
	lookup->directory_key = 0;
	start_text(context);
	/* Any other error may have stopped the kernel on the way. */
	if (!lookup->error || lookup->error == ENOENT)
		skip_cached_directories(context);
	if (context_loop(MAX_STEPS, walk_component, context) == MAX_STEPS)
		mark_inexact(context);

	/* Something forbade a symlink, and nothing says which. */
	if (unlikely(lookup->error == ELOOP) && lookup->link_count &&
	    lookup->link_count <= MAXSYMLINKS && lookup->mode == LOOKUP_MODE_FOLLOW)
		mark_inexact(context);
	return 0;
}

/* Whether the lookup starts at a directory that another thread could have changed. */
static __always_inline bool is_cwd_shared(const struct path_context *context, int dirfd)
{
	return config.path.tracks_cwd && dirfd == AT_FDCWD && !is_absolute_path(context) &&
	       bpf_get_current_task_btf()->fs->users > 1;
}

__noinline __u64 lookup_missing_file(__u64 path, int dirfd)
{
	struct path_context *context =
		config.path.resolves_path_strings ? acquire_path_context(CONTEXT_SYS_EXIT) : NULL;
	int status;

	if (!context || read_path_string(context, path, false) <= 1 ||
	    is_cwd_shared(context, dirfd))
		return 0;
	if (is_absolute_path(context)) {
		set_context_path(context, &bpf_get_current_task_btf()->fs->root);
		context->remaining++;
	} else if (!move_to_dirfd(context, dirfd)) {
		return 0;
	}
	if (!skip_cached_directories(context))
		return 0;
	context->component.start = context->remaining;
	context->component.size = context->end - context->remaining;
	if (!context->component.size || count_dots(context))
		return 0;
	status = lookup_child(context);
	return status == DENTRY_ABSENT || status == DENTRY_UNCACHED ? (__u64)context->dentry : 0;
}

/* The kernel has reported which dentry a stat reached. That overrides the lookup's result. */
static __always_inline void apply_stat_dentry(struct path_context *context, __u64 stat_dentry)
{
	struct dentry *dentry = get_any_stat_dentry(stat_dentry);
	__u32 device = get_dentry_device(dentry);

	if (likely(!context->health_flags && !has_remaining_text(context) &&
		   kread(dentry, d_inode) == kread(context->dentry, d_inode))) {
		if (config.path.named && is_readers_mount(context->mount) &&
		    !(get_filter_flags(device) & DEVICE_SHARED) && !are_prefixes_stale())
			cache_insert(get_sole_mount_key(device), (__u64)context->mount, 0, 0);
		return;
	}
	context->health_flags =
		get_exact_stat_dentry(stat_dentry) ? 0 : BIT(HEALTH_LOCATED_BY_NAME);
	if (device != get_dentry_device(context->dentry))
		context->mount = NULL;
	context->dentry = dentry;
	context->remaining = context->end;
}

static __always_inline void resolve_by_lookup(struct event *event, __u32 resolve_flags,
					      struct path_context *context)
{
	struct resolved_path *resolved;
	bool is_missing;

	lookup_path(context);
	is_missing = has_remaining_text(context) && !context->remaining_exists;
	if (config.path.uses_stat_tracepoint && resolve_flags & PATH_STAT_DENTRY)
		apply_stat_dentry(context, event->stat_dentry);

	if (!context->lookup.left_tree &&
	    !is_device_out_of_scope(event, resolve_flags, get_dentry_device(context->dentry)))
		resolve_context(event, resolve_flags, context);
	resolved = get_resolved_path(event, resolve_flags);
	resolved->health_flags = context->health_flags;
	resolved->missing = is_missing;
	resolved->uncached = context->lookup.uncached;
}

int resolve_operand(struct event *event, __u32 resolve_flags, const struct path_operand *operand)
{
	struct path_context *context = config.path.resolves_path_strings && event && operand ?
					       acquire_operand_context(event, resolve_flags) :
					       NULL;
	long size = 1;

	if (!context)
		return 0;
	context->text[TEXT_START] = 0;
	if (operand->path)
		size = read_path_string(context, operand->path, resolve_flags & PATH_KERNEL_STRING);
	/* One of openat2's restrictions ended the lookup, at an unknown component. */
	if (unlikely(operand->restrictions && operand->error == EXDEV) ||
	    (resolve_flags & PATH_NO_ENTRY && is_cwd_shared(context, operand->dirfd) &&
	     has_cwd_changed()))
		context->health_flags = BIT(HEALTH_LOCATED_BY_NAME);
	barrier();

	/*
	 * The kernel resolves nothing for a path that is too long, or empty without a flag that
	 * allows it. The size of an empty user string is 0 on older kernels, and 1 on newer ones.
	 */
	if (size < 0)
		get_resolved_path(event, resolve_flags)->health_flags =
			is_rejected_argument(operand->error) ? 0 : BIT(HEALTH_UNREADABLE);
	else if (size > MAX_PATH || (size <= 1 && operand->error == ENOENT))
		get_resolved_path(event, resolve_flags)->missing = true;
	else if (operand->lookup_mode == LOOKUP_MODE_TEXT)
		intern_text_key(event, resolve_flags, context, PATH_KIND_TEXT, 0);
	else if (start_lookup(context, resolve_flags, operand))
		resolve_by_lookup(event, resolve_flags, context);
	else
		flag_closed_descriptor(event, resolve_flags, operand->dirfd, operand->error);
	release_path_context(context);
	return 0;
}
