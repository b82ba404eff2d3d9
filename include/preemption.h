/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The input and output of bpf/core/preemption.bpf.c. */
#pragma once

#include <linux/types.h>

/* What the kernel does when need_resched is set while a task runs kernel code. */
enum preemption {
	PREEMPTION_UNKNOWN,
	PREEMPTION_NONE, /* or voluntary, which is the same to a BPF program */
	PREEMPTION_LAZY,
	PREEMPTION_FULL,
};

/* Offsets in struct task_struct. CO-RE would have libbpf parse the kernel's BTF once more. */
struct task_offsets {
	__u32 migration_disabled;
	__u32 nivcsw;
	__u32 stime;
};

/* In a map, since the verifier would follow counters on the stack through every iteration. */
struct observation {
	__u64 flags; /* thread_info.flags, which begins the task */
	__u64 switches;
	__u64 stime;
	__u64 last_ns;
	__u64 elapsed_ns;
	__u64 pending_ns; /* for which the scheduler's request has been in the flags */
	__u32 pending_steps;
	__u32 pending_ticks; /* those after TIME_SLICE_NS */
};

struct preemption_probe {
	struct task_offsets offsets;
	bool migration_was_enabled; /* in a tracepoint program */
	enum preemption mode;
	struct observation seen;
};
