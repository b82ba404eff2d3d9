// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Finds the request behind a CQE that is traced without one: one of a multishot's, or one that
 * overflows the ring. user_data alone is not enough, since many requests may share it.
 */
#include "uring/operation.h"

#define MAX_TASK_WORK_BATCH 4096

struct multishot_key {
	__u64 ring;
	__u64 user_data;
};

struct multishot {
	__u64 request;	/* the latest with this key */
	bool is_shared; /* another had the key at the same time */
};

/* Only a cache for a request whose poll is armed, as that is in the ring's cancel table too. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, struct multishot_key);
	__type(value, struct multishot);
} uring_multishots SEC(".maps");

static __always_inline bool may_be_multishot(const struct io_kiocb *request)
{
	__u8 flags = config.uring.traits[mask_index(kread(request, opcode), NR_OPCODES)].op_flags;

	return flags & URING_MULTISHOT ||
	       (flags & URING_BUFFER_MULTISHOT && request_flags(request) & REQ_F_BUFFER_SELECT);
}

static __always_inline bool is_pending_multishot(__u64 request, const struct multishot_key *key)
{
	const struct uring_operation *op = lookup_operation(request);

	return is_pending(op) && op->ring == key->ring && op->user_data == key->user_data &&
	       may_be_multishot((const void *)request);
}

__noinline int index_multishot(struct uring_operation *op)
{
	struct multishot_key key;
	struct multishot *entry;

	if (!config.by_source[SOURCE_URING] || !op || !may_be_multishot((const void *)op->request))
		return 0;
	key = (struct multishot_key){ op->ring, op->user_data };
	entry = bpf_map_lookup_elem(&uring_multishots, &key);
	if (!entry) {
		bpf_map_update_elem(&uring_multishots, &key,
				    &(struct multishot){ .request = op->request }, BPF_ANY);
		return 0;
	}
	if (entry->request != op->request && is_pending_multishot(entry->request, &key))
		entry->is_shared = true;
	entry->request = op->request;
	return 0;
}

static __always_inline tallies_t get_distinguishing_tallies(const struct io_kiocb *one,
							    const struct io_kiocb *other)
{
	if (kread(one, opcode) != kread(other, opcode))
		return config.uring.multishot;
	if (kread(one, file) == kread(other, file))
		return 0;
	return config.uring.multishot &
	       (config.needs_path | config.keyed[KEY_FD] | config.file.inspected);
}

struct task_work_search {
	__u64 target;
	__u32 context_id;
};

static long follow_task_work(__u32 iteration, const struct task_work_search *search)
{
	struct uring_scratch *scratch = get_uring_scratch(search->context_id);
	const struct llist_node *node = scratch ? (const void *)scratch->search.task_work : NULL;

	if (!node || (__u64)node == search->target)
		return 1;
	scratch->search.task_work = (__u64)kread(node, next);
	return 0;
}

/* Whether the task work of request @first is ahead of that of @second, in one batch. */
__noinline int is_task_work_ahead(__u32 context_id, __u64 first, __u64 second)
{
	__u64 offset = bpf_core_field_offset(struct io_kiocb, io_task_work.node);
	struct task_work_search search = { second + offset, context_id };
	struct uring_scratch *scratch;

	if (!config.by_source[SOURCE_URING])
		return false;
	scratch = get_uring_scratch(context_id);
	if (!scratch)
		return false;
	scratch->search.task_work = first + offset;
	bpf_loop(MAX_TASK_WORK_BATCH, follow_task_work, &search, 0);
	return scratch->search.task_work == search.target;
}

/* A request holds poll_refs from its wakeup until its task work has run. The first is running. */
static long check_polled_request(__u32 iteration, const __u32 *context_id)
{
	struct uring_scratch *scratch = get_uring_scratch(*context_id);
	struct request_search *search;
	const struct io_kiocb *request;

	if (!scratch || !scratch->search.node)
		return 1;
	search = &scratch->search;
	request = kernel_container(search->node, struct io_kiocb, hash_node);
	search->node = (__u64)kread(request, hash_node.next);
	if (kread(request, cqe.user_data) != search->user_data)
		return 0;
	search->nr_matches++;
	if (!(kread(request, poll_refs.counter) & IO_POLL_REF_MASK))
		return 0;
	if (search->found && is_task_work_ahead(*context_id, search->found, (__u64)request))
		return 0;
	if (search->found && !is_task_work_ahead(*context_id, (__u64)request, search->found))
		search->ambiguous |=
			get_distinguishing_tallies(request, (const void *)search->found);
	search->found = (__u64)request;
	return 0;
}

static __always_inline void search_cancel_tables(struct request_search *search, __u32 context_id)
{
	const struct io_ring_ctx *ring = (const void *)search->ring;

	search->nr_matches = 0;
	search->node = (__u64)get_cancel_chain(&ring->cancel_table, search->user_data);
	bpf_loop(MAX_LISTED_REQUESTS, check_polled_request, &context_id, 0);
	if (!bpf_core_field_exists(ring->cancel_table_locked))
		return;
	search->node = (__u64)get_cancel_chain(&ring->cancel_table_locked, search->user_data);
	bpf_loop(MAX_LISTED_REQUESTS, check_polled_request, &context_id, 0);
}

__noinline __u64 find_multishot_request(__u32 context_id)
{
	const struct io_kiocb *latest = NULL;
	struct request_search *search;
	struct uring_scratch *scratch;
	const struct multishot *entry;
	struct multishot_key key;

	if (!config.by_source[SOURCE_URING])
		return 0;
	scratch = get_uring_scratch(context_id);
	if (!scratch)
		return 0;
	search = &scratch->search;
	search->found = search->ambiguous = 0;
	key = (struct multishot_key){ search->ring, search->user_data };
	entry = bpf_map_lookup_elem(&uring_multishots, &key);
	if (entry && is_pending_multishot(entry->request, &key))
		latest = (const void *)entry->request;

	/* Only a timeout posts an error and continues. */
	if (search->result < 0)
		return latest && kread(latest, opcode) == IORING_OP_TIMEOUT ? (__u64)latest : 0;
	/* A request that has its file and no poll yet is in its first issue. */
	if (entry && latest && kread(latest, file) && (!entry->is_shared || !is_poll_armed(latest)))
		return (__u64)latest;

	search_cancel_tables(search, context_id);
	if (search->found && !entry)
		bpf_map_update_elem(&uring_multishots, &key,
				    &(struct multishot){ search->found, search->nr_matches > 1 },
				    BPF_ANY);
	if (search->found || !latest)
		return search->found;
	/* An earlier link of a chain, in its first issue. */
	search->ambiguous = config.uring.multishot &
			    (config.needs_path | config.keyed[KEY_FD] | config.file.inspected);
	return (__u64)latest;
}

static __always_inline bool is_posting(const struct io_kiocb *request,
				       const struct request_search *search)
{
	const struct uring_operation *op;

	if (kread(request, cqe.user_data) != search->user_data ||
	    kread(request, cqe.res) != search->result ||
	    (__u64)kread(request, ctx) != search->ring ||
	    request_flags(request) & (REQ_F_CQE_SKIP | config.uring.reissue_flag) ||
	    kread(request, cqe.flags) & IORING_CQE_F_NOTIF)
		return false;
	op = lookup_operation((__u64)request);
	return !op || is_pending(op);
}

static long check_completed_request(__u32 iteration, const __u32 *context_id)
{
	struct uring_scratch *scratch = get_uring_scratch(*context_id);
	const struct io_kiocb *request = scratch ? (const void *)scratch->search.node : NULL;

	if (!request)
		return 1;
	scratch->search.node = (__u64)get_listed_request(kread(request, comp_list.next));
	if (!is_posting(request, &scratch->search))
		return 0;
	scratch->search.found = (__u64)request;
	return 1;
}

/* The request after the previous overflow, if that has yet to post its own CQE; or else 0. */
static __always_inline __u64 get_overflow_cursor(const struct uring_ring *ring)
{
	const struct uring_operation *op = ring ? lookup_operation(ring->overflow_cursor) : NULL;

	if (!is_pending(op) || !op->is_overflow_cursor ||
	    request_flags((const void *)op->request) & (REQ_F_CQE_SKIP | config.uring.reissue_flag))
		return 0;
	return op->request;
}

/*
 * A CQE is posted by the io-wq worker that ran its request, or from the ring's batch of completed
 * requests, in order. A cursor keeps the search of a batch linear. Before 6.10 there are other
 * paths, whose requests are left to count_silent_operation().
 */
__noinline __u64 find_overflowed_request(__u32 context_id)
{
	const struct io_kiocb *request = get_worker_request();
	const struct io_ring_ctx *kernel_ring;
	struct request_search *search;
	struct uring_scratch *scratch;
	struct uring_operation *next;
	struct uring_ring *ring;

	if (!config.by_source[SOURCE_URING])
		return 0;
	scratch = get_uring_scratch(context_id);
	if (!scratch)
		return 0;
	search = &scratch->search;
	if (request && is_posting(request, search))
		return (__u64)request;
	kernel_ring = (const void *)search->ring;
	if (!holds_uring_lock(kernel_ring))
		return 0;

	ring = lookup_ring(search->ring);
	search->found = 0;
	search->node = get_overflow_cursor(ring) ?:
						   (__u64)get_listed_request(
							   kread(kernel_ring, submit_state.compl_reqs.first));
	bpf_loop(MAX_LISTED_REQUESTS, check_completed_request, &context_id, 0);
	next = lookup_operation(search->node);
	if (ring && next) {
		ring->overflow_cursor = search->node;
		next->is_overflow_cursor = true;
	}
	return search->found;
}
