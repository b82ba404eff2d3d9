/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * An event is one syscall, block request or io_uring operation, as it passes the stages:
 *
 * 	hook -> filter -> decode -> resolve path -> unwind -> aggregate
 *
 * It lives in per-CPU map memory. The verifier does not track what is stored there, so paths
 * through the stages merge, and global functions can share it.
 */
#pragma once

#include "core/file_keys.h"
#include "kernel/common.h"

/*
 * The kernel never nests a program within itself on one CPU, but one program can interrupt or
 * preempt another. So each has a context id, which selects its own event, scratch space and per-CPU
 * rows. Those that count rows take the first OVERFLOW_CONTEXTS ids of their source.
 */
enum context_id {
	CONTEXT_SYS_EXIT,
	CONTEXT_TASK_EXIT,
	CONTEXT_SYS_ENTER,
	CONTEXT_ITERATOR,
	CONTEXT_PATH = 4,
	CONTEXT_BLOCK = 8,
	CONTEXT_FAULT = 14,
	CONTEXT_SCHEDULER = 15, /* it shares the kernel stack buffers of the block contexts */
	CONTEXT_URING = 16,
	CONTEXT_CGROUP = 23,
	NR_CONTEXTS = 24,
};

#define MAX_KEY_WORDS 64
static_assert(NR_KEY_WORDS <= MAX_KEY_WORDS, "a mask keeps an index within event.key[]");

/* The state of syscall/decode/aio.h. */
struct aio_state {
	__u64 started_ns;
	__u32 ring_size, ring_tail, nr_ring_events;
	tallies_t tallies, counted; /* of the call, and those of them that have counted it */

	/* The current request. */
	__u8 decoder;
	__u64 file, fd_key, bytes;
};

struct event {
	/* Laid out like union record, whose other members a tally's spec supplies. */
	union {
		struct {
			__u8 unused[3];
			__u8 context_id;
			__u32 cpu;
		};
		__u64 writer;
	};
	__u32 generation;
	tallies_t tallies; /* those that no filter has rejected yet */
	bool has_stack;

	/* One store resets these. */
	__u16 health_flags; /* BIT(HEALTH_...), counted for each tally that takes the event */
	__u16 error;	    /* a positive errno, or 0 */
	__u8 outcome;
	__u8 calls; /* 0 for a further segment of an I/O that has been counted */
	bool timed;
	bool has_values; /* values[] and size are valid */

	__u32 busy;			     /* see claim_context() */
	tallies_t health_tallies[NR_HEALTH]; /* valid with HEALTH_FLAG_PER_TALLY */

	__u64 duration_ns;
	__u64 gap_ns[MAX_TALLIES];
	__u32 time_bucket;

	/* Syscalls only. The arguments of a 32-bit caller are zero-extended. */
	__u16 syscall_index;
	bool compat;
	bool entered; /* the thread's state is from this call's entry */
	__s64 result;
	__u64 iovec_bytes, message_bytes; /* running sums of decode/bytes.bpf.c */
	__u64 entry_value;		  /* what decode_entry() returned, if entered */
	__u64 stat_dentry;		  /* see path/stat_dentry.h */
	__u64 args[NR_SYSCALL_ARGS];	  /* valid from the decode stage on */

	__u64 values[FIRST_DETAIL_COUNTER - FIRST_VALUE_COUNTER];
	__u64 size;		  /* for the size histogram, or NO_SIZE */
	__u64 key[MAX_KEY_WORDS]; /* only those that some tally has are filled in */
	struct resolved_path resolved[NR_OPERANDS];

	struct {
		__u64 mount, dentry;
	} socket_path; /* of find_socket_path() */

	struct breakdown breakdown; /* valid if timed, for config.breakdown */
	__u64 first_block; /* of a block request, for config.distinct: unique across disks */
	__u32 block_count;
	struct sketch_update {
		__u64 first_item, key_hash, item_hash;
		__u32 tally, first_group;
	} sketch_update; /* of add_to_row_sketch(), for which the stack has no room */

	/* Valid for config.file.inspected. */
	struct file_keys file_keys;
	struct socket_query socket;
	struct file_keys message_keys;	     /* of one later message of a sendmmsg or recvmmsg */
	tallies_t type_matches[NR_OPERANDS]; /* those that select the type of each operand */

	__u64 file_fd_key, source_fd_key; /* the fd key of each side of a transfer */
	struct aio_state aio;
};

#define EVENT_VALUE(event, id) ((event)->values[COUNT_##id - FIRST_VALUE_COUNTER])
#define NO_SIZE		       (~0ULL)

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, NR_CONTEXTS);
	__type(key, __u32);
	__type(value, struct event);
} events __shared_map;

/* Starts an event that counts as one untimed success, for @tallies. */
static __always_inline struct event *begin_event(__u32 context_id, tallies_t tallies)
{
	__u32 index = context_id;
	struct event *event = bpf_map_lookup_elem(&events, &index);

	if (!event)
		return NULL;
	event->writer = (__u64)bpf_get_smp_processor_id() << 32 | context_id << 24;
	event->generation = READ_ONCE(state.generation);
	event->health_flags = 0;
	event->error = 0;
	event->outcome = OUTCOME_OK;
	event->calls = 1;
	event->timed = false;
	event->has_values = false;
	event->tallies = tallies;
	return event;
}

/*
 * This CPU's value for the open generation, in an array that the reader maps. A per-CPU map cannot
 * be mapped, and reading one makes the kernel skip kprobes: see hook.h.
 */
static __always_inline void *get_generation_value(void *map)
{
	__u32 index = READ_ONCE(state.generation) * config.nr_cpus + bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(map, &index);
}

static __always_inline void clear_event_values(struct event *event)
{
	__builtin_memset(event->values, 0, sizeof(event->values));
	event->size = NO_SIZE;
	event->has_values = true;
}

/*
 * Whether @event is still selected by any of @tallies, a member of config. The verifier drops a
 * branch that cannot be taken, but not the work that leads up to it, so the constant is tested
 * first.
 */
static __always_inline bool has_any_tally(const struct event *event, tallies_t tallies)
{
	return tallies && tallies & READ_ONCE(event->tallies);
}

static __always_inline bool needs_key(const struct event *event, enum key key)
{
	return has_any_tally(event, config.keyed[key]);
}

/* Clocks on two CPUs can disagree. Returns 0 and sets HEALTH_CLAMPED if @end_ns < @start_ns. */
static __always_inline __u64 compute_duration_clamped(struct event *event, __u64 start_ns,
						      __u64 end_ns)
{
	if (likely(end_ns >= start_ns))
		return end_ns - start_ns;
	event->health_flags |= BIT(HEALTH_CLAMPED);
	return 0;
}

static __always_inline void set_event_duration(struct event *event, __u64 start_ns, __u64 end_ns)
{
	__u64 ns = compute_duration_clamped(event, start_ns, end_ns);

	event->timed = true;
	event->duration_ns = ns;
	barrier_var(ns);
	event->time_bucket =
		likely(ns < SHORT_DURATION_NS) ? config.short_buckets[ns] : get_time_bucket(ns);
}

/*
 * Whether the kernel cannot have used an argument that BPF cannot read either, in a call that
 * failed with @error. Such an argument has no value, so a null key is exact.
 */
static __always_inline bool is_rejected_argument(__u16 error)
{
	return error == EFAULT || error == EINVAL;
}

#define HEALTH_FLAG_PER_TALLY BIT(NR_HEALTH)

/* For a @reason that applies only to @tallies, such as those with a certain key. */
static __always_inline void set_health_flag(struct event *event, tallies_t tallies,
					    enum health reason)
{
	if (!(event->health_flags & HEALTH_FLAG_PER_TALLY))
		__builtin_memset(event->health_tallies, 0, sizeof(event->health_tallies));
	event->health_flags |= HEALTH_FLAG_PER_TALLY;
	event->health_tallies[reason] |= tallies;
}

/* These mean nothing to a tally that is not timed. */
#define TIMING_HEALTH_FLAGS (BIT(HEALTH_CLAMPED) | BIT(HEALTH_UNTRACKED))

/* Counts @health_flags, a set of BIT(HEALTH_...), once for each of @tallies. */
int record_health(__u32 tallies, __u32 health_flags);

/* The same for the health flags of @event, and the tallies that counted it. */
int record_event_health(const struct event *event);

/* Adds an operation that began at @began_ns to state.in_flight of @tallies. */
int record_in_flight(__u32 tallies, __u64 began_ns);
