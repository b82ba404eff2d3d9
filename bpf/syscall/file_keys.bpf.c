// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Finds the file of a syscall, and the socket address that it passed. */
#include <linux/mman.h>

#include "syscall/decode/decode.h"
#include "syscall/file_keys.h"

#define MMSGHDR_LONGS 8

__noinline int save_closed_file(struct event *event, struct file_entry_state *entry_state)
{
	if (!config.file.inspected || !event || !entry_state)
		return 0;
	event->socket = (struct socket_query){ .file = entry_state->files[OPERAND_FILE],
					       .persistent = true };
	inspect_files(event, &entry_state->closed, 0);
	return 0;
}

/* Returns 0 if @fd is not open. Unless the call found that too, another thread closed it. */
static __always_inline __u64 find_file(struct event *event, const struct file_traits *traits,
				       int fd)
{
	__u64 file = (__u64)lookup_fd(bpf_get_current_task_btf(), fd);

	if (unlikely(!file) && fd >= 0 && event->error != EBADF)
		record_health(event->tallies & traits->inspected, BIT(HEALTH_UNREADABLE));
	return file;
}

/* The i386 forms of mmap and of the socket calls pass their arguments in memory. */
static __always_inline void load_indirect_args(__u64 *args, __u64 address)
{
	for (int i = 0; i < NR_SYSCALL_ARGS; i++) {
		__u32 word;

		bpf_probe_read_user(&word, sizeof(word), (__u32 *)address + i);
		args[i] = word;
	}
}

/* One call has one row, so a key that differs between its messages becomes null. */
static long merge_message_keys(__u32 index, struct event **context)
{
	struct event *event = *context;
	__u64 size = MMSGHDR_LONGS * (event->compat ? sizeof(__u32) : sizeof(__u64));
	struct file_keys *keys = &event->message_keys;

	reset_file_keys(keys, FILE_TYPE_SOCKET);
	read_message_name(&event->socket, event->args[1] + (index + 1) * size, event->compat);
	compute_socket_keys(event, keys);
	if (keys->peer != event->file_keys.peer)
		event->file_keys.peer = KEY_NULL;
	if (keys->port != event->file_keys.port)
		event->file_keys.port = KEY_NULL;
	return 0;
}

static __always_inline void read_address_argument(const struct event *event,
						  struct socket_query *query,
						  enum address_argument argument, const __u64 *args)
{
	query->has_received = is_receive(argument) && !event->error;
	if (is_receive(argument) && event->error)
		return;
	switch (argument) {
	case ADDRESS_CONNECT:
		query->address = args[1];
		query->size = args[2];
		break;
	case ADDRESS_SEND_TO:
	case ADDRESS_RECEIVE_FROM:
		query->address = args[4];
		query->size = args[5];
		break;
	case ADDRESS_SEND_MESSAGE:
	case ADDRESS_SEND_MESSAGES:
	case ADDRESS_RECEIVE_MESSAGE:
	case ADDRESS_RECEIVE_MESSAGES:
		read_message_name(query, args[1], event->compat);
		break;
	default:
		break;
	}
}

static __always_inline void inspect_socket_call(struct event *event, const struct file_traits *call,
						__u64 file)
{
	bool needs_address = has_any_tally(event, config.keyed[KEY_PEER] | config.keyed[KEY_PORT]);

	event->socket = (struct socket_query){ .file = file };
	if (needs_address)
		read_address_argument(event, &event->socket, call->address, event->args);
	inspect_files(event, &event->file_keys, 0);
	if (needs_address && event->socket.address && event->result > 1 &&
	    (call->address == ADDRESS_SEND_MESSAGES || call->address == ADDRESS_RECEIVE_MESSAGES))
		bpf_loop(event->result - 1, merge_message_keys, &event, 0);
}

/* Returns the descriptor that a successful call of @origin made. */
static __always_inline int get_new_descriptor(struct event *event, enum file_origin origin,
					      const __u64 *args)
{
	return origin == ORIGIN_SOCKETPAIR ? read_u32(event, args[3]) : event->result;
}

/* Every origin but those that inspect_syscall_files() handles itself. */
__noinline int inspect_other_origins(struct event *event, const struct file_traits *traits,
				     const struct file_entry_state *entry_state)
{
	const struct file_traits *call = traits;
	__u64 *args, file = 0;
	enum file_origin origin;

	if (!config.file.inspected || !event || !traits)
		return 0;
	args = event->args;
	if (traits->origin == ORIGIN_SOCKETCALL) {
		/* Its decoder has overwritten event->args. */
		load_args(args, get_user_regs(bpf_get_current_task_btf()), true);
		call = get_file_traits(FIRST_SOCKETCALL + (args[0] < NR_SOCKETCALLS ? args[0] : 0));
		load_indirect_args(args, args[1]);
		entry_state = NULL;
	} else if (get_syscall_traits(event->syscall_index)->path_class == PATH_CLASS_OLD_MMAP) {
		load_indirect_args(args, args[0]);
		entry_state = NULL;
	}
	if (!call)
		return 0;

	origin = call->origin;
	if (origin == ORIGIN_OPENED || origin == ORIGIN_NEW_SOCKET || origin == ORIGIN_SOCKETPAIR ||
	    (origin == ORIGIN_ACCEPTED && !event->error)) {
		if (!event->error)
			file = find_file(event, traits, get_new_descriptor(event, origin, args));
	} else if (origin != ORIGIN_NONE && !(origin == ORIGIN_MAPPED && args[3] & MAP_ANONYMOUS)) {
		file = entry_state ? entry_state->files[OPERAND_FILE] : 0;
		file = file  ?:
			       find_file(event, traits,
					 origin == ORIGIN_MAPPED ? args[4] : args[0]);
	}
	inspect_socket_call(event, call, file);
	set_implied_type(event, origin);
	return 0;
}

static __always_inline __u64 get_operand_file(struct event *event, const struct file_traits *traits,
					      const struct file_entry_state *entry_state,
					      enum operand_index index)
{
	const volatile struct syscall_traits *syscall = get_syscall_traits(event->syscall_index);
	const volatile struct operand *operand =
		index == OPERAND_FILE ? &syscall->file : &syscall->from;

	if (index == OPERAND_FROM && likely(operand->lookup_mode != LOOKUP_MODE_FD))
		return 0;
	if (likely(entry_state && entry_state->files[index]))
		return entry_state->files[index];
	return find_file(event, traits, get_argument(event, operand->fd));
}

__noinline int inspect_syscall_files(struct event *event,
				     const struct file_entry_state *entry_state)
{
	const struct file_traits *traits;
	enum file_origin origin;

	if (!config.file.inspected || !event)
		return 0;
	traits = get_file_traits(event->syscall_index);
	if (!traits)
		return 0;
	origin = traits->inspected & event->tallies ? traits->origin : ORIGIN_NONE;

	if (likely(origin == ORIGIN_DESCRIPTOR &&
		   (traits->address == ADDRESS_NONE || traits->address == ADDRESS_RECEIVE))) {
		event->socket = (struct socket_query){
			.file = get_operand_file(event, traits, entry_state, OPERAND_FILE),
			.has_received = traits->address == ADDRESS_RECEIVE && !event->error,
		};
		inspect_files(event, &event->file_keys,
			      get_operand_file(event, traits, entry_state, OPERAND_FROM));
	} else if (origin == ORIGIN_NONE || origin == ORIGIN_PATH || origin == ORIGIN_DIRECTORY) {
		reset_file_keys(&event->file_keys, FILE_TYPE_NONE);
		set_implied_type(event, origin);
	} else if (origin == ORIGIN_CLOSED && entry_state) {
		event->file_keys = entry_state->closed;
	} else {
		inspect_other_origins(event, traits, entry_state);
	}
	apply_file_keys(event, traits);
	return 0;
}
