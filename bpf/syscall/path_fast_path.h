/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Path resolution for the syscall source. Most calls are resolved here, inline: those on one
 * descriptor, and those whose lookup a hook has seen. The rest go to operands.bpf.c.
 */
#pragma once

#include <linux/fcntl.h>

#include "path/scope_match.h"
#include "syscall/stat_fast_path.h"

int resolve_operands_at_entry(struct event *event, struct path_entry_state *saved);
int resolve_operands(struct event *event, struct path_entry_state *saved);

static __always_inline enum path_class get_path_class(const struct event *event)
{
	return get_syscall_traits(event->syscall_index)->path_class;
}

static __always_inline const struct file *get_first_file(const struct pt_regs *regs, bool compat)
{
	__u64 args[NR_SYSCALL_ARGS];

	load_args(args, regs, compat);
	return lookup_fd(bpf_get_current_task_btf(), args[0]);
}

/*
 * While a call blocks, another thread may close its descriptor and reuse the number. The call holds
 * the file itself until after its exit. Returns whether the entry has more than this to save.
 */
static __always_inline bool save_first_file(struct path_entry_state *saved, __u64 syscall_index,
					    const struct pt_regs *regs)
{
	enum path_class path_class = config.traits[syscall_index].path_class;

	if (path_class != PATH_CLASS_FIRST_FD)
		return path_class != PATH_CLASS_NO_FILE;
	saved->start[OPERAND_FILE] = (__u64)get_first_file(regs, syscall_index >= SYSCALLS_PER_ABI);
	return false;
}

/* The file in an operand's descriptor; or if it has none, a number that every chdir changes. */
static __always_inline __u64 get_operand_start(const struct event *event,
					       const volatile struct operand *operand)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	int fd = operand->fd == CWD ? AT_FDCWD : get_argument(event, operand->fd);

	if (fd == AT_FDCWD && operand->lookup_mode != LOOKUP_MODE_FD)
		return get_fs_sequence(task->fs);
	return (__u64)lookup_fd(task, fd);
}

static __always_inline __u64 get_current_root(void)
{
	return (__u64)kread(bpf_get_current_task_btf()->fs, root.dentry);
}

/* The entry of a call for which save_first_file() was not enough. */
static __always_inline void save_path_entry_state(struct event *event,
						  struct path_entry_state *saved)
{
	const volatile struct syscall_traits *traits = get_syscall_traits(event->syscall_index);

	saved->root = get_current_root();
	saved->start[OPERAND_FILE] = get_operand_start(event, &traits->file);
	if (unlikely(traits->from.lookup_mode != LOOKUP_MODE_NONE))
		saved->start[OPERAND_FROM] = get_operand_start(event, &traits->from);
	saved->saved_operands = 0;
	if (config.path.call_flags[clamp_syscall_index(event->syscall_index)] & PATH_CALL_AT_ENTRY)
		resolve_operands_at_entry(event, saved);
}

/* The file of a descriptor argument, or NULL. */
static __always_inline const struct file *get_file_argument(struct event *event,
							    __u32 resolve_flags, int fd,
							    const struct path_entry_state *saved)
{
	const struct file *file =
		saved ? (void *)saved->start[mask_index(resolve_flags, NR_OPERANDS)] : NULL;

	if (!file)
		file = lookup_fd(bpf_get_current_task_btf(), fd);
	if (unlikely(!file))
		flag_closed_descriptor(event, resolve_flags, fd, event->error);
	return file;
}

/* Whether the namei hooks work alone, which they can if every selected path is a single lookup. */
static __always_inline bool hooks_lookups_without_entry(void)
{
	return config.path.uses_namei_hooks && !config.path.needs_entry_state;
}

/* Whether @saved has the operand of a single lookup, in a call that returned @error. */
static __always_inline bool has_hooked_lookup(const struct path_entry_state *saved, bool error)
{
	/* A failed lookup in a call that succeeded was retried, and that hook was skipped. */
	return saved && saved->saved_operands && (error || !saved->resolved[OPERAND_FILE].missing);
}

/*
 * For hooks_lookups_without_entry(): the state that the hooks saved for this call, or NULL. Every
 * exit clears it, so it can be an earlier call's only if that exit was skipped.
 */
static __always_inline struct path_entry_state *find_hooked_lookup(struct thread *thread,
								   const struct task_struct *task,
								   __u64 syscall_index)
{
	if (!thread || thread->path_state.syscall_index != syscall_index ||
	    may_be_stale(thread, task, 1))
		return NULL;
	return &thread->path_state;
}

static __always_inline void clear_hooked_lookup(struct thread *thread)
{
	thread->path_state.syscall_index = UNKNOWN_SYSCALL_INDEX;
}

/* For config.path.matches_by_device. Returns false if a remount has made that impossible. */
static __always_inline bool lookup_device_scopes(__u64 *scopes, __u32 device)
{
	const struct device_scopes *entry =
		&state.path.device_scopes[mask_index(get_device_index(device), NR_DEVICE_ENTRIES)];

	*scopes = entry->device == device ? entry->scopes : 0;
	return likely(device && READ_ONCE(state.path.has_device_scopes));
}

/* BIT(@tally) if it has any of @scopes. Branches would multiply by tally. */
static __always_inline __u64 get_tally_bit_if_in_scope(__u64 tally, __u64 scopes)
{
	__u64 shared = config.path.scopes[tally] & scopes, negated = -shared;

	barrier_var(negated);
	return (shared | negated) >> 63 << tally;
}

static __always_inline __u64 get_scope_tallies(__u64 scopes)
{
	__u64 tallies = 0;

	for_each_index(tally, config.nr_tallies,
		       tallies |= get_tally_bit_if_in_scope(tally, scopes));
	return tallies;
}

/* @dentry may be NULL. For @is_directory, see lookup_cached_scopes(). */
static __always_inline bool lookup_dentry_tallies(__u64 *tallies, const struct dentry *dentry,
						  bool is_directory)
{
	struct scope_match match;

	if (unlikely(!dentry || are_prefixes_stale() ||
		     !lookup_cached_scopes(UNTYPED_ACCESS, dentry, is_directory, &match)))
		return false;
	*tallies = get_scope_tallies(match.scopes);
	return true;
}

static __always_inline bool lookup_hooked_tallies(__u64 *tallies,
						  const struct path_entry_state *saved, bool error)
{
	if (unlikely(!has_hooked_lookup(saved, error) ||
		     /* NOLINTNEXTLINE(*NullDereference): has_hooked_lookup() has tested @saved */
		     saved->resolved[OPERAND_FILE].health_flags))
		return false;
	*tallies = get_scope_tallies(saved->resolved[OPERAND_FILE].scopes);
	return true;
}

/* Whether the namei hooks record a single lookup that returns @error. */
static __always_inline bool is_lookup_hooked(bool error)
{
	return config.path.uses_namei_hooks && (error || !config.path.matches_by_device);
}

/* Sets *@tallies to those whose scope contains a call that has no error, if that is cached. */
static __always_inline bool lookup_scope_tallies(__u64 *tallies, enum path_class path_class,
						 const struct pt_regs *regs, bool compat,
						 __u64 stat_dentry,
						 const struct path_entry_state *saved)
{
	const struct dentry *dentry = NULL;
	__u64 args[NR_SYSCALL_ARGS];

	if (config.path.matches_by_device && is_stat(path_class)) {
		__u64 scopes;

		load_args(args, regs, compat);
		if (!lookup_device_scopes(&scopes, read_stat_device(args, path_class)))
			return false;
		*tallies = get_scope_tallies(scopes);
		return true;
	}
	if (config.path.uses_stat_tracepoint && is_stat(path_class)) {
		dentry = get_exact_stat_dentry(stat_dentry);
	} else if (path_class == PATH_CLASS_FIRST_FD) {
		const struct file *file = config.path.needs_entry_state && saved ?
						  (void *)saved->start[OPERAND_FILE] :
						  get_first_file(regs, compat);

		dentry = likely(file) ? kread(file, f_path.dentry) : NULL;
	} else if (path_class == PATH_CLASS_NO_FILE) {
		*tallies = 0;
		return true;
	}
	return lookup_dentry_tallies(tallies, dentry, false);
}

/*
 * For tallies that need nothing of a path but its scopes, resolution is just a filter. If the
 * answer is cached, this narrows the event's tallies and returns true. Otherwise
 * resolve_syscall_paths() must follow.
 */
static __always_inline bool filter_by_scope_fast(struct event *event, enum path_class path_class,
						 const struct pt_regs *regs,
						 const struct path_entry_state *saved)
{
	__u64 in_scope;

	if (!(config.needs_path & ~config.post_scope_keyed) ||
	    has_any_tally(event, config.post_scope_keyed))
		return false;
	if (config.nr_tallies > 1 && !has_any_tally(event, config.needs_path))
		return true;
	if (is_lookup_hooked(event->error) && is_single_lookup(path_class)) {
		if (!lookup_hooked_tallies(&in_scope, saved, event->error))
			return false;
	} else if ((is_stat(path_class) && event->error) ||
		   !lookup_scope_tallies(&in_scope, path_class, regs, event->compat,
					 event->stat_dentry, saved)) {
		return false;
	}
	event->tallies &= ~config.needs_path | in_scope;
	return true;
}

/* Only a lookup can choose among hard links in use, or find the mount for a key or a new scope. */
static __always_inline bool resolve_stat_dentry(struct event *event)
{
	const struct dentry *dentry = get_any_stat_dentry(event->stat_dentry);
	__u32 device = get_dentry_device(dentry);
	__u64 mount = 0, unused;

	if (is_device_out_of_scope(event, OPERAND_FILE, device))
		return true;
	if (!get_exact_stat_dentry(event->stat_dentry) || are_prefixes_stale() ||
	    (has_any_tally(event, config.path.named) &&
	     !cache_lookup(get_sole_mount_key(device), &mount, &unused, &unused)))
		return false;
	resolve_dentry(event, OPERAND_FILE, mount, (__u64)dentry);
	return true;
}

/* @saved is NULL unless a hook saw the call's entry, or its single lookup. */
static __always_inline void resolve_syscall_paths(struct event *event, enum path_class path_class,
						  struct path_entry_state *saved)
{
	clear_resolved_paths(event);
	if (config.path.uses_namei_hooks && is_single_lookup(path_class) &&
	    has_hooked_lookup(saved, event->error)) {
		event->resolved[OPERAND_FILE] = saved->resolved[OPERAND_FILE];
		return;
	}
	if (!config.path.needs_entry_state)
		saved = NULL;
	if (path_class == PATH_CLASS_FIRST_FD)
		resolve_file(event, OPERAND_FILE,
			     get_file_argument(event, OPERAND_FILE, event->args[0], saved));
	else if (path_class != PATH_CLASS_NO_FILE &&
		 !(config.path.uses_stat_tracepoint && event->stat_dentry &&
		   resolve_stat_dentry(event)))
		resolve_operands(event, saved);
}
