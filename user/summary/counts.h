/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A row's numbers: counters, histograms, and the columns that formats show of them. */
#pragma once

#include "base/common.h"
#include "plan/plan.h"

enum histogram { HIST_TIME, HIST_GAP, HIST_SIZE, HIST_DEPTH, NR_HISTOGRAMS };

struct bucket {
	__u64 histogram : 2;
	__u64 index : 8;
	__u64 count : 54;
};

struct counts {
	sum_t count[NR_COUNTERS]; /* COUNT_MIN is complemented in 64 bits, as in BPF */
	__u32 nr_buckets;
	/* Those in use, by histogram and index. */
	struct bucket buckets[TIME_BUCKETS + (NR_HISTOGRAMS - 1) * LOG2_BUCKETS];
};

void counts_add(struct counts *sum, const struct counts *addend);

extern const char *const histogram_names[NR_HISTOGRAMS];

/* Whether --hist shows @histogram for @tally. */
bool histogram_applies(enum histogram histogram, const struct tally *tally);

/* False if some timed calls came from a log that has no time_hist. */
bool has_time_histogram(const struct counts *counts);

/* Declares @each, and points it at the buckets of one histogram in ascending order. */
#define for_each_bucket(each, counts, kind)                               \
	for (const struct bucket *each = (counts)->buckets;               \
	     (each) < (counts)->buckets + (counts)->nr_buckets; (each)++) \
		if ((each)->histogram == (kind))

/* The largest value that @bucket holds. */
__u64 get_bucket_bound(const struct bucket *bucket);

/* Writes each bucket of @histogram by @format, which takes its bound and its count. */
void write_buckets(FILE *out, const struct counts *counts, enum histogram histogram,
		   const char *format, const char *separator);

struct column {
	const char *name;    /* in JSON and CSV, and for --sort */
	const char *heading; /* in tables; NULL to leave it out */
	enum unit unit;
	enum counter counter;	 /* its value, unless it is a percentile */
	unsigned int percentile; /* or 0 */
	__u8 sources;		 /* OF_... */
	__u8 traits;		 /* enum counter_trait */
	bool is_mean;		 /* only tables show it, since it is time_ns / timed */
};

extern const struct column columns[];
extern const unsigned int nr_columns;

static inline bool is_computed_column(const struct column *column)
{
	return column->percentile || column->is_mean;
}

/* Returns NULL if there is none of that name. */
const struct column *find_column(const char *name);

const struct column *get_counter_column(enum counter counter);

/* Whether @tally's rows have @column at all. */
bool column_applies(const struct column *column, const struct tally *tally);

/* False if the value is null: a statistic of nothing, or a percentile without a histogram. */
bool get_column_value(const struct column *column, const struct counts *counts, sum_t *value);
