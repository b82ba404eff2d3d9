// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Every call is counted in exactly one interval and one row, whatever happens at the boundaries. */
#include <sched.h>

#include "counting.h"

static void expect_contiguous_intervals(const struct run *run)
{
	struct json_object *previous = NULL;
	long long seq = 0;

	for_each_json(summary, run->summaries) {
		EXPECT_EQ(++seq, get_json_number(summary, "seq"));
		if (previous) {
			EXPECT_STREQ(get_json_text(previous, "end"),
				     get_json_text(summary, "start"));
			EXPECT_STREQ("false", get_json_text(previous, "final"));
		}
		previous = summary;
	}
	EXPECT_STREQ("true", get_json_text(previous, "final"));
}

TEST(the_shortest_intervals_add_up_exactly)
{
	long each = is_in_guest() ? 100000 : 1000000;
	struct run *run = count_command("-e getppid -b tid 50ms -- calls storm %ld", each);

	EXPECT_EQ(4 * each, TOTAL(run, "calls"));
	EXPECT_EQ(4 * each, TOTAL(run, "timed"));
	EXPECT_GT(NR_ROWS(run), 4); /* so a boundary did fall within the burst of calls */
	for_each_json(row, ROWS(run))
		EXPECT_EQ(each, CALLS(run, textf("tid=%s", get_json_text(row, "key.tid"))));
	EXPECT_TRUE(IS_COMPLETE(run));
	expect_contiguous_intervals(run);
}

TEST(keys_beyond_max_rows_join_other)
{
	struct run *run = count_command("-e getppid -b tid --max-rows 64 -- calls threads 1000");

	EXPECT_EQ(64, NR_ROWS(run));
	EXPECT_EQ(1000, TOTAL(run, "calls"));
	EXPECT_EQ(936, OTHER(run, "calls"));
	EXPECT_EQ(936, HEALTH(run, "overflowed"));
	EXPECT_FALSE(IS_COMPLETE(run));
}

TEST(a_heavy_key_that_comes_late_gets_a_row, .where = HOST_ONLY)
{
	struct run *run = count_command("-e getppid -b thread --max-rows 64 -- calls names 5000");

	EXPECT_EQ(10000, TOTAL(run, "calls"));
	EXPECT_EQ(5000, CALLS(run, "thread=late"));
	EXPECT_EQ(OTHER(run, "calls"), HEALTH(run, "overflowed"));
}

TEST(summaries_reach_a_pipe_at_once_and_sigterm_writes_the_last)
{
	pid_t child = child_start(call_getppid_in_rounds, (void *)10);

	OK(mkfifo("pipe", 0600));

	struct run *reader = start_shell("cat pipe >> ${JSON##* }");
	struct run *run = start_shell("exec $SYSTALLY -f json -e getppid -p %d 1h > pipe", child);

	run_wait_for_text(run, "counting");
	child_resume(child);
	OK(kill(run->pid, SIGUSR1));
	run_wait_for_summaries(reader, 1);
	OK(kill(run->pid, SIGUSR1));
	run_wait_for_summaries(reader, 2);
	child_resume(child);
	child_resume(child);
	count_stop(run);

	ASSERT_EQ(0, run_wait(reader));
	EXPECT_EQ(10, TOTAL(reader, "calls", "seq=1"));
	EXPECT_EQ(0, TOTAL(reader, "calls", "seq=2"));
	EXPECT_EQ(20, TOTAL(reader, "calls", "seq=3", "final=true"));
	expect_contiguous_intervals(reader);
}

TEST(count_ends_the_run_and_ticks_are_never_early, .where = HOST_ONLY)
{
	long long began = read_monotonic_ns();
	struct run *run = count_command("-p %d 50ms 4", child_start(call_getppid, 0));

	EXPECT_GE(read_monotonic_ns() - began, 200 * MS);
	EXPECT_EQ(4, json_object_array_length(run->summaries));
	EXPECT_EQ(0, TOTAL(run, "calls"));
	expect_contiguous_intervals(run);
}

static void call_on_each_cpu(void *times)
{
	for (;; child_pause()) {
		for (int cpu = 0; cpu < 2; cpu++) {
			cpu_set_t only;

			CPU_ZERO(&only);
			CPU_SET(cpu, &only);
			if (!sched_setaffinity(0, sizeof(only), &only))
				repeat_getppid((long)times);
		}
	}
}

TEST(cpu_hotplug_loses_no_call, .where = GUEST_ONLY)
{
	const char *online = "/sys/devices/system/cpu/cpu1/online";
	pid_t child = child_start(call_on_each_cpu, (void *)1000);

	add_cleanup_command("echo 1 > %s", online);
	write_text(online, "0");

	struct run *run = count_start("-e getppid -p %d", child);

	/* It is absent at the start, and absent when its counts are collected. */
	write_text(online, "1");
	child_resume(child);
	write_text(online, "0");
	count_flush(run);
	child_resume(child);
	count_flush(run);
	write_text(online, "1");
	child_resume(child);
	count_stop(run);

	EXPECT_EQ(2000, TOTAL(run, "timed", "seq=1"));
	EXPECT_EQ(1000, TOTAL(run, "timed", "seq=2"));
	EXPECT_EQ(2000, TOTAL(run, "timed", "seq=3"));
	EXPECT_EQ(5000, TOTAL(run, "calls"));
	EXPECT_TRUE(IS_COMPLETE(run));
}
