/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Kernel types: the scheduler's clocks, and a task's I/O accounting. */
#pragma once

#include "kernel/task.h"

#define TASK_RUNNING 0

struct rq {
	__u64 clock;
	__u64 clock_task; /* the same, less interrupt and steal time */
} __kernel_type;

/* CONFIG_FAIR_GROUP_SCHED gives a task this way to its run queue. */
struct cfs_rq {
	struct rq *rq;
} __kernel_type;

struct sched_entity {
	__u64 exec_start;
	struct cfs_rq *cfs_rq;
} __kernel_type;

struct task_io_accounting {
	__u64 read_bytes;
} __kernel_type;

struct task_struct___accounting {
	struct sched_entity se;
	struct task_io_accounting ioac;
} __kernel_type;

static __always_inline const struct sched_entity *get_sched_entity(const struct task_struct *task)
{
	return &((const struct task_struct___accounting *)task)->se;
}

static __always_inline const struct rq *get_run_queue(const struct task_struct *task)
{
	return kread(kread(get_sched_entity(task), cfs_rq), rq);
}

/*
 * A lower bound on the time since the sleeping @task last ran. The clock of an idle run queue is
 * not updated, so the current one's supplies the rest.
 */
static __always_inline __u64 get_sleep_ns(const struct task_struct *task)
{
	const struct rq *rq;
	__u64 last_ran;
	__s64 ns;

	if (!bpf_core_field_exists(struct sched_entity, cfs_rq))
		return 0;
	rq = get_run_queue(task);
	ns = kread(rq, clock_task) - kread(rq, clock);
	ns += kread(get_run_queue(bpf_get_current_task_btf()), clock);
	last_ran = kread(get_sched_entity(task), exec_start);
	ns -= last_ran;
	return last_ran && ns > 0 ? ns : 0;
}

/* What @task, a typed pointer, has caused to be read from storage. */
static __always_inline __u64 get_disk_read_bytes(const struct task_struct *task)
{
	const struct task_struct___accounting *accounting = (const void *)task;

	return bpf_core_field_exists(accounting->ioac.read_bytes) ? accounting->ioac.read_bytes : 0;
}
