// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A comparison in the formats that programs read. */
#include <string.h>

#include "output/folded.h"
#include "output/format.h"
#include "output/json.h"
#include "report/compare_table.h"

/* Completes the object of a row, other or total, which @delimiter starts or continues. */
static void write_json_sides(FILE *out, char delimiter, const struct tally *tally,
			     const struct counts *current, const struct counts *baseline)
{
	write_json_counts(out, delimiter, tally, current);
	write_json_name(out, ',', "baseline");
	write_json_counts(out, '{', tally, baseline);
	fputs("}}", out);
}

/* It is a summary of the current side, in which every set of counts has a member "baseline". */
static void write_json_comparison(FILE *out, const struct comparison *comparison)
{
	const struct summary *current = comparison->sides[SIDE_CURRENT];
	const struct summary *baseline = comparison->sides[SIDE_BASELINE];
	const struct tally *tally = comparison->tally;

	write_json_head(out, current);
	write_json_name(out, ',', "baseline");
	write_json_head(out, baseline);
	write_json_tail(out, baseline);
	fputs(",\"rows\":[", out);
	for (size_t i = 0; i < comparison->change_count; i++) {
		const struct change *change = &comparison->changes[i];
		struct key_value values[MAX_ROW_WORDS];
		struct counts after, before;

		fputs(i ? ",{\"key\":" : "{\"key\":", out);
		key_unpack(change->key, values);
		write_json_key(out, tally, values);
		write_json_sides(out, ',', tally, change_get_counts(change, SIDE_CURRENT, &after),
				 change_get_counts(change, SIDE_BASELINE, &before));
	}
	fputs("],\"other\":", out);
	write_json_sides(out, '{', tally, &comparison->other[SIDE_CURRENT],
			 &comparison->other[SIDE_BASELINE]);
	fputs(",\"total\":", out);
	write_json_sides(out, '{', tally, &current->total, &baseline->total);
	write_json_tail(out, current);
	fputc('\n', out);
}

/* Each tally is two summaries, the baseline with seq 1 and the current one with seq 2. */
static void write_csv_comparisons(FILE *out, const struct comparison *comparisons, size_t count)
{
	g_autofree struct summary *summaries = g_new(struct summary, NR_SIDES * count);
	g_autoptr(GPtrArray) allocations = g_ptr_array_new_with_free_func(free);

	for (size_t i = 0; i < NR_SIDES * count; i++) {
		const struct comparison *comparison = &comparisons[i / NR_SIDES];
		enum side side = i % NR_SIDES ? SIDE_CURRENT : SIDE_BASELINE;
		struct summary *summary = &summaries[i];

		*summary = *comparison->sides[side];
		summary->seq = 1 + i % NR_SIDES;
		summary->other = comparison->other[side];
		summary->nr_rows = comparison->change_count;
		summary->rows = g_new(struct row *, summary->nr_rows);
		g_ptr_array_add(allocations, summary->rows);
		for (size_t row = 0; row < summary->nr_rows; row++) {
			const struct change *change = &comparison->changes[row];
			struct counts counts;

			summary->rows[row] = row_add(NULL, change->key,
						     change_get_counts(change, side, &counts));
			g_ptr_array_add(allocations, summary->rows[row]);
		}
	}
	format_csv.write(out, &(struct report){ .summaries = summaries,
						.nr_summaries = NR_SIDES * count,
						.first = true });
}

static void write_folded_line(FILE *out, const char *prefix, const char *levels,
			      const struct column *column, const struct counts *current,
			      const struct counts *baseline)
{
	sum_t before, after;

	get_column_value(column, baseline, &before);
	get_column_value(column, current, &after);
	if (!before && !after)
		return;
	fprintf(out, "%s%s ", prefix, levels);
	write_number(out, before);
	fputc(' ', out);
	write_number(out, after);
	fputc('\n', out);
}

/* "levels BEFORE AFTER", from which flamegraph.pl draws a differential flame graph. */
static void write_folded_comparison(FILE *out, const struct options *options,
				    const struct comparison *comparison, bool names_tally)
{
	g_autofree char *prefix =
		names_tally ? g_strconcat(comparison->tally->name, ";", NULL) : g_strdup("");
	const struct column *column = &columns[comparison->tally->sort];
	struct summary sides[NR_SIDES];
	struct comparison folded;

	for (enum side side = 0; side < NR_SIDES; side++)
		fold_summary(&sides[side], comparison->sides[side]);
	comparison_init(&folded, options, &sides[SIDE_CURRENT], &sides[SIDE_BASELINE]);
	for (size_t i = 0; i < folded.change_count; i++) {
		const struct change *change = &folded.changes[i];
		struct counts after, before;
		struct key_value levels;

		key_unpack(change->key, &levels);
		write_folded_line(out, prefix, levels.string, column,
				  change_get_counts(change, SIDE_CURRENT, &after),
				  change_get_counts(change, SIDE_BASELINE, &before));
	}
	write_folded_line(out, prefix, "[other]", column, &folded.other[SIDE_CURRENT],
			  &folded.other[SIDE_BASELINE]);
	comparison_free(&folded);
	for (enum side side = 0; side < NR_SIDES; side++)
		summary_free(&sides[side]);
}

void write_comparisons(FILE *out, const struct options *options,
		       const struct comparison *comparisons, size_t count, unsigned int width)
{
	if (options->format == REPORT_CSV) {
		write_csv_comparisons(out, comparisons, count);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		if (options->format == REPORT_JSON) {
			write_json_comparison(out, &comparisons[i]);
		} else if (options->format == REPORT_FOLDED) {
			write_folded_comparison(out, options, &comparisons[i], count > 1);
		} else {
			fputs(i ? "\n" : "", out);
			write_comparison_table(out, &comparisons[i], width);
		}
	}
}
