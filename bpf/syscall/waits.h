/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The syscall hooks' side of waits.bpf.c. */
#pragma once

#include "core/thread.h"
#include "kernel/sched.h"

static __always_inline void save_disk_reads(struct thread *thread, const struct task_struct *task)
{
	if (config.breakdown)
		thread->waits.disk_read_bytes = get_disk_read_bytes(task);
}

/* Sets the breakdown and the kstack key of a call that has returned. @thread may be NULL. */
static __always_inline void collect_waits(struct event *event, const struct thread *thread,
					  const struct task_struct *task)
{
	struct breakdown *breakdown = &event->breakdown;
	const struct thread_waits *waits;

	event->key[WORD_KSTACK] = KEY_NULL;
	if (unlikely(!thread || !event->timed))
		return;
	waits = &thread->waits;
	breakdown->disk_read_bytes = get_disk_read_bytes(task) - waits->disk_read_bytes;
	if (likely(waits->entered_ns != thread->entered_ns)) {
		breakdown->blocked_ns = breakdown->runqueue_ns = breakdown->blocked_calls = 0;
		return;
	}
	breakdown->blocked_ns = waits->blocked_ns;
	breakdown->runqueue_ns = waits->runqueue_ns;
	breakdown->blocked_calls = !!waits->blocked_ns;
	event->key[WORD_KSTACK] = waits->longest_stack;
}
