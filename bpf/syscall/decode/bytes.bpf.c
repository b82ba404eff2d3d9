// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Bytes transferred, for successful calls whose result is not simply that. */
#include "kernel/vfs.h"
#include "syscall/decode/aio.h"
#include "syscall/decode/decode.h"

/* Counted in the caller's longs, which makes them the same for both ABIs. */
#define MMSGHDR_LEN   7
#define MMSGHDR_LONGS 8

#define FMODE_WRITE	2
#define XATTR_ARGS_SIZE 8 /* offsetof(struct xattr_args, size) */

enum socketcall {
	SYS_SEND = 9,
	SYS_RECV,
	SYS_SENDTO,
	SYS_RECVFROM,
	SYS_SENDMSG = 16,
	SYS_RECVMSG,
	SYS_RECVMMSG = 19,
	SYS_SENDMMSG,
};

static long add_message(__u32 i, struct user_array *messages)
{
	struct event *event = messages->event;
	__u64 header = get_long_address(event, messages->base, (__u64)i * MMSGHDR_LONGS);
	__u64 length = read_u32(event, get_long_address(event, header, MMSGHDR_LEN));

	event->message_bytes +=
		min_u64(length, get_message_capacity(event, header, event->args[3]));
	return 0;
}

static __always_inline __u64 sum_messages(struct event *event)
{
	struct user_array messages = { event, event->args[1] };

	event->message_bytes = 0;
	bpf_loop(event->result, add_message, &messages, 0);
	return event->message_bytes;
}

/* i386 can make any socket call through one syscall, with the arguments in memory. */
static __always_inline enum decoder unpack_socketcall(struct event *event)
{
	__u64 call = event->args[0], args = event->args[1];

	if (call == SYS_SEND || call == SYS_SENDTO || call == SYS_SENDMSG)
		return DECODE_WRITE;
	if (call != SYS_RECV && call != SYS_RECVFROM && call != SYS_RECVMSG &&
	    call != SYS_RECVMMSG && call != SYS_SENDMMSG)
		return DECODE_NONE;

	event->args[1] = read_u32(event, args + 1 * sizeof(__u32));
	event->args[2] = read_u32(event, args + 2 * sizeof(__u32));
	if (call == SYS_RECVMSG)
		return DECODE_RECVMSG;
	event->args[3] = read_u32(event, args + 3 * sizeof(__u32));
	if (call == SYS_SENDMMSG)
		return DECODE_SENDMMSG;
	return call == SYS_RECVMMSG ? DECODE_RECVMMSG : DECODE_RECV;
}

static __always_inline bool is_writable(__u32 fd)
{
	const struct file *file = lookup_fd(bpf_get_current_task_btf(), fd);

	return kread(file, f_mode) & FMODE_WRITE;
}

__noinline int decode_bytes(struct event *event)
{
	const volatile struct syscall_traits *traits;
	enum decoder decoder;
	__u64 result, size = 0;
	__u32 msg_flags = 0;

	if (!event)
		return 0;
	traits = get_syscall_traits(event->syscall_index);
	decoder = traits->decoder == DECODE_SOCKETCALL ? unpack_socketcall(event) : traits->decoder;
	result = event->result;

	switch (decoder) {
	case DECODE_READ_SIZED:
	case DECODE_WRITE_SIZED:
		size = get_argument(event, traits->arg);
		break;
	case DECODE_GETXATTRAT:
	case DECODE_SETXATTRAT:
		size = read_u32(event, event->args[4] + XATTR_ARGS_SIZE);
		decoder = decoder == DECODE_GETXATTRAT ? DECODE_READ_SIZED : DECODE_WRITE_SIZED;
		break;
	case DECODE_AIO_SUBMIT:
		return decode_aio_submit(event);
	case DECODE_AIO_EVENTS:
		return check_aio_events(event);
	case DECODE_VMSPLICE:
		decoder = is_writable(event->args[0]) ? DECODE_WRITE : DECODE_READ;
		break;
	case DECODE_RECV:
		size = event->args[2];
		msg_flags = event->args[3];
		break;
	case DECODE_RECVMSG:
		msg_flags = event->args[2];
		size = get_message_capacity(event, event->args[1], msg_flags);
		break;
	case DECODE_RECVMMSG:
	case DECODE_SENDMMSG:
		size = result = sum_messages(event);
		msg_flags = event->args[3];
		decoder = decoder == DECODE_RECVMMSG ? DECODE_RECV : DECODE_WRITE;
		break;
	default:
		break;
	}
	apply_byte_rule(event, decoder, result, size, msg_flags);
	return 0;
}
