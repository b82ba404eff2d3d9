// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <math.h>

#include "report/compare.h"

struct counts *change_get_counts(const struct change *change, enum side side, struct counts *counts)
{
	if (change->rows[side])
		return row_get_counts(change->rows[side], counts);
	*counts = (struct counts){};
	return counts;
}

double get_comparable_value(const struct column *column, const struct summary *summary,
			    const struct counts *counts)
{
	sum_t value;

	if (!get_column_value(column, counts, &value))
		return NAN;
	return column->traits & IS_MIN_MAX ? (double)value : summary_get_rate(summary, value);
}

struct short_text format_change(double before, double after)
{
	struct short_text out = { "-" };

	if (isnan(before) || isnan(after) || (!before && !after))
		return out;
	if (!before || !after)
		snprintf(out.text, sizeof(out.text), "%s", after ? "new" : "gone");
	else if (after >= 2 * before)
		snprintf(out.text, sizeof(out.text), "x%.*f", after < 100 * before, after / before);
	else
		snprintf(out.text, sizeof(out.text), "%+ld%%", lround(100 * (after / before - 1)));
	return out;
}

/* A null counts as 0, so a row that appears or disappears changes by its whole value. */
static double compute_difference(const struct comparison *comparison, const struct column *column,
				 const struct counts *counts)
{
	double after = get_comparable_value(column, comparison->sides[SIDE_CURRENT],
					    &counts[SIDE_CURRENT]);
	double before = get_comparable_value(column, comparison->sides[SIDE_BASELINE],
					     &counts[SIDE_BASELINE]);

	return fabs(fmax(after, 0) - fmax(before, 0));
}

static double compute_share(const struct comparison *comparison, enum counter counter,
			    const struct counts *counts)
{
	const struct column *column = get_counter_column(counter);
	double total = 0;

	for (enum side side = 0; side < NR_SIDES; side++)
		total = fmax(total,
			     summary_get_rate(comparison->sides[side],
					      comparison->sides[side]->total.count[counter]));
	return total ? compute_difference(comparison, column, counts) / total : 0;
}

/*
 * Without --sort, a change is measured as a share of the tally's calls per second plus a share of
 * its time per second. So a row ranks high if it became more frequent or slower, and a rare row
 * does not.
 */
static void add_change(struct comparison *comparison, const struct options *options,
		       const struct row *current, const struct row *baseline)
{
	struct change *change = &comparison->changes[comparison->change_count++];
	struct counts counts[NR_SIDES];

	*change = (struct change){ row_get_key(current ?: baseline), { current, baseline }, 0 };
	for (enum side side = 0; side < NR_SIDES; side++)
		change_get_counts(change, side, &counts[side]);
	if (options->has_sort)
		change->size = compute_difference(comparison, &columns[options->sort], counts);
	else
		change->size = compute_share(comparison, COUNT_CALLS, counts) +
			       compute_share(comparison, COUNT_TIME, counts);
}

static int compare_sizes_descending(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return (a->size < b->size) - (a->size > b->size) ?: key_compare(a->key, b->key);
}

void comparison_init(struct comparison *comparison, const struct options *options,
		     const struct summary *current, const struct summary *baseline)
{
	struct counts counts;

	*comparison = (struct comparison){
		.tally = current->tally,
		.sides = { current, baseline },
		.changes = g_new(struct change, current->nr_rows + baseline->nr_rows + 1),
		.other = { current->other, baseline->other },
	};
	for (size_t i = 0; i < current->nr_rows; i++)
		add_change(comparison, options, current->rows[i],
			   summary_find_row(baseline, row_get_key(current->rows[i])));
	for (size_t i = 0; i < baseline->nr_rows; i++)
		if (!summary_find_row(current, row_get_key(baseline->rows[i])))
			add_change(comparison, options, NULL, baseline->rows[i]);
	qsort(comparison->changes, comparison->change_count, sizeof(struct change),
	      compare_sizes_descending);
	while (options->top && comparison->change_count > options->top) {
		const struct change *change = &comparison->changes[--comparison->change_count];

		for (enum side side = 0; side < NR_SIDES; side++)
			counts_add(&comparison->other[side],
				   change_get_counts(change, side, &counts));
	}
}

void comparison_free(struct comparison *comparison)
{
	free(comparison->changes);
}
