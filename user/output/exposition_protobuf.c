// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Length-delimited MetricFamily messages of Prometheus's metrics.proto, which is the only way to
 * serve native histograms. The buffer holds one family, since its length comes first.
 */
#include <endian.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "output/exposition.h"
#include "summary/leb128.h"

/*
 * Native buckets have bounds of 2^(index / 16) seconds, and those of BPF are in nanoseconds, so
 * they do not align. Each bucket of BPF goes whole to the native one that holds its midpoint, the
 * value that p50_ns reports. That adds at most 4.4% to the error of a percentile.
 */
#define NATIVE_SCHEMA	       4
#define ZERO_THRESHOLD_SECONDS 1e-10

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2 };

enum field {
	FAMILY_NAME = 1,
	FAMILY_HELP = 2,
	FAMILY_TYPE = 3,
	FAMILY_METRIC = 4,

	METRIC_FIELD_LABEL = 1,
	METRIC_FIELD_GAUGE = 2,
	METRIC_FIELD_COUNTER = 3,
	METRIC_FIELD_HISTOGRAM = 7,

	LABEL_NAME = 1,
	LABEL_VALUE = 2,

	SAMPLE_VALUE = 1, /* of Gauge and Counter */

	HISTOGRAM_COUNT = 1,
	HISTOGRAM_SUM = 2,
	HISTOGRAM_BUCKET = 3,
	HISTOGRAM_SCHEMA = 5,
	HISTOGRAM_ZERO_THRESHOLD = 6,
	HISTOGRAM_ZERO_COUNT = 7,
	HISTOGRAM_POSITIVE_SPAN = 12,
	HISTOGRAM_POSITIVE_DELTA = 13,

	BUCKET_CUMULATIVE_COUNT = 1,
	BUCKET_UPPER_BOUND = 2,

	SPAN_OFFSET = 1,
	SPAN_LENGTH = 2,
};

static void append_tag(GString *out, enum field field, enum wire_type type)
{
	append_leb128(out, field << 3 | type);
}

static void append_unsigned(GString *out, enum field field, __u64 value)
{
	append_tag(out, field, WIRE_VARINT);
	append_leb128(out, value);
}

/* In the zigzag encoding of sint32 and sint64. */
static void append_signed(GString *out, enum field field, __s64 value)
{
	append_unsigned(out, field, (__u64)value << 1 ^ (__u64)(value >> 63));
}

static void append_double(GString *out, enum field field, double value)
{
	__u64 bits;

	memcpy(&bits, &value, sizeof(bits));
	bits = htole64(bits);
	append_tag(out, field, WIRE_FIXED64);
	g_string_append_len(out, (const char *)&bits, sizeof(bits));
}

/* Returns the offset of the field's content, for end_field(). */
static size_t begin_field(GString *out, enum field field)
{
	append_tag(out, field, WIRE_BYTES);
	return out->len;
}

/* Inserts the length of what has been appended since @offset. */
static void end_field(GString *out, size_t offset)
{
	__u8 length[MAX_LEB128_SIZE];

	g_string_insert_len(out, (gssize)offset, (const char *)length,
			    write_leb128(length, out->len - offset) - length);
}

static void append_string(GString *out, enum field field, const char *text)
{
	size_t offset = begin_field(out, field);

	end_field(g_string_append(out, text), offset);
}

static double convert_to_seconds(sum_t ns)
{
	return (double)ns / NS_PER_SEC;
}

static void begin_family(struct exposition *exposition)
{
	g_string_truncate(exposition->buffer, 0);
}

/* Fields may come in any order. A family must not be empty. */
static void end_family(struct exposition *exposition)
{
	GString *family = exposition->buffer;

	if (!family->len)
		return;
	append_string(family, FAMILY_NAME, exposition->name);
	append_string(family, FAMILY_HELP, exposition->help);
	append_unsigned(family, FAMILY_TYPE, exposition->type);
	end_field(family, 0);
	fwrite_unlocked(family->str, 1, family->len, exposition->out);
}

static void add_label(struct exposition *exposition, const char *name, const char *value)
{
	size_t label = begin_field(exposition->labels, METRIC_FIELD_LABEL);

	append_string(exposition->labels, LABEL_NAME, name);
	append_string(exposition->labels, LABEL_VALUE, value);
	end_field(exposition->labels, label);
}

static size_t begin_metric(struct exposition *exposition)
{
	size_t offset = begin_field(exposition->buffer, FAMILY_METRIC);

	g_string_append_len(exposition->buffer, exposition->labels->str,
			    (gssize)exposition->labels->len);
	return offset;
}

static void add_sample(struct exposition *exposition, sum_t value, enum unit unit)
{
	GString *out = exposition->buffer;
	size_t metric = begin_metric(exposition);
	size_t sample = begin_field(out, exposition->type == METRIC_GAUGE ? METRIC_FIELD_GAUGE :
									    METRIC_FIELD_COUNTER);

	append_double(out, SAMPLE_VALUE,
		      unit == UNIT_NS ? convert_to_seconds(value) : (double)value);
	end_field(out, sample);
	end_field(out, metric);
}

static void append_classic_buckets(GString *out, const struct counts *counts,
				   const struct classic_buckets *bounds)
{
	struct duration_sum sum = { .counts = counts };

	for (size_t i = 0; i < bounds->count; i++) {
		__u32 time_bucket = bounds->buckets[i].time_bucket;
		size_t bucket = begin_field(out, HISTOGRAM_BUCKET);

		append_unsigned(out, BUCKET_CUMULATIVE_COUNT,
				count_durations_up_to(&sum, time_bucket));
		append_double(out, BUCKET_UPPER_BOUND,
			      convert_to_seconds(get_time_bucket_bound(time_bucket)));
		end_field(out, bucket);
	}
}

/* Strictly increasing in @time_bucket, which is above 0. */
static int get_native_index(__u32 time_bucket)
{
	double low = convert_to_seconds(get_time_bucket_bound(time_bucket - 1) + 1);
	double high = convert_to_seconds(get_time_bucket_bound(time_bucket));

	return (int)ceil(log2(2 * low * high / (low + high)) * (1 << NATIVE_SCHEMA));
}

/* Each bucket is a span of its own. Offsets and counts are relative to the previous bucket's. */
static void append_native_buckets(GString *out, const struct counts *counts)
{
	__s64 previous_count = 0;
	int next_index = 0;

	append_signed(out, HISTOGRAM_SCHEMA, NATIVE_SCHEMA);
	append_double(out, HISTOGRAM_ZERO_THRESHOLD, ZERO_THRESHOLD_SECONDS);
	for_each_bucket(bucket, counts, HIST_TIME) {
		size_t span;
		int index;

		if (!bucket->index) {
			append_unsigned(out, HISTOGRAM_ZERO_COUNT, bucket->count);
			continue;
		}
		index = get_native_index(bucket->index);
		span = begin_field(out, HISTOGRAM_POSITIVE_SPAN);
		append_signed(out, SPAN_OFFSET, index - next_index);
		append_unsigned(out, SPAN_LENGTH, 1);
		end_field(out, span);
		append_signed(out, HISTOGRAM_POSITIVE_DELTA, (__s64)bucket->count - previous_count);
		previous_count = bucket->count;
		next_index = index + 1;
	}
}

static void add_histogram(struct exposition *exposition, const struct counts *counts,
			  const struct classic_buckets *bounds)
{
	GString *out = exposition->buffer;
	size_t metric = begin_metric(exposition);
	size_t histogram = begin_field(out, METRIC_FIELD_HISTOGRAM);

	append_unsigned(out, HISTOGRAM_COUNT, counts->count[COUNT_TIMED]);
	append_double(out, HISTOGRAM_SUM, convert_to_seconds(counts->count[COUNT_TIME]));
	append_classic_buckets(out, counts, bounds);
	append_native_buckets(out, counts);
	end_field(out, histogram);
	end_field(out, metric);
}

const struct exposition_ops protobuf_exposition = {
	.begin_family = begin_family,
	.end_family = end_family,
	.add_label = add_label,
	.add_sample = add_sample,
	.add_histogram = add_histogram,
};
