// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Observes the kernel's own path lookups through fentry, which is exact on any filesystem. Each is
 * resolved at once and saved in the thread's state, since nothing holds its dentry until sys_exit.
 *
 * A success is taken at complete_walk(). A lookup that reaches terminate_walk() with its path still
 * set has failed there, or will be retried and recorded again. The symlink hooks serve only to
 * recover the remaining text of a lookup that failed inside a symlink, for the path keys.
 *
 * In general sys_enter says how many lookups to expect. If every selected call makes just one, the
 * hooks identify the call by its registers instead, and sys_enter needs no program.
 *
 * While one of these programs is preempted, the kernel skips its other runs on that CPU. So none
 * relies on an earlier run: what cannot be verified is not saved, and sys_exit then looks the path
 * up in the dcache.
 */
#include "syscall/namei_text.h"
#include "syscall/path_fast_path.h"

enum {
	CONTEXT_COMPLETE_WALK = CONTEXT_PATH,
	CONTEXT_TERMINATE_WALK,
	CONTEXT_FOLLOW_LINK,
	CONTEXT_KFREE_LINK,
};

#define COMPARED_BYTES 15

struct comparison {
	__u64 user_path, kernel_path;
	bool is_equal;
};

static long compare_path_chunk(__u32 index, struct comparison *comparison)
{
	__u64 offset = (__u64)index * COMPARED_BYTES, user[2] = {}, kernel[2] = {};
	long size;

	bpf_probe_read_user_str(user, sizeof(user), (void *)comparison->user_path + offset);
	size = bpf_probe_read_kernel_str(kernel, sizeof(kernel),
					 (void *)comparison->kernel_path + offset);
	comparison->is_equal = user[0] == kernel[0] && user[1] == kernel[1];
	return !comparison->is_equal || size <= COMPARED_BYTES;
}

/* Whether the current lookup is for the operand that is due. */
__noinline int is_pending_operand(const struct path_entry_state *saved)
{
	const struct nameidata *nd = get_current_nameidata();
	struct comparison comparison = { .kernel_path = (__u64)kread(kread(nd, name), name) };
	__u64 index;

	if (!config.path.needs_entry_state || !saved)
		return false;
	index = mask_index(get_pending_operand(saved), NR_OPERANDS);
	comparison.user_path = saved->namei.operands[index].path;
	bpf_loop(MAX_PATH / COMPARED_BYTES + 1, compare_path_chunk, &comparison, 0);
	return comparison.is_equal && kread(nd, dfd) == saved->namei.operands[index].dirfd;
}

static __always_inline void reset_lookup_state(struct namei_state *namei)
{
	namei->is_complete = false;
	namei->link_count = namei->open_link_count = 0;
}

/* The state of the current call, if sys_enter expects @nd as the lookup of one of its operands. */
static __always_inline struct path_entry_state *find_expected_lookup(const struct nameidata *nd)
{
	struct thread *thread = find_thread(bpf_get_current_task_btf()->pid);
	struct path_entry_state *saved = thread ? &thread->path_state : NULL;
	__u32 filename;

	if (!thread || !thread->in_call || !saved->namei.pending_operands ||
	    saved->syscall_index != thread->syscall_index || !nd || nd->saved)
		return NULL;
	WRITE_ONCE(saved->namei.address, (__u64)nd->name);
	filename = READ_ONCE(saved->namei.address);
	if (saved->namei.filename == filename)
		return saved;
	saved->namei.filename = filename;
	reset_lookup_state(&saved->namei);
	if (!saved->namei.is_ambiguous || is_pending_operand(saved))
		return saved;
	saved->namei.pending_operands = 0;
	return NULL;
}

/* The state of the current call, if that is a selected single lookup, and @nd is its own. */
static __always_inline struct path_entry_state *start_single_lookup(const struct nameidata *nd)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *regs = get_user_regs(task);
	__u64 syscall_index = get_syscall_index(get_syscall_number(regs), in_compat_syscall(task));
	struct thread *thread;

	/* io_uring can look a path up on the way back from any call. */
	if (!(config.path.call_flags[syscall_index] & PATH_CALL_SINGLE_LOOKUP) ||
	    !in_syscall(regs) || nd->saved || nd->state & ND_ROOT_PRESET)
		return NULL;
	thread = get_thread(task->pid);
	if (unlikely(!thread))
		return NULL;
	save_skip_counters(thread, task);
	thread->path_state.syscall_index = syscall_index;
	return &thread->path_state;
}

static __always_inline __u32 get_resolve_flags(const struct path_entry_state *saved)
{
	if (!config.path.needs_entry_state)
		return OPERAND_FILE;
	return get_pending_operand(saved) | PATH_PERSISTENT |
	       (is_path_lookup(get_syscall_traits(saved->syscall_index)->from.lookup_mode) ?
			PATH_PAIRED :
			0);
}

/* Whether a lookup that succeeded ended at the parent of its last component. */
static __always_inline bool is_parent_lookup(const struct path_entry_state *saved)
{
	const volatile struct syscall_traits *traits = get_syscall_traits(saved->syscall_index);

	return config.path.needs_entry_state &&
	       (get_pending_operand(saved) == OPERAND_FROM ?
			traits->from.lookup_mode :
			traits->file.lookup_mode) == LOOKUP_MODE_ENTRY;
}

static __always_inline void set_remaining_text(struct path_context *context,
					       struct path_entry_state *saved, bool is_complete)
{
	const struct nameidata *nd = get_current_nameidata();

	if (is_complete) {
		if (!is_parent_lookup(saved) || get_last_type(nd) == LAST_ROOT)
			return;
		context->remaining =
			prepend_text(context, context->end, kread(nd, last.name), kread(nd, last.len)) ?:
				context->end;
		context->remaining_exists = true;
	} else if (config.path.named) {
		prepend_open_links(context, &saved->namei);
		prepend_remaining_path(context, &saved->namei, has_passed_last_name());
	} else if (get_file_type(kread(context->dentry, d_inode)) == S_IFDIR ||
		   read_kernel(char, get_last_name(nd) + kread(nd, last.len))) {
		context->remaining--; /* no key shows it, so any text will do */
	}
}

/* The general form of record_lookup(). */
__noinline int resolve_current_lookup(struct path_entry_state *saved, __u32 context_id,
				      bool is_complete)
{
	struct path_context *context;
	struct event *event;
	__u32 resolve_flags;

	if (!config.path.uses_namei_hooks || !saved)
		return 0;
	resolve_flags = get_resolve_flags(saved);
	saved->saved_operands &= ~BIT(resolve_flags & PATH_OPERAND_MASK);
	event = begin_event(context_id, config.path.needs_entry_state ?
						saved->namei.tallies :
						get_syscall_selection(saved->syscall_index)->any);
	context = event ? acquire_path_context(context_id) : NULL;
	if (!context)
		return 0;
	set_context_path(context, &get_current_nameidata()->path);
	set_remaining_text(context, saved, is_complete);

	clear_resolved_paths(event);
	if (!is_device_out_of_scope(event, resolve_flags, get_dentry_device(context->dentry)))
		resolve_context(event, resolve_flags, context);
	release_path_context(context);
	saved->resolved[mask_index(resolve_flags, NR_OPERANDS)] =
		*get_resolved_path(event, resolve_flags);
	saved->saved_operands |= BIT(resolve_flags & PATH_OPERAND_MASK);
	return 0;
}

/* are_prefixes_stale(), with no helper call on Linux 6.1 if the task is in the reader's namespace.
 */
static __always_inline bool are_prefixes_stale_typed(void)
{
#ifndef DIRECT_LOADS
	const struct mnt_namespace *namespace = bpf_get_current_task_btf()->nsproxy->mnt_ns;

	if (likely((__u64)namespace == READ_ONCE(state.path.namespace.address)))
		return namespace->event != READ_ONCE(state.path.namespace.event);
#endif
	return are_prefixes_stale();
}

static __always_inline bool needs_strings(const struct path_entry_state *saved, __u64 scopes)
{
	return config.path.named &&
	       needs_path_keys(saved->namei.tallies, get_resolve_flags(saved), scopes);
}

/* Saves where @nd is as the pending operand. Most lookups need only the scope cache. */
static __always_inline struct resolved_path *record_lookup(struct path_entry_state *saved,
							   const struct nameidata *nd,
							   __u32 context_id, bool is_complete)
{
	__u64 index = config.path.needs_entry_state ?
			      mask_index(get_pending_operand(saved), NR_OPERANDS) :
			      OPERAND_FILE;
	struct dentry_access access = { .is_typed = true, .scratch = &saved->namei.address };
	struct resolved_path *resolved = &saved->resolved[index];
	bool is_parent = is_complete && is_parent_lookup(saved);
	struct scope_match match;

	if (likely(!config.file.inspected && !needs_strings(saved, 0) &&
		   !are_prefixes_stale_typed() &&
		   lookup_cached_scopes(access, nd->path.dentry, !is_complete || is_parent,
					&match) &&
		   !(is_parent && match.child_lengths) && !needs_strings(saved, match.scopes))) {
		resolved->scopes = match.scopes;
		resolved->flags = 0;
		saved->saved_operands |= BIT(index);
	} else {
		resolve_current_lookup(saved, context_id, is_complete);
	}
	return resolved;
}

/*
 * Returns whether the lookup had more to do. One that stopped at anything but a directory had not:
 * an open that the filesystem performs itself never calls complete_walk().
 */
static __always_inline bool record_failure(struct path_entry_state *saved,
					   const struct nameidata *nd, __u32 context_id)
{
	struct resolved_path *resolved = record_lookup(saved, nd, context_id, false);

	resolved->missing = (nd->path.dentry->d_inode->i_mode & S_IFMT) == S_IFDIR;
	return resolved->missing;
}

/* fentry is cheaper than fexit. If this lookup fails after all, the next hook overwrites it. */
SEC("?fentry/complete_walk")
int BPF_PROG(handle_single_success, const struct nameidata *nd)
{
	struct path_entry_state *saved = start_single_lookup(nd);

	if (saved)
		record_lookup(saved, nd, CONTEXT_COMPLETE_WALK, true);
	return 0;
}

SEC("?fentry/terminate_walk")
int BPF_PROG(handle_single_failure, const struct nameidata *nd)
{
	struct path_entry_state *saved =
		nd->path.dentry && nd->path.mnt ? start_single_lookup(nd) : NULL;

	if (saved)
		record_failure(saved, nd, CONTEXT_TERMINATE_WALK);
	return 0;
}

SEC("?fexit/complete_walk")
int BPF_PROG(handle_complete_walk, const struct nameidata *nd, int error)
{
	struct path_entry_state *saved = error ? NULL : find_expected_lookup(nd);

	if (saved) {
		record_lookup(saved, nd, CONTEXT_COMPLETE_WALK, true);
		saved->namei.pending_operands--;
		saved->namei.is_complete = true;
	}
	return 0;
}

/* The kernel counts the symlink that is one too many before it calls any hook. */
static __always_inline bool was_link_hook_skipped(const struct nameidata *nd,
						  const struct namei_state *namei)
{
	return config.path.named && nd->total_link_count > namei->link_count &&
	       namei->link_count < MAXSYMLINKS;
}

/* Whether handle_kfree_link() has recorded this failure, while its text could still be read. */
static __always_inline bool is_failure_recorded(const struct namei_state *namei)
{
	return config.path.named && is_last_name_freed(get_current_nameidata(), namei) &&
	       !has_passed_last_name();
}

SEC("?fentry/terminate_walk")
int BPF_PROG(handle_terminate_walk, const struct nameidata *nd)
{
	struct path_entry_state *saved = find_expected_lookup(nd);

	if (!saved)
		return 0;
	if (!saved->namei.is_complete && was_link_hook_skipped(nd, &saved->namei))
		saved->saved_operands &= ~BIT(get_pending_operand(saved));
	else if (!saved->namei.is_complete && nd->path.dentry && nd->path.mnt &&
		 !is_failure_recorded(&saved->namei) &&
		 !record_failure(saved, nd, CONTEXT_TERMINATE_WALK) &&
		 get_syscall_traits(saved->syscall_index)->return_kind == RETURN_EXEC)
		saved->namei.pending_operands = 0; /* the next lookup is of its interpreter */
	reset_lookup_state(&saved->namei);
	return 0;
}

static __always_inline const struct nameidata *get_typed_nameidata(void)
{
	return ((const struct task_struct___walking *)bpf_get_current_task_btf())->nameidata;
}

SEC("?fentry/security_inode_follow_link")
int BPF_PROG(handle_follow_link)
{
	struct path_entry_state *saved = find_expected_lookup(get_typed_nameidata());
	struct path_context *context = saved ? acquire_path_context(CONTEXT_FOLLOW_LINK) : NULL;

	if (!context)
		return 0;
	set_context_path(context, &get_current_nameidata()->path);
	prepend_open_links(context, &saved->namei);
	reset_path_context(context);
	prepend_remaining_path(context, &saved->namei, true);
	saved->namei.open_link_count += has_remaining_text(context);
	saved->namei.link_count++;
	saved->namei.freed_name = 0;
	release_path_context(context);
	return 0;
}

/* A target is freed just before its last component is entered, so this is the last chance. */
SEC("?fentry/kfree_link")
int BPF_PROG(handle_kfree_link, __u64 target)
{
	struct path_entry_state *saved = find_expected_lookup(get_typed_nameidata());
	__u64 last = get_last_name(get_current_nameidata());

	/* The target "/" is freed before any name in it has become the last. */
	if (!saved || !saved->namei.link_count || last - target >= MAX_PATH ||
	    read_kernel(__u16, target) == '/')
		return 0;
	resolve_current_lookup(saved, CONTEXT_KFREE_LINK, false);
	saved->resolved[get_pending_operand(saved)].missing = true;
	saved->namei.freed_name = last;
	return 0;
}
