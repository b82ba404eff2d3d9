/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The stack keys. include/unwind.h describes the design. */
#pragma once

#include "core/thread.h"
#include "kernel/arch.h"

/* These intern the current stack, and return its id or KEY_NULL. */
__u64 intern_user_stack(struct event *event);
__u64 intern_kernel_stack(struct event *event, __u64 size);

/* Called on entry to execve, exit and the like, which destroy the stack before they are counted. */
static __always_inline void save_entry_stack(struct event *event)
{
	struct thread *thread = find_thread(bpf_get_current_pid_tgid());

	if (thread)
		thread->stack = intern_user_stack(event);
}

/* Sets event->key[WORD_STACK] for the current thread: it is @exiting, or ending a syscall. */
static __always_inline void compute_stack_key(struct event *event, bool exiting)
{
	const struct thread *thread = NULL;

	if (!exiting &&
	    likely(!(get_syscall_traits(event->syscall_index)->flags & SYSCALL_LOSES_STACK))) {
		event->key[WORD_STACK] = intern_user_stack(event);
		return;
	}
	if (config.has_threads && event->entered)
		thread = find_thread(bpf_get_current_pid_tgid());
	event->key[WORD_STACK] = thread ? thread->stack : KEY_NULL;
}

struct kernel_stack {
	__u64 addresses[MAX_FRAMES];
	__u64 hash;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, CONTEXT_URING - CONTEXT_BLOCK);
	__type(key, __u32);
	__type(value, struct kernel_stack);
} kernel_stacks __shared_map;

static __always_inline struct kernel_stack *get_kernel_stack_buffer(const struct event *event)
{
	__u32 index = event->context_id - CONTEXT_BLOCK;

	return bpf_map_lookup_elem(&kernel_stacks, &index);
}

/* The id of the current kernel stack, interned as a persistent string. @ctx is the program's. */
static __always_inline __u64 compute_kstack_key(void *ctx, struct event *event)
{
	struct kernel_stack *kstack =
		config.keyed[KEY_KSTACK] ? get_kernel_stack_buffer(event) : NULL;

	if (!kstack)
		return KEY_NULL;
	return intern_kernel_stack(
		event, bpf_get_stack(ctx, kstack->addresses, sizeof(kstack->addresses), 0));
}
