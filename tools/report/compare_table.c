// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <math.h>
#include <string.h>

#include <libsmartcols.h>

#include "base/memory.h"
#include "output/key_text.h"
#include "output/table.h"
#include "report/compare_table.h"

#define KEY_RESERVED_WIDTH 24
#define MIN_MEASURES	   2 /* even on a narrow terminal */

/* After the --sort column, in the order in which a narrow terminal keeps them. */
static const char *const measure_names[] = { "calls",  "mean_ns",    "p99_ns",
					     "errors", "bytes_read", "bytes_written" };

#define MAX_MEASURES (1 + ARRAY_SIZE(measure_names))

struct cell_builder {
	const struct comparison *comparison;
	const struct column *measures[MAX_MEASURES];
	size_t measure_count;
	GPtrArray *lines;
};

static void choose_measures(struct cell_builder *builder)
{
	const struct comparison *comparison = builder->comparison;
	const struct column *sort = &columns[comparison->tally->sort];

	builder->measures[builder->measure_count++] = sort;
	for (size_t i = 0; i < ARRAY_SIZE(measure_names); i++) {
		const struct column *column = find_column(measure_names[i]);
		bool has_value = false;

		for (enum side side = 0; side < NR_SIDES; side++)
			has_value |= get_comparable_value(column, comparison->sides[side],
							  &comparison->sides[side]->total) > 0;
		if (has_value && column != sort)
			builder->measures[builder->measure_count++] = column;
	}
}

static GPtrArray *add_line(struct cell_builder *builder)
{
	GPtrArray *line = g_ptr_array_new_with_free_func(free);

	g_ptr_array_add(builder->lines, line);
	return line;
}

static void add_headings(struct cell_builder *builder)
{
	const struct tally *tally = builder->comparison->tally;
	GPtrArray *line = add_line(builder);

	for (size_t i = 0; i < MAX(tally->nr_keys, 1); i++)
		g_ptr_array_add(line,
				g_ascii_strup(tally->nr_keys ? keys[tally->keys[i]].name : "", -1));
	for (size_t i = 0; i < builder->measure_count; i++) {
		const struct column *column = builder->measures[i];

		g_ptr_array_add(line, g_strconcat(column->heading ?: column->name,
						  column->traits & IS_MIN_MAX ? "" : "/s", NULL));
		g_ptr_array_add(line, g_strdup("NOW"));
		g_ptr_array_add(line, g_strdup("CHANGE"));
	}
}

static void add_measures(const struct cell_builder *builder, GPtrArray *line,
			 const struct counts *current, const struct counts *baseline)
{
	for (size_t i = 0; i < builder->measure_count; i++) {
		const struct column *column = builder->measures[i];
		double before = get_comparable_value(
			column, builder->comparison->sides[SIDE_BASELINE], baseline);
		double after = get_comparable_value(
			column, builder->comparison->sides[SIDE_CURRENT], current);

		g_ptr_array_add(line, g_strdup(format_rate(before, column->unit).text));
		g_ptr_array_add(line, g_strdup(format_rate(after, column->unit).text));
		g_ptr_array_add(line, g_strdup(format_change(before, after).text));
	}
}

static void add_labelled_line(struct cell_builder *builder, const char *label,
			      const struct counts *current, const struct counts *baseline)
{
	GPtrArray *line = add_line(builder);

	for (size_t i = 0; i < MAX(builder->comparison->tally->nr_keys, 1); i++)
		g_ptr_array_add(line, g_strdup(i ? "" : label));
	add_measures(builder, line, current, baseline);
}

GPtrArray *build_comparison_cells(const struct comparison *comparison)
{
	struct cell_builder builder = { .comparison = comparison };
	const struct counts *other = comparison->other;
	g_autoptr(GString) buffer = g_string_new(NULL);
	size_t key_count = comparison->tally->nr_keys;

	builder.lines = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	choose_measures(&builder);
	add_headings(&builder);
	for (size_t row = 0; key_count && row < comparison->change_count; row++) {
		const struct change *change = &comparison->changes[row];
		struct key_value values[MAX_ROW_WORDS];
		GPtrArray *line = add_line(&builder);
		struct counts current, baseline;

		key_unpack(change->key, values);
		for (size_t i = 0; i < key_count; i++)
			g_ptr_array_add(
				line, g_strdup(format_key_value(&values[i], "\n", buffer) ?: "-"));
		add_measures(&builder, line, change_get_counts(change, SIDE_CURRENT, &current),
			     change_get_counts(change, SIDE_BASELINE, &baseline));
	}
	if (other[SIDE_CURRENT].count[COUNT_CALLS] || other[SIDE_BASELINE].count[COUNT_CALLS])
		add_labelled_line(&builder, "[other]", &other[SIDE_CURRENT], &other[SIDE_BASELINE]);
	add_labelled_line(&builder, "total", &comparison->sides[SIDE_CURRENT]->total,
			  &comparison->sides[SIDE_BASELINE]->total);
	return builder.lines;
}

static const char *get_cell(const GPtrArray *lines, size_t line, size_t column)
{
	return ((const GPtrArray *)lines->pdata[line])->pdata[column];
}

/* Returns how many columns fit in @width. A measure is shown whole or not at all. */
static size_t count_fitting_columns(const GPtrArray *lines, size_t key_columns, unsigned int width)
{
	size_t column_count = ((const GPtrArray *)lines->pdata[0])->len, used = 0;

	for (size_t column = 0; width && column < column_count; column++) {
		size_t longest = 0, measure = (column - key_columns) / CELLS_PER_MEASURE;

		for (size_t line = 0; line < lines->len; line++)
			longest = MAX(longest, strlen(get_cell(lines, line, column)));
		used += 1 + MIN(longest, KEY_RESERVED_WIDTH);
		if (used > width && column >= key_columns && measure >= MIN_MEASURES)
			return key_columns + measure * CELLS_PER_MEASURE;
	}
	return column_count;
}

static void write_side(FILE *out, const char *label, const struct summary *summary)
{
	fprintf(out, "%-9s %s calls, ", label,
		format_with_unit(summary->total.count[COUNT_CALLS], UNIT_COUNT).text);
	write_table_title(out, summary);
}

void write_comparison_table(FILE *out, const struct comparison *comparison, unsigned int width)
{
	g_autoptr(GPtrArray) lines = build_comparison_cells(comparison);
	const struct tally *tally = comparison->tally;
	size_t key_columns = MAX(tally->nr_keys, 1);
	size_t column_count = count_fitting_columns(lines, key_columns, width);
	struct libscols_table *table = create_table(out, width);

	for (size_t i = 0; i < column_count; i++) {
		unsigned int traits = i < tally->nr_keys ? keys[tally->keys[i]].traits : 0;
		int flags = i >= key_columns	 ? SCOLS_FL_RIGHT :
			    traits & IS_INTERNED ? SCOLS_FL_WRAP :
						   0;
		struct libscols_column *column = check_allocation(
			scols_table_new_column(table, get_cell(lines, 0, i), 0, flags));

		if (traits & IS_STACK)
			scols_column_set_wrapfunc(column, scols_wrapnl_chunksize,
						  scols_wrapnl_nextchunk, NULL);
	}
	for (size_t row = 1; row < lines->len; row++) {
		struct libscols_line *line = check_allocation(scols_table_new_line(table, NULL));

		for (size_t i = 0; i < column_count; i++)
			scols_line_set_data(line, i, get_cell(lines, row, i));
	}
	write_side(out, "baseline:", comparison->sides[SIDE_BASELINE]);
	write_side(out, "now:", comparison->sides[SIDE_CURRENT]);
	print_table(table);
	write_table_notes(out, "baseline: ", comparison->sides[SIDE_BASELINE]);
	write_table_notes(out, "", comparison->sides[SIDE_CURRENT]);
}
