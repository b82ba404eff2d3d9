// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "base/text.h"
#include "output/exposition.h"

static void begin_family(struct exposition *exposition)
{
	static const char *const type_names[] = {
		[METRIC_COUNTER] = "counter",
		[METRIC_GAUGE] = "gauge",
		[METRIC_HISTOGRAM] = "histogram",
	};

	fprintf(exposition->out, "# HELP %1$s %2$s\n# TYPE %1$s %3$s\n", exposition->name,
		exposition->help, type_names[exposition->type]);
}

static void end_family(struct exposition *exposition)
{
}

/* @value is sanitised, so it has no line break. */
static void add_label(struct exposition *exposition, const char *name, const char *value)
{
	GString *labels = exposition->labels;

	g_string_append_c(labels, labels->len ? ',' : '{');
	g_string_append(labels, name);
	g_string_append(labels, "=\"");
	for (size_t length; *value; value += length) {
		if (*value == '"' || *value == '\\')
			g_string_append_c(labels, '\\');
		length = 1 + strcspn(value + 1, "\"\\");
		g_string_append_len(labels, value, (gssize)length);
	}
	g_string_append_c(labels, '"');
}

/* Puts the start of a line in the buffer, up to the last label. */
static void set_series(struct exposition *exposition, const char *suffix)
{
	g_string_assign(exposition->buffer, exposition->name);
	g_string_append(exposition->buffer, suffix);
	g_string_append_len(exposition->buffer, exposition->labels->str,
			    (gssize)exposition->labels->len);
}

/* @bound is the value of the label le, or NULL. */
static void write_line(const struct exposition *exposition, const char *bound, sum_t value,
		       enum unit unit)
{
	FILE *out = exposition->out;

	fwrite_unlocked(exposition->buffer->str, 1, exposition->buffer->len, out);
	if (bound) {
		fputs_unlocked(",le=\"", out);
		fputs_unlocked(bound, out);
	}
	fputs_unlocked(bound ? "\"} " : exposition->labels->len ? "} " : " ", out);
	(unit == UNIT_NS ? write_seconds : write_number)(out, value);
	putc_unlocked('\n', out);
}

static void add_sample(struct exposition *exposition, sum_t value, enum unit unit)
{
	set_series(exposition, "");
	write_line(exposition, NULL, value, unit);
}

static void add_histogram(struct exposition *exposition, const struct counts *counts,
			  const struct classic_buckets *bounds)
{
	struct duration_sum sum = { .counts = counts };

	set_series(exposition, "_bucket");
	for (size_t i = 0; i < bounds->count; i++)
		write_line(exposition, bounds->buckets[i].bound_text,
			   count_durations_up_to(&sum, bounds->buckets[i].time_bucket), UNIT_COUNT);
	write_line(exposition, "+Inf", counts->count[COUNT_TIMED], UNIT_COUNT);
	set_series(exposition, "_sum");
	write_line(exposition, NULL, counts->count[COUNT_TIME], UNIT_NS);
	set_series(exposition, "_count");
	write_line(exposition, NULL, counts->count[COUNT_TIMED], UNIT_COUNT);
}

const struct exposition_ops text_exposition = {
	.begin_family = begin_family,
	.end_family = end_family,
	.add_label = add_label,
	.add_sample = add_sample,
	.add_histogram = add_histogram,
};
