// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The address space that a successful call mapped or released, in whole pages. */
#include "kernel/mm.h"
#include "syscall/decode/decode.h"

static __always_inline __u64 round_up_to_page(__u64 size)
{
	return (size + config.page_size - 1) & -(__u64)config.page_size;
}

__noinline __u64 decode_brk_entry(void)
{
	const struct mm_struct *mm = kread(bpf_get_current_task_btf(), mm);

	return kread(mm, brk);
}

/* A failure returns the old break, so it comes to 0 by itself. */
static __always_inline __u64 compute_brk_change(const struct event *event)
{
	__u64 from = round_up_to_page(event->entry_value);
	__u64 to = round_up_to_page(event->compat ? (__u32)event->result : event->result);

	return to > from ? to - from : from - to;
}

static __always_inline __u64 get_mapped_length(struct event *event)
{
	__u64 size = event->args[1];

	switch (get_syscall_traits(event->syscall_index)->decoder) {
	case DECODE_MMAP:
		if (COMPAT_MMAP_IN_MEMORY && event->compat)
			return read_u32(event, event->args[0] + sizeof(__u32));
		return size;
	case DECODE_MREMAP:
		return size > event->args[2] ? size : event->args[2];
	case DECODE_BRK:
		return event->entered ? compute_brk_change(event) : 0;
	default:
		return size;
	}
}

__noinline int decode_memory(struct event *event)
{
	if (!config.timed || !event)
		return 0;
	clear_event_values(event);
	EVENT_VALUE(event, ADDRESS_SPACE) = round_up_to_page(get_mapped_length(event));
	return 0;
}
