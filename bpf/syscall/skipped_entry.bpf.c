// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * If the kernel skips a call's exit and then the entry of the next call with that number, the
 * thread's state passes for the later call's. The kernel's own count of skipped runs shows when
 * that is possible.
 */
#include "core/event.h"
#include "kernel/bpf.h"
#include "kernel/vfs.h"

/* The reader runs this with the descriptor of the entry's kprobe program. */
SEC("?raw_tp")
int find_entry_miss_counter(struct bpf_raw_tracepoint_args *ctx)
{
	const struct file___program *file =
		(const void *)lookup_fd(bpf_get_current_task_btf(), ctx->args[0]);
	const struct bpf_prog *program = kread(file, private_data);
	const struct bpf_array *array = (const void *)pointer_to_scalar(&events);

	/* Two per-CPU objects are equally far apart on every CPU. */
	state.entry_miss_counter =
		(__u64)&kread(program, stats)->misses - read_kernel(__u64, &array->value);
	return 0;
}

static long add_cpu_misses(__u32 cpu, __u64 *sum)
{
	const void *event = bpf_map_lookup_percpu_elem(&events, &(__u32){ 0 }, cpu);

	if (!event)
		return 1;
	*sum += read_kernel(__u64, pointer_to_scalar(event) + state.entry_miss_counter);
	return 0;
}

__noinline __u32 update_entry_misses(void)
{
	__u64 sum = 0;

	if (!config.uses_kprobes)
		return 0;
	bpf_loop(config.nr_cpus, add_cpu_misses, &sum, 0);
	if (state.entry_misses != (__u16)sum)
		state.entry_misses = sum;
	return (__u16)sum;
}
