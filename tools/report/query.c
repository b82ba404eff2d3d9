// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "report/query.h"

#define UNLIMITED_ROWS	   (SIZE_MAX / 2)
#define PROGRESS_PERIOD_NS (250 * NS_PER_MS)

static void free_group(void *pointer)
{
	struct group *group = pointer;

	for (enum side side = 0; side < NR_SIDES; side++) {
		coverage_free(&group->sides[side].coverage);
		g_ptr_array_unref(group->sides[side].periods);
	}
	timeline_free(&group->timeline);
	free(group);
}

static struct group *add_group(struct query *query, const struct log_record *record,
			       const enum key *by, size_t key_count)
{
	const struct options *options = query->options;
	struct group *group = g_new0(struct group, 1);

	group->tally = (struct tally){
		.name = (char *)record->name,
		.source = record->source,
		.nr_keys = key_count,
		.hist = options->hist,
		.sort = options->sort,
		.top = options->compares ? 0 : options->top, /* a comparison has its own order */
		.max_rows = UNLIMITED_ROWS,
	};
	memcpy(group->tally.keys, by, key_count * sizeof(*by));
	for (enum side side = 0; side < NR_SIDES; side++) {
		coverage_init(&group->sides[side].coverage);
		group->sides[side].periods = g_ptr_array_new_with_free_func(period_free);
	}
	timeline_init(&group->timeline, options->every_ns);
	g_ptr_array_add(query->groups, group);
	return group;
}

static struct group *get_group(struct query *query, const struct log_record *record)
{
	const struct options *options = query->options;
	size_t key_count = options->regroups ? options->key_count : record->key_count;
	enum key by[MAX_ROW_WORDS];

	for (size_t i = 0; i < key_count; i++)
		by[i] = options->regroups ? options->by[i].key : record->by[i];
	for (size_t i = 0; i < query->groups->len; i++) {
		struct group *group = query->groups->pdata[i];
		const struct tally *tally = &group->tally;

		if (tally->name == record->name && tally->source == record->source &&
		    tally->nr_keys == key_count &&
		    !memcmp(tally->keys, by, key_count * sizeof(*by)))
			return group;
	}
	return add_group(query, record, by, key_count);
}

static void add_logged_columns(struct tally *tally, const struct log_record *record)
{
	tally->logged_columns |= record->columns & ~get_distinct_columns();
	tally->logged_histograms |= record->histograms;
	tally->count_only = true;
	for (unsigned int i = 0; i < nr_columns; i++)
		tally->count_only &=
			!(tally->logged_columns & BIT(i) && columns[i].counter == COUNT_TIMED);
	tally->logs_time_hist = !tally->count_only;
}

/* Periods start at multiples of --every, as with systally --align. */
static __s64 compute_period_index(const struct options *options, const struct log_record *record)
{
	if (options->every_ns && options->format != REPORT_HTML)
		return get_midpoint(record->time) / options->every_ns;
	return options->live ? record->time.start : 0;
}

static struct period *get_period(struct group *group, struct series *series, __s64 index)
{
	struct period **periods = (struct period **)series->periods->pdata;
	size_t low = 0, high = series->periods->len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (periods[middle]->index == index)
			return periods[middle];
		if (periods[middle]->index < index)
			low = middle + 1;
		else
			high = middle;
	}
	g_ptr_array_insert(series->periods, (int)low, period_new(&group->tally, index));
	return series->periods->pdata[low];
}

static bool is_tally_selected(struct query *query, const char *name)
{
	for (char **pattern = query->options->tallies; pattern && *pattern; pattern++)
		if (g_pattern_match_simple(*pattern, name))
			return true;
	if (query->options->tallies)
		g_hash_table_add(query->other_tallies, (char *)name);
	return !query->options->tallies;
}

/* A host that --where rejects must not add its time or its gaps. */
static bool is_host_selected(const struct options *options, const struct log_record *record)
{
	g_autofree struct row_filter *filters = g_new(struct row_filter, options->filter_count);
	g_autoptr(GString) buffer = g_string_new(NULL);
	size_t count = 0;

	for (size_t i = 0; i < options->filter_count; i++)
		if (options->filters[i].spec.key == KEY_HOST && !(record->key_mask & BIT(KEY_HOST)))
			filters[count++] = options->filters[i];
	return row_matches_filters(filters, count, record, NULL, buffer);
}

static void add_to_side(struct query *query, enum side side, const struct log_record *record)
{
	const struct options *options = query->options;
	struct series *series;
	struct counts added;
	struct group *group;

	if (!is_tally_selected(query, record->name) || !is_host_selected(options, record))
		return;
	group = get_group(query, record);
	series = &group->sides[side];
	if (!coverage_add(&series->coverage, record)) {
		query->duplicate_count++;
		return;
	}
	group->has_keys |= can_apply_options(options, record);
	group->logged_keys |= record->key_mask;
	add_logged_columns(&group->tally, record);
	period_add(get_period(group, series, compute_period_index(options, record)), options,
		   record, &added);
	if (options->format == REPORT_HTML && side == SIDE_CURRENT)
		timeline_add(&group->timeline, record, &added);
}

/*
 * An interval cannot be divided, so it belongs to the window that holds its midpoint, and adjacent
 * windows never share one. A window inside a single interval gets that interval.
 */
static bool is_in_window(struct time_range window, struct time_range time)
{
	__s64 midpoint = get_midpoint(time);

	return (window.start <= midpoint && midpoint < window.end) ||
	       (time.start <= window.start && window.end <= time.end);
}

static void add_record(void *context, const struct log_record *record)
{
	struct query *query = context;
	const struct options *options = query->options;

	if (options->compares && !options->baseline_logs &&
	    is_in_window(options->baseline, record->time)) {
		add_to_side(query, SIDE_BASELINE, record);
		/* An open-ended window is what the baseline leaves. */
		if (options->window.start == INT64_MIN)
			return;
	}
	if (is_in_window(options->window, record->time))
		add_to_side(query, SIDE_CURRENT, record);
}

static void add_baseline_record(void *context, const struct log_record *record)
{
	struct query *query = context;

	if (is_in_window(query->options->baseline, record->time))
		add_to_side(query, SIDE_BASELINE, record);
}

void query_init(struct query *query, const struct options *options)
{
	bool shares_logs = options->compares && !options->baseline_logs;

	*query = (struct query){
		.options = options,
		.groups = g_ptr_array_new_with_free_func(free_group),
		.other_tallies = g_hash_table_new(g_str_hash, g_str_equal),
	};
	query->consumers[SIDE_CURRENT] = (struct log_consumer){
		.filter.ranges = { options->window,
				   shares_logs ? options->baseline : options->window },
		.add_record = add_record,
		.context = query,
		.time_seen = NO_TIME,
	};
	query->consumers[SIDE_BASELINE] = (struct log_consumer){
		.filter.ranges = { options->baseline, options->baseline },
		.add_record = add_baseline_record,
		.context = query,
		.time_seen = NO_TIME,
	};
}

void query_free(struct query *query)
{
	g_ptr_array_unref(query->groups);
	g_hash_table_unref(query->other_tallies);
}

/* The cursor is left at the start of the line, so a message overwrites it. */
static void show_progress(const struct input *input)
{
	g_autoptr(GString) name = g_string_new(NULL);

	append_sanitized_message(name, basename(input->name));
	fprintf(stderr, "\033[Kreading %.30s: %s",
		g_str_is_ascii(name->str) ? name->str : "the log",
		format_with_unit(input->offset, UNIT_BYTES).text);
	if (input->size > 0)
		fprintf(stderr, ", %d%%",
			(int)(100 * MIN(input->offset, input->size) / input->size));
	fputc('\r', stderr);
}

/* @progress_ns is when progress is due next, or UINT64_MAX. */
static int read_log(const char *path, struct log_consumer *consumer, __u64 *progress_ns)
{
	struct log_reader *log = log_reader_open(path, consumer);
	bool shown = false;
	int status;

	if (!log)
		return -EINVAL;
	while ((status = log_reader_read(log)) > 0) {
		if (get_monotonic_ns() < *progress_ns)
			continue;
		show_progress(log_reader_get_input(log));
		*progress_ns = get_monotonic_ns() + PROGRESS_PERIOD_NS;
		shown = true;
	}
	fputs(shown ? "\033[K" : "", stderr);
	log_reader_finish(log);
	log_reader_free(log);
	return status;
}

int query_read_logs(struct query *query)
{
	char **paths[NR_SIDES] = { query->options->logs, query->options->baseline_logs };
	__u64 progress_ns =
		isatty(STDERR_FILENO) ? get_monotonic_ns() + PROGRESS_PERIOD_NS : UINT64_MAX;
	int error = 0;

	for (enum side side = 0; side < NR_SIDES; side++)
		for (char **path = paths[side]; path && *path; path++)
			error = read_log(*path, &query->consumers[side], &progress_ns) ?: error;
	if (query->duplicate_count)
		print_message("%llu summaries were in the logs twice, and are counted once",
			      query->duplicate_count);
	return error;
}

static void report_missing_keys(const struct group *group)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (enum key key = 0; key < NR_KEYS; key++)
		if (group->logged_keys & BIT(key))
			g_string_append_printf(names, "%s, ", keys[key].name);
	print_message("tally %s lacks a key of -b or --where; it has %shost", group->tally.name,
		      names->str);
}

static int report_empty_side(const struct query *query, enum side side)
{
	bool has_own_logs = side == SIDE_BASELINE && query->options->baseline_logs;
	struct time_range seen = query->consumers[has_own_logs ? side : SIDE_CURRENT].time_seen;
	g_autofree char **names =
		(char **)g_hash_table_get_keys_as_array(query->other_tallies, NULL);
	g_autofree char *list = g_strjoinv(", ", names);

	if (seen.start == INT64_MAX)
		return report_error("the %s has no summary; write one with systally -f json",
				    has_own_logs ? "log of --diff" : "input");
	if (*list && !query->groups->len)
		return report_error("no tally matches --tally; the log has %s", list);
	return report_error("no summary is selected%s; the log runs from %s",
			    side == SIDE_BASELINE ? " for the baseline" : "",
			    format_time_range(seen).text);
}

int query_check_groups(struct query *query)
{
	for (enum side side = 0; side < (query->options->compares ? NR_SIDES : 1); side++) {
		size_t period_count = 0;

		for (size_t i = 0; i < query->groups->len; i++)
			period_count +=
				((struct group *)query->groups->pdata[i])->sides[side].periods->len;
		if (!period_count)
			return report_empty_side(query, side);
	}
	for (size_t i = 0; i < query->groups->len;) {
		const struct group *group = query->groups->pdata[i];

		if (group->has_keys) {
			i++;
			continue;
		}
		report_missing_keys(group);
		g_ptr_array_remove_index(query->groups, i);
	}
	return query->groups->len ? 0 : -EINVAL;
}

/* A note belongs to the first period that ends after it starts, or else to the last. */
void series_describe(struct series *series)
{
	g_autoptr(GArray) array = NULL;
	struct note *notes;
	size_t next = 0;

	coverage_sort(&series->coverage);
	array = coverage_list_notes(&series->coverage);
	notes = (void *)array->data;
	for (size_t i = 0; i < series->periods->len; i++) {
		struct period *period = series->periods->pdata[i];
		size_t first = next;

		while (next < array->len &&
		       (i + 1 == series->periods->len ||
			(__s64)timespec_to_ns(notes[next].start) < period->intervals.time.end))
			next++;
		period_describe(period, &series->coverage, next > first ? &notes[first] : NULL,
				next - first);
		period->summary.seq = i + 1;
	}
	for (size_t i = 0; i < array->len; i++)
		free(notes[i].text);
}
