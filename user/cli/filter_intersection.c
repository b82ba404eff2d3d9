// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>
#include <unistd.h>

#include "cli/filter_intersection.h"
#include "cli/task_filter.h"
#include "plan/patterns.h"

#define UNKNOWN (-1)

/* A number in a task's status, or UNKNOWN if /proc hides it. */
static long read_status_field(const char *task, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%s/status", task);
	FILE *status = fopen(path, "re");
	long number = UNKNOWN;
	char line[256];

	if (!status)
		return UNKNOWN;
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, name, strlen(name)))
			number = strtol(line + strlen(name), NULL, 10);
	fclose(status);
	return number;
}

/* @field is "PPid:" or "Tgid:". Returns UNKNOWN if /proc belongs to another PID namespace. */
static long read_related_task(long id, const char *field)
{
	g_autofree char *task = g_strdup_printf("%ld", id);

	if (read_status_field("self", "Pid:") != getpid())
		return UNKNOWN;
	return read_status_field(task, field);
}

static bool includes_filter(const struct task_filter *outer, const struct task_filter *inner)
{
	if (outer->kind != inner->kind)
		return false;
	if (outer->kind == FILTER_CGROUP)
		return get_relative_path(inner->name, outer->name);
	/* NOLINTNEXTLINE(*NonNullParamChecker): a FILTER_COMM value has a name */
	return outer->kind == FILTER_COMM ? !strcmp(outer->name, inner->name) :
					    outer->id == inner->id;
}

static bool has_filter(const struct tally *tally, const struct task_filter *value)
{
	for (size_t i = 0; i < tally->nr_task_filters; i++)
		if (includes_filter(&tally->task_filters[i], value))
			return true;
	return false;
}

static unsigned int get_filter_kinds(const struct tally *tally)
{
	unsigned int kinds = 0;

	for (size_t i = 0; i < tally->nr_task_filters; i++)
		kinds |= BIT(tally->task_filters[i].kind);
	return kinds;
}

/* The nearest of @pid and its ancestors that @tally lists with its descendants; or 0, or UNKNOWN.
 */
static long find_listed_ancestor(const struct tally *tally, long pid)
{
	while (pid > 0 &&
	       !has_filter(tally, &(struct task_filter){ .kind = FILTER_DESCENDANTS, .id = pid }))
		pid = read_related_task(pid, "PPid:");
	return pid;
}

/* Whether @tally's filter of @value's kind accepts every task that @value does. */
static bool covers_filter(const struct tally *tally, const struct task_filter *value)
{
	return value->kind == FILTER_DESCENDANTS ? find_listed_ancestor(tally, value->id) > 0 :
						   has_filter(tally, value);
}

static void append_covered_filters(struct tally *kept, const struct tally *from,
				   const struct tally *by)
{
	unsigned int kinds = get_filter_kinds(by);

	for (size_t i = 0; i < from->nr_task_filters; i++) {
		const struct task_filter *value = &from->task_filters[i];

		if (is_pattern_filter(value->kind))
			continue;
		if ((!(kinds & BIT(value->kind)) || covers_filter(by, value)) &&
		    !has_filter(kept, value))
			append_task_filter(kept, *value);
	}
}

/* As with --probe, removals at the head of a list act on the rest of it. */
static void append_pattern_lists(struct tally *tally, const struct tally *from,
				 enum pattern_list list)
{
	for (int is_second_pass = 0; is_second_pass <= 1; is_second_pass++) {
		unsigned int kinds_with_addition = 0;

		for (size_t i = 0; i < from->nr_task_filters; i++) {
			struct task_filter pattern = from->task_filters[i];

			if (!is_pattern_filter(pattern.kind))
				continue;
			kinds_with_addition |= *pattern.name == '!' ? 0 : BIT(pattern.kind);
			pattern.id = list;
			if (kinds_with_addition & BIT(pattern.kind) ? !is_second_pass :
								      is_second_pass)
				append_task_filter(tally, pattern);
		}
	}
}

/* Descendants and cgroups are subtrees, so two values are either nested or disjoint. */
bool intersect_task_filters(struct tally *tally, const struct tally *filter)
{
	unsigned int kinds = get_filter_kinds(tally) | get_filter_kinds(filter), emptied;
	struct tally own = { .task_filters = tally->task_filters,
			     .nr_task_filters = tally->nr_task_filters };

	tally->task_filters = NULL;
	tally->nr_task_filters = 0;
	append_covered_filters(tally, &own, filter);
	append_covered_filters(tally, filter, &own);
	append_pattern_lists(tally, &own, OWN_LIST);
	append_pattern_lists(tally, filter, COMMAND_LINE_LIST);
	tally_free(&own);

	/* Even a tally that is left with nothing must end when the processes of --pid have. */
	emptied = kinds & ~get_filter_kinds(tally);
	for (size_t i = 0; i < filter->nr_task_filters; i++)
		if (emptied & BIT(filter->task_filters[i].kind))
			append_task_filter(tally, filter->task_filters[i]);
	return !emptied;
}

static bool may_accept_process(const struct tally *tally, long pid)
{
	unsigned int kinds = get_filter_kinds(tally);

	if (pid == UNKNOWN)
		return true;
	if (kinds & BIT(FILTER_PID) &&
	    !has_filter(tally, &(struct task_filter){ .kind = FILTER_PID, .id = pid }))
		return false;
	return !(kinds & BIT(FILTER_DESCENDANTS)) || find_listed_ancestor(tally, pid);
}

/* Whether @tally has values of the kind @kind, and its --pid rules out every one. */
static bool is_excluded_by_pid(const struct tally *tally, enum task_filter_kind kind)
{
	for (size_t i = 0; i < tally->nr_task_filters; i++)
		if (tally->task_filters[i].kind == kind &&
		    may_accept_process(tally,
				       read_related_task(tally->task_filters[i].id, "Tgid:")))
			return false;
	return get_filter_kinds(tally) & BIT(kind);
}

/* Only ids are compared. A task can change its name, its user and its cgroup. */
const char *find_task_filter_conflict(const struct tally *tally, bool has_command)
{
	unsigned int kinds = get_filter_kinds(tally);

	if (has_command && kinds & BIT(FILTER_TID))
		return "--tid names no thread of '-- COMMAND'";
	if (has_command && (kinds & BIT(FILTER_PID) || !may_accept_process(tally, getpid())))
		return "--pid does not include '-- COMMAND'";
	if (is_excluded_by_pid(tally, FILTER_TID))
		return "--pid includes no thread of --tid";
	if (is_excluded_by_pid(tally, FILTER_PID))
		return "its own pid and --pid have no process in common";
	return NULL;
}
