// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The stubs that user/sources/fentry.c copies onto the entry function of each selected syscall. */
#include "syscall/fentry_stub.h"

/* A program array holds one kind of program, so entries and exits have one each. */
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} fentry_target SEC(".maps"), fexit_target SEC(".maps");

SEC("?fentry")
int fentry_stub(void *ctx)
{
	bpf_tail_call(ctx, &fentry_target, 0);
	return 0;
}

SEC("?fexit")
int fexit_stub(void *ctx)
{
	bpf_tail_call(ctx, &fexit_target, 0);
	return 0;
}

/*
 * Many stubs tail-call each target, so the kernel's recursion guard does not cover its context.
 * They are used only where the kernel does not preempt, but that can be switched on at any time.
 */
__noinline int claim_context(__u32 context_id)
{
	struct event *event = bpf_map_lookup_elem(&events, &context_id);

	if (event && !__sync_lock_test_and_set(&event->busy, true))
		return true;
	__sync_fetch_and_add(&state.lost, 1);
	return false;
}

__noinline int release_context(__u32 context_id)
{
	struct event *event = bpf_map_lookup_elem(&events, &context_id);

	if (event)
		WRITE_ONCE(event->busy, false);
	return 0;
}
