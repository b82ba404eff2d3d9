// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The reader's rows: packing, eviction, and expiry. */
#include "base/clock.h"
#include "harness.h"
#include "summary/summary.h"

static struct packed_key pack_string(const char *string)
{
	GString *key = g_string_new(NULL);

	key_append_value(key, make_string_value(string));
	return get_packed_key(key);
}

static const char *get_first_string(const struct summary *summary)
{
	struct key_value values[MAX_ROW_WORDS];

	row_get_values(summary->rows[0], values);
	return values[0].string;
}

static void add_calls(struct summary *summary, const char *key, __u64 calls)
{
	summary_add(summary, pack_string(key),
		    &(struct counts){ .count = { [COUNT_CALLS] = calls } });
}

/* The calls of the only row in a report at this time, or -1 if there is none. */
static long long get_reported_calls(struct summary *summary, __u64 seconds)
{
	struct counts counts;
	long long calls;

	summary->end_ns = seconds * NS_PER_SEC;
	summary_close(summary);
	calls = summary->nr_rows ?
			(long long)row_get_counts(summary->rows[0], &counts)->count[COUNT_CALLS] :
			-1;
	summary_reopen(summary);
	return calls;
}

TEST(an_idle_row_is_shown_before_it_goes_and_absent_before_it_returns, .where = NO_BPF)
{
	struct tally tally = { .name = "t", .max_rows = 10 };
	struct summary summary;

	summary_init(&summary, &tally, true);
	summary.end_ns = 10 * NS_PER_SEC;
	add_calls(&summary, "hourly", 100);
	EXPECT_EQ(get_reported_calls(&summary, 3600), 100);
	summary.end_ns = 3610 * NS_PER_SEC;
	add_calls(&summary, "hourly", 100);
	EXPECT_EQ(get_reported_calls(&summary, 7200), 200);
	EXPECT_EQ(get_reported_calls(&summary, 10800), -1);
	EXPECT_EQ(summary.total.count[COUNT_CALLS], 200);
}

TEST(a_key_that_comes_late_and_slowly_wins_a_row, .where = NO_BPF)
{
	struct tally tally = { .max_rows = 8 };
	struct summary summary;

	summary_init(&summary, &tally, false);
	for (int i = 0; i < 8; i++)
		add_calls(&summary, textf("early %d", i), 500);
	for (int round = 0; round < 100; round++) {
		add_calls(&summary, "late", 100);
		for (int i = 0; i < 1100; i++)
			add_calls(&summary, textf("%d %d", round, i), 1);
	}
	summary_close(&summary);
	EXPECT_STREQ(get_first_string(&summary), "late");
	EXPECT_EQ(summary.total.count[COUNT_CALLS], 8 * 500 + 100 * (100 + 1100));
}

TEST(sorted_by_the_maximum_one_slow_call_keeps_its_row, .where = NO_BPF)
{
	struct tally tally = { .max_rows = 8 };
	struct counts slow = { .count = {
				       [COUNT_CALLS] = 1, [COUNT_TIMED] = 1, [COUNT_MAX] = 900 } };
	struct counts busy = { .count = {
				       [COUNT_CALLS] = 9, [COUNT_TIMED] = 9, [COUNT_MAX] = 100 } };
	struct summary summary;

	while (strcmp(columns[tally.sort].name, "max_ns") != 0)
		tally.sort++;
	summary_init(&summary, &tally, false);
	summary_add(&summary, pack_string("slow"), &slow);
	for (int i = 0; i < 5000; i++)
		summary_add(&summary, pack_string(textf("busy %d", i)), &busy);
	summary_close(&summary);
	EXPECT_STREQ(get_first_string(&summary), "slow");
}

TEST(the_largest_counts_survive_packing, .where = NO_BPF)
{
	struct counts counts = { .nr_buckets = 0 };
	struct counts unpacked;

	for (enum counter i = 0; i < NR_COUNTERS; i++)
		counts.count[i] = (i == COUNT_MIN ? ~0ULL : ~(sum_t)0) - i;
	for (enum histogram kind = 0; kind < NR_HISTOGRAMS; kind++)
		for (int i = 0; i < (kind == HIST_TIME ? TIME_BUCKETS : LOG2_BUCKETS); i++)
			counts.buckets[counts.nr_buckets++] =
				(struct bucket){ kind, i, BIT(54) - 1 };
	row_get_counts(row_add(NULL, pack_string("key"), &counts), &unpacked);
	EXPECT_EQ(unpacked.nr_buckets, counts.nr_buckets);
	EXPECT_EQ(memcmp(unpacked.count, counts.count, sizeof(counts.count)), 0);
	EXPECT_EQ(memcmp(unpacked.buckets, counts.buckets, sizeof(counts.buckets)), 0);
}

TEST(packed_keys_keep_their_types_and_order, .where = NO_BPF)
{
	const __s64 numbers[] = { INT64_MIN, -100, -1, 0, 9, 10, 255, 256, INT64_MAX };
	GString *previous = g_string_new(NULL), *frames = g_string_new(NULL);
	struct key_value values[4];
	struct frame *unpacked;
	size_t nr_frames;

	stack_append_frame(frames, &(struct frame){ .symbol = "a\nb", .offset = UINT64_MAX });
	stack_append_frame(frames, &(struct frame){ .module = "libc.so.6" });
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		GString *key = g_string_new(NULL);

		key_append_value(key, make_number_value(numbers[i]));
		key_append_value(key, make_stack_value("complete", frames));
		key_append_value(key, make_null_value());
		key_append_value(key, make_string_value(""));
		key_unpack(get_packed_key(key), values);
		EXPECT_EQ(values[0].number, numbers[i]);
		EXPECT_LT(key_compare(get_packed_key(previous), get_packed_key(key)), 0);
		previous = key;
	}
	EXPECT_EQ(values[2].type, VALUE_NULL);
	EXPECT_STREQ(values[3].string, "");
	unpacked = stack_unpack_frames(&values[1].stack, &nr_frames);
	ASSERT_EQ(nr_frames, 2);
	EXPECT_STREQ(unpacked[0].symbol, "a\\x0ab");
	EXPECT_TRUE(!unpacked[0].module && unpacked[0].offset == UINT64_MAX);
	EXPECT_STREQ(unpacked[1].module, "libc.so.6");
}

#define SERIES_KEYS 3000

/* What a scraper has seen of one cumulative summary. */
struct scraper {
	long long values[SERIES_KEYS]; /* in the latest report, or 0 if the key had no series */
	long long other;
};

/* Checks that no series falls, and that each is exact or is marked as a lower bound. */
static void scrape_summary(struct summary *summary, struct scraper *scraper,
			   const long long *true_calls)
{
	bool is_present[SERIES_KEYS] = {};
	struct counts counts;

	summary_close(summary);
	EXPECT_LE(summary->nr_rows, summary->tally->max_rows * 7 / 6 + 1);
	for (size_t i = 0; i < summary->nr_rows; i++) {
		long long calls =
			(long long)row_get_counts(summary->rows[i], &counts)->count[COUNT_CALLS];
		struct key_value values[MAX_ROW_WORDS];
		long key;

		row_get_values(summary->rows[i], values);
		key = strtol(values[0].string, NULL, 10);
		is_present[key] = true;
		EXPECT_GE(calls, scraper->values[key]);
		EXPECT_TRUE(calls == true_calls[key] ||
			    (calls < true_calls[key] &&
			     summary_row_is_lower_bound(summary, summary->rows[i])));
		scraper->values[key] = calls;
	}
	for (int key = 0; key < SERIES_KEYS; key++)
		scraper->values[key] *= is_present[key];
	EXPECT_GE(summary->other.count[COUNT_CALLS], scraper->other);
	scraper->other = (long long)summary->other.count[COUNT_CALLS];
	summary_reopen(summary);
}

TEST(series_never_fall_and_follow_the_heavy_keys, .where = NO_BPF)
{
	struct tally tally = { .name = "t", .max_rows = 20, .nr_keys = 1 };
	static long long true_calls[SERIES_KEYS];
	static struct scraper scraper;
	struct summary summary;

	summary_init(&summary, &tally, true);
	srandom(1);
	for (int round = 0; round < 60; round++) {
		int heavy_key = round / 10 * 500;

		summary.end_ns = (round + 1) * 15 * NS_PER_SEC;
		for (int i = 0; i < 4000; i++) {
			int key = i % 10 ? (int)(random() % SERIES_KEYS) : heavy_key;

			add_calls(&summary, textf("%d", key), 1);
			true_calls[key]++;
		}
		scrape_summary(&summary, &scraper, true_calls);
		EXPECT_GT(scraper.values[heavy_key], 0);
	}
}

TEST(equal_keys_do_not_displace_each_other, .where = NO_BPF)
{
	struct tally tally = { .name = "t", .max_rows = 1, .nr_keys = 1 };
	struct summary summary;

	summary_init(&summary, &tally, true);
	add_calls(&summary, "first", 10);
	for (int round = 1; round <= 20; round++) {
		EXPECT_EQ(10 * round, get_reported_calls(&summary, 15ULL * round));
		add_calls(&summary, "first", 10);
		add_calls(&summary, "second", 15);
	}
	EXPECT_EQ(19 * 15, summary.other.count[COUNT_CALLS]);
}
