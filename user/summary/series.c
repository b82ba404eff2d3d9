// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "plan/keys.h"
#include "summary/series.h"

/* With the headroom below, and the totals of 16 tallies, a scrape stays under 4 MB. */
#define DEFAULT_SCRAPE_BYTES 3000000

/* A displaced row with unreported counts is shown once more, beside the row that displaced it. */
#define WITH_HEADROOM(limit) ((limit) + (limit) / 6 + 1)

#define HALF_LIFE_SECONDS 300
#define EXPORTED_BONUS	  2

/* Upper bounds on parts of the text format. */
#define SAMPLE_BYTES	  80 /* the metric's name, the labels tally and le, and the value */
#define LABEL_BYTES	  4  /* ,="" */
#define NUMBER_BYTES	  20
#define FRAME_BYTES	  48 /* its offset, line number and punctuation */
#define FIXED_SAMPLES	  6  /* counters that every row has, and systally_row_is_lower_bound */
#define HISTOGRAM_SAMPLES ((LAST_BOUND_LOG2 - FIRST_BOUND_LOG2) * ROW_BOUNDS_PER_DOUBLING + 4)

struct contender {
	float score;
	struct row **slot;
};

static size_t count_row_samples(const struct summary *summary)
{
	size_t count = FIXED_SAMPLES + (summary->tally->count_only ? 0 : HISTOGRAM_SAMPLES);

	for (enum counter counter = COUNT_ERRORS + 1; counter < NR_COUNTERS; counter++)
		count += !is_min_max(counter) && summary->total.count[counter];
	return count;
}

/* A label value has a backslash before each quote and backslash. */
static size_t get_escaped_size(const char *bytes, size_t size)
{
	size_t escaped_size = size;

	for (size_t i = 0; i < size; i++)
		escaped_size += bytes[i] == '"' || bytes[i] == '\\';
	return escaped_size;
}

static size_t get_value_size(const struct key_value *value)
{
	size_t frame_count;

	if (value->type == VALUE_STRING)
		return get_escaped_size(value->string, strlen(value->string));
	if (value->type != VALUE_STACK)
		return value->type == VALUE_NUMBER ? NUMBER_BYTES : 0;
	free(stack_unpack_frames(&value->stack, &frame_count));
	return get_escaped_size(value->stack.frames, value->stack.frames_size) +
	       (frame_count + 1) * FRAME_BYTES;
}

/* An upper bound on one line of @row in the text format. */
static size_t get_sample_size(const struct tally *tally, const struct row *row)
{
	size_t size = SAMPLE_BYTES + strlen(tally->name);
	struct key_value values[MAX_ROW_WORDS];

	row_get_values(row, values);
	for (size_t i = 0; i < tally->nr_keys; i++)
		size += LABEL_BYTES + strlen(keys[tally->keys[i]].name) +
			get_value_size(&values[i]);
	return size;
}

static bool is_contender(const struct row *row)
{
	return row->state == SERIES_EXPORTED || row->has_new_counts;
}

/* The bytes that a series for every contender would take, or anything above the default size. */
static size_t get_demand(const struct summary *summary)
{
	size_t sample_count = count_row_samples(summary), demand = 0;

	for_each_stored_row(row, summary)
		if (demand <= DEFAULT_SCRAPE_BYTES && is_contender(row))
			demand += sample_count * get_sample_size(summary->tally, row);
	return demand;
}

/* Max-min fairness: every tally gets the same limit, the highest at which their sum fits. */
void share_scrape_size(struct summary *const *summaries, size_t count)
{
	size_t demands[MAX_TALLIES], low = 1, high = DEFAULT_SCRAPE_BYTES;

	for (size_t i = 0; i < count; i++)
		demands[i] = summaries[i]->tally->has_max_rows ? 0 : get_demand(summaries[i]);
	while (low < high) {
		size_t limit = (low + high + 1) / 2, sum = 0;

		for (size_t i = 0; i < count; i++)
			sum += MIN(demands[i], limit);
		if (sum <= DEFAULT_SCRAPE_BYTES)
			low = limit;
		else
			high = limit - 1;
	}
	for (size_t i = 0; i < count; i++)
		summaries[i]->scrape_bytes = MIN(demands[i], low);
}

void series_add_weight(const struct summary *summary, struct row *row, const struct counts *counts)
{
	const struct column *column = &columns[summary->tally->sort];
	sum_t weight;

	get_column_value(column, counts, &weight);
	if (column->traits & IS_MIN_MAX)
		row->recent_weight = fmaxf(row->recent_weight, (float)weight);
	else
		row->recent_weight += (float)weight;
	row->has_new_counts = true;
}

static int compare_scores_descending(const void *left, const void *right)
{
	const struct contender *a = left, *b = right;

	if (a->score != b->score)
		return a->score > b->score ? -1 : 1;
	return ((*b->slot)->state == SERIES_EXPORTED) - ((*a->slot)->state == SERIES_EXPORTED);
}

/* Returns a new array of all stored rows, by descending score. */
static struct contender *rank_series(const struct summary *summary,
				     float (*get_score)(const struct row *row))
{
	struct contender *ranks = g_new(struct contender, summary->nr_stored + 1), *rank = ranks;

	for (struct row **slot = summary->slots; slot < summary->slots + summary->nr_slots; slot++)
		if (*slot)
			*rank++ = (struct contender){ get_score(*slot), slot };
	qsort(ranks, rank - ranks, sizeof(*ranks), compare_scores_descending);
	return ranks;
}

static float get_eviction_score(const struct row *row)
{
	return row->state == SERIES_EXPORTED ? INFINITY : row->recent_weight + row->credit;
}

static float get_export_score(const struct row *row)
{
	return row->recent_weight * (row->state == SERIES_EXPORTED ? EXPORTED_BONUS : 1);
}

static void pass_counts_to_other(struct summary *summary, struct row *row)
{
	struct counts counts;

	if (row->state != SERIES_CANDIDATE || !row->has_new_counts)
		return;
	summary_move_to_other(summary, row_get_counts(row, &counts));
	row_clear_counts(row);
	row->is_lower_bound = true;
}

void series_evict(struct summary *summary, size_t keep)
{
	g_autofree struct contender *ranks = rank_series(summary, get_eviction_score);
	bool accumulates = !(columns[summary->tally->sort].traits & IS_MIN_MAX);

	summary->evicted_weight = accumulates ? ranks[keep].score : 0;
	for (size_t i = summary->nr_stored; i-- > keep;) {
		pass_counts_to_other(summary, *ranks[i].slot);
		summary_drop_row(summary, ranks[i].slot);
	}
}

struct usage {
	size_t row_count, bytes;
};

/* Adds a row of @bytes to @usage, unless that would exceed @limit. */
static bool try_add_row(struct usage *usage, size_t bytes, struct usage limit)
{
	if (usage->row_count >= limit.row_count || usage->bytes + bytes > limit.bytes)
		return false;
	*usage = (struct usage){ usage->row_count + 1, usage->bytes + bytes };
	return true;
}

static void decay_weights(struct summary *summary, __u64 elapsed_seconds)
{
	float factor = exp2f(-(float)elapsed_seconds / HALF_LIFE_SECONDS);

	summary->evicted_weight *= factor;
	for_each_stored_row(row, summary) {
		row->recent_weight *= factor;
		row->credit *= factor;
		row->has_new_counts = false;
	}
}

void series_select(struct summary *summary)
{
	g_autofree struct contender *ranks = rank_series(summary, get_export_score);
	g_autofree size_t *winner_bytes = g_new0(size_t, summary->nr_stored + 1);
	const struct tally *tally = summary->tally;
	struct usage limit = { tally->max_rows, summary->scrape_bytes ?: SIZE_MAX / 2 };
	struct usage winners = {}, shown = {};
	size_t sample_count = count_row_samples(summary);

	for (size_t i = 0; i < summary->nr_stored; i++) {
		struct row *row = *ranks[i].slot;
		size_t bytes = is_contender(row) ? sample_count * get_sample_size(tally, row) : 0;

		winner_bytes[i] = bytes && try_add_row(&winners, bytes, limit) ? bytes : 0;
		row->is_shown =
			row->state == SERIES_EXPORTED && (winner_bytes[i] || row->has_new_counts);
		if (row->is_shown)
			shown = (struct usage){ shown.row_count + 1, shown.bytes + bytes };
	}

	limit = (struct usage){ WITH_HEADROOM(limit.row_count), WITH_HEADROOM(limit.bytes) };
	for (size_t i = 0; i < summary->nr_stored; i++) {
		struct row *row = *ranks[i].slot;

		if (row->state == SERIES_EXPORTED) {
			row->state = winner_bytes[i] ? SERIES_EXPORTED : SERIES_SUSPENDED;
		} else if (winner_bytes[i] && try_add_row(&shown, winner_bytes[i], limit)) {
			row->state = SERIES_EXPORTED;
			row->is_shown = true;
		} else {
			pass_counts_to_other(summary, row);
		}
	}
	decay_weights(summary, summary->closed_seconds ?
				       summary->end_ns / NS_PER_SEC - summary->closed_seconds :
				       0);
}
