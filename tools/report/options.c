// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "report/options.h"

#define TABLE_TOP 20
#define HTML_TOP  100

static const char *const format_names[] = {
	[REPORT_TABLE] = "table", [REPORT_JSON] = "json",     [REPORT_CSV] = "csv",
	[REPORT_PROM] = "prom",	  [REPORT_FOLDED] = "folded", [REPORT_HTML] = "html",
};

/* The values as typed. */
struct arguments {
	char *since, *until, *baseline, *by, *every, *format, *sort, *top;
	char **tallies, **filters;
	gboolean hist, live, list_keys, version;
};

static void free_arguments(struct arguments *arguments)
{
	char *strings[] = {
		arguments->since, arguments->until,  arguments->baseline, arguments->by,
		arguments->every, arguments->format, arguments->sort,	  arguments->top
	};

	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		free(strings[i]);
	g_strfreev(arguments->tallies);
	g_strfreev(arguments->filters);
}

/* Every value is declared a file name, which GLib does not convert from the locale's encoding. */
static int read_arguments(struct arguments *typed, struct options *options, int argc, char **argv)
{
	const GOptionArg one = G_OPTION_ARG_FILENAME, many = G_OPTION_ARG_FILENAME_ARRAY,
			 none = G_OPTION_ARG_NONE;
	/* clang-format off */
	const GOptionEntry entries[] = {
		{ "since",     'S', 0, one,  &typed->since, "Start at TIME: 03:00, \"2027-01-02 03:00\", -1h, yesterday", "TIME" },
		{ "until",     'U', 0, one,  &typed->until, "End at TIME", "TIME" },
		{ "tally",     0,   0, many, &typed->tallies, "Only these tallies", "NAME" },
		{ "where",     0,   0, many, &typed->filters, "Only rows that match; also KEY!=PATTERN", "KEY=PATTERN" },
		{ "by",        'b', 0, one,  &typed->by, "Regroup by logged keys, host, dir:N, ext, or none", "KEYS" },
		{ "every",     0,   0, one,  &typed->every, "One summary for each period of this length", "TIME" },
		{ "baseline",  0,   0, one,  &typed->baseline, "Compare with this window", "FROM..TO" },
		{ "diff",      0,   0, many, &options->baseline_logs, "Compare with this log", "LOG" },
		{ "format",    'f', 0, one,  &typed->format, "table, json, csv, prom, folded or html", "FORMAT" },
		{ "output",    'o', 0, one,  &options->output, "Replace FILE", "FILE" },
		{ "sort",      0,   0, one,  &typed->sort, "Order rows by calls, time, mean, p99 or another counter", "COLUMN" },
		{ "top",       0,   0, one,  &typed->top, "Show N rows; 0 for all", "N" },
		{ "hist",      0,   0, none, &typed->hist, "Show histograms", NULL },
		{ "live",      0,   0, none, &typed->live, "Follow the input, or step through a log, in the terminal", NULL },
		{ "list-keys", 0,   0, none, &typed->list_keys, "List the keys", NULL },
		{ "version",   0,   0, none, &typed->version, "Print the version", NULL },
		{ G_OPTION_REMAINING, 0, 0, many, &options->logs, NULL, "[LOG...]" },
		{},
	};
	/* clang-format on */
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autoptr(GError) error = NULL;

	g_option_context_set_summary(
		context,
		"Sums, regroups and compares the JSON logs of systally: plain, gzip or zstd.\nReads standard input if no LOG is given.");
	g_option_context_add_main_entries(context, entries, NULL);
	if (!g_option_context_parse(context, &argc, &argv, &error))
		return report_error("%s; see --help", error->message);
	return 0;
}

/* Leaves an end of @range alone if its text is NULL or empty. */
static int set_time_range(struct time_range *range, const char *option, const char *from,
			  const char *to)
{
	__s64 now = g_get_real_time() * 1000;
	const char *invalid = NULL;

	if (to && *to && !parse_time(to, now, &range->end))
		invalid = to;
	if (from && *from && !parse_time(from, now, &range->start))
		invalid = from;
	if (invalid)
		return report_error(
			"%s: '%s' is not a time such as 03:00, \"2027-01-02 03:00\", -1h or yesterday",
			option, invalid);
	if (range->start >= range->end)
		return report_error("%s: '%s' is not before '%s'", option, from, to);
	return 0;
}

static int set_times(struct options *options, const struct arguments *typed)
{
	g_auto(GStrv) ends = g_strsplit(typed->baseline ?: "..", "..", 2);

	options->window = options->baseline = ALL_TIME;
	options->compares = typed->baseline || options->baseline_logs;
	if (g_strv_length(ends) != 2)
		return report_error("--baseline %s: expected FROM..TO", typed->baseline);
	if (typed->every && (!parse_time_span(typed->every, &options->every_ns) ||
			     options->every_ns < (__s64)NS_PER_MS))
		return report_error("--every %s: expected a length of at least 1ms, such as 10m",
				    typed->every);
	return set_time_range(&options->window, "--since and --until", typed->since, typed->until) ?:
		       set_time_range(&options->baseline, "--baseline", ends[0], ends[1]);
}

static int set_keys(struct options *options, const char *list)
{
	g_auto(GStrv) names = g_strsplit(list, ",", 0);
	__u64 seen = 0;

	options->regroups = true;
	if (!strcmp(list, "none"))
		return 0;
	if (!names[0] || g_strv_length(names) > MAX_ROW_WORDS)
		return report_error("-b takes from 1 to %d keys, or none", MAX_ROW_WORDS);
	for (char **name = names; *name; name++) {
		struct key_spec *spec = &options->by[options->key_count++];
		int error = parse_key_spec("-b", g_strstrip(*name), spec);

		if (error)
			return error;
		if (seen & BIT(spec->key))
			return report_error("-b: the key %s is given twice", keys[spec->key].name);
		seen |= BIT(spec->key);
	}
	return 0;
}

static int set_selection(struct options *options, const struct arguments *typed)
{
	int error = typed->by ? set_keys(options, typed->by) : 0;

	if (typed->tallies) {
		g_autofree char *list = g_strjoinv(",", typed->tallies);

		options->tallies = g_strsplit(list, ",", 0);
	}
	for (char **text = typed->filters; text && *text && !error; text++) {
		struct row_filter filter;

		error = parse_row_filter(*text, &filter);
		if (!error)
			APPEND(options->filters, options->filter_count) = filter;
	}
	return error;
}

static int set_sort(struct options *options, const char *name)
{
	g_autofree char *with_unit = g_strconcat(name, "_ns", NULL);

	options->has_sort = true;
	for (options->sort = 0; options->sort < nr_columns; options->sort++)
		if (!strcasecmp(name, columns[options->sort].name) ||
		    !strcasecmp(with_unit, columns[options->sort].name))
			return 0;
	return report_error(
		"--sort: unknown column '%s'; try calls, errors, time, mean, p99 or bytes_read",
		name);
}

static int set_output(struct options *options, const struct arguments *typed)
{
	guint64 top;

	while (typed->format && strcmp(typed->format, format_names[options->format]) != 0)
		if (++options->format == ARRAY_SIZE(format_names))
			return report_error(
				"-f: unknown format '%s'; expected table, json, csv, prom, folded or html",
				typed->format);
	if (typed->top && !g_ascii_string_to_unsigned(typed->top, 10, 0, UINT32_MAX, &top, NULL))
		return report_error("--top %s: expected a number of rows", typed->top);
	if (typed->top)
		options->top = top;
	else if (options->format == REPORT_TABLE && !typed->live)
		options->top = TABLE_TOP;
	else if (options->format == REPORT_HTML)
		options->top = HTML_TOP;
	options->hist = typed->hist;
	options->live = typed->live;
	if (!g_strcmp0(options->output, "-"))
		g_clear_pointer(&options->output, free);
	return typed->sort ? set_sort(options, typed->sort) : 0;
}

static int check_combination(const struct options *options, const struct arguments *typed)
{
	const char *format = format_names[options->format];

	if (options->live &&
	    (typed->format || typed->top || options->output || options->compares || options->hist))
		return report_error(
			"--live cannot be combined with -f, -o, --top, --hist, --baseline or --diff");
	if (options->every_ns &&
	    (options->format == REPORT_PROM || options->format == REPORT_FOLDED))
		return report_error("--every: -f %s cannot hold a time series", format);
	if (options->every_ns && options->compares && options->format != REPORT_HTML)
		return report_error("--every and a comparison can be combined only with -f html");
	if (options->compares && options->format == REPORT_PROM)
		return report_error("-f prom cannot hold a comparison");
	if (options->live && (!isatty(STDOUT_FILENO) || !strcmp(getenv("TERM") ?: "dumb", "dumb")))
		return report_error(
			"--live needs a terminal; --every prints a table for each period");
	if (!options->logs && isatty(STDIN_FILENO))
		return report_error("name a LOG, or pipe one in; see --help");
	return 0;
}

int parse_options(struct options *options, int argc, char **argv)
{
	[[gnu::cleanup(free_arguments)]] struct arguments typed = {};
	int error = read_arguments(&typed, options, argc, argv);

	if (error)
		return error;
	options->done = typed.version || typed.list_keys;
	if (typed.version)
		puts("systally-report " VERSION);
	for (enum key key = 0; typed.list_keys && key < NR_LOGGED_KEYS; key++)
		printf("%-13s %s\n", keys[key].name, keys[key].help);
	if (options->done)
		return 0;
	error = set_times(options, &typed) ?: set_selection(options, &typed);
	error = error ?: set_output(options, &typed) ?: check_combination(options, &typed);
	options->logs = options->logs ?: g_strsplit("-", ",", 0);
	return error;
}

void options_free(struct options *options)
{
	for (size_t i = 0; i < options->filter_count; i++)
		g_pattern_spec_free(options->filters[i].pattern);
	free(options->filters);
	free(options->output);
	g_strfreev(options->logs);
	g_strfreev(options->baseline_logs);
	g_strfreev(options->tallies);
}
