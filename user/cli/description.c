// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/description.h"

#define MAX_VALUES_SHOWN 8

char *read_task_name(pid_t task)
{
	g_autofree char *self = g_file_read_link("/proc/self", NULL);
	g_autofree char *path = g_strdup_printf("/proc/%d/comm", task);
	char *name = NULL;

	/* The /proc of another PID namespace would describe another task. */
	if (self && strtol(self, NULL, 10) == getpid() &&
	    g_file_get_contents(path, &name, NULL, NULL))
		g_strchomp(name);
	return name;
}

static void append_value(GString *text, enum option_id id, const char *value)
{
	bool is_task = id == OPTION_PID || id == OPTION_TID;
	g_autofree char *name = is_task ? read_task_name((pid_t)strtol(value, NULL, 10)) : NULL;

	g_string_append_printf(text, strchr(value, ' ') ? "'%s'" : "%s", value);
	if (name)
		g_string_append_printf(text, " (%s)", name);
}

static void append_filter(GString *text, enum option_id id, const struct option_set *command_line)
{
	size_t count = 0;

	g_string_append_printf(text, "%s%s ", text->len ? " with " : "", options[id].name);
	for_each_token(value, &command_line->values[id])
		if (count++ < MAX_VALUES_SHOWN)
			append_value(g_string_append(text, count > 1 ? " or " : ""), id,
				     value->text);
	if (count > MAX_VALUES_SHOWN)
		g_string_append_printf(text, " or %zu more", count - MAX_VALUES_SHOWN);
	if (id == OPTION_PID && !option_set_get(command_line, OPTION_NO_CHILDREN))
		g_string_append(text, " and descendants");
}

static char *describe_tasks(const struct plan *plan, const struct option_set *command_line)
{
	GString *text = g_string_new(NULL);

	if (plan->command)
		g_string_append_printf(text, "%s and descendants", plan->command[0]);
	for_each_option(id)
		if ((options[id].traits & IS_TASK_FILTER) == IS_TASK_FILTER &&
		    option_set_get(command_line, id))
			append_filter(text, id, command_line);
	for_each_tally(tally, plan)
		if (!text->len && tally->nr_task_filters)
			g_string_append(text, "the processes that the config selects");
	return g_string_free(g_string_append(text, text->len ? "" : "all processes"), false);
}

/* @interval is NULL if plan->interval_ns is a default. */
static char *describe_interval(const struct plan *plan, const struct token *interval)
{
	GString *text = g_string_new("a summary ");

	if (!plan->interval_ns)
		g_string_append(text, "at the end");
	else if (!interval)
		g_string_append_printf(text, "every %gs", (double)plan->interval_ns / NS_PER_SEC);
	else
		g_string_append_printf(text, "every %s%s", interval->text,
				       isalpha(strchr(interval->text, '\0')[-1]) ? "" : "s");
	if (plan->count)
		g_string_append_printf(text, ", %llu in all", plan->count);
	return g_string_free(text, false);
}

void describe_plan(struct plan *plan, const struct option_set *command_line,
		   const struct option_set *file)
{
	plan->task_description = describe_tasks(plan, command_line);
	plan->interval_description =
		describe_interval(plan, option_set_get(command_line, OPTION_INTERVAL) ?:
						option_set_get(file, OPTION_INTERVAL));
}
