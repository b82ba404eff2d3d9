// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The keys that come straight from a call's arguments: open flags, and those of epoll_ctl. */
#include <asm/fcntl.h>

#include "syscall/decode/decode.h"

#define EPOLL_CTL_DEL 2

static __always_inline __u64 read_key(struct event *event, enum key key, __u32 size, __u64 address)
{
	__u64 value = 0;

	if (!bpf_probe_read_user(&value, size, (const void *)address))
		return value;
	if (!is_rejected_argument(event->error))
		set_health_flag(event, config.keyed[key], HEALTH_UNREADABLE);
	return KEY_NULL;
}

static __always_inline __u64 get_open_flags(struct event *event)
{
	const volatile struct syscall_traits *traits = get_syscall_traits(event->syscall_index);

	switch (traits->decoder) {
	case DECODE_OPEN:
		return (__u32)get_argument(event, traits->arg);
	case DECODE_OPENAT2: /* they come first in struct open_how */
		return read_key(event, KEY_FLAGS, sizeof(__u64), event->args[2]);
	case DECODE_CREAT:
		return O_WRONLY | O_CREAT | O_TRUNC;
	default:
		return KEY_NULL;
	}
}

static __always_inline void compute_epoll_keys(struct event *event)
{
	bool applies = get_syscall_traits(event->syscall_index)->decoder == DECODE_EPOLL_CTL;
	__u32 op = event->args[1];

	event->key[WORD_EPOLL_OP] = applies ? op : KEY_NULL;
	event->key[WORD_EPOLL_FD] = applies ? (__u32)event->args[2] : KEY_NULL;
	event->key[WORD_EPOLL_EVENTS] = KEY_NULL;
	/* The mask comes first in struct epoll_event, packed or not. */
	if (applies && op != EPOLL_CTL_DEL && needs_key(event, KEY_EPOLL_EVENTS))
		event->key[WORD_EPOLL_EVENTS] =
			read_key(event, KEY_EPOLL_EVENTS, sizeof(__u32), event->args[3]);
}

__noinline int decode_argument_keys(struct event *event)
{
	if (!config.decoder_keyed || !event)
		return 0;
	if (needs_key(event, KEY_FLAGS))
		event->key[WORD_FLAGS] = get_open_flags(event);
	compute_epoll_keys(event);
	return 0;
}
