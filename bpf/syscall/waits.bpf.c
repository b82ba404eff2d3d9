// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Measures the time that a syscall spends off its CPU, for --breakdown and the key kstack. A wait
 * counts as blocked until the wakeup, and from then on, or after a preemption, as run queue time.
 * Both tracepoints fire with interrupts off, so the kernel never skips these programs.
 */
#include "core/thread.h"
#include "kernel/sched.h"
#include "unwind/stack.h"

/* Returns NULL unless @task is in a timed call. The idle task's TID marks a free table entry. */
static __always_inline struct thread *find_timed_thread(const struct task_struct *task)
{
	__u32 tid = task->pid;
	struct thread *thread = tid ? find_thread(tid) : NULL;

	return thread && thread->in_call & config.tracks_waits && thread->entered_ns ? thread :
										       NULL;
}

static __always_inline void begin_wait(void *ctx, struct thread *thread, bool is_blocked)
{
	struct thread_waits *waits = &thread->waits;

	if (waits->entered_ns != thread->entered_ns) {
		waits->entered_ns = thread->entered_ns;
		waits->blocked_ns = waits->runqueue_ns = waits->longest_ns = 0;
		waits->longest_stack = KEY_NULL;
	}
	waits->is_blocked = is_blocked;
	waits->since_ns = bpf_ktime_get_ns();
	if (is_blocked && config.keyed[KEY_KSTACK] & thread->in_call) {
		struct event *event = begin_event(CONTEXT_SCHEDULER, thread->in_call);

		waits->stack = event ? compute_kstack_key(ctx, event) : KEY_NULL;
	}
}

/* Returns the time since the last change of state, and starts the next. */
static __always_inline __u64 restart_wait(struct thread_waits *waits)
{
	__u64 since_ns = waits->since_ns;

	waits->is_blocked = false;
	waits->since_ns = bpf_ktime_get_ns();
	return waits->since_ns > since_ns ? waits->since_ns - since_ns : 0;
}

/* A task that a pending signal keeps runnable gets no wakeup, and so has only run queue time. */
SEC("?tp_btf/sched_switch")
int BPF_PROG(handle_sched_switch, bool preempt, struct task_struct *prev, struct task_struct *next,
	     unsigned int prev_state)
{
	struct thread *thread = find_timed_thread(prev);

	if (thread)
		begin_wait(ctx, thread, !preempt && prev_state != TASK_RUNNING);
	thread = find_timed_thread(next);
	if (thread && thread->waits.entered_ns == thread->entered_ns)
		thread->waits.runqueue_ns += restart_wait(&thread->waits);
	return 0;
}

SEC("?tp_btf/sched_wakeup")
int BPF_PROG(handle_sched_wakeup, struct task_struct *task)
{
	struct thread *thread = find_timed_thread(task);
	struct thread_waits *waits;
	__u64 ns;

	if (!thread || !thread->waits.is_blocked || thread->waits.entered_ns != thread->entered_ns)
		return 0;
	waits = &thread->waits;
	ns = restart_wait(waits);
	waits->blocked_ns += ns;
	if (ns > waits->longest_ns) {
		waits->longest_ns = ns;
		waits->longest_stack = waits->stack;
	}
	return 0;
}
