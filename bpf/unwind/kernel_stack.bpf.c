// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Kernel stacks. The kernel unwinds and symbolizes them, so symbols stay correct as kernel modules
 * are loaded and unloaded, and the reader need not parse /proc/kallsyms.
 */
#include "unwind/stack.h"
#include "unwind/state.h"

static long hash_address(__u64 index, struct kernel_stack **context)
{
	struct kernel_stack *kstack = *context;

	if (index < MAX_FRAMES)
		kstack->hash = hash_word(kstack->hash, kstack->addresses[index]);
	return 0;
}

/* @size is the result of bpf_get_stack(). */
__noinline __u64 intern_kernel_stack(struct event *event, __u64 size)
{
	struct kernel_stack *kstack;

	if (!config.keyed[KEY_KSTACK] || !event)
		return KEY_NULL;
	kstack = get_kernel_stack_buffer(event);
	if (!kstack)
		return KEY_NULL;
	if (size > sizeof(kstack->addresses))
		size = 0;

	kstack->hash = hash_word(config.seed, KEY_KSTACK);
	bpf_loop(size / sizeof(__u64), hash_address, &kstack, 0);
	if (!is_string_interned(event, kstack->hash, true))
		intern_string(event, kstack->hash, kstack->addresses, size, true);
	return kstack->hash;
}

/* Run by the reader. Writes "symbol+0xOFFSET/0xSIZE [module]" for args[0] to prog_run_buffer. */
SEC("?raw_tp")
int symbolize_kernel_address(struct bpf_raw_tracepoint_args *ctx)
{
	union prog_run_buffer *buffer = get_prog_run_buffer();
	__u64 address = ctx->args[0];

	return buffer && bpf_snprintf(buffer->symbol, sizeof(buffer->symbol),
				      (const char *)config.stack.symbol_format, &address,
				      sizeof(address)) > 0;
}
