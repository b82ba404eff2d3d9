// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Observes how the running kernel preempts. Its version, configuration and command line do not say:
 * the mode can change at run time, and kernels ignore modes that they lack. This is an object of
 * its own, since the answer decides which of the main object's programs are loaded.
 */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "preemption.h"

#define MAX_ITERATIONS (1 << 23)
#define TIMEOUT_NS     100000000
#define TIME_SLICE_NS  4000000 /* above the scheduler's base slice */
#define MAX_STEP_NS    50000   /* a longer one is time for which a hypervisor had the CPU */
#define LAZY_STEPS     16

struct preemption_probe probe;

char LICENSE[] SEC("license") = "Dual BSD/GPL";

static __always_inline __u64 read_task(__u32 offset, __u32 size)
{
	__u64 value = 0;

	bpf_probe_read_kernel(&value, size, (void *)bpf_get_current_task() + offset);
	return value;
}

/*
 * A BPF program must stay on its CPU. A kernel that leaves preemption on around one disables
 * migration instead, for every task; elsewhere only a few callers have done so.
 */
SEC("raw_tp/mmap_lock_start_locking")
int observe_tracepoint(void *ctx)
{
	if (!read_task(probe.offsets.migration_disabled, sizeof(__u16)))
		probe.migration_was_enabled = true;
	return 0;
}

/* The bits for need_resched differ between kernels, so any change of the flags stands for them. */
static long observe_step(__u32 index, void *unused)
{
	__u64 now_ns = bpf_ktime_get_ns(), step_ns = now_ns - probe.seen.last_ns;
	__u64 stime = read_task(probe.offsets.stime, sizeof(__u64));

	if (read_task(probe.offsets.nivcsw, sizeof(long)) != probe.seen.switches) {
		probe.mode =
			probe.seen.pending_steps > LAZY_STEPS ? PREEMPTION_LAZY : PREEMPTION_FULL;
		return 1;
	}
	if (probe.seen.pending_ticks >= 2) {
		probe.mode = PREEMPTION_NONE;
		return 1;
	}
	step_ns = step_ns < MAX_STEP_NS ? step_ns : MAX_STEP_NS;
	if (read_task(0, sizeof(long)) != probe.seen.flags) {
		probe.seen.pending_steps++;
		probe.seen.pending_ticks +=
			probe.seen.pending_ns > TIME_SLICE_NS && stime != probe.seen.stime;
		probe.seen.pending_ns += step_ns;
	}
	probe.seen.stime = stime;
	probe.seen.last_ns = now_ns;
	probe.seen.elapsed_ns += step_ns;
	return probe.seen.elapsed_ns > TIMEOUT_NS;
}

/*
 * Spins while another thread wakes on this CPU. Under full preemption that thread runs at once,
 * under lazy at the next tick, and otherwise not before this returns.
 */
SEC("syscall")
int observe_scheduler(void *ctx)
{
	probe.seen = (struct observation){
		.switches = read_task(probe.offsets.nivcsw, sizeof(long)),
		.flags = read_task(0, sizeof(long)),
		.last_ns = bpf_ktime_get_ns(),
	};
	probe.mode = PREEMPTION_UNKNOWN;
	bpf_loop(MAX_ITERATIONS, observe_step, NULL, 0);
	return 0;
}
