// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Tables: scaled units, only the columns that have values, and fitted to the terminal. */
#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include <libsmartcols.h>

#include "base/memory.h"
#include "base/text.h"
#include "output/calls.h"
#include "output/format.h"
#include "output/heat_map.h"
#include "output/histogram.h"
#include "output/key_text.h"
#include "output/table.h"
#include "plan/keys.h"

/* Columns of numbers are dropped until each key has this width. */
#define KEY_RESERVED_WIDTH 24
#define NUMBER_WIDTH	   7
#define RATE_WIDTH	   10
#define MAX_NOTES	   20

/* The counters that are also shown per second. */
#define RATE_COUNTERS (BIT(COUNT_CALLS) | BIT(COUNT_BYTES_READ) | BIT(COUNT_BYTES_WRITTEN))

struct view {
	const struct summary *summary;
	struct libscols_table *table;
	GString *buffer; /* for format_key_value() */
	__u64 shown;	 /* BIT(index into columns[]) */
	__u64 rates;	 /* likewise */
};

static size_t get_column_width(const struct summary *summary, const struct column *column)
{
	sum_t total;

	if (column->counter == COUNT_DISK_READ)
		return 1 + NUMBER_WIDTH + strlen(" (100%)");
	get_column_value(column, &summary->total, &total);
	return 1 + MAX(strlen(column->heading ?: column->name),
		       column->unit == UNIT_COUNT ?
			       strlen(format_with_unit(total, UNIT_COUNT).text) :
			       NUMBER_WIDTH);
}

static size_t get_keys_width(const struct view *view)
{
	const struct summary *summary = view->summary;
	size_t widths[MAX_ROW_WORDS] = { 0 }, sum = 0;

	for (size_t row = 0; row < summary->nr_rows; row++) {
		struct key_value values[MAX_ROW_WORDS];

		row_get_values(summary_get_row(summary, row), values);
		for (size_t i = 0; i < summary->tally->nr_keys; i++) {
			size_t width = strlen(format_key_value(&values[i], "", view->buffer) ?: "");

			widths[i] = MAX(widths[i], width);
		}
	}
	for (size_t i = 0; i < MAX(summary->tally->nr_keys, 1); i++)
		sum += 1 + MIN(MAX(widths[i], i ? 4 : strlen("[other]")), KEY_RESERVED_WIDTH);
	return sum;
}

/* Returns 0 for a column that is not shown. A narrow terminal drops the lowest first. */
static int get_column_priority(const struct summary *summary, unsigned int index)
{
	const struct column *column = &columns[index];
	sum_t total;

	if (index == summary->tally->sort || column->counter == COUNT_CALLS)
		return 4;
	get_column_value(column, &summary->total, &total);
	if (!column->heading || !column_applies(column, summary->tally) ||
	    !(total || column->traits & IS_ALWAYS_SHOWN))
		return 0;
	if (column->traits & IS_DISTINCT)
		return 3;
	if (column->percentile && !has_time_histogram(&summary->total))
		return 1;
	if (column->counter == COUNT_GAP || column->counter == COUNT_INTERRUPTED)
		return 1;
	return column->traits & IS_ALWAYS_SHOWN && !(column->traits & IS_MIN_MAX) ? 3 : 2;
}

/* Returns the width in use after adding the rates of the shown columns among @counters. */
static size_t choose_rates(struct view *view, __u64 counters, size_t used, unsigned int width)
{
	for (unsigned int i = 0; i < nr_columns; i++) {
		if (!(view->shown & BIT(i)) || !(counters & BIT(columns[i].counter)) ||
		    (width && used + RATE_WIDTH > width))
			continue;
		view->rates |= BIT(i);
		used += RATE_WIDTH;
	}
	return used;
}

static void choose_columns(struct view *view, unsigned int width)
{
	size_t used = width ? get_keys_width(view) : 0;

	if (view->summary->tally->slowest)
		used += KEY_RESERVED_WIDTH;

	for (int priority = 4; priority > 0; priority--) {
		for (unsigned int i = 0; i < nr_columns; i++) {
			size_t column_width = get_column_width(view->summary, &columns[i]);

			if (get_column_priority(view->summary, i) != priority ||
			    (width && priority < 4 && used + column_width > width))
				continue;
			view->shown |= BIT(i);
			used += column_width;
		}
		if (priority == 3)
			used = choose_rates(view, BIT(COUNT_CALLS), used, width);
		if (priority == 2)
			used = choose_rates(view, RATE_COUNTERS & ~BIT(COUNT_CALLS), used, width);
	}
}

static struct libscols_column *add_column(struct view *view, const char *name, int flags)
{
	char heading[32] = { 0 };

	for (size_t i = 0; name[i] && i < sizeof(heading) - 1; i++)
		heading[i] = (char)toupper(name[i]);
	return check_allocation(scols_table_new_column(view->table, heading, 0, flags));
}

/* Keys, then numbers, then stacks, which take a line for each frame. */
static void add_columns(struct view *view)
{
	const struct tally *tally = view->summary->tally;

	for (size_t i = 0; i < tally->nr_keys; i++)
		if (!(keys[tally->keys[i]].traits & IS_STACK))
			add_column(view, keys[tally->keys[i]].name,
				   keys[tally->keys[i]].traits & IS_INTERNED ? SCOLS_FL_WRAP : 0);
	if (!scols_table_get_ncols(view->table))
		add_column(view, "", 0);
	for (unsigned int i = 0; i < nr_columns; i++)
		if (view->shown & BIT(i))
			add_column(view, columns[i].heading ?: columns[i].name, SCOLS_FL_RIGHT);
	for (unsigned int i = 0; i < nr_columns; i++) {
		g_autofree char *heading = g_strconcat(columns[i].heading, "/s", NULL);

		if (view->rates & BIT(i))
			check_allocation(
				scols_table_new_column(view->table, heading, 0, SCOLS_FL_RIGHT));
	}
	if (tally->slowest)
		add_column(view, "slowest", SCOLS_FL_WRAP);
	if (get_key_traits(tally) & IS_STACK)
		scols_column_set_wrapfunc(add_column(view, "stack", SCOLS_FL_WRAP),
					  scols_wrapnl_chunksize, scols_wrapnl_nextchunk, NULL);
}

/* Readahead can fetch more than was read, which counts as no hits. */
static struct short_text format_disk_reads(const struct counts *counts)
{
	double read = (double)counts->count[COUNT_BYTES_READ];
	double from_disk = (double)counts->count[COUNT_DISK_READ];
	struct short_text cell = format_with_unit(counts->count[COUNT_DISK_READ], UNIT_BYTES);
	size_t length = strlen(cell.text);

	if (read)
		snprintf(cell.text + length, sizeof(cell.text) - length, " (%.0f%%)",
			 100 * (1 - MIN(from_disk / read, 1)));
	return cell;
}

static struct short_text format_cell(const struct column *column, const struct counts *counts)
{
	sum_t value;

	if (!get_column_value(column, counts, &value) ||
	    !(value || column->traits & IS_ALWAYS_SHOWN))
		return (struct short_text){ "-" };
	if (column->counter == COUNT_DISK_READ)
		return format_disk_reads(counts);
	return format_with_unit(value, column->unit);
}

static void mark_lower_bound(struct libscols_line *line, size_t cell)
{
	const char *text = scols_cell_get_data(scols_line_get_cell(line, cell));

	scols_line_refer_data(line, cell, g_strconcat(">=", text, NULL));
}

static struct short_text format_rate_cell(const struct summary *summary,
					  const struct column *column, const struct counts *counts)
{
	sum_t amount = counts->count[column->counter];

	return format_rate(amount ? summary_get_rate(summary, amount) : NAN, column->unit);
}

static const struct slowest_call *get_line_slowest(const struct summary *summary,
						   const struct row *row,
						   const struct counts *counts)
{
	if (row)
		return summary_get_slowest(summary, row);
	return counts == &summary->other ? summary->details.other.slowest :
					   summary->details.total.slowest;
}

/* Either @row or @label is given. */
static void add_line(struct view *view, const struct row *row, const char *label,
		     const struct counts *counts)
{
	struct libscols_line *line = check_allocation(scols_table_new_line(view->table, NULL));
	const struct tally *tally = view->summary->tally;
	struct key_value values[MAX_ROW_WORDS];
	const struct key_value *stack = NULL;
	size_t cell = 0, first_number;

	if (row)
		row_get_values(row, values);
	for (size_t i = 0; i < tally->nr_keys; i++) {
		if (!(keys[tally->keys[i]].traits & IS_STACK))
			scols_line_set_data(
				line, cell++,
				row ? format_key_value(&values[i], NULL, view->buffer) ?: "-" : "");
		else if (row && values[i].type != VALUE_NULL)
			stack = &values[i];
	}
	if (label)
		scols_line_set_data(line, 0, label);

	first_number = cell = MAX(cell, 1);
	for (unsigned int i = 0; i < nr_columns; i++)
		if (view->shown & BIT(i))
			scols_line_set_data(line, cell++, format_cell(&columns[i], counts).text);
	for (unsigned int i = 0; i < nr_columns; i++)
		if (view->rates & BIT(i))
			scols_line_set_data(
				line, cell++,
				format_rate_cell(view->summary, &columns[i], counts).text);
	if (row && summary_row_is_lower_bound(view->summary, row))
		mark_lower_bound(line, first_number);
	if (tally->slowest)
		scols_line_refer_data(line, cell++,
				      format_slowest(get_line_slowest(view->summary, row, counts)));
	if (stack)
		scols_line_set_data(line, cell, format_key_value(stack, "\n", view->buffer));
}

struct libscols_table *create_table(FILE *out, unsigned int width)
{
	struct libscols_table *table = check_allocation(scols_new_table());

	scols_table_set_stream(table, out);
	scols_table_enable_noencoding(table, true);
	scols_table_set_termforce(table, width ? SCOLS_TERMFORCE_ALWAYS : SCOLS_TERMFORCE_NEVER);
	scols_table_set_termwidth(table, width);
	return table;
}

/* Names are UTF-8 in any locale, and libsmartcols never finishes wrapping text that it cannot
 * decode. */
void print_table(struct libscols_table *table)
{
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), previous = uselocale(utf8);

	scols_print_table(table);
	scols_unref_table(table);
	uselocale(previous);
	if (utf8)
		freelocale(utf8);
}

static void write_rows(FILE *out, struct view *view, unsigned int width)
{
	const struct summary *summary = view->summary;
	struct counts counts;

	view->table = create_table(out, width);
	choose_columns(view, width);
	add_columns(view);
	for (size_t i = 0; summary->tally->nr_keys && i < summary->nr_rows; i++)
		add_line(view, summary_get_row(summary, i), NULL,
			 row_get_counts(summary->rows[i], &counts));
	if (summary->other.count[COUNT_CALLS])
		add_line(view, NULL, "[other]", &summary->other);
	add_line(view, NULL, "total", &summary->total);
	print_table(view->table);
}

void write_table_title(FILE *out, const struct summary *summary)
{
	const struct tally *tally = summary->tally;
	char time[sizeof("2027-01-02 15:00:00")];
	struct tm parts;

	if (summary->host) {
		strftime(time, sizeof(time), "%F %T", localtime_r(&summary->start.tv_sec, &parts));
		fprintf(out, "%s to ", time);
	}
	strftime(time, sizeof(time), "%F %T", localtime_r(&summary->end.tv_sec, &parts));
	fprintf(out, "%s  %s", time,
		format_with_unit(summary->end_ns - summary->start_ns, UNIT_NS).text);
	if (summary->host)
		fprintf(out, "  %s", summary->host);
	if (strcmp(tally->name, "default") != 0)
		fprintf(out, "  %s", tally->name);
	if (summary->recovered)
		fputs("  recovered", out);
	if (tally->slower_ns)
		fprintf(out, "  only calls of at least %s",
			format_with_unit(tally->slower_ns, UNIT_NS).text);
	fputc('\n', out);
}

static void write_block_footer(FILE *out, const struct summary *summary)
{
	const sum_t *total = summary->total.count;
	/* A request whose issue was not seen has no queue depth, and is never sequential. */
	double issued = (double)(total[COUNT_TIMED] ?: total[COUNT_CALLS]);

	for (size_t i = 0; i < summary->nr_devices; i++) {
		const struct device_info *device = &summary->devices[i];

		fprintf(out, "%s: %s%s%s\n", device->name,
			format_with_unit(device->size_bytes, UNIT_BYTES).text,
			device->model ? ", " : "", device->model ?: "");
	}
	if (issued)
		fprintf(out, "queue depth %.1f on average, %llu at most; %.0f%% sequential%s%s\n",
			(double)total[COUNT_DEPTH_SUM] / issued, (__u64)total[COUNT_DEPTH_MAX],
			100 * (double)total[COUNT_SEQUENTIAL] / issued,
			summary->working_set_is_unknown ? "" : "; working set about ",
			summary->working_set_is_unknown ?
				"" :
				format_with_unit(summary->working_set_bytes, UNIT_BYTES).text);
	write_heat_maps(out, summary);
}

void write_table_notes(FILE *out, const char *prefix, const struct summary *summary)
{
	g_autofree char *health = summary_format_health(summary);

	for (size_t i = 0; i < MIN(summary->nr_notes, MAX_NOTES); i++)
		fprintf(out, "%s%s: %s\n", prefix, summary->notes[i].kind, summary->notes[i].text);
	if (summary->nr_notes > MAX_NOTES)
		fprintf(out, "%sand %zu more notes, which -f json lists\n", prefix,
			summary->nr_notes - MAX_NOTES);
	if (summary_is_partial(summary))
		fprintf(out, "%spartial: %s\n", prefix, health);
}

static void write_footer(FILE *out, const struct summary *summary)
{

	if (summary->in_flight.calls)
		fprintf(out, "%s in flight, the oldest for %s\n",
			format_with_unit(summary->in_flight.calls, UNIT_COUNT).text,
			format_with_unit(summary->in_flight.oldest_ns, UNIT_NS).text);
	write_in_flight_lines(out, summary);
	if (summary->tally->source == SOURCE_BLOCK)
		write_block_footer(out, summary);
	for (size_t i = 0; i < summary->nr_container_mounts; i++)
		fprintf(out, "%u:%u is mounted in container %s\n",
			summary->container_mounts[i].major, summary->container_mounts[i].minor,
			summary->container_mounts[i].container);
	write_table_notes(out, "", summary);
}

static void write_table(FILE *out, const struct report *report)
{
	g_autoptr(GString) buffer = g_string_new(NULL);

	for (size_t i = 0; i < report->nr_summaries; i++) {
		struct view view = { .summary = &report->summaries[i], .buffer = buffer };

		if (i || !report->first)
			fputc('\n', out);
		write_table_title(out, view.summary);
		write_rows(out, &view, report->width);
		write_footer(out, view.summary);
		write_histograms(out, view.summary, report->width);
	}
}

const struct format format_table = {
	.name = "table",
	.write = write_table,
	.default_top = 20,
	.shows_health = true,
};
