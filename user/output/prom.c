// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The metrics for Prometheus. Each counter comes twice: systally_NAME has a series for each row,
 * and systally_tally_NAME has each tally's total, which is there from the start.
 */
#include <string.h>

#include "base/text.h"
#include "output/exposition.h"
#include "output/format.h"
#include "output/key_text.h"
#include "plan/keys.h"
#include "summary/series.h"

#define TIME_BUCKETS_PER_DOUBLING 4

/* Few calls have the other counters, so a row has no series for one until it is above 0. */
#define ALWAYS_SHOWN                                                                               \
	(BIT(COUNT_CALLS) | BIT(COUNT_ERRORS) | BIT(COUNT_BYTES_READ) | BIT(COUNT_BYTES_WRITTEN) | \
	 BIT(COUNT_GAP) | BIT(COUNT_TIME))

#define OTHER "[other]"
#define EMPTY "[empty]"

struct writer {
	struct exposition exposition;
	const struct report *report;
	GString *value_buffer; /* for the value of one label */

	/* The counter being written. */
	const struct column *column;
	bool totals;
	struct classic_buckets bounds;
};

#define for_each_summary(summary, writer)                                              \
	for (const struct summary *summary = (writer)->report->summaries;              \
	     (summary) < (writer)->report->summaries + (writer)->report->nr_summaries; \
	     (summary)++)

static void begin_family(struct writer *writer, enum metric_type type, const char *name,
			 const char *help)
{
	writer->exposition.type = type;
	writer->exposition.name = name;
	writer->exposition.help = help;
	writer->exposition.ops->begin_family(&writer->exposition);
}

static void end_family(struct writer *writer)
{
	writer->exposition.ops->end_family(&writer->exposition);
}

static void add_label(struct writer *writer, const char *name, const char *value)
{
	writer->exposition.ops->add_label(&writer->exposition, name, value);
}

static void add_sample(struct writer *writer, sum_t value, enum unit unit)
{
	writer->exposition.ops->add_sample(&writer->exposition, value, unit);
}

static void set_tally_label(struct writer *writer, const struct tally *tally)
{
	g_string_truncate(writer->exposition.labels, 0);
	add_label(writer, "tally", tally->name);
}

/* An empty label means null, so an empty name is EMPTY. A name equal to a marker is escaped. */
static const char *format_label_value(const struct key_value *value, GString *buffer)
{
	const char *text = format_key_value(value, " < ", buffer);

	if (!text)
		return "";
	if (!strcmp(text, OTHER))
		return "\\x5bother]";
	if (!strcmp(text, EMPTY))
		return "\\x5bempty]";
	return *text ? text : EMPTY;
}

/* A NULL @row is other. */
static void set_row_labels(struct writer *writer, const struct tally *tally, const struct row *row)
{
	struct key_value values[MAX_ROW_WORDS];

	if (row)
		row_get_values(row, values);
	set_tally_label(writer, tally);
	for (size_t i = 0; i < tally->nr_keys; i++)
		add_label(writer, keys[tally->keys[i]].name,
			  row ? format_label_value(&values[i], writer->value_buffer) : OTHER);
}

static bool has_series(const struct writer *writer, const struct counts *counts)
{
	enum counter counter = writer->column->counter;

	return writer->totals || counts->count[counter] || ALWAYS_SHOWN & BIT(counter);
}

static void write_series(struct writer *writer, const struct tally *tally, const struct row *row,
			 const struct counts *counts)
{
	enum counter counter = writer->column->counter;

	if (!has_series(writer, counts))
		return;
	if (writer->totals)
		set_tally_label(writer, tally);
	else
		set_row_labels(writer, tally, row);
	if (counter == COUNT_TIME)
		writer->exposition.ops->add_histogram(&writer->exposition, counts, &writer->bounds);
	else
		add_sample(writer, counts->count[counter], writer->column->unit);
}

static void write_tally(struct writer *writer, const struct summary *summary)
{
	const struct tally *tally = summary->tally;
	struct counts counts;

	if (writer->totals || !tally->nr_keys) {
		write_series(writer, tally, NULL, &summary->total);
		return;
	}
	for (size_t i = 0; i < summary->nr_rows && has_series(writer, &summary->total); i++)
		write_series(writer, tally, summary_get_row(summary, i),
			     row_get_counts(summary->rows[i], &counts));
	write_series(writer, tally, NULL, &summary->other);
}

/* Prometheus's convention is base units, with the unit last. Returns a new string. */
static char *format_metric_name(const struct column *column, bool totals)
{
	const char *name = column->name, *prefix = totals ? "systally_tally" : "systally";

	if (column->counter == COUNT_TIME)
		return g_strdup_printf("%s_duration_seconds", prefix);
	if (column->unit == UNIT_NS)
		return g_strdup_printf("%s_%.*s_seconds_total", prefix,
				       (int)(strlen(name) - strlen("_ns")), name);
	if (g_str_has_prefix(name, "bytes_"))
		return g_strdup_printf("%s_%s_bytes_total", prefix, name + strlen("bytes_"));
	return g_strdup_printf("%s_%s_total", prefix, name);
}

/* Each bound is that of a bucket in BPF, so its count is exact. */
static void set_bounds(struct classic_buckets *bounds, unsigned int per_doubling)
{
	bounds->count = 0;
	for (__u32 bucket = get_time_bucket(BIT(FIRST_BOUND_LOG2));
	     bucket <= get_time_bucket(BIT(LAST_BOUND_LOG2));
	     bucket += TIME_BUCKETS_PER_DOUBLING / per_doubling) {
		struct classic_bucket *bound = &bounds->buckets[bounds->count++];

		bound->time_bucket = bucket;
		g_snprintf(bound->bound_text, sizeof(bound->bound_text), "%.11g",
			   (double)get_time_bucket_bound(bucket) / NS_PER_SEC);
	}
}

static void write_counter(struct writer *writer, const struct column *column, bool totals)
{
	g_autofree char *name = format_metric_name(column, totals);
	g_autofree char *help = g_strdup_printf("The field %s in systally(8), for each %s.",
						column->name, totals ? "tally" : "row");

	writer->column = column;
	writer->totals = totals;
	if (column->counter == COUNT_TIME)
		set_bounds(&writer->bounds,
			   totals ? TIME_BUCKETS_PER_DOUBLING : ROW_BOUNDS_PER_DOUBLING);
	begin_family(writer, column->counter == COUNT_TIME ? METRIC_HISTOGRAM : METRIC_COUNTER,
		     name, help);
	for_each_summary(summary, writer) if (column_applies(column, summary->tally))
		write_tally(writer, summary);
	end_family(writer);
}

static void write_lower_bounds(struct writer *writer)
{
	begin_family(writer, METRIC_GAUGE, "systally_row_is_lower_bound",
		     "1 for each row of which some calls may have been counted in [other].");
	for_each_summary(summary, writer)
	{
		for (size_t i = 0; summary->tally->nr_keys && i < summary->nr_rows; i++) {
			if (!summary_row_is_lower_bound(summary, summary_get_row(summary, i)))
				continue;
			set_row_labels(writer, summary->tally, summary->rows[i]);
			add_sample(writer, 1, UNIT_COUNT);
		}
	}
	end_family(writer);
}

static void write_health(struct writer *writer)
{
	begin_family(writer, METRIC_COUNTER, "systally_health_total",
		     "What could not be known, by reason.");
	for_each_summary(summary, writer)
	{
		for (enum health reason = 0; reason < NR_HEALTH; reason++) {
			set_tally_label(writer, summary->tally);
			add_label(writer, "reason", health_names[reason]);
			add_sample(writer, summary->health[reason], UNIT_COUNT);
		}
	}
	end_family(writer);
}

static void write_missing_scopes(struct writer *writer)
{
	begin_family(writer, METRIC_GAUGE, "systally_scope_missing",
		     "1 while the directory of a --path, or the mount of an --fs, is absent.");
	for_each_summary(summary, writer)
	{
		for (size_t i = 0; i < summary->tally->nr_scopes; i++) {
			const struct scope *scope = &summary->tally->scopes[i];

			append_sanitized_name(g_string_truncate(writer->value_buffer, 0),
					      scope->argument, strlen(scope->argument));
			set_tally_label(writer, summary->tally);
			add_label(writer, "option", scope->is_fs ? "fs" : "path");
			add_label(writer, "scope", writer->value_buffer->str);
			add_sample(writer, summary->missing_scopes >> i & 1, UNIT_COUNT);
		}
	}
	end_family(writer);
}

/* Writes a gauge with a series for each tally, of those for which @condition holds. */
#define WRITE_TALLY_GAUGE(writer, name, help, condition, value, unit) \
	do {                                                          \
		begin_family(writer, METRIC_GAUGE, name, help);       \
		for_each_summary(summary, writer)                     \
		{                                                     \
			if (!(condition))                             \
				continue;                             \
			set_tally_label(writer, summary->tally);      \
			add_sample(writer, value, unit);              \
		}                                                     \
		end_family(writer);                                   \
	} while (0)

static void write_tally_gauges(struct writer *writer)
{
	WRITE_TALLY_GAUGE(writer, "systally_in_flight_calls",
			  "Selected calls that have not returned.", !summary->tally->count_only,
			  summary->in_flight.calls, UNIT_COUNT);
	WRITE_TALLY_GAUGE(writer, "systally_oldest_in_flight_seconds",
			  "Age of the oldest selected call that has not returned.",
			  !summary->tally->count_only, summary->in_flight.oldest_ns, UNIT_NS);
	WRITE_TALLY_GAUGE(
		writer, "systally_keys_withheld",
		"1 if this scrape has only the tally's totals, because its keys are private.", true,
		summary->keys_withheld, UNIT_COUNT);
}

static void write_log_backlog(struct writer *writer)
{
	begin_family(writer, METRIC_GAUGE, "systally_log_backlog_bytes",
		     "Summaries that wait in memory because the log cannot be written.");
	g_string_truncate(writer->exposition.labels, 0);
	add_sample(writer, writer->report->log_backlog_bytes, UNIT_BYTES);
	end_family(writer);
}

/* Extremes and percentiles cannot be added up across hosts. "timed" is the histogram's count. */
static bool is_metric(const struct column *column)
{
	return !(column->traits & IS_MIN_MAX) && column->counter != COUNT_TIMED;
}

static void write_metrics(FILE *out, const struct report *report, const struct exposition_ops *ops)
{
	g_autoptr(GString) labels = g_string_new(NULL);
	g_autoptr(GString) buffer = g_string_new(NULL);
	g_autoptr(GString) value_buffer = g_string_new(NULL);
	struct writer writer = {
		.exposition = { .ops = ops, .out = out, .labels = labels, .buffer = buffer },
		.report = report,
		.value_buffer = value_buffer,
	};

	for (const struct column *column = columns; column < columns + nr_columns; column++) {
		if (!is_metric(column))
			continue;
		write_counter(&writer, column, false);
		write_counter(&writer, column, true);
	}
	write_lower_bounds(&writer);
	write_missing_scopes(&writer);
	write_health(&writer);
	write_tally_gauges(&writer);
	write_log_backlog(&writer);
}

static void write_text(FILE *out, const struct report *report)
{
	write_metrics(out, report, &text_exposition);
}

void write_prom_protobuf(FILE *out, const struct report *report)
{
	write_metrics(out, report, &protobuf_exposition);
}

const struct format format_prom = {
	.name = "prom",
	.write = write_text,
	.cumulative = true,
	.shows_health = true,
};
