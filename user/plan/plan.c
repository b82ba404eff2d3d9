// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <stdlib.h>
#include <string.h>

#include "plan/plan.h"

int find_scope_index(const struct tally *tally, const struct scope *scope)
{
	for (size_t i = 0; i < tally->nr_scopes; i++)
		if (tally->scopes[i].is_fs == scope->is_fs &&
		    !strcmp(tally->scopes[i].argument, scope->argument))
			return (int)i;
	return -1;
}

bool tally_has_scope(const struct tally *tally, const struct scope *scope)
{
	return find_scope_index(tally, scope) >= 0;
}

bool tally_filters_types(const struct tally *tally)
{
	for (enum probe_point point = 0; point < NR_POINTS; point++)
		if (depends_on_type(tally->selections[point]))
			return true;
	return false;
}

void tally_free(struct tally *tally)
{
	for (size_t i = 0; i < tally->nr_scopes; i++)
		free(tally->scopes[i].argument);
	for (size_t i = 0; i < tally->nr_task_filters; i++)
		free(tally->task_filters[i].name);
	for (size_t i = 0; i < tally->nr_devices; i++)
		free(tally->devices[i]);
	free(tally->name);
	free(tally->definition);
	free(tally->scopes);
	free(tally->task_filters);
	free(tally->devices);
	free(tally->errnos);
}

void plan_free(struct plan *plan)
{
	for (size_t i = 0; i < plan->nr_tallies; i++)
		tally_free(&plan->tallies[i]);
	free(plan->user);
	free(plan->output);
	free(plan->listen);
	free(plan->task_description);
	free(plan->interval_description);
	free(plan->token_file);
	free(plan->tls_cert);
	free(plan->tls_key);
	*plan = (struct plan){};
}

struct plan *plan_new(void)
{
	return g_rc_box_new0(struct plan);
}

static void clear_plan(void *plan)
{
	plan_free(plan);
}

void plan_release(const struct plan *plan)
{
	if (plan)
		g_rc_box_release_full((void *)plan, clear_plan);
}

static bool selects_by_task_id(const struct tally *tally)
{
	for (size_t i = 0; i < tally->nr_task_filters; i++) {
		enum task_filter_kind kind = tally->task_filters[i].kind;

		if (kind == FILTER_PID || kind == FILTER_DESCENDANTS || kind == FILTER_TID)
			return true;
	}
	return false;
}

bool plan_is_always_on(const struct plan *plan)
{
	if (plan->listen || plan->command || plan->count)
		return plan->listen;
	for_each_tally(tally, plan)
		if (!selects_by_task_id(tally))
			return true;
	return false;
}
