// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <wordexp.h>

#include "base/fd.h"
#include "cli/arguments.h"
#include "output/format.h"
#include "plan/keys.h"
#include "plans.h"
#include "summary/counts.h"

#define MAX_SHOWN 16
#define ERROR	  "error: "

/* Its messages go to the file "stderr". */
static int make_plan(struct plan *plan, const char *arguments)
{
	__autoclose int log_fd = OK(creat("stderr", 0600));
	__autoclose int saved = OK(dup(STDERR_FILENO));
	wordexp_t words;
	int err;

	ASSERT_EQ(0, wordexp(textf("systally %s", arguments), &words, WRDE_NOCMD));
	OK(dup2(log_fd, STDERR_FILENO));
	err = parse_arguments(plan, (int)words.we_wordc, words.we_wordv);
	OK(dup2(saved, STDERR_FILENO));
	return err;
}

struct plan *parse_test_plan(const char *arguments)
{
	struct plan *plan = g_malloc(sizeof(*plan));

	if (make_plan(plan, arguments))
		FAIL("%s: %s", arguments, read_text("stderr"));
	return plan;
}

static void add_points(GString *out, const struct tally *tally)
{
	static const char *const suffixes[] = { "",
						".ok",
						".error",
						".ok+error",
						".interrupted",
						".ok+interrupted",
						".error+interrupted",
						"" };
	size_t count = 0;

	for (enum probe_point point = 0; point < NR_POINTS; point++)
		count += !!tally->outcomes[point];
	if (count > MAX_SHOWN)
		g_string_append_printf(out, " many %s", source_names[tally->source]);
	for (enum probe_point point = 0; point < NR_POINTS && count <= MAX_SHOWN; point++)
		if (tally->outcomes[point])
			g_string_append_printf(out, " %s%s%s%s",
					       tally->source ? source_names[tally->source] : "",
					       tally->source ? "." : "", probe_points[point].name,
					       suffixes[tally->outcomes[point]]);
}

static void add_filters(GString *out, const struct tally *tally)
{
	static const char *const kinds[NR_TASK_FILTERS] = {
		[FILTER_PID] = "pid",		[FILTER_DESCENDANTS] = "family",
		[FILTER_TID] = "tid",		[FILTER_UID] = "uid",
		[FILTER_COMM] = "comm",		[FILTER_CGROUP] = "cgroup",
		[FILTER_COMM_PATTERN] = "comm", [FILTER_EXE] = "exe",
		[FILTER_UNIT] = "unit",		[FILTER_CONTAINER] = "container",
		[FILTER_POD] = "pod",
	};

	for (size_t i = 0; i < tally->nr_scopes; i++)
		g_string_append_printf(out, " %s=%s", tally->scopes[i].is_fs ? "fs" : "path",
				       tally->scopes[i].argument);
	for (size_t i = 0; i < tally->nr_task_filters; i++)
		g_string_append_printf(out, " %s=%s", kinds[tally->task_filters[i].kind],
				       tally->task_filters[i].name ?:
					       textf("%u", tally->task_filters[i].id));
	for (size_t i = 0; i < tally->nr_devices; i++)
		g_string_append_printf(out, " device=%s", tally->devices[i]);
	for (size_t i = 0; i < tally->nr_errnos; i++)
		g_string_append_printf(out, " errno=%u", tally->errnos[i]);
}

static void add_if(GString *out, bool differs, const char *text)
{
	if (differs)
		g_string_append(out, text);
}

static void add_tally(GString *out, const struct tally *tally, const struct plan *plan)
{
	g_string_append_printf(out, "%s%s:", out->len ? "; " : "", tally->name);
	add_points(out, tally);
	g_string_append(out, " |");
	for (size_t i = 0; i < tally->nr_keys; i++)
		g_string_append_printf(out, " %s", keys[tally->keys[i]].name);
	add_filters(out, tally);
	add_if(out, tally->dir_depth != -1, textf(" depth=%d", tally->dir_depth));
	add_if(out, tally->slower_ns, textf(" slower=%llu", tally->slower_ns));
	add_if(out, tally->count_only, " count-only");
	add_if(out, tally->hist, " hist");
	add_if(out, tally->sort, textf(" sort=%s", columns[tally->sort].name));
	add_if(out, tally->top != plan->format->default_top, textf(" top=%zu", tally->top));
	add_if(out, tally->max_rows != DEFAULT_MAX_ROWS, textf(" max-rows=%zu", tally->max_rows));
}

const char *format_test_plan(const char *arguments)
{
	GString *out = g_string_new(NULL);
	static struct plan plan;

	if (make_plan(&plan, arguments))
		return textf(ERROR "%s", read_text("stderr"));
	add_if(out, plan.action == ACTION_CHECK, " check");
	add_if(out, plan.interval_ns, textf(" interval=%llu", plan.interval_ns));
	add_if(out, plan.count, textf(" count=%llu", plan.count));
	add_if(out, plan.align, " align");
	add_if(out, plan.format != &format_table, textf(" format=%s", plan.format->name));
	add_if(out, plan.output, textf(" output=%s", plan.output));
	add_if(out, plan.listen, textf(" listen=%s", plan.listen));
	add_if(out, plan.user, textf(" user=%s", plan.user));
	add_if(out, plan.max_threads != DEFAULT_MAX_THREADS,
	       textf(" threads=%u", plan.max_threads));
	for (char **word = plan.command; word && *word; word++)
		g_string_append_printf(out, " [%s]", *word);
	for_each_tally(tally, &plan)
		add_tally(out, tally, &plan);
	plan_free(&plan);
	return out->str + (*out->str == ' ');
}

static bool is_expected(const char *text, const char *expected)
{
	if (strncmp(expected, ERROR, strlen(ERROR)) != 0)
		return !strcmp(text, expected);
	return !strncmp(text, ERROR, strlen(ERROR)) && strstr(text, expected + strlen(ERROR)) &&
	       strchr(text, '\n') == text + strlen(text) - 1; /* one line */
}

void expect_examples(const struct example *examples, size_t count)
{
	for (const struct example *example = examples; example < examples + count; example++) {
		const char *text;

		if (example->config)
			write_text("c", example->config);
		text = format_test_plan(
			textf("%s %s", example->config ? "-c c" : "", example->arguments));
		if (!is_expected(text, example->expected))
			test_report_failure(__FILE__, __LINE__,
					    "%.200s\n  with %.200s\n  gave %.300s\n   not %s",
					    example->config ?: "", example->arguments, text,
					    example->expected);
	}
}
