// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The syscall source: which calls are selected, and which hooks that takes. */
#include <string.h>
#include <sys/param.h>

#include <bpf/bpf.h>

#include "base/clock.h"
#include "base/error.h"
#include "plan/keys.h"
#include "sources/components.h"
#include "sources/fentry.h"
#include "sources/scope/hooks.h"
#include "sources/syscall_in_flight.h"

#define MAX_THREAD_TABLE_SIZE 2048

struct syscall_state {
	struct session *session;

	bool uses_fentry; /* the fentry programs are loaded too */
	struct entry_functions functions;
};

/* Returns BIT(RETURN_...) of each way in which a selected call returns. */
static unsigned int select_syscalls(struct config *config, const struct plan *plan)
{
	unsigned int return_kinds = 0;

	for (__u32 syscall_index = 0; syscall_index < NR_SYSCALL_INDEXES; syscall_index++) {
		enum probe_point point = get_syscall_point(syscall_index);

		config->traits[syscall_index] = get_syscall_traits(syscall_index);
		select_probe_point(&config->syscalls[syscall_index], plan, point);
		if (config->syscalls[syscall_index].any)
			return_kinds |= BIT(probe_points[point].traits.return_kind);
	}
	/* One exec call can return as another. */
	for (__u32 syscall_index = 0; syscall_index < UNKNOWN_SYSCALL_INDEX; syscall_index++)
		config->is_selected[syscall_index % SYSCALLS_PER_ABI] |=
			config->syscalls[syscall_index].any ||
			return_kinds & BIT(RETURN_EXEC) &
				BIT(config->traits[syscall_index].return_kind);

	config->sigreturn_indexes[FRAME_RT] = get_syscall_index(POINT_SYS_rt_sigreturn, false);
	config->sigreturn_indexes[FRAME_COMPAT_RT] =
		get_syscall_index(POINT_SYS_rt_sigreturn, true);
	config->sigreturn_indexes[FRAME_COMPAT_OLD] = get_syscall_index(POINT_SYS_sigreturn, true);
	return return_kinds;
}

static void enable_thread_state(struct session *session)
{
	__u32 limit = session->plan->max_threads;
	struct config *config = session->config;
	struct systally_bpf *bpf = session->bpf;

	config->has_threads = true;
	config->thread_table_size = BIT(floor_log2(MIN(limit, MAX_THREAD_TABLE_SIZE)));
	enable_map(bpf->maps.thread_table);
	enable_map(bpf->maps.threads);
	bpf_map__set_max_entries(bpf->maps.thread_table, config->thread_table_size + 1);
	bpf_map__set_max_entries(bpf->maps.threads, limit);
	enable_program(bpf->progs.handle_exec_tid);
	enable_program(bpf->progs.handle_task_exit);
}

static bool can_use_count_only(const struct session *session)
{
	const struct config *config = session->config;
	const struct tally *tally = session->plan->tallies;
	bool by_syscall_at_most = tally->nr_keys == (config->keyed[KEY_SYSCALL] ? 1 : 0);

	return config->nr_tallies == 1 && tally->source == SOURCE_SYSCALL && by_syscall_at_most &&
	       !config->timed && !config->task_filtered && !session->needs_entry_hook &&
	       !config->outcome_filtered && !config->file.inspected && !tally->hist &&
	       !tally->distinct;
}

static void enable_count_only(struct session *session)
{
	struct config *config = session->config;

	session->count_only_fast_path = true;
	enable_program(session->bpf->progs.count_only_exit);
	enable_map(session->bpf->maps.general_exit);
	enable_map(session->bpf->maps.count_only_rows);
	bpf_map__set_max_entries(session->bpf->maps.count_only_rows, 2 * config->nr_cpus);
	for (__u32 syscall_index = 0; syscall_index < SYSCALLS_PER_ABI; syscall_index++) {
		__u16 flags = config->traits[syscall_index].flags;

		config->uses_count_only[syscall_index] =
			config->syscalls[syscall_index].any &&
			!(flags & (SYSCALL_DECODES_ARGUMENTS | SYSCALL_RETURNS_READY));
	}
}

static void *syscall_create(struct session *session)
{
	struct syscall_state *source = g_new0(struct syscall_state, 1);

	source->session = session;
	return source;
}

static void configure_aio(struct session *session)
{
	struct config *config = session->config;
	tallies_t tallies = config->syscalls[get_syscall_index(POINT_SYS_io_submit, false)].any;

	config->decodes_aio = tallies;
	config->aio_by_file =
		tallies & (config->needs_path | config->keyed[KEY_FD] | config->file.inspected);
	if (tallies)
		enable_map(session->bpf->maps.aio_results);
}

static int syscall_configure(void *state)
{
	struct syscall_state *source = state;
	struct session *session = source->session;
	struct config *config = session->config;
	struct systally_bpf *bpf = session->bpf;
	tallies_t tallies = config->by_source[SOURCE_SYSCALL];
	bool entry = tallies && (config->timed & tallies || session->needs_entry_hook);
	unsigned int return_kinds = select_syscalls(config, session->plan);

	if (entry || session->needs_threads || config->task_filtered & tallies)
		enable_thread_state(session);
	configure_aio(session);
	if (can_use_count_only(session))
		enable_count_only(session);
	if (tallies)
		enable_program(bpf->progs.handle_sys_exit);
	if (entry)
		enable_program(bpf->progs.handle_sys_enter);
	if ((entry || config->path.uses_namei_hooks) && kernel_needs_kprobes(&session->kernel))
		enable_program(bpf->progs.find_entry_miss_counter);
	source->uses_fentry = tallies && syscall_fentry_configure(session, &source->functions);
	if (tallies)
		configure_in_flight_scan(session);

	if (config->tracks_waits) {
		enable_program(bpf->progs.handle_sched_switch);
		enable_program(bpf->progs.handle_sched_wakeup);
	}

	config->counts_exits = return_kinds & BIT(RETURN_EXIT);
	if (config->counts_exits)
		enable_program(bpf->progs.handle_task_exit);
	if (return_kinds & BIT(RETURN_EXEC))
		enable_program(bpf->progs.handle_exec_commit);
	if (return_kinds & BIT(RETURN_SIGRETURN))
		enable_program(bpf->progs.handle_signal);
	return 0;
}

/* BPF can read TAI but not the wall clock, which absolute sleeps use. */
static int update_tai_offset(void *state, __u32 generation)
{
	struct session *session = ((struct syscall_state *)state)->session;
	struct timespec wall, tai;

	clock_gettime(CLOCK_REALTIME, &wall);
	clock_gettime(CLOCK_TAI, &tai);
	session->state->tai_offset_ns =
		(tai.tv_sec - wall.tv_sec - (tai.tv_nsec < wall.tv_nsec)) * (__s64)NS_PER_SEC;
	return 0;
}

/* The program whose skipped runs can leave a thread with the state of an earlier call. */
static const struct bpf_program *get_resetting_program(const struct session *session)
{
	const struct systally_bpf *bpf = session->bpf;

	if (session->config->path.uses_namei_hooks && !session->config->path.needs_entry_state)
		return session->count_only_fast_path ? bpf->progs.count_only_exit :
						       bpf->progs.handle_sys_exit;
	return bpf->progs.handle_sys_enter;
}

static int find_entry_miss_counter(struct session *session)
{
	const struct bpf_program *finder = session->bpf->progs.find_entry_miss_counter;
	__u64 entry_fd = bpf_program__fd(
		session_get_loaded_program(session, get_resetting_program(session)));
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &entry_fd, .ctx_size_in = sizeof(entry_fd));

	if (bpf_program__autoload(finder) && bpf_prog_test_run_opts(bpf_program__fd(finder), &run))
		return report_errno(-errno, "cannot run %s", bpf_program__name(finder));
	return 0;
}

/* fexit misses the return of a call that is in flight already; a tracepoint does not. */
static int attach_to_syscalls(struct syscall_state *source, tallies_t tallies)
{
	struct session *session = source->session;
	int error = source->uses_fentry ? scan_in_flight_calls(session) :
					  find_entry_miss_counter(session);

	for_each_tally(tally, session->plan)
		source->uses_fentry &= !session->state->in_flight[tally->index].calls;
	if (error || source->uses_fentry)
		return error ?: syscall_fentry_attach(session, &source->functions);
	if (session->count_only_fast_path)
		return session_set_tail_call(session, session->bpf->maps.general_exit, session->bpf->progs.handle_sys_exit) ?:
			       session_attach(session, session->bpf->progs.count_only_exit, tallies);
	return session_attach(session, session->bpf->progs.handle_sys_exit, tallies) ?:
		       session_attach(session, session->bpf->progs.handle_sys_enter, tallies);
}

/* Programs that free state are attached before those that create it: exit before entry. */
static int syscall_start(void *state)
{
	struct syscall_state *source = state;
	struct session *session = source->session;
	const struct systally_bpf *bpf = session->bpf;
	const struct bpf_program *const programs[] = {
		bpf->progs.handle_task_exit,
		bpf->progs.handle_exec_tid,
		bpf->progs.handle_exec_commit,
		bpf->progs.handle_signal,
		NULL,
	};
	tallies_t tallies = session->config->by_source[SOURCE_SYSCALL];
	int error;

	update_tai_offset(source, 0);
	if (session->config->tracks_waits) {
		error = session_attach(session, bpf->progs.handle_sched_wakeup, tallies) ?:
				session_attach(session, bpf->progs.handle_sched_switch, tallies);
		if (error)
			return error;
	}
	error = session_attach_each(session, programs, tallies) ?:
								  attach_to_syscalls(source, tallies);
	return error || !session->config->needs_path ? error : attach_path_hooks(session);
}

static int syscall_report(void *state, struct summary *summaries)
{
	return report_in_flight_calls(((struct syscall_state *)state)->session, summaries);
}

const struct component_ops syscall_component = {
	.create = syscall_create,
	.configure = syscall_configure,
	.start = syscall_start,
	.drain = update_tai_offset,
	.report = syscall_report,
	.destroy = free,
};
