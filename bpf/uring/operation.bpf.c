// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Fills in the record of an io_uring operation, and counts it. */
#include "uring/operation.h"
#include "aggregate.h"
#include "core/byte_counts.h"
#include "core/outcome_filter.h"

static __always_inline const volatile struct selection *get_opcode_selection(__u64 opcode)
{
	return &config.uring.ops[mask_index(opcode, NR_OPCODES)];
}

__noinline int insert_operation(__u32 context_id, __u64 request)
{
	__u64 address = (__u64)kread((const struct io_kiocb *)request, ctx);
	struct uring_scratch *scratch;
	struct uring_ring *ring;

	if (!config.by_source[SOURCE_URING])
		return 0;
	scratch = get_uring_scratch(context_id);
	if (!scratch)
		return 0;
	scratch->operation.state = OPERATION_COUNTED;
	scratch->operation.request = request;
	scratch->operation.ring = address;
	scratch->operation.has_saved_paths = false;
	if (bpf_map_update_elem(&uring_operations, &request, &scratch->operation, BPF_ANY))
		return 0;

	bpf_map_update_elem(&uring_rings, &address, &(struct uring_ring){}, BPF_NOEXIST);
	ring = lookup_ring(address);
	if (ring)
		__sync_fetch_and_add(&ring->nr_operations, 1);
	return 0;
}

static __always_inline void reset_operation(struct uring_operation *op, __u32 opcode)
{
	__builtin_memset(&op->began_ns, 0,
			 offsetof(struct uring_operation, task_keys) -
				 offsetof(struct uring_operation, began_ns));
	op->opcode = opcode;
	op->tallies = get_opcode_selection(opcode)->any;
	op->fd_key = op->source_fd_key = KEY_NULL;
	if (uring_needs_path())
		__builtin_memset(op->resolved, 0, sizeof(op->resolved));
	if (uring_inspects_files()) {
		reset_file_keys(&op->file_keys, FILE_TYPE_NONE);
		op->socket = (struct socket_query){ .persistent = true };
	}
}

static __always_inline __u64 compute_operation_fd_key(const struct uring_operation *op)
{
	const struct io_close *close = (const void *)op->request;

	if (get_uring_traits(op)->target == TARGET_EPOLL_CTL)
		return (__u32)get_epoll_fd(op->request);
	if (get_uring_traits(op)->target == TARGET_CLOSE)
		return kread(close, file_slot) ? KEY_NULL : (__u32)kread(close, fd);
	if (!has_fd_operand(op) || request_flags((const void *)op->request) & REQ_F_FIXED_FILE)
		return KEY_NULL;
	return (__u32)op->submitted_fd;
}

static __always_inline __u64 compute_source_fd_key(const struct io_splice *splice)
{
	return kread(splice, flags) & SPLICE_F_FD_IN_FIXED ? KEY_NULL :
							     (__u32)kread(splice, splice_fd_in);
}

/* Once it has been issued, a multishot's io_sr_msg.umsg no longer points to its msghdr. */
static __always_inline __u32 get_recvmsg_header_size(struct event *event,
						     const struct io_kiocb *request, bool is_issued)
{
	__u64 msghdr = (__u64)kread((const struct io_sr_msg *)request, umsg);
	const struct io_async_msghdr *copy = kread(request, async_data);

	if (is_issued)
		return RECVMSG_OUT_SIZE + kread(copy, namelen) + kread(copy, controllen);
	return RECVMSG_OUT_SIZE + read_u32(event, get_long_address(event, msghdr, MSGHDR_NAMELEN)) +
	       read_u32(event, get_long_address(event, msghdr, MSGHDR_CONTROLLEN));
}

__noinline int save_byte_rule_inputs(struct event *event, struct uring_operation *op,
				     bool is_issued)
{
	const struct io_sr_msg *message;
	const struct io_kiocb *request;
	__u8 decoder;

	if (!config.by_source[SOURCE_URING] || !event || !op)
		return 0;
	request = (const void *)op->request;
	message = (const void *)op->request;
	decoder = get_uring_traits(op)->decoder;
	if (decoder == DECODE_READ_SIZED || decoder == DECODE_WRITE_SIZED)
		op->buffer_size = kread((const struct io_xattr *)request, ctx.size);
	if (decoder != DECODE_RECV && decoder != DECODE_RECVMSG)
		return 0;

	op->msg_flags = kread(message, msg_flags);
	event->compat = op->msg_flags & MSG_CMSG_COMPAT;
	if (decoder == DECODE_RECVMSG && kread(message, flags) & IORING_RECV_MULTISHOT) {
		op->header_size = get_recvmsg_header_size(event, request, is_issued);
		op->msg_flags &= ~MSG_TRUNC; /* its result is what was copied in any case */
	} else if (request_flags(request) & REQ_F_BUFFER_SELECT) {
		op->buffer_size = UNKNOWN_SIZE;
	} else if (decoder == DECODE_RECV) {
		op->buffer_size = kread(message, len);
	} else {
		op->buffer_size = min_u64(
			get_message_capacity(event, (__u64)kread(message, umsg), op->msg_flags),
			UNKNOWN_SIZE - 1);
	}
	return 0;
}

static __always_inline void set_current_owner(struct event *event, struct uring_operation *op)
{
	const struct task_struct *task = bpf_get_current_task_btf();

	if (op->tallies & config.task_filtered)
		op->tallies &= match_task_filters(event->context_id);
	event->tallies = op->tallies;
	if (op->tallies)
		save_task_keys(event, &op->task_keys, task, get_cgroup(task));
	compute_program_keys(event, &op->program_keys, true);
}

__noinline int init_operation(struct event *event, struct uring_operation *op, __u32 opcode, int fd)
{
	if (!config.by_source[SOURCE_URING] || !event || !op)
		return 0;
	reset_operation(op, opcode);
	set_current_owner(event, op);
	op->submitted_fd = fd;
	if (config.keyed[KEY_FD])
		op->fd_key = compute_operation_fd_key(op);
	if (config.keyed[KEY_FD] && get_uring_traits(op)->target == TARGET_SPLICE)
		op->source_fd_key = compute_source_fd_key((const void *)op->request);
	return 0;
}

/* The tallies whose task filter may accept @owner, a task that is older than this run. */
static __always_inline tallies_t get_possible_owners(const struct task_struct *owner)
{
	tallies_t tallies = config.task_filtered & ~config.filtered[FILTER_COMMAND];
	const struct task_state *task_state = find_task_state(owner);

	/* Its state is deleted as it exits. */
	if (kread(owner, flags) & PF_EXITING)
		return tallies;
#pragma unroll
	for (__u32 kind = 0; kind < NR_PID_FILTERS; kind++)
		tallies &= ~config.filtered[kind] | (task_state ? task_state->pid_masks[kind] : 0);
	return tallies;
}

__noinline int init_untracked_operation(struct event *event, struct uring_operation *op)
{
	const struct task_struct *owner;
	const struct io_kiocb *request;
	__u8 target;

	if (!config.by_source[SOURCE_URING] || !event || !op)
		return 0;
	request = (const void *)op->request;
	owner = request_owner(request);
	op->user_data = kread(request, cqe.user_data);
	reset_operation(op, kread(request, opcode));
	if (kread(owner, tgid) == bpf_get_current_task_btf()->tgid) {
		set_current_owner(event, op);
	} else {
		if (config.task_filtered)
			record_health(op->tallies & get_possible_owners(owner),
				      BIT(HEALTH_UNOWNED));
		op->tallies &= ~config.task_filtered;
		set_task_keys_null(&op->task_keys);
		op->program_keys = (struct program_keys){ KEY_NULL, KEY_NULL };
	}
	save_byte_rule_inputs(event, op, true);

	/* Only request->file, or the file that it opened, can still be resolved. */
	target = get_uring_traits(op)->target;
	if (target != TARGET_NONE && target != TARGET_FILE)
		op->resolved[target == TARGET_SPLICE ? OPERAND_FROM : OPERAND_FILE].health_flags =
			BIT(HEALTH_UNREADABLE);
	return 0;
}

__noinline __u32 set_operation_result(struct event *event, struct uring_operation *op, __s32 result,
				      bool timed)
{
	if (!config.by_source[SOURCE_URING] || !event || !op)
		return 0;
	event->tallies = op->tallies;
	set_event_result(event, result);
	if (is_uring_timed() && timed && op->began_ns)
		set_event_duration(event, op->began_ns, bpf_ktime_get_ns());
	return filter_by_outcome(event, get_opcode_selection(op->opcode));
}

static __always_inline void set_operation_bytes(struct event *event,
						const struct uring_operation *op)
{
	const volatile struct uring_traits *traits = get_uring_traits(op);
	__u64 result = event->result > op->header_size ? event->result - op->header_size : 0;

	if (unlikely(traits->op_flags & URING_UNTRACED_BYTES))
		event->health_flags |= BIT(HEALTH_UNREADABLE);
	if (event->result < 0 && !op->bundle_bytes)
		return;
	if (unlikely(op->buffer_size == UNKNOWN_SIZE && result &&
		     (op->msg_flags & (MSG_TRUNC | MSG_PEEK)) == MSG_TRUNC))
		event->health_flags |= BIT(HEALTH_UNREADABLE);
	apply_byte_rule(event, traits->decoder, result + op->bundle_bytes, op->buffer_size,
			op->msg_flags);
}

/* Sets the fd key to that of the operand in scope. */
static __always_inline __u32 match_operation(struct event *event, __u32 tally)
{
	__u32 operand_mask = match_scope(event, tally);

	if (config.keyed[KEY_FD] & BIT(tally))
		event->key[WORD_FD] = operand_mask & BIT(OPERAND_FILE) ? event->file_fd_key :
									 event->source_fd_key;
	return operand_mask;
}

__noinline int count_operation(struct event *event, struct uring_operation *op)
{
	if (!config.by_source[SOURCE_URING] || !event || !op)
		return 0;

	event->key[WORD_OP] = op->opcode;
	event->file_fd_key = op->fd_key;
	event->source_fd_key = op->source_fd_key;
	if (config.task_keyed)
		*get_task_keys(event) = op->task_keys;
	if (uring_needs_path())
		__builtin_memcpy(event->resolved, op->resolved, sizeof(op->resolved));
	if (needs_program_keys(ALL_TALLIES))
		*get_program_keys(event) = op->program_keys;
	if (uring_inspects_files())
		apply_uring_file_keys(event, op);
	set_operation_bytes(event, op);
	count_in_tallies(event, SOURCE_URING, match_operation);
	return 0;
}

/* A scan races with reuse of the request, so this reads everything before it claims the record. */
__noinline int count_silent_operation(struct uring_operation *op, __u32 context_id,
				      __u32 silent_flags)
{
	__u32 generation = silent_flags & SILENT_GENERATION, seen;
	struct uring_scratch *scratch;
	struct uring_operation *copy;
	struct event *event;
	__s32 result;

	if (!config.by_source[SOURCE_URING] || !op)
		return 0;
	scratch = get_uring_scratch(context_id);
	event = begin_event(context_id, 0);
	if (!scratch || !event)
		return 0;
	copy = &scratch->operation;
	seen = READ_ONCE(op->state);
	if (seen == OPERATION_COUNTED || (silent_flags & SILENT_SKIPS_NEW && seen == !generation))
		return 0;
	bpf_probe_read_kernel(copy, sizeof(*copy), op);
	result = kread((const struct io_kiocb *)copy->request, cqe.res);
	/* A scan may have aged it meanwhile. */
	if (__sync_val_compare_and_swap(&op->state, seen, OPERATION_COUNTED) != seen &&
	    __sync_val_compare_and_swap(&op->state, PENDING_SINCE_EARLIER, OPERATION_COUNTED) !=
		    PENDING_SINCE_EARLIER)
		return 0;

	event->generation = generation;
	if (silent_flags & SILENT_RESULT_LOST) {
		result = 0;
		if (get_uring_traits(copy)->decoder)
			event->health_flags |= BIT(HEALTH_UNREADABLE);
	}
	if (copy->is_unresolved)
		copy->resolved[OPERAND_FILE].health_flags |= BIT(HEALTH_UNREADABLE);
	if (copy->has_saved_paths)
		delete_saved_paths(copy);
	if (set_operation_result(event, copy, result, false))
		count_operation(event, copy);
	return 0;
}
