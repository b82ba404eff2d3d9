/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The decode stage turns a call's arguments and result into counter values and keys. Reads and
 * writes, which are most calls, are decoded inline; the rest take one function call.
 */
#pragma once

#include "core/byte_counts.h"
#include "core/thread.h"
#include "kernel/arch.h"

/* One function for each SYSCALL_DECODES_* flag. */
int decode_bytes(struct event *event);
int decode_memory(struct event *event);
int decode_sleep(struct event *event);

__u64 decode_brk_entry(void);
__u64 decode_sleep_entry(struct event *event);

/* Sets the flags and epoll keys. */
int decode_argument_keys(struct event *event);

/* Sets the fd and event keys, for the operands in @operand_mask. */
int decode_operand_keys(struct event *event, __u32 operand_mask);

static __always_inline __u64 get_argument(const struct event *event, __u64 index)
{
	barrier_var(index);
	return index < NR_SYSCALL_ARGS ? event->args[index] : 0;
}

/* For SYSCALL_DECODES_ENTRY. The result is passed on as event->entry_value. */
static __always_inline __u64 decode_entry(struct event *event)
{
	if (get_syscall_traits(event->syscall_index)->decoder == DECODE_BRK)
		return decode_brk_entry();
	return decode_sleep_entry(event);
}

/* @flags is that of the call's traits. If it has SYSCALL_DECODES_ARGUMENTS, event->args is set. */
static __always_inline void decode_values(struct event *event, __u16 flags,
					  const struct thread *thread)
{
	__u64 result = event->result;

	if (!(flags & (SYSCALL_RETURNS_BYTES | SYSCALL_RETURNS_READY | SYSCALL_DECODES_ARGUMENTS)))
		return;
	if (likely(flags & SYSCALL_RETURNS_BYTES)) {
		if (!event->error)
			set_byte_counts(event, get_bytes_read(flags, result),
					get_bytes_written(flags, result));
		return;
	}
	event->entry_value = thread ? thread->entry_value : 0;
	if (flags & SYSCALL_DECODES_SLEEP) {
		decode_sleep(event);
	} else if (event->error) {
		return;
	} else if (flags & SYSCALL_DECODES_BYTES) {
		decode_bytes(event);
	} else if (flags & SYSCALL_DECODES_MEMORY) {
		decode_memory(event);
	} else {
		clear_event_values(event);
		EVENT_VALUE(event, READY) = result;
	}
}
