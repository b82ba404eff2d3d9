/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Per-thread state, which matches a call's exit to its entry. It is created at the thread's first
 * call and removed when the thread exits.
 *
 * It lives in a hash map keyed by TID. In front of that is a direct-mapped table, indexed by the
 * TID's low bits, which holds the first thread to claim each entry and saves it the hash lookup.
 */
#pragma once

#include "core/program.h"
#include "core/task.h"

/* The time that a thread's call has spent off its CPU: see syscall/waits.bpf.c. */
struct thread_waits {
	__u64 disk_read_bytes; /* the task's count, at the entry */
	__u64 entered_ns;      /* of the call that the members below belong to */
	__u64 blocked_ns, runqueue_ns;
	__u64 longest_ns, longest_stack;

	/* The current wait. */
	__u64 since_ns, stack;
	bool is_blocked;
};

struct thread {
	__u32 tid;	     /* 0 if this entry of the table is free */
	__u16 syscall_index; /* the call in flight */
	tallies_t in_call;   /* those that accepted its entry */
	__u64 entered_ns;
	tallies_t accepted; /* by the task filters */
	bool identified;    /* identity and accepted are valid */
	bool is_foreign;    /* it is outside the reader's PID namespace */
	__u16 switches;	    /* for config.uses_kprobes: context switches, at the entry */
	__u16 entry_misses; /* and state.entry_misses */
	struct task_identity identity;
	__u64 last_exit_ns[MAX_TALLIES];

	/* Saved on entry for the later stages. */
	__u64 entry_value; /* of decode_entry() */
	__u64 stack;
	struct path_entry_state path_state;
	struct file_entry_state file_state;
	struct program_keys program_keys; /* for config.names.saves_program_keys */
	struct thread_waits waits;
	__u64 fault_start_ns; /* of the page fault in progress, or 0 */
} __attribute__((aligned(CACHE_LINE)));

/* One element more than config.thread_table_size: the last stays blank, to copy from. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE); /* which aligns the elements to cache lines */
	__type(key, __u32);
	__type(value, struct thread);
} thread_table __shared_map;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, __u32);
	__type(value, struct thread);
} threads __shared_map;

int create_thread(__u32 tid);

/* Sums the runs of the syscall entry that the kernel has skipped. Returns state.entry_misses. */
__u32 update_entry_misses(void);

static __always_inline __u16 count_switches(const struct task_struct *task)
{
	return task->nvcsw + task->nivcsw;
}

static __always_inline void save_skip_counters(struct thread *thread,
					       const struct task_struct *task)
{
	if (config.uses_kprobes) {
		thread->switches = count_switches(task);
		thread->entry_misses = state.entry_misses;
	}
}

/*
 * Whether what @thread saved with save_skip_counters() could be an earlier call's. Kprobes are
 * skipped only while another task is preempted in a map operation. So there is a context switch
 * after a skipped run, and one before it if a kprobe saved the state: @min_switches in all.
 */
static __always_inline bool may_be_stale(const struct thread *thread,
					 const struct task_struct *task, __u16 min_switches)
{
	return config.uses_kprobes &&
	       unlikely((__u16)(count_switches(task) - thread->switches) >= min_switches) &&
	       update_entry_misses() != thread->entry_misses;
}

static __always_inline struct thread *get_thread_table_entry(__u32 tid)
{
	__u32 index = tid & (config.thread_table_size - 1);

	return bpf_map_lookup_elem(&thread_table, &index);
}

static __always_inline struct thread *find_thread(__u32 tid)
{
	struct thread *thread = get_thread_table_entry(tid);

	if (likely(thread && thread->tid == tid))
		return thread;
	return bpf_map_lookup_elem(&threads, &(__u32){ tid });
}

/* NULL if the map is full. Only for the current thread, and only if config.has_threads. */
static __always_inline struct thread *get_thread(__u32 tid)
{
	struct thread *thread = find_thread(tid);

	if (likely(thread))
		return thread;
	create_thread(tid);
	return find_thread(tid);
}

static __always_inline void remove_thread(__u32 tid)
{
	struct thread *thread = get_thread_table_entry(tid);

	if (thread && thread->tid == tid)
		__sync_lock_test_and_set(&thread->tid, 0);
	else
		bpf_map_delete_elem(&threads, &tid);
}

/* The tallies whose task filters accept the current task, cached until its identity changes. */
static __always_inline tallies_t match_task_filters_cached(struct thread *thread,
							   const struct task_struct *task,
							   enum context_id context_id)
{
	if (!config.task_filtered)
		return ALL_TALLIES;
	if (unlikely(!thread))
		return match_task_filters(context_id);
	if (unlikely(update_task_identity(&thread->identity, task) || !thread->identified)) {
		thread->accepted = match_task_filters(context_id);
		thread->identified = !config.filtered[FILTER_COMMAND] || !is_command_starting();
	}
	return thread->accepted;
}
