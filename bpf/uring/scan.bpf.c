// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Counts the operations that ended silently and whose requests have not been reused: at each drain,
 * and when a ring is torn down. A request has ended if it is in its ring's cache.
 */
#include "uring/operation.h"

struct sweep {
	__u64 ring;
	__u64 scan_number;
	__u32 context_id;
	__u32 silent_flags;
};

static __always_inline bool is_request_intact(const struct uring_operation *op)
{
	const struct io_kiocb *request = (const void *)op->request;

	return kread(request, cqe.user_data) == op->user_data &&
	       (kread(request, opcode) == op->opcode || op->has_failed_prep);
}

static __always_inline void count_ended_operation(struct uring_operation *op,
						  const struct sweep *sweep)
{
	if (is_pending(op))
		count_silent_operation(op, sweep->context_id,
				       sweep->silent_flags |
					       (is_request_intact(op) ? 0 : SILENT_RESULT_LOST));
}

/* This holds no lock. A request that is reused meanwhile leads only to newer ones, or ends it. */
static long visit_cached_request(__u32 iteration, const struct sweep *sweep)
{
	struct uring_scratch *scratch = get_uring_scratch(sweep->context_id);
	const struct io_kiocb *request = scratch ? (const void *)scratch->search.node : NULL;
	struct uring_operation *op;

	if (!request || (__u64)kread(request, ctx) != sweep->ring)
		return 1;
	scratch->search.node = (__u64)get_listed_request(kread(request, comp_list.next));
	op = lookup_operation((__u64)request);
	if (!op || op->ring != sweep->ring || request_flags(request) & config.uring.reissue_flag)
		return 0;
	count_ended_operation(op, sweep);
	if (sweep->context_id == CONTEXT_TEARDOWN_START &&
	    !bpf_map_delete_elem(&uring_operations, &request))
		scratch->search.nr_matches++;
	return 0;
}

/* Returns the number of records that it deleted. */
static __always_inline __u32 sweep_request_cache(struct sweep *sweep)
{
	struct uring_scratch *scratch = get_uring_scratch(sweep->context_id);
	const struct io_ring_ctx *ring = (const void *)sweep->ring;

	if (!scratch)
		return 0;
	scratch->search.nr_matches = 0;
	scratch->search.node = (__u64)get_listed_request(kread(ring, submit_state.free_list.next));
	bpf_loop(MAX_LISTED_REQUESTS, visit_cached_request, sweep, 0);
	if (bpf_core_field_exists(ring->locked_free_list)) {
		scratch->search.node =
			(__u64)get_listed_request(kread(ring, locked_free_list.first));
		bpf_loop(MAX_LISTED_REQUESTS, visit_cached_request, sweep, 0);
	}
	return scratch->search.nr_matches;
}

/* Teardown has no tracepoint of its own, but is a work item that is embedded in the ring. */
static __always_inline struct sweep get_teardown_sweep(struct hook hook, __u32 context_id)
{
	return (struct sweep){
		.ring = (__u64)kernel_container(get_hook_address(hook, 0), struct io_ring_ctx,
						exit_work),
		.context_id = context_id,
		.silent_flags = READ_ONCE(state.generation),
	};
}

DEFINE_HOOK(handle_ring_teardown_start, workqueue_execute_start)
{
	struct sweep sweep = get_teardown_sweep(hook, CONTEXT_TEARDOWN_START);
	struct uring_ring *ring = lookup_ring(sweep.ring);

	if (unlikely(ring) && is_ring_closed((const void *)sweep.ring))
		__sync_fetch_and_add(&ring->nr_operations, -sweep_request_cache(&sweep));
}

static long delete_ring_operation(void *map, const __u64 *request, struct uring_operation *op,
				  const struct sweep *sweep)
{
	if (op->ring != sweep->ring)
		return 0;
	count_ended_operation(op, sweep);
	bpf_map_delete_elem(&uring_operations, request);
	return 0;
}

/* For requests that were in flight at the start. The ring has been freed, and may be a new one. */
DEFINE_HOOK(handle_ring_teardown_end, workqueue_execute_end)
{
	struct sweep sweep = get_teardown_sweep(hook, CONTEXT_TEARDOWN_END);
	const struct uring_ring *ring = lookup_ring(sweep.ring);

	if (likely(!ring) || !is_ring_closed((const void *)sweep.ring))
		return;
	if (ring->nr_operations > 0)
		bpf_for_each_map_elem(&uring_operations, delete_ring_operation, &sweep, 0);
	bpf_map_delete_elem(&uring_rings, &sweep.ring);
}

static long sweep_pending_ring(void *map, const __u64 *request, struct uring_operation *op,
			       struct sweep *sweep)
{
	struct uring_ring *ring = is_pending(op) && op->tallies ? lookup_ring(op->ring) : NULL;

	if (!ring || ring->scan_number == sweep->scan_number)
		return 0;
	ring->scan_number = sweep->scan_number;
	sweep->ring = op->ring;
	sweep_request_cache(sweep);
	return 0;
}

static long scan_operation(void *map, const __u64 *request, struct uring_operation *op,
			   const struct sweep *sweep)
{
	if (!is_pending(op))
		return 0;
	/* The teardown of its ring has freed it. */
	if ((__u64)kread((const struct io_kiocb *)op->request, ctx) != op->ring) {
		count_ended_operation(op, sweep);
		return 0;
	}
	__sync_val_compare_and_swap(&op->state, sweep->silent_flags & SILENT_GENERATION,
				    PENDING_SINCE_EARLIER);
	record_in_flight(op->tallies & config.timed & config.by_source[SOURCE_URING],
			 op->began_ns ?: bpf_ktime_get_ns());
	return 0;
}

/*
 * The reader runs this at each drain, with the generation that it is about to read. The strings of
 * an operation that was submitted since the flip are not in that generation.
 */
SEC("?raw_tp")
int scan_uring_in_flight(__u64 *ctx)
{
	struct sweep sweep = {
		.scan_number = bpf_ktime_get_ns(),
		.context_id = CONTEXT_URING_SCAN,
		.silent_flags = (ctx[0] & SILENT_GENERATION) | SILENT_SKIPS_NEW,
	};

	bpf_for_each_map_elem(&uring_operations, sweep_pending_ring, &sweep, 0);
	bpf_for_each_map_elem(&uring_operations, scan_operation, &sweep, 0);
	return 0;
}

static long find_closing_operation(void *map, const __u64 *request, struct uring_operation *op,
				   bool *is_found)
{
	*is_found = is_pending(op) && op->tallies && is_ring_closed((const void *)op->ring);
	return *is_found;
}

/* Returns whether a closed ring has a selected operation that the kernel has yet to cancel. */
SEC("?raw_tp")
int has_closing_operations(void *ctx)
{
	bool is_found = false;

	bpf_for_each_map_elem(&uring_operations, find_closing_operation, &is_found, 0);
	return is_found;
}
