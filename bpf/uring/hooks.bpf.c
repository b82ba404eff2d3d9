// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The io_uring source: follows each request from its submission to its CQEs. See operation.h. */
#include "core/byte_counts.h"
#include "uring/operation.h"

/* The record of @request. If the map is full, it is the scratch one, and @is_stored is false. */
static __always_inline struct uring_operation *get_operation(struct uring_operation *op,
							     __u32 context_id, __u64 request,
							     bool *is_stored)
{
	struct uring_scratch *scratch;

	*is_stored = true;
	if (likely(op && op->ring == (__u64)kread((const struct io_kiocb *)request, ctx)))
		return op;
	insert_operation(context_id, request);
	op = lookup_operation(request);
	if (op)
		return op;
	*is_stored = false;
	scratch = get_uring_scratch(context_id);
	return scratch ? &scratch->operation : NULL;
}

/* Counts the previous use of @request, if that ended silently. Returns its record, or NULL. */
static __always_inline struct uring_operation *end_previous_use(__u32 context_id, __u64 request,
								bool is_result_lost)
{
	struct uring_operation *op = lookup_operation(request);

	if (likely(!is_pending(op)))
		return op;
	if (op->ring != (__u64)kread((const struct io_kiocb *)request, ctx))
		is_result_lost = true;
	count_silent_operation(op, context_id,
			       READ_ONCE(state.generation) |
				       (is_result_lost ? SILENT_RESULT_LOST : 0));
	return op;
}

/* A zero-copy send takes a second request from the cache, and clears its result with no tracepoint.
 */
static __always_inline void check_notification(__u32 context_id, __u64 request)
{
	__u64 opcode = kread((const struct io_kiocb *)request, opcode);
	const struct io_kiocb *notification;

	if (likely(!(config.uring.traits[mask_index(opcode, NR_OPCODES)].op_flags &
		     URING_NOTIFIES)))
		return;
	/* If the SQE was invalid, this may be stale. */
	notification = kread((const struct io_sr_msg *)request, notif);
	if (!kread(notification, opcode) && kread(notification, cqe.flags) == IORING_CQE_F_NOTIF)
		end_previous_use(context_id, (__u64)notification, true);
}

static __always_inline void record_submission(__u64 address)
{
	const struct io_kiocb *request = (const void *)address;
	struct uring_operation *op = end_previous_use(CONTEXT_SUBMIT, address, false);
	__u8 opcode = kread(request, opcode);
	struct event *event;
	bool is_stored;

	check_notification(CONTEXT_SUBMIT, address);
	op = get_operation(op, CONTEXT_SUBMIT, address, &is_stored);
	event = begin_event(CONTEXT_SUBMIT, 0);
	if (!op || !event)
		return;
	op->user_data = kread(request, cqe.user_data);
	init_operation(event, op, opcode, kread(request, cqe.fd));
	if (unlikely(!is_stored)) {
		record_untracked_io(op->tallies & (config.timed | config.task_filtered |
						   config.task_keyed | config.keyed[KEY_FD]));
		if (request_flags(request) & REQ_F_CQE_SKIP)
			record_health(op->tallies, BIT(HEALTH_SKIPPED));
		return;
	}

	if (op->tallies)
		save_byte_rule_inputs(event, op, false);
	if (unlikely(event->health_flags))
		record_event_health(event);
	if (config.needs_path & op->tallies)
		resolve_uring_submission(event, op);
	if (uring_inspects_files())
		inspect_uring_submission(event, op);
	if (is_uring_timed() && op->tallies)
		op->began_ns = bpf_ktime_get_ns();
	WRITE_ONCE(op->state, event->generation);
	if (get_uring_traits(op)->op_flags)
		index_multishot(op);
}

DEFINE_HOOK(handle_io_uring_submit_req, io_uring_submit_req)
{
	record_submission(get_hook_address(hook, 0));
}

/* Its name until 6.4. */
SEC("?tp_btf/io_uring_submit_sqe")
int handle_io_uring_submit_sqe(__u64 *ctx)
{
	record_submission(read_kernel(__u64, &ctx[0]));
	return 0;
}

/* An invalid SQE has this tracepoint in place of the one above. Its CQE follows as usual. */
DEFINE_HOOK(handle_io_uring_req_failed, io_uring_req_failed)
{
	const struct io_uring_sqe *sqe = (const void *)get_hook_address(hook, 0);
	__u64 request = get_hook_address(hook, 1);
	struct uring_operation *op = end_previous_use(CONTEXT_PREP_FAILURE, request, false);
	struct event *event = begin_event(CONTEXT_PREP_FAILURE, 0);
	bool is_stored;

	check_notification(CONTEXT_PREP_FAILURE, request);
	op = get_operation(op, CONTEXT_PREP_FAILURE, request, &is_stored);
	if (!op || !event)
		return;
	op->user_data = kread((const struct io_kiocb *)request, cqe.user_data);
	/* The request's own opcode has been replaced by 0 if the kernel does not know it. */
	init_operation(event, op, kread(sqe, opcode), kread(sqe, fd));
	op->has_failed_prep = true;
	if (config.needs_path & op->tallies)
		resolve_invalid_submission(event, op);
	if (uring_inspects_files())
		inspect_uring_submission(event, op);
	if (is_uring_timed())
		op->began_ns = bpf_ktime_get_ns();
	WRITE_ONCE(op->state, event->generation);
}

/* For a multishot CQE whose request was not found. A timeout's needs none: it has no operand. */
static __always_inline void count_unattributed_cqe(struct event *event,
						   struct uring_scratch *scratch, __s32 result)
{
	struct uring_operation *op = &scratch->operation;

	if (result != -ETIME) {
		record_health(config.uring.multishot & match_task_filters(event->context_id),
			      BIT(HEALTH_SKIPPED));
		return;
	}
	init_operation(event, op, IORING_OP_TIMEOUT, -1);
	if (set_operation_result(event, op, result, false))
		count_operation(event, op);
}

/* The size of a provided buffer is known only once it has been selected. */
static __always_inline void update_selected_length(struct uring_operation *op)
{
	const struct io_sr_msg *message = (const void *)op->request;

	if (stores_selected_length() && get_uring_traits(op)->decoder == DECODE_RECV &&
	    request_flags((const void *)op->request) & REQ_F_BUFFER_SELECT &&
	    !(kread(message, flags) & IORING_RECVSEND_BUNDLE))
		op->buffer_size = kread(message, len);
}

/* Counts a CQE of @request. Unless it @is_final, the request goes on. */
static __always_inline void count_cqe(struct event *event, __u32 context_id, __u64 request,
				      __s32 result, bool is_final)
{
	struct uring_operation *op = lookup_operation(request);
	bool is_stored;

	if (unlikely(!is_pending(op))) {
		op = get_operation(op, context_id, request, &is_stored);
		if (op)
			init_untracked_operation(event, op);
	}
	if (!op)
		return;
	WRITE_ONCE(op->state, is_final ? OPERATION_COUNTED : event->generation);
	if (!is_final && get_uring_traits(op)->op_flags & URING_BUNDLE) {
		op->bundle_bytes += result;
		return;
	}
	if (op->tallies && set_operation_result(event, op, result, is_final)) {
		if (unlikely(op->msg_flags & MSG_TRUNC))
			update_selected_length(op);
		if (config.needs_path & event->tallies)
			resolve_uring_completion(event, op, result);
		if (uring_inspects_files())
			inspect_uring_completion(event, op);
		count_operation(event, op);
	}
	op->began_ns = 0;
	if (op->has_saved_paths)
		delete_saved_paths(op);
}

/* @request is 0 if the tracepoint has none. A zero-copy send has one, and IORING_CQE_F_MORE. */
static __always_inline void record_cqe(__u32 context_id, __u64 ring, __u64 request, __u64 user_data,
				       __s32 result, __u32 flags)
{
	struct event *event = begin_event(context_id, 0);
	bool is_final = true;

	if (!event || flags & IORING_CQE_F_NOTIF)
		return;
	if (!request) {
		struct uring_scratch *scratch = get_uring_scratch(context_id);

		if (!scratch)
			return;
		scratch->search.ring = ring;
		scratch->search.user_data = user_data;
		scratch->search.result = result;
		if (context_id == CONTEXT_OVERFLOW)
			request = find_overflowed_request(context_id);
		/* Without IORING_CQE_F_MORE, it is a message from a ring or a resource's tag. */
		if (!request && flags & IORING_CQE_F_MORE &&
		    (context_id != CONTEXT_OVERFLOW || can_multishot_overflow())) {
			is_final = false;
			request = find_multishot_request(context_id);
			if (!request)
				count_unattributed_cqe(event, scratch, result);
			else if (unlikely(scratch->search.ambiguous))
				record_health(scratch->search.ambiguous &
						      match_task_filters(context_id),
					      BIT(HEALTH_UNREADABLE));
		}
	}
	if (request)
		count_cqe(event, context_id, request, result, is_final);
}

DEFINE_HOOK(handle_io_uring_complete, io_uring_complete)
{
	const struct io_uring_cqe *cqe = (const void *)get_hook_address(hook, 2);

	record_cqe(CONTEXT_COMPLETE, get_hook_address(hook, 0), get_hook_address(hook, 1),
		   kread(cqe, user_data), kread(cqe, res), kread(cqe, flags));
}

/* Older kernels pass the members of the CQE one by one. */
SEC("?tp_btf/io_uring_complete")
int handle_io_uring_complete_legacy(__u64 *ctx)
{
	record_cqe(CONTEXT_COMPLETE, read_kernel(__u64, &ctx[0]), read_kernel(__u64, &ctx[1]),
		   ctx[2], ctx[3], ctx[4]);
	return 0;
}

DEFINE_HOOK(handle_io_uring_cqe_overflow, io_uring_cqe_overflow)
{
	record_cqe(CONTEXT_OVERFLOW, get_hook_address(hook, 0), 0, get_hook_scalar(hook, 1),
		   get_hook_scalar(hook, 2), get_hook_scalar(hook, 3));
}
