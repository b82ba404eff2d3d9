// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The file stage of the io_uring source. A descriptor is inspected at submission, in case no CQE is
 * traced. It is inspected again at completion if it has become another file, or had no peer yet.
 */
#include "file/file.h"
#include "uring/files.h"

static __always_inline const struct file_traits *get_operation_file_traits(
	const struct uring_operation *op)
{
	return get_file_traits(FIRST_URING_TRAITS + op->opcode);
}

/* The kernel has just read these, to prepare the request. */
static __always_inline void read_submitted_address(struct socket_query *query,
						   const struct uring_operation *op,
						   enum address_argument argument)
{
	const struct io_async_msghdr *copy =
		kread((const struct io_kiocb *)op->request, async_data);
	const struct io_connect *connect = (const void *)op->request;
	const struct io_sr_msg *message = (const void *)op->request;

	if (argument == ADDRESS_CONNECT) {
		query->address = (__u64)kread(connect, addr);
		query->size = kread(connect, addr_len);
	} else if (argument == ADDRESS_SEND_TO && bpf_core_field_exists(message->addr)) {
		query->address = (__u64)kread(message, addr);
		query->size = kread(message, addr_len);
	} else if (argument == ADDRESS_SEND_TO) {
		query->address = (__u64)kread(copy, msg.msg_name);
		query->size = kread(copy, msg.msg_namelen);
		query->in_kernel = true;
	} else if (argument == ADDRESS_SEND_MESSAGE ||
		   (argument == ADDRESS_RECEIVE_MESSAGE &&
		    !(kread(message, flags) & IORING_RECV_MULTISHOT))) {
		read_message_name(query, (__u64)kread(message, umsg),
				  kread(message, msg_flags) & MSG_CMSG_COMPAT);
	}
}

__noinline int inspect_uring_submission(struct event *event, struct uring_operation *op)
{
	const struct file_traits *traits;
	__u8 target;

	if (!uring_inspects_files() || !event || !op)
		return 0;
	traits = get_operation_file_traits(op);
	target = get_uring_traits(op)->target;
	if (!traits || !(traits->inspected & op->tallies) ||
	    !(has_fd_operand(op) || target == TARGET_CLOSE))
		return 0;
	op->socket.file = (__u64)get_submitted_file(op);
	if (has_any_tally(event, config.keyed[KEY_PEER] | config.keyed[KEY_PORT]) &&
	    !op->has_failed_prep)
		read_submitted_address(&op->socket, op, traits->address);
	event->socket = op->socket;
	if (is_receive(traits->address))
		event->socket.address = 0;
	inspect_files(event, &op->file_keys,
		      target == TARGET_SPLICE ? (__u64)get_splice_source(op) : 0);
	return 0;
}

static __always_inline __u32 get_file_slot(const struct uring_operation *op,
					   enum file_origin origin)
{
	if (origin == ORIGIN_OPENED)
		return kread((const struct io_open *)op->request, file_slot);
	if (origin == ORIGIN_ACCEPTED)
		return kread((const struct io_accept *)op->request, file_slot);
	return kread((const struct io_socket *)op->request, file_slot);
}

__noinline int inspect_uring_completion(struct event *event, struct uring_operation *op)
{
	const struct io_kiocb *request;
	const struct file_traits *traits;
	const struct file *file = NULL;
	bool is_owner, lacks_peer;
	__u8 source_type;

	if (!uring_inspects_files() || !event || !op)
		return 0;
	traits = get_operation_file_traits(op);
	if (!traits || !(traits->inspected & event->tallies))
		return 0;
	request = (const void *)op->request;
	is_owner = kread(request_owner(request), tgid) == bpf_get_current_task_btf()->tgid;
	if (traits->origin != ORIGIN_OPENED && traits->origin != ORIGIN_NEW_SOCKET &&
	    (traits->origin != ORIGIN_ACCEPTED || event->error))
		file = has_fd_operand(op) ? kread(request, file) : NULL;
	else if (!event->error && is_owner)
		file = get_installed_file(op, get_file_slot(op, traits->origin), event->result);

	lacks_peer = config.keyed[KEY_PEER] | config.keyed[KEY_PORT] &&
		     op->file_keys.types[OPERAND_FILE] == FILE_TYPE_SOCKET &&
		     op->file_keys.peer == KEY_NULL;
	if (!file ||
	    ((__u64)file == op->socket.file && !lacks_peer && traits->origin != ORIGIN_ACCEPTED))
		return 0;

	event->socket = op->socket;
	event->socket.file = (__u64)file;
	event->socket.has_received = is_receive(traits->address) && !event->error;
	if (!is_owner || (is_receive(traits->address) && event->error))
		event->socket.address = 0;
	source_type = op->file_keys.types[OPERAND_FROM];
	inspect_files(event, &op->file_keys, 0);
	if (get_uring_traits(op)->target == TARGET_SPLICE)
		op->file_keys.types[OPERAND_FROM] = source_type;
	return 0;
}

__noinline int apply_uring_file_keys(struct event *event, const struct uring_operation *op)
{
	const struct file_traits *traits;

	if (!uring_inspects_files() || !event || !op)
		return 0;
	traits = get_operation_file_traits(op);
	if (!traits)
		return 0;
	event->file_keys = op->file_keys;
	set_implied_type(event, traits->origin);
	apply_file_keys(event, traits);
	return 0;
}
