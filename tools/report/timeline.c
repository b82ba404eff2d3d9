// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/timeline.h"
#include "output/json.h"

#define MAX_POINTS 480

static const enum counter rate_counters[] = { COUNT_CALLS, COUNT_ERRORS, COUNT_BYTES_READ,
					      COUNT_BYTES_WRITTEN };

/* Hosts can have unequal numbers of intervals in a step, so each has its own rates. */
struct host_amounts {
	const char *host;
	double elapsed_ns;
	double amounts[ARRAY_SIZE(rate_counters)];
};

struct point {
	__s64 index; /* of its step */
	struct time_range time;
	bool partial;
	GArray *hosts; /* of struct host_amounts */
	struct counts counts;
};

static void free_point(void *pointer)
{
	struct point *point = pointer;

	g_array_unref(point->hosts);
	free(point);
}

void timeline_init(struct timeline *timeline, __s64 step_ns)
{
	*timeline = (struct timeline){ step_ns ?: (__s64)NS_PER_MS,
				       g_ptr_array_new_with_free_func(free_point), NULL };
}

void timeline_free(struct timeline *timeline)
{
	g_ptr_array_unref(timeline->points);
}

static void add_host_amounts(struct point *point, const struct host_amounts *addend)
{
	for (size_t i = 0; i < point->hosts->len; i++) {
		struct host_amounts *sum = &g_array_index(point->hosts, struct host_amounts, i);

		if (sum->host != addend->host)
			continue;
		sum->elapsed_ns += addend->elapsed_ns;
		for (size_t rate = 0; rate < ARRAY_SIZE(rate_counters); rate++)
			sum->amounts[rate] += addend->amounts[rate];
		return;
	}
	g_array_append_vals(point->hosts, addend, 1);
}

static void double_step(struct timeline *timeline)
{
	struct point *previous = NULL;

	timeline->step_ns *= 2;
	for (size_t i = 0; i < timeline->points->len;) {
		struct point *point = timeline->points->pdata[i];

		point->index /= 2;
		if (!previous || previous->index != point->index) {
			previous = point;
			i++;
			continue;
		}
		extend_range(&previous->time, point->time);
		previous->partial |= point->partial;
		counts_add(&previous->counts, &point->counts);
		for (size_t host = 0; host < point->hosts->len; host++)
			add_host_amounts(previous,
					 &g_array_index(point->hosts, struct host_amounts, host));
		g_ptr_array_remove_index(timeline->points, i);
	}
}

static struct point *get_point(struct timeline *timeline, __s64 index)
{
	struct point **points = (struct point **)timeline->points->pdata, *point;
	size_t position = timeline->points->len;

	while (position && points[position - 1]->index > index)
		position--;
	if (position && points[position - 1]->index == index)
		return points[position - 1];
	point = g_new0(struct point, 1);
	point->index = index;
	point->time = NO_TIME;
	point->hosts = g_array_new(false, false, sizeof(struct host_amounts));
	g_ptr_array_insert(timeline->points, (int)position, point);
	return point;
}

void timeline_add(struct timeline *timeline, const struct log_record *record,
		  const struct counts *counts)
{
	struct host_amounts amounts = { .host = record->host,
					.elapsed_ns = (double)record->elapsed_ns };
	struct point *point;

	/* For their rates to add up, every host must have an interval in every step. */
	timeline->first_host = timeline->first_host ?: record->host;
	while (timeline->points->len > MAX_POINTS ||
	       (record->host != timeline->first_host &&
		timeline->step_ns < record->time.end - record->time.start))
		double_step(timeline);
	point = get_point(timeline, get_midpoint(record->time) / timeline->step_ns);
	extend_range(&point->time, record->time);
	point->partial |= record->partial;
	counts_add(&point->counts, counts);
	for (size_t i = 0; i < ARRAY_SIZE(rate_counters); i++)
		amounts.amounts[i] = (double)counts->count[rate_counters[i]];
	add_host_amounts(point, &amounts);
}

static void write_point(FILE *out, const struct point *point)
{
	static const char *const latencies[] = { "mean_ns", "p50_ns", "p99_ns" };

	fprintf(out, "{\"start\":%lld,\"end\":%lld,\"partial\":%s",
		point->time.start / (__s64)NS_PER_MS, point->time.end / (__s64)NS_PER_MS,
		point->partial ? "true" : "false");
	for (size_t i = 0; i < ARRAY_SIZE(rate_counters); i++) {
		double rate = 0;

		for (size_t host = 0; host < point->hosts->len; host++) {
			const struct host_amounts *amounts =
				&g_array_index(point->hosts, struct host_amounts, host);

			rate += amounts->amounts[i] * NS_PER_SEC / MAX(amounts->elapsed_ns, 1);
		}
		fprintf(out, ",\"%s\":%.6g", get_counter_column(rate_counters[i])->name, rate);
	}
	for (size_t i = 0; i < ARRAY_SIZE(latencies); i++) {
		sum_t value;

		if (get_column_value(find_column(latencies[i]), &point->counts, &value))
			fprintf(out, ",\"%s\":%llu", latencies[i], (__u64)value);
	}
	fputs(",\"time_hist\":[", out);
	write_buckets(out, &point->counts, HIST_TIME, "[%llu,%llu]", ",");
	fputs("]}", out);
}

void write_timeline(FILE *out, const struct timeline *timeline)
{
	fputc('[', out);
	for (size_t i = 0; i < timeline->points->len; i++) {
		fputs(i ? "," : "", out);
		write_point(out, timeline->points->pdata[i]);
	}
	fputc(']', out);
}
