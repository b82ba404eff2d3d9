// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The syscall source. A call is counted at its exit, which needs nothing from its entry but the
 * time and the few inputs that the call itself destroys. So --count-only usually runs on one hook.
 *
 * This file is compiled twice. The minimal object serves when no tally has a scope, or a key that
 * reads the arguments or the stack. The verifier would remove those stages anyway, but only after
 * libbpf had relocated them and it had read them, which takes as long as the rest of start-up.
 */
#include "aggregate.h"
#include "core/hook.h"
#include "core/outcome_filter.h"
#include "core/thread.h"
#include "syscall/aio_files.h"
#include "syscall/count_only.h"
#include "syscall/decode/decode.h"
#include "syscall/fentry_stub.h"
#include "syscall/file_keys.h"
#include "syscall/path_fast_path.h"
#include "syscall/special_return.h"
#include "syscall/waits.h"
#include "unwind/stack.h"

/* The earliest return: it needs neither the task nor the ABI. */
static __always_inline bool is_unselected(int number)
{
	__u64 index = (__u32)number;

	barrier_var(index);
	return index < SYSCALLS_PER_ABI && !config.is_selected[index];
}

static __always_inline void set_event_syscall(struct event *event, __u32 syscall_index)
{
	event->syscall_index = syscall_index;
	event->compat = syscall_index / SYSCALLS_PER_ABI % 2;
}

/* Saves in @thread the inputs of the later stages that will be gone by the exit. */
static __always_inline void save_entry_state(struct thread *thread, const struct pt_regs *regs,
					     __u64 syscall_index, tallies_t tallies)
{
	const volatile struct syscall_traits *traits = &config.traits[syscall_index];
	bool needs_decoder = config.timed && traits->flags & SYSCALL_DECODES_ENTRY;
	bool needs_paths = IS_FULL_OBJECT && config.path.needs_entry_state &&
			   config.needs_path & tallies &&
			   save_first_file(&thread->path_state, syscall_index, regs);
	bool needs_stack = IS_FULL_OBJECT && config.keyed[KEY_STACK] & tallies &&
			   traits->flags & SYSCALL_LOSES_STACK;
	bool is_close = IS_FULL_OBJECT && config.file.inspected &&
			config.file.inspected & tallies &&
			save_descriptor_files(&thread->file_state, syscall_index, regs);
	bool needs_program = IS_FULL_OBJECT && config.names.saves_program_keys &&
			     needs_program_keys(tallies) && traits->return_kind == RETURN_EXIT;
	struct event *event;

	if (likely(!needs_decoder && !needs_paths && !needs_stack && !is_close && !needs_program))
		return;
	event = begin_event(CONTEXT_SYS_ENTER, tallies);
	if (!event)
		return;
	set_event_syscall(event, syscall_index);
	load_args(event->args, regs, event->compat);
	if (needs_decoder)
		thread->entry_value = decode_entry(event);
	if (needs_paths)
		save_path_entry_state(event, &thread->path_state);
	if (needs_stack)
		save_entry_stack(event);
	if (needs_program)
		compute_program_keys(event, &thread->program_keys, true);
	if (is_close)
		save_closed_file(event, &thread->file_state);
}

/*
 * get_thread() for @task, or NULL if that is the reader. The reader thus never has thread state, so
 * the minimal object, which runs no parser processes, tests is_self() only for a task without any.
 */
static __always_inline struct thread *get_traced_thread(const struct task_struct *task)
{
	__u32 tid = task->pid;
	struct thread *thread = find_thread(tid);

	if (likely(thread) || (!IS_FULL_OBJECT && is_self(task)))
		return thread;
	create_thread(tid);
	return find_thread(tid);
}

static __always_inline void process_entry(const struct pt_regs *regs, long number)
{
	struct task_struct *task;
	struct thread *thread;
	tallies_t tallies;
	__u64 syscall_index;

	if (is_unselected(number))
		return;
	task = bpf_get_current_task_btf();
	syscall_index = get_syscall_index(number, in_compat_syscall(task));
	tallies = config.syscalls[syscall_index].any;
	if (unlikely(!tallies || (IS_FULL_OBJECT && is_self(task))))
		return;
	thread = get_traced_thread(task);
	if (unlikely(!thread))
		return;

	tallies = drop_retired_tallies(tallies);
	/* An execve is filtered as the program that it starts, which is not known yet. */
	if (config.task_filtered && config.traits[syscall_index].return_kind != RETURN_EXEC)
		tallies &= match_task_filters_cached(thread, task, CONTEXT_SYS_ENTER);
	thread->in_call = tallies;
	if (!tallies)
		return;

	thread->syscall_index = syscall_index;
	save_skip_counters(thread, task);
	save_entry_state(thread, regs, syscall_index, tallies);
	if (IS_FULL_OBJECT)
		save_disk_reads(thread, task);
	if (config.timed)
		thread->entered_ns = tallies & config.timed ? bpf_ktime_get_ns() : 0;
}

/* Returns the tallies that accepted the entry of this call, and marks @thread as in no call. */
static __always_inline tallies_t consume_entry(struct thread *thread,
					       const struct task_struct *task, __u64 syscall_index)
{
	tallies_t tallies = thread->syscall_index == syscall_index ? thread->in_call : 0;

	thread->in_call = 0;
	if (tallies && may_be_stale(thread, task, 2)) {
		record_health(tallies, BIT(HEALTH_SKIPPED));
		return 0;
	}
	return tallies;
}

static __always_inline void update_gap(struct event *event, struct thread *thread, __u64 tally,
				       __u64 entered_ns, __u64 now_ns)
{
	__u64 last_ns = thread->last_exit_ns[tally];

	if (!(config.timed & BIT(tally)) || !(READ_ONCE(event->tallies) & BIT(tally)))
		return;
	event->gap_ns[tally] = likely(entered_ns && last_ns) ?
				       compute_duration_clamped(event, last_ns, entered_ns) :
				       0;
	thread->last_exit_ns[tally] = now_ns;
}

/* Every selected call ends its tallies' gaps, whatever its scope or outcome. */
static __always_inline void time_call(struct event *event, struct thread *thread)
{
	__u64 now_ns = bpf_ktime_get_ns();
	__u64 entered_ns = likely(event->entered) ? thread->entered_ns : 0;

	if (likely(entered_ns))
		set_event_duration(event, entered_ns, now_ns);
	for_each_index(tally, config.nr_tallies,
		       update_gap(event, thread, tally, entered_ns, now_ns));
}

/* A call that the table lacks may have used a file. An x32 call may have moved bytes too. */
static __always_inline void flag_undecoded_call(const struct event *event, int number)
{
	tallies_t affected = number & X32_SYSCALL_BIT ? ALL_TALLIES : config.needs_path;

	if (event->outcome == OUTCOME_OK)
		record_health(event->tallies & affected, BIT(HEALTH_UNREADABLE));
}

static __always_inline void compute_call_keys(struct event *event, const struct task_struct *task,
					      const struct pt_regs *regs, __u64 syscall_index)
{
	event->key[WORD_SYSCALL] = compute_syscall_key(syscall_index, regs);
	if (unlikely(syscall_index == UNKNOWN_SYSCALL_INDEX))
		flag_undecoded_call(event, get_syscall_number(regs));
	compute_current_task_keys(event, task);
}

/* match_scope(), then the keys that depend on its result or are too costly to compute before it. */
static __always_inline __u32 match_call(struct event *event, __u32 tally, bool is_task_exit)
{
	__u32 operand_mask = match_scope(event, tally);

	if (!operand_mask || !(config.post_scope_keyed & BIT(tally)))
		return operand_mask;
	if ((config.keyed[KEY_FD] | config.keyed[KEY_EVENT]) & BIT(tally))
		decode_operand_keys(event, operand_mask);
	if (config.keyed[KEY_STACK] & BIT(tally) && !event->has_stack) {
		compute_stack_key(event, is_task_exit);
		event->has_stack = true;
	}
	return operand_mask;
}

static __always_inline __u32 match_returned_call(struct event *event, __u32 tally)
{
	return match_call(event, tally, false);
}

/* This leaves the unwinder out of the program: an exiting task's stack was saved on entry. */
static __always_inline __u32 match_exit_call(struct event *event, __u32 tally)
{
	return match_call(event, tally, true);
}

static __always_inline void count_aio_call(struct event *event, const struct pt_regs *regs)
{
	if (!has_any_tally(event, config.aio_by_file))
		return;
	load_args(event->args, regs, event->compat);
	if (has_any_tally(event, config.decoder_keyed))
		decode_argument_keys(event);
	if (has_any_tally(event, config.aio_by_file & config.keyed[KEY_STACK]))
		compute_stack_key(event, false);
	count_aio_by_file(event);
}

/* Takes a call through every stage. For exit and exit_group, @context_id is CONTEXT_TASK_EXIT. */
static __always_inline void count_call(struct task_struct *task, const struct pt_regs *regs,
				       __u64 syscall_index, long result, __u64 stat_dentry,
				       enum context_id context_id)
{
	tallies_t tallies = config.syscalls[syscall_index].any, entry_tallies = 0;
	bool is_task_exit = context_id == CONTEXT_TASK_EXIT;
	struct path_entry_state *entry_state = NULL;
	struct thread *thread = NULL;
	enum path_class path_class;
	struct event *event;
	__u16 flags;

	if (unlikely(!tallies || ((IS_FULL_OBJECT || !config.has_threads) && is_self(task))))
		return;
	if (config.has_threads) {
		thread = get_traced_thread(task);
		if (likely(thread))
			entry_tallies = consume_entry(thread, task, syscall_index);
		else if (!IS_FULL_OBJECT && is_self(task))
			return;
		tallies &= match_task_filters_cached(thread, task, context_id);
		if (!tallies)
			return;
		/* The entry saved nothing for a tally whose filter has matched only since. */
		if (IS_FULL_OBJECT && config.path.needs_entry_state &&
		    likely(thread && entry_tallies) &&
		    !(config.task_filtered && tallies & config.needs_path & ~entry_tallies))
			entry_state = &thread->path_state;
		if (IS_FULL_OBJECT && hooks_lookups_without_entry() && likely(thread)) {
			entry_state = find_hooked_lookup(thread, task, syscall_index);
			clear_hooked_lookup(thread);
		}
	}

	event = begin_event(context_id, tallies);
	if (!event)
		return;
	set_event_syscall(event, syscall_index);
	event->entered = entry_tallies;
	if (IS_FULL_OBJECT)
		event->stat_dentry = stat_dentry;
	set_event_result(event, result);
	if (!is_task_exit && config.timed & tallies) {
		if (likely(thread))
			time_call(event, thread);
		else
			event->health_flags |= BIT(HEALTH_UNTRACKED);
	}
	if (!filter_by_outcome(event, &config.syscalls[syscall_index]))
		return;
	compute_call_keys(event, task, regs, syscall_index);
	if (IS_FULL_OBJECT && is_task_exit && config.names.saves_program_keys && thread &&
	    !(config.task_filtered && tallies & ~entry_tallies) && entry_tallies)
		*get_program_keys(event) = thread->program_keys;
	else if (IS_FULL_OBJECT)
		compute_program_keys(event, get_program_keys(event), false);
	if (IS_FULL_OBJECT && config.tracks_waits)
		collect_waits(event, thread, task);

	path_class = !IS_FULL_OBJECT || is_task_exit ? PATH_CLASS_NO_FILE :
						       config.traits[syscall_index].path_class;
	flags = config.traits[syscall_index].flags;
	if (IS_FULL_OBJECT && !is_task_exit && config.aio_by_file &&
	    unlikely(flags & SYSCALL_SUBMITS_AIO))
		count_aio_call(event, regs);
	if (!IS_FULL_OBJECT || !config.syscalls_need_arguments ||
	    filter_by_scope_fast(event, path_class, regs, entry_state)) {
		if (flags & SYSCALL_DECODES_ARGUMENTS)
			load_args(event->args, regs, event->compat);
		decode_values(event, flags, thread);
		count_in_tallies(event, SOURCE_SYSCALL, NULL);
		return;
	}
	load_args(event->args, regs, event->compat);
	if (has_any_tally(event, config.decoder_keyed))
		decode_argument_keys(event);
	decode_values(event, flags, thread);
	event->has_stack = false;
	if (has_any_tally(event, config.needs_path))
		resolve_syscall_paths(event, path_class, entry_state);
	if (has_any_tally(event, config.file.inspected))
		inspect_syscall_files(event, thread && entry_tallies & config.file.inspected ?
						     &thread->file_state :
						     NULL);
	count_in_tallies(event, SOURCE_SYSCALL,
			 is_task_exit ? match_exit_call : match_returned_call);
}

static __always_inline void process_exit(const struct pt_regs *regs, long result)
{
	int number = get_syscall_number(regs);
	struct task_struct *task;
	struct syscall_exit call;
	__u64 stat_dentry = 0;

	if (is_unselected(number))
		return;
	task = bpf_get_current_task_btf();
	call = (struct syscall_exit){ get_syscall_index(number, in_compat_syscall(task)), result };
	if (IS_FULL_OBJECT && config.path.uses_stat_tracepoint &&
	    config.traits[call.syscall_index].flags & SYSCALL_IS_STAT) {
		stat_dentry = consume_stat_dentry(task, call.syscall_index);
		stat_dentry = result ? 0 : stat_dentry;
	}
	if (IS_FULL_OBJECT && config.path.tracks_cwd &&
	    config.path.call_flags[call.syscall_index] & PATH_CALL_CHANGES_CWD)
		has_cwd_changed();
	if (unlikely(!is_normal_return(call, regs))) {
		call = resolve_special_return(task, call, regs);
		if (call.syscall_index == NOT_A_CALL)
			return;
		call.syscall_index = clamp_syscall_index(call.syscall_index);
	}
	count_call(task, regs, call.syscall_index, call.result, stat_dentry, CONTEXT_SYS_EXIT);
}

static __always_inline const struct pt_regs *get_hook_regs(struct hook hook)
{
	return hook.is_kprobe ? get_user_regs(bpf_get_current_task_btf()) : *(void **)hook.ctx;
}

static __always_inline long get_hook_result(struct hook hook)
{
	if (hook.is_kprobe && config.has_syscall_wrappers)
		return get_kprobe_argument(hook.ctx, 1);
	return get_hook_scalar(hook, 1);
}

DEFINE_HOOK(handle_sys_enter, sys_enter)
{
	const struct pt_regs *regs = get_hook_regs(hook);

	process_entry(regs, hook.is_kprobe ? get_syscall_number(regs) : get_hook_scalar(hook, 1));
}

DEFINE_HOOK(handle_sys_exit, sys_exit)
{
	process_exit(get_hook_regs(hook), get_hook_result(hook));
}

/* Attached in place of handle_sys_exit, which it tail-calls: see count_only.h. */
DEFINE_HOOK(count_only_exit, sys_exit)
{
	const struct pt_regs *regs = get_hook_regs(hook);
	long result = get_hook_result(hook);
	int number = get_syscall_number(regs);

	if (!is_unselected(number) &&
	    !count_call_fast(regs, (struct syscall_exit){ (__u32)number, result }))
		bpf_tail_call(hook.ctx, &general_exit, 0);
}

/* exit and exit_group never reach sys_exit. */
DEFINE_HOOK(handle_task_exit, sched_process_exit)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *regs = get_user_regs(task);
	__u64 syscall_index = clamp_syscall_index(get_current_syscall_index(task));

	if (config.counts_exits && in_syscall(regs) &&
	    config.traits[syscall_index].return_kind == RETURN_EXIT)
		count_call(task, regs, syscall_index, 0, 0, CONTEXT_TASK_EXIT);
	if (config.has_threads)
		remove_thread(task->pid);
}

/* The targets of the per-syscall stubs: see fentry_stub.bpf.c. */
SEC("?fentry")
int BPF_PROG(handle_fentry, const struct pt_regs *regs)
{
	if (!claim_context(CONTEXT_SYS_ENTER))
		return 0;
	process_entry(regs, get_syscall_number(regs));
	release_context(CONTEXT_SYS_ENTER);
	return 0;
}

SEC("?fexit")
int BPF_PROG(handle_fexit, const struct pt_regs *regs, long result)
{
	if (!claim_context(CONTEXT_SYS_EXIT))
		return 0;
	process_exit(regs, result);
	release_context(CONTEXT_SYS_EXIT);
	return 0;
}

/* A call that seccomp denies never reaches its entry function. */
SEC("?fexit")
int handle_seccomp_denial(void *ctx)
{
	const struct pt_regs *regs;
	__u64 seccomp_result = 0;

	bpf_get_func_ret(ctx, &seccomp_result);
	if ((int)seccomp_result != -1 || !claim_context(CONTEXT_SYS_EXIT))
		return 0;
	regs = get_user_regs(bpf_get_current_task_btf());
	process_exit(regs, get_syscall_result(regs));
	release_context(CONTEXT_SYS_EXIT);
	return 0;
}
