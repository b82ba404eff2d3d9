// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Runs bpf/core/preemption.bpf.c. A kernel that cannot be observed is assumed to preempt. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bpf/bpf.h>
#include <bpf/btf.h>

#include "preemption.h"
#include "preemption.skel.h"
#include "reader/features.h"

#define WAKEUP_PERIOD_US 200
#define MAX_TRIALS	 3

/* 0 if it has none. With randomized layouts, the members are in an anonymous struct. */
static __u32 find_member_offset(const struct btf *btf, __u32 type_id, const char *name)
{
	const struct btf_type *type = btf__type_by_id(btf, type_id);

	for (__u16 i = 0; type && btf_is_struct(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		__u32 offset = btf_member_bit_offset(type, i) / 8;
		__u32 inner = member->name_off ? 0 : find_member_offset(btf, member->type, name);

		if (inner || !strcmp(btf__name_by_offset(btf, member->name_off), name))
			return offset + inner;
	}
	return 0;
}

/* Loads the program that observes the scheduler, or else the one for a tracepoint. */
static struct preemption_bpf *load_probe(const struct btf *btf, bool for_scheduler)
{
	__u32 task = btf__find_by_name_kind(btf, "task_struct", BTF_KIND_STRUCT);
	struct preemption_bpf *bpf = preemption_bpf__open();

	if (!bpf)
		return NULL;
	bpf->bss->probe.offsets = (struct task_offsets){
		.migration_disabled = find_member_offset(btf, task, "migration_disabled"),
		.nivcsw = find_member_offset(btf, task, "nivcsw"),
		.stime = find_member_offset(btf, task, "stime"),
	};
	bpf_program__set_autoload(bpf->progs.observe_scheduler, for_scheduler);
	bpf_program__set_autoload(bpf->progs.observe_tracepoint, !for_scheduler);
	if (!preemption_bpf__load(bpf))
		return bpf;
	preemption_bpf__destroy(bpf);
	return NULL;
}

static void *wake_periodically(void *stop)
{
	while (!atomic_load((atomic_bool *)stop))
		usleep(WAKEUP_PERIOD_US);
	return NULL;
}

/* A real-time task preempts at once under lazy too, so one trial cannot establish full. */
static enum preemption run_trials(const struct preemption_bpf *bpf)
{
	enum preemption mode = PREEMPTION_UNKNOWN;
	LIBBPF_OPTS(bpf_test_run_opts, run);

	for (int i = 0; i < MAX_TRIALS && mode != PREEMPTION_LAZY; i++) {
		if (bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.observe_scheduler), &run))
			break;
		if (bpf->bss->probe.mode == PREEMPTION_NONE)
			return mode ?: PREEMPTION_NONE;
		mode = bpf->bss->probe.mode ?: mode;
	}
	return mode;
}

/* The other thread inherits this one's single CPU. */
static enum preemption observe_scheduler(const struct preemption_bpf *bpf)
{
	enum preemption mode = PREEMPTION_UNKNOWN;
	cpu_set_t allowed, current = {};
	atomic_bool stop = false;
	pthread_t waker;

	CPU_SET(sched_getcpu(), &current);
	if (sched_getaffinity(0, sizeof(allowed), &allowed) ||
	    sched_setaffinity(0, sizeof(current), &current))
		return mode;
	if (!pthread_create(&waker, NULL, wake_periodically, &stop)) {
		mode = run_trials(bpf);
		stop = true;
		pthread_join(waker, NULL);
	}
	sched_setaffinity(0, sizeof(allowed), &allowed);
	return mode;
}

enum preemption kernel_get_preemption(struct kernel_features *kernel)
{
	struct preemption_bpf *bpf =
		kernel->preemption_probed ? NULL : load_probe(kernel->btf, true);

	if (bpf)
		kernel->preemption = observe_scheduler(bpf);
	kernel->preemption_probed = true;
	preemption_bpf__destroy(bpf);
	return kernel->preemption;
}

static bool tracepoints_disable_preemption(const struct btf *btf)
{
	struct preemption_bpf *bpf = load_probe(btf, false);
	bool disable = false;

	if (bpf && !preemption_bpf__attach(bpf)) {
		munmap(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
		/* Only a uniprocessor kernel, all of which are older, lacks the member. */
		disable = bpf->bss->probe.migration_was_enabled ||
			  !bpf->bss->probe.offsets.migration_disabled;
	}
	preemption_bpf__destroy(bpf);
	return disable;
}

bool kernel_preempts_tracepoints(struct kernel_features *kernel)
{
	if (!kernel->tracepoints_probed)
		kernel->preemptible_tracepoints = !tracepoints_disable_preemption(kernel->btf) &&
						  kernel_get_preemption(kernel) != PREEMPTION_NONE;
	kernel->tracepoints_probed = true;
	return kernel->preemptible_tracepoints;
}

bool kernel_needs_kprobes(struct kernel_features *kernel)
{
	return kernel_has_type(kernel, "bpf_kprobe_multi_link", BTF_KIND_STRUCT) &&
	       kernel_preempts_tracepoints(kernel);
}
