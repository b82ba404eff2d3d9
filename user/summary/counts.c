// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>
#include <sys/param.h>

#include "summary/counts.h"

/* clang-format off */
const struct column columns[] = {
#define X(id, name, heading, unit, sources, traits) \
	{ name, heading, unit, COUNT_##id, 0, sources, traits, false },
#define P(n) { (n) ? "p" #n "_ns" : "mean_ns", (n) ? "P" #n : "MEAN", UNIT_NS, COUNT_MAX, n, \
		       FROM_ANY, IS_TIMING | IS_MIN_MAX | IS_ALWAYS_SHOWN, !(n) },
	COUNTERS(X, P)
#undef X
#undef P
};
/* clang-format on */

const unsigned int nr_columns = ARRAY_SIZE(columns);

const char *const histogram_names[NR_HISTOGRAMS] = { "time_hist", "gap_hist", "size_hist",
						     "queue_depth_hist" };

static int compare_buckets(struct bucket a, struct bucket b)
{
	return a.histogram != b.histogram ? a.histogram - b.histogram : a.index - b.index;
}

static void add_buckets(struct counts *sum, const struct counts *addend)
{
	__u32 index = 0;

	for (__u32 i = 0; i < addend->nr_buckets; i++) {
		struct bucket bucket = addend->buckets[i];

		while (index < sum->nr_buckets && compare_buckets(sum->buckets[index], bucket) < 0)
			index++;
		if (index < sum->nr_buckets && !compare_buckets(sum->buckets[index], bucket)) {
			sum->buckets[index].count += bucket.count;
			continue;
		}
		memmove(&sum->buckets[index + 1], &sum->buckets[index],
			(sum->nr_buckets++ - index) * sizeof(bucket));
		sum->buckets[index] = bucket;
	}
}

void counts_add(struct counts *sum, const struct counts *addend)
{
	for (enum counter i = 0; i < NR_COUNTERS; i++) {
		if (!is_min_max(i))
			sum->count[i] += addend->count[i];
		else if (addend->count[i] > sum->count[i])
			sum->count[i] = addend->count[i];
	}
	add_buckets(sum, addend);
}

bool histogram_applies(enum histogram histogram, const struct tally *tally)
{
	if (tally->logged_columns)
		return tally->hist && tally->logged_histograms & BIT(histogram);
	if (histogram == HIST_DEPTH)
		return tally->hist && tally->source == SOURCE_BLOCK;
	if (!tally->hist || histogram == HIST_SIZE)
		return tally->hist;
	return !tally->count_only && (histogram == HIST_TIME || tally->source == SOURCE_SYSCALL);
}

bool has_time_histogram(const struct counts *counts)
{
	sum_t count = 0;

	for_each_bucket(bucket, counts, HIST_TIME)
		count += bucket->count;
	return count >= counts->count[COUNT_TIMED];
}

__u64 get_bucket_bound(const struct bucket *bucket)
{
	return (bucket->histogram == HIST_TIME ? get_time_bucket_bound :
						 get_log2_bucket_bound)(bucket->index);
}

void write_buckets(FILE *out, const struct counts *counts, enum histogram histogram,
		   const char *format, const char *separator)
{
	const char *prefix = "";

	if (histogram == HIST_TIME && !has_time_histogram(counts))
		return;
	for_each_bucket(bucket, counts, histogram) {
		fputs_unlocked(prefix, out);
		fprintf(out, format, get_bucket_bound(bucket), (__u64)bucket->count);
		prefix = separator;
	}
}

/* Nearest rank. The harmonic mean of a bucket's ends is relatively as close to either. */
static __u64 compute_percentile(const struct counts *counts, unsigned int percent)
{
	__u64 rank = howmany(counts->count[COUNT_TIMED] * percent, 100);
	__u64 min = ~counts->count[COUNT_MIN], max = counts->count[COUNT_MAX];

	for_each_bucket(bucket, counts, HIST_TIME) {
		__u64 low, high;

		if (rank > bucket->count) {
			rank -= bucket->count;
			continue;
		}
		low = MAX(bucket->index ? get_time_bucket_bound(bucket->index - 1) + 1 : 0, min);
		high = MIN(get_time_bucket_bound(bucket->index), max);
		return low >= high ? low : ((sum_t)4 * low * high / (low + high) + 1) / 2;
	}
	return max;
}

const struct column *find_column(const char *name)
{
	for (const struct column *column = columns; column < columns + nr_columns; column++)
		if (!strcmp(column->name, name))
			return column;
	return NULL;
}

const struct column *get_counter_column(enum counter counter)
{
	const struct column *column = columns;

	while (column->counter != counter || is_computed_column(column))
		column++;
	return column;
}

bool column_applies(const struct column *column, const struct tally *tally)
{
	if (tally->logged_columns && !is_computed_column(column))
		return tally->logged_columns & BIT(column - columns);
	return column->sources & BIT(tally->source) &&
	       !(column->traits & IS_TIMING && tally->count_only) &&
	       (tally->breakdown || !(column->traits & IS_BREAKDOWN)) &&
	       (tally->distinct || !(column->traits & IS_DISTINCT));
}

bool get_column_value(const struct column *column, const struct counts *counts, sum_t *value)
{
	*value = 0;
	if (column->traits & IS_TIMING && column->traits & IS_MIN_MAX &&
	    !counts->count[COUNT_TIMED])
		return false;
	if (column->percentile && !has_time_histogram(counts))
		return false;
	if (column->is_mean)
		*value = counts->count[COUNT_TIME] / counts->count[COUNT_TIMED];
	else if (column->percentile)
		*value = compute_percentile(counts, column->percentile);
	else if (column->counter == COUNT_MIN)
		*value = (__u64)~counts->count[COUNT_MIN];
	else
		*value = counts->count[column->counter];
	return true;
}
