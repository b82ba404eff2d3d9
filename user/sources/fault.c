// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The page fault source: one software perf event for each CPU and each hook. */
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <bpf/bpf.h>
#include <linux/perf_event.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/memory.h"
#include "sources/components.h"

#define RUNNING_HOOK_WAIT_US 2000

struct fault_event {
	int fd, link;
	bool is_completion;
	__u64 enabled_ns; /* as of the last drain */
};

struct fault_source {
	struct session *session;
	struct fault_event *events;
	size_t nr_events;
	size_t events_per_cpu;
	struct fault_runs *runs;
	__u64 reported_skips;
};

static void *fault_create(struct session *session)
{
	struct fault_source *source;

	if (!session->config->by_source[SOURCE_FAULT])
		return NULL;
	source = g_new0(struct fault_source, 1);
	source->session = session;
	session_register_formatter(session, KEY_OFFSET, format_number_key, NULL);
	return source;
}

static int fault_configure(void *state)
{
	struct session *session = ((struct fault_source *)state)->session;
	struct config *config = session->config;
	tallies_t tallies = config->by_source[SOURCE_FAULT];

	for (enum fault_kind kind = 0; kind < NR_FAULT_KINDS; kind++)
		select_probe_point(&config->faults[kind], session->plan, FIRST_FAULT_POINT + kind);
	session->needs_threads |= tallies & (config->timed | config->task_filtered);
	enable_map(session->bpf->maps.fault_runs);
	bpf_map__set_max_entries(session->bpf->maps.fault_runs, config->nr_cpus);
	enable_program(session->bpf->progs.handle_fault_done);
	if (tallies & config->timed)
		enable_program(session->bpf->progs.handle_fault_start);
	return 0;
}

static int attach_to_event(struct fault_source *source, const struct bpf_program *program,
			   enum perf_sw_ids id, __u64 cookie)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = id,
					.sample_period = 1,
					.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
					.disabled = true };
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);

	source->events_per_cpu++;
	for (__u32 cpu = 0; cpu < source->session->config->nr_cpus; cpu++) {
		struct fault_event event = { .is_completion = id != PERF_COUNT_SW_PAGE_FAULTS };

		event.fd =
			(int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
		if (event.fd < 0 && errno == ENODEV)
			continue; /* offline */
		if (event.fd < 0)
			return report_errno(
				-errno, "cannot open the perf event for page faults%s",
				errno == EACCES ?
					", which takes CAP_SYS_ADMIN if kernel.perf_event_paranoid is above 2" :
					"");
		event.link = bpf_link_create(bpf_program__fd(program), event.fd, BPF_PERF_EVENT,
					     &options);
		APPEND(source->events, source->nr_events) = event;
		if (event.link < 0 || ioctl(event.fd, PERF_EVENT_IOC_ENABLE, 0))
			return report_errno(event.link < 0 ? event.link : -errno,
					    "cannot attach to page faults");
	}
	return 0;
}

static int fault_start(void *state)
{
	static const enum perf_sw_ids ids[NR_FAULT_KINDS] = {
		[FAULT_MAJOR] = PERF_COUNT_SW_PAGE_FAULTS_MAJ,
		[FAULT_MINOR] = PERF_COUNT_SW_PAGE_FAULTS_MIN,
	};
	struct fault_source *source = state;
	const struct systally_bpf *bpf = source->session->bpf;
	int error = 0;

	source->runs = mmap_array(bpf->maps.fault_runs);
	if (bpf_program__autoload(bpf->progs.handle_fault_start))
		error = attach_to_event(source, bpf->progs.handle_fault_start,
					PERF_COUNT_SW_PAGE_FAULTS, 0);
	for (enum fault_kind kind = 0; kind < NR_FAULT_KINDS && !error; kind++)
		if (source->session->config->faults[kind].any)
			error = attach_to_event(source, bpf->progs.handle_fault_done, ids[kind],
						kind);
	return error;
}

static __u64 count_runs(const struct fault_source *source)
{
	__u64 count = source->reported_skips;

	for (__u32 cpu = 0; cpu < source->session->config->nr_cpus; cpu++)
		count += __atomic_load_n(&source->runs[cpu].count, __ATOMIC_RELAXED);
	return count;
}

/*
 * Reports the faults that perf counted and BPF did not see. An event stops for good when its CPU
 * goes offline, so each drain with an online CPU that has none counts as one skipped run too.
 */
static int fault_drain(void *state, __u32 generation)
{
	struct fault_source *source = state;
	tallies_t tallies = source->session->config->by_source[SOURCE_FAULT];
	size_t running_count = 0;
	__u64 fault_count = 0;
	__s64 skipped;

	for (struct fault_event *event = source->events; event < source->events + source->nr_events;
	     event++) {
		struct {
			__u64 count, enabled_ns;
		} value;

		if (read(event->fd, &value, sizeof(value)) != sizeof(value))
			return report_errno(-errno, "cannot read the perf event for page faults");
		fault_count += event->is_completion ? value.count : 0;
		running_count += value.enabled_ns != event->enabled_ns;
		event->enabled_ns = value.enabled_ns;
	}
	if (fault_count > count_runs(source))
		usleep(RUNNING_HOOK_WAIT_US);
	skipped = (__s64)(fault_count - count_runs(source));
	if (skipped > 0) {
		session_add_health(source->session, tallies, HEALTH_SKIPPED, skipped);
		source->reported_skips += skipped;
	}
	if (running_count < source->events_per_cpu * sysconf(_SC_NPROCESSORS_ONLN))
		session_add_health(source->session, tallies, HEALTH_SKIPPED, 1);
	return 0;
}

static void fault_destroy(void *state)
{
	struct fault_source *source = state;

	for (size_t i = 0; i < source->nr_events; i++) {
		close_fd(&source->events[i].link);
		close_fd(&source->events[i].fd);
	}
	if (source->runs)
		munmap_array(source->session->bpf->maps.fault_runs, source->runs);
	free(source->events);
	free(source);
}

const struct component_ops fault_component = {
	.create = fault_create,
	.configure = fault_configure,
	.start = fault_start,
	.drain = fault_drain,
	.destroy = fault_destroy,
};
