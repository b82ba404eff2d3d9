// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Fills the task filters and PID masks, and ends the run when the selected tasks have exited. */
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/pidfd.h>

#include <bpf/bpf.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/loop.h"
#include "hash.h"
#include "plan/patterns.h"
#include "sources/components.h"

struct task_filter_state {
	struct session *session;
	int target_pidfd;    /* of one selected process, or -1 */
	__u64 reported_lost; /* the part of state->lost that is in the health counts already */
};

static tallies_t get_all_tallies(const struct session *session)
{
	return BIT(session->plan->nr_tallies) - 1;
}

static bool ends_with_targets(const struct session *session)
{
	const tallies_t *filtered = session->config->filtered;

	return !session->command && (filtered[FILTER_PID] | filtered[FILTER_DESCENDANTS] |
				     filtered[FILTER_TID]) == get_all_tallies(session);
}

static void *task_filter_create(struct session *session)
{
	struct task_filter_state *filter = g_new(struct task_filter_state, 1);

	*filter = (struct task_filter_state){ .session = session, .target_pidfd = -1 };
	return filter;
}

static int task_filter_configure(void *state)
{
	struct session *session = ((struct task_filter_state *)state)->session;
	struct config *config = session->config;
	struct systally_bpf *bpf = session->bpf;
	size_t value_count = 1;

	for_each_tally(tally, session->plan) {
		value_count += tally->nr_task_filters;
		for (size_t i = 0; i < tally->nr_task_filters; i++)
			config->filtered[tally->task_filters[i].kind] |= BIT(tally->index);
	}
	config->filtered[FILTER_COMMAND] = session->command ? get_all_tallies(session) : 0;
	for (enum task_filter_kind kind = 0; kind < NR_TASK_FILTERS; kind++)
		config->task_filtered |= config->filtered[kind];

	config->cgroup_filtered = config->filtered[FILTER_CGROUP] | config->owner_filtered;

	enable_program(bpf->progs.set_pid_masks);
	enable_program(bpf->progs.handle_task_fork);
	enable_program(bpf->progs.handle_task_free);
	enable_map(bpf->maps.task_states);
	bpf_map__set_max_entries(bpf->maps.task_states,
				 MAX(session->plan->max_threads, DEFAULT_MAX_THREADS));
	enable_map(bpf->maps.filters);
	bpf_map__set_max_entries(bpf->maps.filters, value_count);
	if (ends_with_targets(session))
		enable_program(bpf->progs.find_selected_pid);
	if (config->filtered[FILTER_CGROUP] || config->keyed[KEY_CGROUP])
		enable_map(bpf->maps.cgroup_walks);
	return 0;
}

static __u64 hash_cgroup_path(__u64 hash, const char *path)
{
	while (*(path += strspn(path, "/"))) {
		__u64 name[CGROUP_NAME_WORDS] = { 0 };
		size_t length = strcspn(path, "/");

		memcpy(name, path, MIN(length, sizeof(name) - 1));
		hash = hash_cgroup_name(hash, name);
		path += length;
	}
	return hash;
}

static int add_filter(struct session *session, const struct task_filter *value, tallies_t tallies)
{
	int fd = bpf_map__fd(session->bpf->maps.filters);
	struct task_filter_key key = { .kind = value->kind };
	tallies_t existing = 0;

	if (value->kind == FILTER_COMM)
		memcpy(key.value, value->name, strnlen(value->name, TASK_NAME_SIZE - 1));
	else if (value->kind == FILTER_CGROUP)
		key.value[0] = hash_cgroup_path(session->config->seed, value->name);
	else
		key.value[0] = value->id;

	bpf_map_lookup_elem(fd, &key, &existing);
	tallies |= existing;
	if (bpf_map_update_elem(fd, &key, &tallies, BPF_ANY))
		return report_errno(-errno, "cannot store a filter");
	return 0;
}

static int add_filters(struct session *session)
{
	struct task_filter command = { .kind = FILTER_COMMAND, .id = session->command };
	int error = session->command ? add_filter(session, &command, get_all_tallies(session)) : 0;

	for_each_tally(tally, session->plan)
		for (size_t i = 0; i < tally->nr_task_filters && !error; i++)
			if (!is_pattern_filter(tally->task_filters[i].kind))
				error = add_filter(session, &tally->task_filters[i],
						   BIT(tally->index));
	return error;
}

/* Waits for any one target; when that has exited, for any other, until none is left. */
static int watch_next_target(void *context)
{
	struct task_filter_state *filter = context;
	struct session *session = filter->session;

	loop_unwatch(session->loop, filter->target_pidfd);
	close_fd(&filter->target_pidfd);
	do {
		int error;

		filter->target_pidfd = -1;
		session->state->selected_pid = 0;
		error = run_iterator(session->bpf->progs.find_selected_pid);
		if (error || !session->state->selected_pid)
			return error ?: session_mark_done(session);
		filter->target_pidfd = pidfd_open((pid_t)session->state->selected_pid, 0);
	} while (filter->target_pidfd < 0 && errno == ESRCH);

	if (filter->target_pidfd < 0)
		return report_errno(-errno, "cannot wait for process %u",
				    session->state->selected_pid);
	loop_watch(session->loop, filter->target_pidfd, POLLIN, watch_next_target, filter);
	return 0;
}

static int task_filter_start(void *state)
{
	struct session *session = ((struct task_filter_state *)state)->session;
	/* A skipped handle_task_free() changes no count: the next fork removes the stale entry. */
	int error = add_filters(session) ?:
			    session_attach(session, session->bpf->progs.handle_task_free, 0);

	if (!error)
		error = session_attach(session, session->bpf->progs.handle_task_fork, ALL_TALLIES);
	for (session->state->pid_masks_changed = true;
	     !error && session->state->pid_masks_changed;) {
		session->state->pid_masks_changed = false;
		error = run_iterator(session->bpf->progs.set_pid_masks);
	}
	if (error || !ends_with_targets(session))
		return error;
	return watch_next_target(state);
}

static int task_filter_drain(void *state, __u32 generation)
{
	struct task_filter_state *filter = state;
	struct session *session = filter->session;
	__u64 lost = session->state->lost;

	session_add_health(session, get_all_tallies(session), HEALTH_SKIPPED,
			   lost - filter->reported_lost);
	filter->reported_lost = lost;
	return 0;
}

static void task_filter_destroy(void *state)
{
	struct task_filter_state *filter = state;

	close_fd(&filter->target_pidfd);
	free(filter);
}

const struct component_ops task_filter_component = {
	.create = task_filter_create,
	.configure = task_filter_configure,
	.start = task_filter_start,
	.drain = task_filter_drain,
	.destroy = task_filter_destroy,
};
