/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Tracepoint hooks that preemption cannot make the kernel skip.
 *
 * The kernel never nests a tp_btf program within itself on one CPU. Where such programs are
 * preemptible (Linux 7.2), it therefore skips every run on a CPU for as long as one run there is
 * preempted. A kprobe.multi program runs with preemption off, so each handler is built both ways
 * and the reader loads one: NAME, or NAME_kprobe on the function that calls the tracepoint's
 * probes. Perf tracepoints would serve too, but Debian reserves perf_event_open() for
 * CAP_SYS_ADMIN.
 *
 * A kprobe is skipped while bpf_prog_active is set on its CPU: in an interrupt of another kprobe,
 * or during a map operation from user space. NAME_backup covers the first case, and the reader
 * makes no routine map operations. Any other skipped run is counted in health.
 */
#pragma once

#include "kernel/arch.h"

struct hook {
	void *ctx;
	bool is_kprobe; /* a constant in each program */
};

/* The tracepoint's argument @index, as a number. Assign it to its type: high bits may be junk. */
static __always_inline __u64 get_hook_scalar(struct hook hook, int index)
{
	return hook.is_kprobe ? get_kprobe_argument(hook.ctx, index + 1) :
				((__u64 *)hook.ctx)[index];
}

/* The same for an argument that is a pointer. */
static __always_inline __u64 get_hook_address(struct hook hook, int index)
{
	return hook.is_kprobe ? get_hook_scalar(hook, index) :
				read_kernel(__u64, (__u64 *)hook.ctx + index);
}

#define DECLARE_HANDLER(name) static __always_inline void run_##name(struct hook hook)

#define HOOK_PROGRAM(section, program, name, is_kprobe)      \
	SEC(section) int program(void *ctx)                  \
	{                                                    \
		run_##name((struct hook){ ctx, is_kprobe }); \
		return 0;                                    \
	}

#define TRACEPOINT_PROGRAM(name, tracepoint) HOOK_PROGRAM("?tp_btf/" #tracepoint, name, name, false)
#define KPROBE_PROGRAM(name) HOOK_PROGRAM("?kprobe.multi", name##_kprobe, name, true)

/* Defines the programs @name and @name_kprobe. The body of their handler follows. */
#define DEFINE_HOOK(name, tracepoint)        \
	DECLARE_HANDLER(name);               \
	TRACEPOINT_PROGRAM(name, tracepoint) \
	KPROBE_PROGRAM(name)                 \
	DECLARE_HANDLER(name)

#ifdef DIRECT_LOADS

extern const int bpf_prog_active __ksym; /* needs CONFIG_KALLSYMS_ALL */

/* Argument @index as a pointer to @type that the verifier lets a program follow. */
#define get_hook_pointer(hook, index, type)                                                      \
	((const type *)((hook).is_kprobe ? bpf_rdonly_cast((void *)get_hook_scalar(hook, index), \
							   bpf_core_type_id_kernel(type)) :      \
					   ((void **)(hook).ctx)[index]))

/* In an interrupt, bpf_prog_active is still what it was when the kprobe was due. */
static __always_inline bool claim_skipped_kprobe_run(const void *ctx)
{
	struct task_struct *task;
	__u64 stack;

	if (likely(!*(const int *)bpf_this_cpu_ptr(&bpf_prog_active)))
		return false;
	task = bpf_get_current_task_btf();
	stack = (__u64)kread(task, stack);
	if (pointer_to_scalar(ctx) - stack < pointer_to_scalar(get_user_regs(task)) - stack)
		return false; /* on the task's own stack, so not in an interrupt */
	__sync_fetch_and_add(&state.recovered_runs, 1);
	return true;
}

/* DEFINE_HOOK() for a handler that uses get_hook_pointer(), whose kprobe needs direct loads. */
#define DEFINE_TYPED_HOOK DEFINE_HOOK

/* The same with @name_backup, for a tracepoint that can fire in an interrupt. */
#define DEFINE_INTERRUPT_HOOK(name, tracepoint)                  \
	DECLARE_HANDLER(name);                                   \
	SEC("?tp_btf/" #tracepoint) int name##_backup(void *ctx) \
	{                                                        \
		if (claim_skipped_kprobe_run(ctx))               \
			run_##name((struct hook){ ctx, false }); \
		return 0;                                        \
	}                                                        \
	TRACEPOINT_PROGRAM(name, tracepoint)                     \
	KPROBE_PROGRAM(name)                                     \
	DECLARE_HANDLER(name)

#else

#define get_hook_pointer(hook, index, type) ((const type *)((void **)(hook).ctx)[index])

#define DEFINE_TYPED_HOOK(name, tracepoint)  \
	DECLARE_HANDLER(name);               \
	TRACEPOINT_PROGRAM(name, tracepoint) \
	DECLARE_HANDLER(name)

#define DEFINE_INTERRUPT_HOOK DEFINE_TYPED_HOOK

#endif
