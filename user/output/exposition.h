/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Prometheus's two exposition formats: text, version 0.0.4, and delimited protocol buffers. */
#pragma once

#include "summary/counts.h"

/* The values of MetricType in Prometheus's metrics.proto. */
enum metric_type { METRIC_COUNTER = 0, METRIC_GAUGE = 1, METRIC_HISTOGRAM = 4 };

struct exposition {
	const struct exposition_ops *ops;
	FILE *out;

	/* The metric family being written. */
	const char *name;
	const char *help;
	enum metric_type type;

	GString *labels; /* of the next sample, encoded; the caller empties it */
	GString *buffer; /* belongs to @ops */
};

/* The bounds of a classic histogram, without +Inf. */
struct classic_buckets {
	size_t count;
	struct classic_bucket {
		__u32 time_bucket; /* whose upper bound this is */
		char bound_text[sizeof("1.2345678901e-07")];
	} buckets[TIME_BUCKETS];
};

struct exposition_ops {
	void (*begin_family)(struct exposition *exposition);
	void (*end_family)(struct exposition *exposition);
	void (*add_label)(struct exposition *exposition, const char *name, const char *value);
	/* A value in UNIT_NS is written in seconds. */
	void (*add_sample)(struct exposition *exposition, sum_t value, enum unit unit);
	void (*add_histogram)(struct exposition *exposition, const struct counts *counts,
			      const struct classic_buckets *bounds);
};

extern const struct exposition_ops text_exposition, protobuf_exposition;

/* Adds up the durations of a struct counts, for ascending bounds. */
struct duration_sum {
	const struct counts *counts;
	__u32 next_index;
	__u64 count;
};

/* Returns the number of durations in the time buckets up to @time_bucket. */
static inline __u64 count_durations_up_to(struct duration_sum *sum, __u32 time_bucket)
{
	for (; sum->next_index < sum->counts->nr_buckets; sum->next_index++) {
		const struct bucket *bucket = &sum->counts->buckets[sum->next_index];

		if (bucket->histogram != HIST_TIME || bucket->index > time_bucket)
			break;
		sum->count += bucket->count;
	}
	return sum->count;
}
