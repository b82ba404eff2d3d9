// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Clamps, bucket edges and result codes: the real BPF code, run in the kernel on chosen inputs. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/clock.h"
#include "bpf/arithmetic.h"
#include "config.h"
#include "harness.h"
#include "summary/counts.h"

static int load_program(void)
{
	const char *path = textf("%s/selftests/bpf/arithmetic.bpf.o", getenv("BUILD"));
	struct bpf_object *object = bpf_object__open(path);
	static struct config config;

	ASSERT_TRUE(object);
	/* BPF looks up short durations in a table, which the reader fills like this. */
	for (__u64 ns = 0; ns < SHORT_DURATION_NS; ns++)
		config.short_buckets[ns] = get_time_bucket(ns);
	OK(bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata"), &config,
				      sizeof(config)));
	OK(bpf_object__load(object));
	return OK(bpf_program__fd(bpf_object__find_program_by_name(object, "calculate")));
}

static struct calculation calculate(struct calculation sum)
{
	static int program;

	if (!program)
		program = load_program();

	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = &sum, .ctx_size_in = sizeof(sum));

	OK(bpf_prog_test_run_opts(program, &options));
	return sum;
}

static struct calculation calculate_interval(__u64 start_ns, __u64 end_ns)
{
	return calculate((struct calculation){ .start_ns = start_ns, .end_ns = end_ns });
}

static struct calculation calculate_duration(__u64 ns)
{
	return calculate_interval(0, ns);
}

static struct calculation calculate_outcome(__s64 result)
{
	return calculate((struct calculation){ .result = result });
}

TEST(only_a_negative_difference_is_clamped)
{
	EXPECT_EQ(0, calculate_interval(1001, 1000).duration_ns);
	EXPECT_EQ(0, calculate_interval(1001, 1000).time_bucket);
	EXPECT_EQ(BIT(HEALTH_CLAMPED), calculate_interval(1001, 1000).health_flags);
	EXPECT_EQ(BIT(HEALTH_CLAMPED), calculate_interval(BIT(32), 1).health_flags);
	EXPECT_EQ(0, calculate_interval(1000, 1000).health_flags);
	EXPECT_EQ(1, calculate_interval(BIT(32) - 1, BIT(32)).duration_ns);
	EXPECT_EQ(5000000000, calculate_interval(7, 5000000007).duration_ns);
}

TEST(a_bucket_includes_its_upper_bound)
{
	EXPECT_EQ(1024, get_time_bucket_bound(calculate_duration(1024).time_bucket));
	EXPECT_EQ(1216, get_time_bucket_bound(calculate_duration(1025).time_bucket));
	for (__u32 bucket = 0; bucket < TIME_BUCKETS - 1; bucket++) {
		EXPECT_EQ(bucket, calculate_duration(get_time_bucket_bound(bucket)).time_bucket);
		EXPECT_EQ(bucket + 1,
			  calculate_duration(get_time_bucket_bound(bucket) + 1).time_bucket);
	}

	EXPECT_EQ(4096, get_log2_bucket_bound(calculate_duration(4096).log2_bucket));
	EXPECT_EQ(8192, get_log2_bucket_bound(calculate_duration(4097).log2_bucket));
	for (__u32 bucket = 0; bucket < LOG2_BUCKETS - 1; bucket++) {
		EXPECT_EQ(bucket, calculate_duration(get_log2_bucket_bound(bucket)).log2_bucket);
		EXPECT_EQ(bucket + 1,
			  calculate_duration(get_log2_bucket_bound(bucket) + 1).log2_bucket);
	}
}

TEST(the_last_bucket_takes_everything_beyond)
{
	for (unsigned int shift = 0; shift < 8; shift++) {
		EXPECT_EQ(TIME_BUCKETS - 1, calculate_duration(~0ULL >> shift).time_bucket);
		EXPECT_EQ(LOG2_BUCKETS - 1, calculate_duration(~0ULL >> shift).log2_bucket);
	}
}

TEST(a_result_is_a_success_an_error_or_a_restart)
{
	static const __s64 successes[] = { 0, 1, 512, -4096, INT64_MIN, 0xfffffffe };
	static const __s64 errors[] = { -1, -EINTR, -511, -515, -517, -4095 };
	static const __s64 restarts[] = { -512, -513, -514, -516 };

	for (size_t i = 0; i < ARRAY_SIZE(successes); i++)
		EXPECT_EQ(OUTCOME_OK, calculate_outcome(successes[i]).outcome);
	for (size_t i = 0; i < ARRAY_SIZE(errors); i++) {
		EXPECT_EQ(OUTCOME_ERROR, calculate_outcome(errors[i]).outcome);
		EXPECT_EQ(-errors[i], calculate_outcome(errors[i]).error);
	}
	for (size_t i = 0; i < ARRAY_SIZE(restarts); i++)
		EXPECT_EQ(OUTCOME_INTERRUPTED, calculate_outcome(restarts[i]).outcome);
}

/* The percentile of @fast calls of @ns and @slow calls of a year, with no clamping to the minimum
 * or maximum. */
static long long get_percentile(unsigned int rank, __u64 ns, __u64 fast, __u64 slow)
{
	struct counts counts = {
		.count = { [COUNT_CALLS] = fast + slow,
			   [COUNT_TIMED] = fast + slow,
			   [COUNT_MIN] = ~0ULL, /* the complement of 0 */
			   [COUNT_MAX] = INT64_MAX },
		.buckets = {
		{ HIST_TIME, calculate_duration(ns).time_bucket, fast },
		{ HIST_TIME, calculate_duration(NS_PER_SEC * 86400 * 365).time_bucket, slow },
	},
		.nr_buckets = 2,
	};
	sum_t value = 0;

	for (unsigned int i = 0; i < nr_columns; i++)
		if (columns[i].percentile == rank)
			EXPECT_TRUE(get_column_value(&columns[i], &counts, &value));
	return (long long)value;
}

TEST(a_percentile_is_of_the_nearest_rank_and_within_a_tenth)
{
	for (__u32 bucket = 0; get_time_bucket_bound(bucket) < NS_PER_SEC * 86400; bucket++)
		for (long long ns = get_time_bucket_bound(bucket);
		     ns <= (long long)get_time_bucket_bound(bucket) + 1; ns++)
			EXPECT_LE(10 * llabs(get_percentile(50, ns, 1, 1) - ns), ns);

	EXPECT_EQ(10, get_percentile(50, 10, 50, 50));
	EXPECT_NE(10, get_percentile(50, 10, 50, 51));
	EXPECT_EQ(10, get_percentile(99, 10, 99, 1));
	EXPECT_NE(10, get_percentile(99, 10, 98, 1));
}

static int get_block_errno(__u8 status, bool has_zone_resource)
{
	struct calculation input = { .block_status = status,
				     .has_zone_resource = has_zone_resource };

	return calculate(input).block_errno;
}

/* Kernels with BLK_STS_ZONE_RESOURCE number the four statuses after it one higher. */
TEST(block_statuses_map_to_errnos_in_both_numberings)
{
	static const int renumbered[] = { ETOOMANYREFS, EOVERFLOW, ENODEV, ETIME };

	for (int shift = 0; shift <= 1; shift++) {
		EXPECT_EQ(0, get_block_errno(0, shift));
		EXPECT_EQ(EOPNOTSUPP, get_block_errno(1, shift));
		EXPECT_EQ(EIO, get_block_errno(10, shift));
		EXPECT_EQ(EBUSY, get_block_errno(13, shift));
		for (size_t i = 0; i < ARRAY_SIZE(renumbered); i++)
			EXPECT_EQ(renumbered[i], get_block_errno(14 + shift + i, shift));
		EXPECT_EQ(EINVAL, get_block_errno(19, shift));
		EXPECT_EQ(EIO, get_block_errno(20, shift));
	}
}
