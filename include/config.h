/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * BPF's only two globals. Having no others lets one skeleton describe every build of the object
 * (see user/reader/bpf_object.c).
 */
#pragma once

#include "block.h"
#include "fault.h"
#include "file.h"
#include "in_flight.h"
#include "scope.h"
#include "store.h"
#include "syscall.h"
#include "tally.h"
#include "task_names.h"
#include "unwind_config.h"
#include "uring.h"

#define MAX_ERRNO 4095

/* Durations below this get their bucket from a table, since computing it would be noticeable. */
#define SHORT_DURATION_NS 2048

/* Read-only once loaded, so the verifier drops the code that no tally needs. */
struct config {
	__u64 seed;
	__u32 nr_tallies;
	__u32 page_size;
	__u32 thread_table_size;   /* a power of two */
	bool has_threads;	   /* thread state is kept */
	bool decodes_aio;	   /* io_submit is selected */
	bool counts_exits;	   /* exit or exit_group is selected */
	bool uses_kprobes;	   /* in place of tracepoint programs: see bpf/core/hook.h */
	bool has_syscall_wrappers; /* those for syscalls are on trace_syscall_enter() and _exit() */
	bool syscalls_need_arguments; /* some syscall tally has tally_spec.needs_arguments */
	bool can_retire_tallies;      /* state.retired_tallies applies */
	__u32 nr_cpus;
	struct store_layout store;

	/* The tallies that... */
	tallies_t by_source[NR_SOURCES];
	tallies_t timed;
	tallies_t needs_path;		     /* have a scope or a BY_PATH key */
	tallies_t post_scope_keyed;	     /* may have a key that depends on the scope match */
	tallies_t task_keyed;		     /* have a BY_TASK key */
	tallies_t decoder_keyed;	     /* have a BY_DECODER key */
	tallies_t keyed[NR_KEYS];	     /* have this key */
	tallies_t task_filtered;	     /* have any task filter */
	tallies_t filtered[NR_TASK_FILTERS]; /* have this one */
	tallies_t owner_filtered;	     /* have --unit, --container or --pod */
	tallies_t cgroup_filtered;	     /* have any of those, or --cgroup */
	tallies_t splits_transfers; /* have a key that can differ between a transfer's two files */
	tallies_t aio_by_file;	    /* select io_submit, and depend on its files */
	tallies_t outcome_filtered; /* have a suffix, or either of the next two */
	tallies_t slower_filtered;
	tallies_t errno_filtered;
	struct file_config file;
	struct name_config names;
	tallies_t breakdown, slowest, distinct; /* have that option */
	tallies_t tracks_waits; /* count syscalls, with --breakdown or the key kstack */
	tallies_t with_errno[MAX_ERRNO + 1];

	struct path_config path; /* here, where an instruction's offset reaches its flags */
	__u8 short_buckets[SHORT_DURATION_NS];
	__u8 short_log2_buckets[SHORT_DURATION_NS];
	struct tally_spec tallies[MAX_TALLIES];
	bool is_selected[SYSCALLS_PER_ABI];	/* by number: it may be selected, in either ABI */
	bool uses_count_only[SYSCALLS_PER_ABI]; /* it is selected, and needs only its result */
	char wchan_format[4]; /* bpf_snprintf() takes its format from a read-only map */
	__u16 sigreturn_indexes[NR_SIGNAL_FRAMES];
	struct selection syscalls[NR_SYSCALL_INDEXES];
	struct syscall_traits traits[NR_SYSCALL_INDEXES];

	struct selection faults[NR_FAULT_KINDS];
	struct block_config block;
	struct uring_config uring;
	struct stack_config stack;
};

/* Written rarely, by either side. */
struct shared_state {
	__u32 generation;
	__u32 drain_watermark;	   /* the store.used at which BPF asks for an early drain */
	tallies_t retired_tallies; /* those that a reload has removed or replaced */

	/* The reader's own task and namespaces. */
	__s32 self_tgid;
	__u32 pid_level;
	__u64 pid_namespace;
	__u64 cgroup_root;
	__u32 cgroup_level;
	__u64 started_ns;
	__s64 tai_offset_ns;

	__u32 verdict_serial;	/* grows when the reader has changed a verdict: see task_names.h */
	__u64 announced_cgroup; /* the latest that the iterator wrote */

	/* For config.uses_kprobes. */
	__u64 entry_miss_counter; /* the syscall entry's skipped runs: offset from events[0] */
	__u16 entry_misses;	  /* their sum when last read, modulo 65,536 */
	__u64 recovered_runs;	  /* skipped by a kprobe, and handled by its backup */

	__u64 lost_completions[MAX_TALLIES]; /* found by the latest scan */
	__u64 lost;			     /* tasks and calls that could not be tracked */
	bool has_stacked_disk_in_scope;	     /* a filesystem in scope is on a stacked disk */

	/* Output of the iterators. */
	bool pid_masks_changed;
	__u32 selected_pid; /* any one live process that a --pid names, or 0 */
	struct in_flight in_flight[MAX_TALLIES];

	struct path_state path __attribute__((aligned(CACHE_LINE)));
	struct stack_state stack __attribute__((aligned(CACHE_LINE)));
};

/* A value of the health map, whose key is generation * nr_cpus + CPU. */
struct health_counts {
	__u64 count[MAX_TALLIES][NR_HEALTH];
};
