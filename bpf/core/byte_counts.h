/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The rules that turn a result into bytes, for syscalls and io_uring operations alike. */
#pragma once

#include "core/user_memory.h"

#define MSG_PEEK  0x02
#define MSG_TRUNC 0x20

/* Indexes in struct user_msghdr, as an array of the caller's longs. */
#define MSGHDR_NAMELEN	  1
#define MSGHDR_IOV	  2
#define MSGHDR_IOVLEN	  3
#define MSGHDR_CONTROLLEN 5

/* Returns the total length of the @count iovecs at the user address @base. */
__u64 sum_iovec_lengths(struct event *event, __u64 base, __u32 count);

static __always_inline __u64 min_u64(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

/* The size of a recvmsg's buffers. It is read only if @msg_flags lets the result exceed it. */
static __always_inline __u64 get_message_capacity(struct event *event, __u64 msghdr,
						  __u32 msg_flags)
{
	if (likely(!(msg_flags & MSG_TRUNC)))
		return ~0ULL;
	return sum_iovec_lengths(event,
				 read_long(event, get_long_address(event, msghdr, MSGHDR_IOV)),
				 read_u32(event, get_long_address(event, msghdr, MSGHDR_IOVLEN)));
}

static __always_inline void set_byte_counts(struct event *event, __u64 read, __u64 written)
{
	clear_event_values(event);
	EVENT_VALUE(event, BYTES_READ) = read;
	EVENT_VALUE(event, BYTES_WRITTEN) = written;
	event->size = read | written; /* one is 0, or they are equal */
}

/* Sets the bytes of a success. @size is that of the caller's buffers, if @decoder needs it. */
static __always_inline void apply_byte_rule(struct event *event, enum decoder decoder, __u64 result,
					    __u64 size, __u32 msg_flags)
{
	switch (decoder) {
	case DECODE_READ:
		set_byte_counts(event, result, 0);
		break;
	case DECODE_WRITE:
		set_byte_counts(event, 0, result);
		break;
	case DECODE_TRANSFER:
		set_byte_counts(event, result, result);
		break;
	case DECODE_READ_SIZED:
		if (size)
			set_byte_counts(event, result, 0);
		break;
	case DECODE_WRITE_SIZED:
		set_byte_counts(event, 0, size);
		break;
	case DECODE_RECV:
	case DECODE_RECVMSG:
		/* Under MSG_TRUNC the result is the datagram's length, however little was copied.
		 */
		if (!(msg_flags & MSG_PEEK))
			set_byte_counts(event,
					msg_flags & MSG_TRUNC ? min_u64(result, size) : result, 0);
		break;
	default:
		break;
	}
}
