// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The keys that depend on which of a call's operands is in a tally's scope: fd and event. */
#include "path/resolve.h"
#include "syscall/decode/decode.h"

#define AT_FDCWD	(-100)
#define MAP_ANONYMOUS	0x20
#define RENAME_EXCHANGE 2

/* For a call that takes a path, this is its directory descriptor. */
static __always_inline __u64 compute_fd_key(const struct event *event, __u32 operand_mask)
{
	const volatile struct syscall_traits *traits = get_syscall_traits(event->syscall_index);
	const volatile struct operand *operand = &traits->file;
	__u32 fd;

	if (!(operand_mask & BIT(OPERAND_FILE)) && traits->from.lookup_mode)
		operand = &traits->from;
	if (!operand->lookup_mode || operand->fd == CWD)
		return KEY_NULL;
	fd = get_argument(event, operand->fd);
	if (operand->lookup_mode != LOOKUP_MODE_FD)
		return fd == (__u32)AT_FDCWD ? KEY_NULL : fd;
	if (traits->decoder == DECODE_MMAP || traits->decoder == DECODE_MAP_LENGTH)
		return event->args[3] & MAP_ANONYMOUS ? KEY_NULL : fd;
	return fd;
}

static __always_inline __u64 get_rename_event(struct event *event, __u32 operand_mask)
{
	if (!(operand_mask & BIT(OPERAND_FILE)))
		return EVENT_MOVE_FROM;
	if (did_rename_replace(event))
		return EVENT_REPLACE;
	return operand_mask & BIT(OPERAND_FROM) ? EVENT_MOVE : EVENT_MOVE_TO;
}

static __always_inline __u64 compute_event_key(struct event *event, __u32 operand_mask)
{
	if (event->error)
		return KEY_NULL;

	switch (get_syscall_traits(event->syscall_index)->decoder) {
	case DECODE_OPEN:
	case DECODE_OPENAT2:
	case DECODE_CREAT:
		return did_open_create(event) ? EVENT_CREATE : KEY_NULL;
	case DECODE_CREATE:
		return EVENT_CREATE;
	case DECODE_DELETE:
		return EVENT_DELETE;
	case DECODE_RENAME2:
		if (event->args[4] & RENAME_EXCHANGE)
			return EVENT_EXCHANGE;
		return get_rename_event(event, operand_mask);
	case DECODE_RENAME:
		return get_rename_event(event, operand_mask);
	default:
		return KEY_NULL;
	}
}

__noinline int decode_operand_keys(struct event *event, __u32 operand_mask)
{
	if (!event)
		return 0;
	if (config.keyed[KEY_FD]) {
		event->key[WORD_FD] = compute_fd_key(event, operand_mask);
		event->source_fd_key = compute_fd_key(event, BIT(OPERAND_FROM));
	}
	if (config.keyed[KEY_EVENT])
		event->key[WORD_EVENT] = compute_event_key(event, operand_mask);
	return 0;
}
