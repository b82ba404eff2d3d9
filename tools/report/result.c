// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "output/format.h"
#include "report/html.h"
#include "report/result.h"

static const struct format *const shared_formats[] = {
	[REPORT_TABLE] = &format_table,	  [REPORT_JSON] = &format_json,
	[REPORT_CSV] = &format_csv,	  [REPORT_PROM] = &format_prom,
	[REPORT_FOLDED] = &format_folded,
};

/* The definition can differ from period to period, so each gets its own copy of the tally. */
static const struct summary *close_period(struct result *result, struct period *period)
{
	struct tally *tally = g_memdup2(period->summary.tally, sizeof(*tally));

	g_ptr_array_add(result->allocations, tally);
	tally->definition = (char *)period->definition;
	tally->slower_ns = period->slower_ns;
	period->summary.tally = tally;
	summary_close(&period->summary);
	return &period->summary;
}

/* Without -b, a tally whose keys changed is in several groups. */
static void note_namesakes(const struct query *query, const struct group *group,
			   struct period *period)
{
	for (size_t i = 0; i < query->groups->len; i++) {
		const struct group *other = query->groups->pdata[i];

		if (other == group || other->tally.name != group->tally.name)
			continue;
		APPEND(period->summary.notes, period->summary.nr_notes) = make_note(
			"definition", period->intervals.time,
			"tally %s is also logged with other keys or another source, which is summed separately",
			group->tally.name);
		return;
	}
}

static void add_comparison(struct result *result, struct group *group)
{
	GPtrArray *current = group->sides[SIDE_CURRENT].periods,
		  *baseline = group->sides[SIDE_BASELINE].periods;
	struct period *now, *before;

	if (!current->len || !baseline->len) {
		print_message("tally %s is not compared: %s has none of that name with its keys",
			      group->tally.name, current->len ? "the baseline" : "the window");
		return;
	}
	series_describe(&group->sides[SIDE_BASELINE]);
	now = current->pdata[0];
	before = baseline->pdata[0];
	if (now->definition != before->definition && now->definition && before->definition)
		APPEND(before->summary.notes, before->summary.nr_notes) =
			make_note("definition", before->intervals.time, "was %s, and is now %s",
				  before->definition, now->definition);
	comparison_init(&result->comparisons[result->comparison_count++], result->options,
			&now->summary, close_period(result, before));
}

static int compare_period_indexes(const void *left, const void *right)
{
	const struct period *a = *(struct period *const *)left, *b = *(struct period *const *)right;

	return (a->index > b->index) - (a->index < b->index);
}

int result_init(struct result *result, struct query *query)
{
	g_autoptr(GPtrArray) periods = g_ptr_array_new();

	*result = (struct result){
		.options = query->options,
		.groups = query->groups,
		.comparisons = g_new(struct comparison, query->groups->len),
		.allocations = g_ptr_array_new_with_free_func(free),
	};
	for (size_t i = 0; i < query->groups->len; i++) {
		struct group *group = query->groups->pdata[i];
		struct series *series = &group->sides[SIDE_CURRENT];

		series_describe(series);
		for (size_t index = 0; index < series->periods->len; index++) {
			if (!index)
				note_namesakes(query, group, series->periods->pdata[0]);
			close_period(result, series->periods->pdata[index]);
			g_ptr_array_add(periods, series->periods->pdata[index]);
		}
		if (query->options->compares)
			add_comparison(result, group);
	}
	g_ptr_array_sort(periods, compare_period_indexes); /* stable */
	result->summaries = g_new(struct summary, periods->len);
	for (; result->summary_count < periods->len; result->summary_count++)
		result->summaries[result->summary_count] =
			((struct period *)periods->pdata[result->summary_count])->summary;
	if (query->options->compares && !result->comparison_count)
		return report_error(
			"there is nothing to compare; -b can give both sides the same keys");
	return 0;
}

void result_free(struct result *result)
{
	for (size_t i = 0; i < result->comparison_count; i++)
		comparison_free(&result->comparisons[i]);
	free(result->comparisons);
	free(result->summaries);
	g_ptr_array_unref(result->allocations);
}

static void print_notes(const char *prefix, const struct summary *summary)
{
	g_autofree char *health = summary_format_health(summary);

	for (size_t i = 0; i < summary->nr_notes; i++)
		print_message("%stally %s: %s: %s", prefix, summary->tally->name,
			      summary->notes[i].kind, summary->notes[i].text);
	if (summary_is_partial(summary))
		print_message("%stally %s is partial: %s", prefix, summary->tally->name, health);
}

static void write_format(FILE *out, const struct result *result)
{
	const struct options *options = result->options;
	struct winsize terminal = {};

	__fsetlocking(out, FSETLOCKING_BYCALLER);
	ioctl(fileno(out), TIOCGWINSZ, &terminal);
	if (options->format == REPORT_HTML)
		write_html(out, result);
	else if (options->compares)
		write_comparisons(out, options, result->comparisons, result->comparison_count,
				  terminal.ws_col);
	else
		shared_formats[options->format]->write(
			out, &(struct report){ .summaries = result->summaries,
					       .nr_summaries = result->summary_count,
					       .first = true,
					       .width = terminal.ws_col });

	/* The other formats have no place for notes. */
	if (options->format == REPORT_TABLE || options->format == REPORT_JSON ||
	    options->format == REPORT_HTML)
		return;
	for (size_t i = 0; i < result->summary_count; i++)
		print_notes("", &result->summaries[i]);
	for (size_t i = 0; i < result->comparison_count; i++)
		print_notes("baseline: ", result->comparisons[i].sides[SIDE_BASELINE]);
}

static int write_and_close(FILE *out, const struct result *result)
{
	int error;

	if (!out)
		return -errno;
	write_format(out, result);
	error = fflush(out) || ferror(out) ? -(errno ?: EIO) : 0;
	return fclose(out) && !error ? -errno : error;
}

/* A new file is private, like a log, since it can hold other users' paths. */
static int replace_file(const struct result *result, const char *path, mode_t mode)
{
	g_autofree char *target = realpath(path, NULL) ?: g_strdup(path);
	g_autofree char *temporary = g_strconcat(target, ".XXXXXX", NULL);
	int fd = mkostemp(temporary, O_CLOEXEC), error;

	if (fd < 0)
		return -errno;
	fchmod(fd, mode);
	error = write_and_close(fdopen(fd, "w"), result);
	if (!error && rename(temporary, target))
		error = -errno;
	if (error)
		unlink(temporary);
	return error;
}

int result_write(const struct result *result)
{
	const char *path = result->options->output;
	struct stat status = { .st_mode = S_IFREG | 0600 };
	int error;

	if (!path)
		error = write_and_close(stdout, result);
	else if (!stat(path, &status) && !S_ISREG(status.st_mode))
		error = write_and_close(fopen(path, "we"), result);
	else
		error = replace_file(result, path, status.st_mode & ACCESSPERMS);
	return error ? report_errno(error, "cannot write to %s", path ?: "standard output") : 0;
}
