// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Durations, gaps and calls in flight. A time is checked between what the workload slept and what
 * it measured from outside, so the speed of the machine does not matter.
 */
#include "counting.h"

static long long sum_histogram(struct json_object *counts, const char *name)
{
	long long total = 0;

	for_each_json(bucket, get_json_member(counts, name))
		total += get_json_number(bucket, "1");
	return total;
}

TEST(a_long_sleep_does_not_wrap, .where = HOST_ONLY)
{
	long long start_ns = read_monotonic_ns();
	struct run *run = count_command("-e sleep --hist -- sleep 5");
	long long elapsed_ns = read_monotonic_ns() - start_ns, ns = TOTAL(run, "time_ns");
	struct json_object *row = ROW(run);

	EXPECT_GE(ns, 5000 * MS);
	EXPECT_LE(ns, elapsed_ns);
	EXPECT_EQ(ns, get_json_number(row, "min_ns"));
	EXPECT_EQ(ns, get_json_number(row, "max_ns"));
	EXPECT_LE(llabs(get_json_number(row, "p99_ns") - ns), ns / 10);
	EXPECT_GE(get_json_number(row, "time_hist.0.0"), ns);
	EXPECT_EQ(1, sum_histogram(row, "time_hist"));
}

struct spans {
	long long all, after_sleep;
};

static void make_calls_with_gaps(void *shared)
{
	struct spans *spans = shared;
	long long start_ns = read_monotonic_ns(), woke;

	syscall(SYS_getppid);
	close(-1);
	usleep(60000);
	woke = read_monotonic_ns();
	close(dup(STDIN_FILENO));
	close(-1);
	spans->after_sleep = read_monotonic_ns() - woke;
	syscall(SYS_getuid);
	spans->all = read_monotonic_ns() - start_ns;
}

TEST(a_gap_runs_from_the_previous_call_among_the_probes)
{
	struct spans *spans = allocate_shared_memory(sizeof(*spans));

	write_text("conf", "tally ids = getppid, getuid { hist }\n"
			   "tally failures = syscall.close.error\n"
			   "tally bad_descriptors = syscall.close { errno = EBADF }\n"
			   "tally slow = sleep { slower = 60ms }\n"
			   "tally slower = syscall.* { slower = 1h }\n");

	struct run *run = count_function(make_calls_with_gaps, spans, "-c conf");

	/* It belongs to the call that closes it, and other calls do not end it. */
	EXPECT_EQ(0, SUM(run, "gap_ns", "tally=ids", "syscall=getppid"));
	EXPECT_GE(SUM(run, "gap_ns", "tally=ids", "syscall=getuid"), 60 * MS);
	EXPECT_LE(TOTAL(run, "gap_ns", "tally=ids") + TOTAL(run, "time_ns", "tally=ids"),
		  spans->all);
	EXPECT_EQ(2, sum_histogram(SUMMARY(run, "tally=ids"), "total.gap_hist"));

	/* A call that is not counted, because of its outcome, does end it. */
	EXPECT_EQ(2, TOTAL(run, "calls", "tally=failures"));
	EXPECT_GT(TOTAL(run, "gap_ns", "tally=failures"), 0);
	EXPECT_LE(TOTAL(run, "gap_ns", "tally=failures"), spans->after_sleep);
	EXPECT_EQ(TOTAL(run, "gap_ns", "tally=failures"),
		  TOTAL(run, "gap_ns", "tally=bad_descriptors"));

	EXPECT_EQ(1, TOTAL(run, "calls", "tally=slow"));
	EXPECT_EQ(0, TOTAL(run, "calls", "tally=slower"));
}

TEST(a_call_is_in_flight_until_the_interval_in_which_it_returns)
{
	int ends[2];

	OK(pipe(ends));

	pid_t early = child_start(read_one_byte, ends), late = child_start(read_one_byte, ends);
	pid_t unrelated = child_start(read_one_byte, ends);

	resume_into_read(early);
	resume_into_read(unrelated);
	write_text("conf", textf("tally early = syscall.read { pid = %d }\n"
				 "tally late = syscall.read { pid = %d }\n"
				 "tally both = syscall.read { pid = %d,%d }\n"
				 "tally unselected = syscall.write { pid = %d,%d }\n",
				 early, late, early, late, early, late));

	struct run *run = count_start("-c conf");
	long long resumed = read_monotonic_ns();

	resume_into_read(late);
	usleep(50000);
	OK(kill(run->pid, SIGUSR1));
	run_wait_for_summaries(run, 4);
	EXPECT_EQ(0, TOTAL(run, "calls"));
	EXPECT_EQ(1, get_json_number(SUMMARY(run, "tally=early"), "in_flight"));
	EXPECT_EQ(2, get_json_number(SUMMARY(run, "tally=both"), "in_flight"));
	EXPECT_EQ(0, get_json_number(SUMMARY(run, "tally=unselected"), "in_flight"));

	long long age = get_json_number(SUMMARY(run, "tally=late"), "oldest_ns");

	EXPECT_GE(age, 50 * MS);
	EXPECT_LE(age, read_monotonic_ns() - resumed);
	EXPECT_GE(get_json_number(SUMMARY(run, "tally=both"), "oldest_ns"), age);

	OK(write(ends[1], "abc", 3));
	ASSERT_EQ(0, run_wait(run));
	EXPECT_EQ(0, get_json_number(SUMMARY(run, "tally=both"), "in_flight"));
	EXPECT_EQ(2, TOTAL(run, "calls", "tally=both", "seq=2"));
	EXPECT_EQ(0, TOTAL(run, "timed", "tally=early"));
	EXPECT_GE(TOTAL(run, "time_ns", "tally=late"), age);
}

static void read_twice(void *ends)
{
	read_one_byte(ends);
	child_pause();
	read_one_byte(ends);
}

/* No workload can make the clock run backwards, so the saved times are moved to the future. */
TEST(a_negative_duration_or_gap_becomes_zero)
{
	long long future = read_monotonic_ns() + 3600000 * MS;
	int ends[2];

	OK(pipe(ends));

	pid_t child = child_start(read_twice, ends);
	struct run *run = count_start("-e syscall.read -p %d", child);

	resume_into_read(child);
	set_thread_state(run, child, "entered_ns", future);
	OK(write(ends[1], "ab", 2));
	child_wait(child);
	count_flush(run);
	EXPECT_EQ(1, TOTAL(run, "timed"));
	EXPECT_EQ(0, TOTAL(run, "time_ns"));
	EXPECT_EQ(1, HEALTH(run, "clamped"));

	set_thread_state(run, child, "last_exit_ns", future);
	child_resume(child);
	ASSERT_EQ(0, run_wait(run));
	EXPECT_EQ(1, TOTAL(run, "timed", "seq=2"));
	EXPECT_EQ(0, TOTAL(run, "gap_ns", "seq=2"));
	EXPECT_EQ(1, HEALTH(run, "clamped", "seq=2"));
	EXPECT_TRUE(IS_COMPLETE(run));
}
