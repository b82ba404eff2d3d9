/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The count-only fast path, for a tally that runs alone, is not timed, has no filter but a scope,
 * and no key but the syscall. Most of its calls need no event and no row lookup: they are two
 * additions in an array. A small program does that, and tail-calls the general one for the rest.
 * The reader adds the array's rows to those in the store.
 */
#pragma once

#include "syscall/path_fast_path.h"
#include "syscall/special_return.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct count_only_rows);
} count_only_rows __shared_map;

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} general_exit __shared_map;

static __always_inline void add_to_count_only_row(struct syscall_exit call)
{
	struct count_only_rows *rows = get_generation_value(&count_only_rows);

	if (!rows)
		return;
	rows->of[call.syscall_index].calls++;
	if (IS_FULL_OBJECT && call.result < 0)
		rows->errors[call.syscall_index]++;
	else
		rows->of[call.syscall_index].results += call.result;
}

/* A single lookup has its path in the first argument, or else its dirfd and then its path. */
static __always_inline const struct dentry *find_missing_files_parent(const struct pt_regs *regs,
								      __u64 syscall_index)
{
	__u64 args[NR_SYSCALL_ARGS];

	load_args(args, regs, false);
	if (config.traits[syscall_index].file.fd == CWD)
		return (void *)lookup_missing_file(args[0], AT_FDCWD);
	return (void *)lookup_missing_file(args[1], args[0]);
}

/* Like filter_by_scope_fast(), but consumes what a hook has saved only if that decides the result.
 */
static __always_inline bool lookup_count_only_tallies(__u64 *tallies,
						      const struct task_struct *task,
						      const struct pt_regs *regs,
						      struct syscall_exit call)
{
	enum path_class path_class = config.traits[call.syscall_index].path_class;
	bool is_lookup = config.path.call_flags[call.syscall_index] & PATH_CALL_SINGLE_LOOKUP;
	struct stat_dentry_entry *entry;
	struct thread *thread;

	if (call.result < 0 && (!is_lookup || call.result != -ENOENT))
		return false;
	if (config.path.uses_namei_hooks && is_lookup) {
		bool is_hooked = is_lookup_hooked(call.result < 0);

		thread = find_thread(task->pid);
		if (is_hooked &&
		    !lookup_hooked_tallies(tallies,
					   find_hooked_lookup(thread, task, call.syscall_index),
					   call.result < 0))
			return false;
		if (thread)
			clear_hooked_lookup(thread);
		if (is_hooked)
			return true;
	}
	if (!config.path.uses_namei_hooks && call.result < 0)
		return lookup_dentry_tallies(
			tallies, find_missing_files_parent(regs, call.syscall_index), true);
	if (!config.path.uses_stat_tracepoint || !is_stat(path_class))
		return lookup_scope_tallies(tallies, path_class, regs, false, 0, NULL);
	entry = get_stat_dentry_entry(task);
	if (!entry || !lookup_dentry_tallies(tallies,
					     get_exact_stat_dentry(read_stat_dentry(
						     entry, task, call.syscall_index)),
					     false))
		return false;
	entry->checksum = 0;
	return true;
}

/* Returns false if @call needs the general program. Its syscall_index is still the raw number. */
static __always_inline bool count_call_fast(const struct pt_regs *regs, struct syscall_exit call)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	__u64 tallies = BIT(0);

	barrier_var(call.syscall_index);
	if (call.syscall_index >= SYSCALLS_PER_ABI || !config.uses_count_only[call.syscall_index] ||
	    (!IS_FULL_OBJECT && call.result < 0) || in_compat_syscall(task) || is_self(task) ||
	    !is_normal_return(call, regs))
		return false;
	if (IS_FULL_OBJECT && !lookup_count_only_tallies(&tallies, task, regs, call))
		return false;
	if (tallies)
		add_to_count_only_row(call);
	return true;
}
