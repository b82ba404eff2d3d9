// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "output/histogram.h"
#include "output/key_text.h"

#define LABELS_WIDTH   30
#define MAX_BAR_LENGTH 48

static const struct {
	const char *title;
	enum unit unit;
} kinds[NR_HISTOGRAMS] = { { "duration", UNIT_NS },
			   { "gap", UNIT_NS },
			   { "size", UNIT_BYTES },
			   { "queue depth", UNIT_COUNT } };

/* One bar to a doubling. A run of empty ones is drawn as one line. */
static void draw_histogram(FILE *out, const char *name, const struct counts *counts,
			   enum histogram kind, unsigned int max_length)
{
	__u64 bars[LOG2_BUCKETS] = { 0 }, highest = 0;
	__u32 first = LOG2_BUCKETS, last = 0;

	for_each_bucket(bucket, counts, kind) {
		__u32 bar = get_log2_bucket(get_bucket_bound(bucket));

		bars[bar] += bucket->count;
		highest = MAX(highest, bars[bar]);
		first = MIN(first, bar);
		last = bar;
	}
	if (!highest || (kind == HIST_TIME && !has_time_histogram(counts)))
		return;

	fprintf(out, "\n%s: %s\n", name, kinds[kind].title);
	for (__u32 bar = first; bar <= last; bar++) {
		if (!bars[bar]) {
			/* NOLINTNEXTLINE(*ArrayBound): bars[first] is not 0, so bar > first */
			fputs(bars[bar - 1] ? "     ...\n" : "", out);
			continue;
		}
		fprintf(out, "  <= %-8s %14s |",
			format_with_unit(get_log2_bucket_bound(bar), kinds[kind].unit).text,
			format_with_unit(bars[bar], UNIT_COUNT).text);
		for (__u64 length = howmany(bars[bar] * max_length, highest); length; length--)
			fputc('#', out);
		fputc('\n', out);
	}
}

static void format_row_name(GString *name, const struct summary *summary, size_t row)
{
	g_autoptr(GString) buffer = g_string_new(NULL);
	const struct tally *tally = summary->tally;
	struct key_value values[MAX_ROW_WORDS];

	row_get_values(summary->rows[row], values);
	g_string_assign(name, tally->nr_keys ? "" : "total");
	for (size_t i = 0; i < tally->nr_keys; i++) {
		g_string_append(name, i ? " " : "");
		if (values[i].type == VALUE_STACK)
			g_string_append_printf(name, "stack %zu", row + 1);
		else
			g_string_append(name, format_key_value(&values[i], NULL, buffer) ?: "-");
	}
}

void write_histograms(FILE *out, const struct summary *summary, unsigned int width)
{
	unsigned int max_length =
		width ? MIN(MAX(width, LABELS_WIDTH + 1) - LABELS_WIDTH, MAX_BAR_LENGTH) :
			MAX_BAR_LENGTH;
	g_autoptr(GString) name = g_string_new(NULL);
	struct counts counts;

	for (size_t row = 0; summary->tally->hist && row < summary->nr_rows; row++) {
		format_row_name(name, summary, row);
		row_get_counts(summary->rows[row], &counts);
		for (enum histogram kind = 0; kind < NR_HISTOGRAMS; kind++)
			if (histogram_applies(kind, summary->tally))
				draw_histogram(out, name->str, &counts, kind, max_length);
	}
}
