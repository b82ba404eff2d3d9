// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "base/error.h"
#include "cli/arguments.h"
#include "cli/reload.h"
#include "output/format.h"

static bool have_same_csv_header(const struct plan *a, const struct plan *b)
{
	g_autofree char *a_header = format_csv_header(a, false);
	g_autofree char *b_header = format_csv_header(b, false);

	return !strcmp(a_header, b_header);
}

/* Returns what differs and cannot change without a restart, or NULL. */
static const char *find_fixed_setting(const struct plan *old, const struct plan *new)
{
	if (g_strcmp0(old->listen, new->listen))
		return "listen";
	if (g_strcmp0(old->output, new->output))
		return "output";
	if (old->format != new->format)
		return "format";
	if (plan_writes_summaries(old) != plan_writes_summaries(new))
		return "whether there is an interval";
	if (new->format == &format_csv && !have_same_csv_header(old, new))
		return "the columns of the CSV output";
	return NULL;
}

struct plan *reload_plan(const struct plan *running, int argc, char **argv)
{
	struct plan *plan = plan_new();
	int error = parse_arguments(plan, argc, argv);
	const char *setting = error ? NULL : find_fixed_setting(running, plan);

	if (setting)
		error = report_error("changing %s needs a restart", setting);
	else if (!error && !plan->is_reloadable)
		error = report_error("--config is no longer a regular file");
	if (error)
		g_clear_pointer(&plan, plan_release);
	return plan;
}
