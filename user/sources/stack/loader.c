// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>

#include <bpf/bpf.h>

#include "base/error.h"
#include "base/fd.h"
#include "sources/stack/loader.h"

#define MAX_JOBS 512

/* How many files are parsed at a time, which bounds the memory that parsing takes. */
#define MAX_PARSERS 4

/* How long a drain waits for jobs: with frequent summaries or scrapes, and otherwise. */
#define SHORT_TIMEOUT_NS (2 * NS_PER_SEC)
#define LONG_TIMEOUT_NS	 (10 * NS_PER_SEC)

__u32 run_program_with_args(int fd, const __u64 args[MAX_PROGRAM_ARGS])
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = args,
		    .ctx_size_in = MAX_PROGRAM_ARGS * sizeof(*args));

	return bpf_prog_test_run_opts(fd, &run) ? 0 : run.retval;
}

bool reserve_memory(_Atomic size_t *used, size_t size, size_t budget)
{
	if ((*used += size) <= budget)
		return true;
	*used -= size;
	return false;
}

static void free_job(void *pointer)
{
	struct job *job = pointer;

	job->free(job);
}

static void clear_loader(void *pointer)
{
	struct loader *loader = pointer;

	g_async_queue_unref(loader->finished_jobs);
	close_fd(&loader->check_module_identity);
	close_fd(&loader->rule_tables);
	close_fd(&loader->finished_event);
	close_fd(&loader->parser.channel);
	sem_destroy(&loader->parser_slots);
	g_mutex_clear(&loader->program_lock);
}

static void queue_finished_job(struct loader *loader, struct job *job)
{
	g_async_queue_push(loader->finished_jobs, job);
	eventfd_write(loader->finished_event, 1);
}

static void *run_job(void *pointer)
{
	struct job *job = pointer;
	struct loader *loader = job->loader;

	job->run(job);
	queue_finished_job(loader, job);
	g_atomic_rc_box_release_full(loader, clear_loader);
	return NULL;
}

/* GLib's threads cannot start with their signals blocked. */
static bool start_thread(struct job *job)
{
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all;
	int error;

	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setsigmask_np(&attributes, &all);
	error = pthread_create(&thread, &attributes, run_job, job);
	pthread_attr_destroy(&attributes);
	return !error;
}

static int start_parser_server(struct loader *loader)
{
	int error = ensure_parser_server(&loader->parser);

	loader->session->state->stack.parser_pid = loader->parser.pid;
	return error;
}

void loader_submit(struct loader *loader, struct job *job)
{
	start_parser_server(loader); /* in case it has been killed */
	job->loader = g_atomic_rc_box_acquire(loader);
	if (++loader->nr_jobs <= MAX_JOBS && start_thread(job))
		return;
	queue_finished_job(loader, job);
	g_atomic_rc_box_release(loader);
}

static int receive_request(void *context, void *data, size_t size)
{
	struct loader *loader = context;
	union stack_request request = {};

	memcpy(&request, data, size);
	loader->handle_request(loader->context, &request);
	return 0;
}

static int process_events(void *context)
{
	struct loader *loader = context;
	struct job *job;
	eventfd_t count;

	ring_buffer__consume(loader->requests);
	eventfd_read(loader->finished_event, &count);
	while ((job = g_async_queue_try_pop(loader->finished_jobs))) {
		job->finish(job);
		job->free(job);
		if (!--loader->nr_jobs)
			malloc_trim(0);
	}
	return 0;
}

void loader_begin_drain(struct loader *loader)
{
	process_events(loader);
	start_parser_server(loader);
	loader->drain_ns = get_monotonic_ns();
}

/* A job that has hung delays one drain, or a few, and not every one. */
static int get_timeout_ms(const struct loader *loader, __u64 submitted_ns)
{
	const struct plan *plan = loader->session->plan;
	bool is_frequent =
		plan->listen || (plan->interval_ns && plan->interval_ns < LONG_TIMEOUT_NS);
	__u64 drain_deadline =
		loader->drain_ns + (is_frequent ? SHORT_TIMEOUT_NS : LONG_TIMEOUT_NS);
	__u64 deadline = MIN(drain_deadline, submitted_ns + LONG_TIMEOUT_NS);
	__u64 now = get_monotonic_ns();

	return now < deadline ? (int)((deadline - now) / NS_PER_MS) : 0;
}

bool loader_is_past_deadline(const struct loader *loader)
{
	return !get_timeout_ms(loader, loader->drain_ns);
}

bool loader_wait(struct loader *loader, __u64 submitted_ns)
{
	struct pollfd events[] = {
		{ .fd = ring_buffer__epoll_fd(loader->requests), .events = POLLIN },
		{ .fd = loader->finished_event, .events = POLLIN },
	};
	int timeout_ms = get_timeout_ms(loader, submitted_ns);

	if (!timeout_ms || poll(events, ARRAY_SIZE(events), timeout_ms) <= 0)
		return false;
	process_events(loader);
	return true;
}

struct loader *loader_start(const struct session *session, request_handler_fn *handle_request,
			    void *context)
{
	const typeof(*session->bpf) *bpf = session->bpf;
	struct loader *loader = g_atomic_rc_box_new0(struct loader);
	int error;

	loader->session = session;
	loader->handle_request = handle_request;
	loader->context = context;
	loader->parser.channel = -1;
	for_each_tally(tally, session->plan)
		loader->with_source |= tally->with_source;
	loader->finished_jobs = g_async_queue_new_full(free_job);
	g_mutex_init(&loader->program_lock);
	sem_init(&loader->parser_slots, 0, MAX_PARSERS);
	loader->check_module_identity =
		fcntl(bpf_program__fd(bpf->progs.check_module_identity), F_DUPFD_CLOEXEC, 0);
	loader->rule_tables = fcntl(bpf_map__fd(bpf->maps.rule_tables), F_DUPFD_CLOEXEC, 0);
	loader->finished_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	loader->requests = ring_buffer__new(bpf_map__fd(bpf->maps.request_ring), receive_request,
					    loader, NULL);
	if (!loader->requests || loader->check_module_identity < 0 || loader->rule_tables < 0 ||
	    loader->finished_event < 0)
		error = report_errno(-errno, "cannot listen for module requests");
	else if ((error = start_parser_server(loader)))
		report_errno(error, "cannot run /proc/self/exe as " PARSER_NAME);
	if (error) {
		loader_stop(loader);
		return NULL;
	}
	loop_watch(session->loop, ring_buffer__epoll_fd(loader->requests), POLLIN, process_events,
		   loader);
	loop_watch(session->loop, loader->finished_event, POLLIN, process_events, loader);
	return loader;
}

void loader_stop(struct loader *loader)
{
	loop_remove_context(loader->session->loop, loader);
	ring_buffer__free(loader->requests);
	stop_parser_server(&loader->parser);
	g_atomic_rc_box_release_full(loader, clear_loader);
}
