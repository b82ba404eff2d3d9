// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The reader's side of bpf/core/program.bpf.c: the keys exe and cmdline, and name patterns. */
#include <bpf/bpf.h>

#include "base/error.h"
#include "plan/patterns.h"
#include "sources/components.h"

static_assert(MAX_NAME_PATTERN < sizeof((struct name_pattern){}.text));

static bool is_matched_in_bpf(enum task_filter_kind kind)
{
	return kind == FILTER_COMM_PATTERN || kind == FILTER_EXE;
}

static __u32 get_list_bit(const struct tally *tally, enum pattern_list list)
{
	return BIT(tally->index + (list == COMMAND_LINE_LIST ? COMMAND_LINE_LISTS : 0));
}

/* The state is the session. */
static void *program_create(struct session *session)
{
	const struct config *config = session->config;

	return config->keyed[KEY_EXE] | config->keyed[KEY_CMDLINE] | config->filtered[FILTER_EXE] |
			       config->filtered[FILTER_COMM_PATTERN] ?
		       session :
		       NULL;
}

static void configure_patterns(struct name_config *names, const struct tally *tally)
{
	for (size_t i = 0; i < tally->nr_task_filters; i++)
		names->pattern_count += is_matched_in_bpf(tally->task_filters[i].kind);
	for (enum task_filter_kind kind = 0; kind < NR_TASK_FILTERS; kind++)
		for (enum pattern_list list = 0; is_matched_in_bpf(kind) && list < NR_PATTERN_LISTS;
		     list++)
			names->initial[kind] |= accepts_unmatched(tally, kind, list) ?
							get_list_bit(tally, list) :
							0;
}

static int program_configure(void *state)
{
	struct session *session = state;
	struct config *config = session->config;
	tallies_t needs_mm =
		config->keyed[KEY_EXE] | config->keyed[KEY_CMDLINE] | config->filtered[FILTER_EXE];
	/* The commit that moved the tracepoint before exit_mm() gave it a second argument. */
	bool loses_mm =
		kernel_count_tracepoint_arguments(&session->kernel, "sched_process_exit") < 2;

	for_each_tally(tally, session->plan) {
		configure_patterns(&config->names, tally);
		if (loses_mm && needs_mm & BIT(tally->index) &&
		    tally->outcomes[POINT_SYS_exit] | tally->outcomes[POINT_SYS_exit_group])
			config->names.saves_program_keys = session->needs_entry_hook = true;
	}
	enable_map(session->bpf->maps.name_contexts);
	enable_map(session->bpf->maps.name_cache);
	enable_map(session->bpf->maps.name_patterns);
	bpf_map__set_max_entries(session->bpf->maps.name_patterns,
				 config->names.pattern_count ?: 1);
	return 0;
}

static int program_start(void *state)
{
	struct session *session = state;
	__u32 index = 0;

	for_each_tally(tally, session->plan) {
		for (size_t i = 0; i < tally->nr_task_filters; i++) {
			const struct task_filter *filter = &tally->task_filters[i];
			struct name_pattern pattern = { .kind = filter->kind };

			if (!is_matched_in_bpf(filter->kind))
				continue;
			pattern.list = get_list_bit(tally, filter->id);
			pattern.is_negated = *filter->name == '!';
			pattern.is_basename =
				filter->kind == FILTER_EXE && !strchr(filter->name, '/');
			g_strlcpy(pattern.text, get_pattern_text(filter), sizeof(pattern.text));
			if (bpf_map_update_elem(bpf_map__fd(session->bpf->maps.name_patterns),
						&index, &pattern, BPF_ANY))
				return report_errno(-errno, "cannot store the pattern %s",
						    filter->name);
			index++;
		}
	}
	return 0;
}

const struct component_ops program_component = {
	.create = program_create,
	.configure = program_configure,
	.start = program_start,
};
