// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include <linux/magic.h>

#include "base/memory.h"
#include "sources/syscall_in_flight.h"

void configure_in_flight_scan(struct session *session)
{
	const struct systally_bpf *bpf = session->bpf;

	strcpy(session->config->wchan_format, "%ps");
	enable_program(bpf->progs.count_in_flight);
	enable_map(bpf->maps.call_scan);
	enable_map(bpf->maps.listed_calls);
	bpf_map__set_max_entries(bpf->maps.listed_calls,
				 session->config->nr_tallies * MAX_LISTED_CALLS);
}

int scan_in_flight_calls(struct session *session)
{
	for_each_tally(tally, session->plan)
		if (tally->source == SOURCE_SYSCALL)
			session->state->in_flight[tally->index] = (struct in_flight){};
	return run_iterator(session->bpf->progs.count_in_flight);
}

/* Returns a new string, in the notation of the key file; or NULL. */
static char *format_file(const struct listed_file *file)
{
	bool is_pseudo = !file->is_attached && strlen(file->names) + 1 == file->size;
	const char *end = file->names + file->size;
	GString *path;

	if (!file->magic)
		return NULL;
	if (file->magic == PIPEFS_MAGIC || file->magic == SOCKFS_MAGIC)
		return g_strdup(file->magic == PIPEFS_MAGIC ? "[pipe]" : "[socket]");
	path = g_string_new(file->is_attached || is_pseudo ? "" : "...");
	while (end > file->names) {
		const char *start = end - 1;

		while (start > file->names && start[-1])
			start--;
		g_string_append(path, is_pseudo ? "" : "/");
		append_sanitized_name(path, start, end - 1 - start);
		end = start;
	}
	if (is_pseudo && path->str[0] != '[')
		g_string_append_c(g_string_prepend_c(path, '['), ']');
	return g_string_free(path->len ? path : g_string_append_c(path, '/'), false);
}

static int compare_ages_descending(const void *left, const void *right)
{
	const struct in_flight_call *a = left, *b = right;

	return (a->age_ns < b->age_ns) - (a->age_ns > b->age_ns);
}

static void add_listed_calls(const struct session *session, struct summary *summary,
			     const struct listed_call *calls)
{
	for (const struct listed_call *call = calls; call < calls + summary->in_flight.listed_count;
	     call++) {
		/* The kernel prints an address that it cannot name, which must not be disclosed. */
		bool has_wchan = call->wchan[0] && strncmp(call->wchan, "0x", 2) != 0;

		APPEND(summary->in_flight_calls,
		       summary->nr_in_flight_calls) = (struct in_flight_call){
			.pid = call->pid,
			.tid = call->tid,
			.comm = session_format_text_key(session, summary->tally, KEY_COMM,
							call->comm),
			.syscall = session_format_text_key(session, summary->tally, KEY_SYSCALL,
							   &call->syscall),
			.file = format_file(&call->file),
			.wchan = has_wchan ? g_strndup(call->wchan, strcspn(call->wchan, " ")) :
					     NULL,
			.age_ns = call->age_ns,
			.age_is_lower_bound = call->age_is_lower_bound,
		};
	}
	qsort(summary->in_flight_calls, summary->nr_in_flight_calls,
	      sizeof(*summary->in_flight_calls), compare_ages_descending);
}

int report_in_flight_calls(struct session *session, struct summary *summaries)
{
	const struct bpf_map *map = session->bpf->maps.listed_calls;
	int error = scan_in_flight_calls(session);

	for_each_tally(tally, session->plan) {
		struct summary *summary = &summaries[tally->index];
		struct listed_call *calls;

		if (error || tally->source != SOURCE_SYSCALL)
			continue;
		summary->in_flight = session->state->in_flight[tally->index];
		summary_clear_in_flight_calls(summary);
		if (!summary->in_flight.listed_count)
			continue;
		calls = mmap_array(map);
		add_listed_calls(session, summary, calls + (size_t)tally->index * MAX_LISTED_CALLS);
		munmap_array(map, calls);
	}
	return error;
}
