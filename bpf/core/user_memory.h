/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads the current task's memory, in the ABI that event->compat gives. */
#pragma once

#include "core/event.h"

/* The context of a bpf_loop(). Its sums go in the event, where the verifier does not track them. */
struct user_array {
	struct event *event;
	__u64 base;
};

/* The kernel has just used this memory, so it is paged in. A failure is counted in health. */
static __always_inline bool read_user(struct event *event, void *to, __u32 size, __u64 from)
{
	if (!bpf_probe_read_user(to, size, (const void *)from))
		return true;
	event->health_flags |= BIT(HEALTH_UNREADABLE);
	return false;
}

static __always_inline __u32 read_u32(struct event *event, __u64 address)
{
	__u32 value;

	return read_user(event, &value, sizeof(value), address) ? value : 0;
}

static __always_inline __u64 get_long_address(const struct event *event, __u64 base, __u64 index)
{
	return base + index * (event->compat ? sizeof(__u32) : sizeof(__u64));
}

static __always_inline __u64 read_long(struct event *event, __u64 address)
{
	__u64 value;

	if (event->compat)
		return read_u32(event, address);
	return read_user(event, &value, sizeof(value), address) ? value : 0;
}
