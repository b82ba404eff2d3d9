// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Long-lived logs: rotation, full disks, closed pipes, stopped readers and clocks that jump. */
#include <poll.h>
#include <sys/mount.h>
#include <time.h>

#include "operating/support.h"

static void wait_for_lines(const char *path, long long lines)
{
	while (access(path, F_OK) || count_lines(read_text(path), "") < lines)
		usleep(10000);
}

static void log_a_round(struct run *run, pid_t child, const char *path, long long lines)
{
	child_resume(child);
	OK(kill(run->pid, SIGUSR1));
	wait_for_lines(path, lines);
}

static void expect_one_header(const char *path, int nr_rounds)
{
	EXPECT_EQ(1, strtol(run_shell("grep -c calls %s", path)->out, NULL, 10));
	EXPECT_EQ(nr_rounds, strtol(run_shell("grep -c getppid,%d, %s", CALLS_PER_ROUND, path)->out,
				    NULL, 10));
	run_shell("head -n 1 %s | grep -q calls", path);
}

/* The directory is another user's, so that reopening takes a capability that must not be dropped.
 */
TEST(csv_is_appended_to_and_rotated)
{
	pid_t child = child_start(run_getppid_rounds, NULL);
	const char *arguments = textf("-e getppid -p %d -f csv -o logs/csv 1d", child);
	struct stat file;

	OK(chown(make_directory("logs"), 65534, 65534));

	struct run *run = start_systally(arguments);

	child_resume(child);
	count_stop(run);

	run = start_systally(arguments);
	log_a_round(run, child, "logs/csv", count_lines(read_text("logs/csv"), "") + 1);
	OK(rename("logs/csv", "logs/csv.1"));
	OK(kill(run->pid, SIGHUP));
	wait_for_lines("logs/csv", 0);
	log_a_round(run, child, "logs/csv", 2);
	expect_one_header("logs/csv.1", 2);
	expect_one_header("logs/csv", 1);
	OK(stat("logs/csv", &file));
	EXPECT_EQ(0600, file.st_mode & 0777);

	/* As logrotate's copytruncate does. */
	OK(truncate("logs/csv", 0));
	log_a_round(run, child, "logs/csv", 2);
	expect_one_header("logs/csv", 1);

	OK(rename("logs", "moved"));
	OK(kill(run->pid, SIGHUP));
	run_wait_for_text(run, "still writing to the old file");
	child_resume(child);
	count_stop(run);
	expect_one_header("moved/csv", 2);
}

TEST(existing_content_does_not_corrupt_a_log, .where = HOST_ONLY)
{
	write_text("json", "{\"cut");
	run_shell("$SYSTALLY -f json -o json -- true && $SYSTALLY -f csv -o csv -- true");
	EXPECT_CONTAINS(read_text("json"), "{\"cut\n{\"schema\"");
	EXPECT_CONTAINS(run_systally("-b pid -f csv -o csv -- true")->err, "csv has other columns");
}

TEST(a_full_disk_leaves_whole_lines, .where = HOST_ONLY)
{
	OK(mount("tmpfs", make_directory("small"), "tmpfs", 0, "size=1"));

	struct run *run = run_systally("-p %d -f json -o small/log 50ms",
				       child_start(run_getppid_rounds, NULL));
	const char *log = read_text("small/log");

	EXPECT_EQ(1, run->status);
	EXPECT_CONTAINS(run->err, "cannot write to small/log: No space left on device");
	ASSERT_GT(count_lines(log, "{"), 0);
	EXPECT_STREQ("}\n", log + strlen(log) - 2);
}

TEST(a_closed_pipe_is_an_error, .where = HOST_ONLY)
{
	struct run *run = run_shell("{ $SYSTALLY -p %d 50ms; echo status $? >&2; } | head -n 1",
				    child_start(run_getppid_rounds, NULL));

	EXPECT_CONTAINS(run->err, "cannot write to standard output: Broken pipe\nstatus 1\n");
}

TEST(a_file_that_cannot_be_made_stops_the_command_from_running, .where = HOST_ONLY)
{
	EXPECT_CONTAINS(run_systally("-o none/log -- touch ran")->err, "cannot open none/log");
	EXPECT_CONTAINS(run_systally("-f prom -o none/a.prom -- touch ran")->err,
			"beside none/a.prom");
	EXPECT_EQ(-1, access("ran", F_OK));
}

TEST(a_pipe_is_written_to_and_not_replaced, .where = HOST_ONLY)
{
	OK(mkfifo("pipe", 0600));
	EXPECT_CONTAINS(
		run_shell("cat pipe & $SYSTALLY -f prom -o pipe -- true; wait; test -p pipe")->out,
		"systally_calls_total{tally=\"default\",syscall=\"execve\"} 1\n");
}

static void step_clock(time_t seconds)
{
	struct timespec now;

	OK(clock_gettime(CLOCK_REALTIME, &now));
	now.tv_sec += seconds;
	OK(clock_settime(CLOCK_REALTIME, &now));
}

static void run_round_and_wait_two_ticks(struct run *run, pid_t child)
{
	child_resume(child);
	count_flush(run);
	run_wait_for_summaries(run, json_object_array_length(run->summaries) + 2);
}

/* Only a guest's clock may be moved. */
TEST(a_stopped_reader_and_a_jumping_clock_lose_nothing)
{
	pid_t child = child_start(run_getppid_rounds, NULL);
	struct run *run = count_start("-e getppid -p %d --align 100ms", child);

	OK(kill(run->pid, SIGSTOP));
	child_resume(child);
	usleep(500000);
	OK(kill(run->pid, SIGCONT));
	for (int direction = -1; direction <= 1; direction += 2) {
		if (is_in_guest())
			step_clock(direction * 86400L);
		run_round_and_wait_two_ticks(run, child);
	}
	count_stop(run);
	EXPECT_EQ(3 * CALLS_PER_ROUND, TOTAL(run, "calls"));
	EXPECT_TRUE(IS_COMPLETE(run));
	for_each_json(summary, run->summaries)
		EXPECT_LT(get_json_number(summary, "elapsed_ns"), 3600 * 1000000000LL);
}

/* A pipe of one page, which nobody reads yet. */
static void make_small_pipe(const char *path)
{
	OK(mkfifo(path, 0600));
	OK(fcntl(OK(open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)), F_SETPIPE_SZ, 1));
}

static void wait_for_full_pipe(const char *path)
{
	struct pollfd capacity = { OK(open(path, O_WRONLY | O_CLOEXEC)), POLLOUT };

	while (OK(poll(&capacity, 1, 0)))
		usleep(10000);
	close(capacity.fd);
	usleep(200000); /* some ticks, for a summary to be kept waiting */
}

TEST(an_unread_pipe_blocks_no_scrape_and_loses_no_call, .where = HOST_ONLY)
{
	pid_t child = child_start(run_getppid_rounds, NULL);
	const char *total = "systally_tally_calls_total";

	make_small_pipe("pipe");

	struct run *run =
		start_systally(textf("-e getppid -p %d --listen 0 -f json 50ms > pipe", child));

	wait_for_full_pipe("pipe");
	for (int round = 1; round <= 3; round++) {
		child_resume(child);
		EXPECT_EQ(round * CALLS_PER_ROUND,
			  sum_samples(scrape_metrics(get_listen_port(run)), total));
	}

	struct run *reader = start_shell("tee seen < pipe > ${JSON##* }");

	run_shell("until grep -qs '\"calls\":3000' seen; do sleep 0.01; done");
	count_stop(run);
	ASSERT_EQ(0, run_wait(reader));
	EXPECT_EQ(3 * CALLS_PER_ROUND, TOTAL(reader, "calls"));
	EXPECT_EQ(json_object_array_length(reader->summaries),
		  get_json_number(SUMMARY(reader), "seq"));
	EXPECT_TRUE(IS_COMPLETE(reader));
}

TEST(the_end_waits_for_a_pipe_until_sigterm, .where = HOST_ONLY)
{
	make_small_pipe("pipe");

	struct run *run = start_systally(textf("-e getppid --tid %d 50ms > pipe", getpid()));

	wait_for_full_pipe("pipe");
	EXPECT_EQ(1, run_kill(run, SIGTERM));
	EXPECT_CONTAINS(run->err, "cannot write to standard output");
}

/* The summary is many pages long, and partial, so a warning goes to the same pipe. */
TEST(a_summary_that_waits_for_a_pipe_arrives_whole, .where = HOST_ONLY)
{
	make_small_pipe("pipe");

	struct run *run = start_shell(
		"exec $SYSTALLY -e getppid -b thread --max-rows 500 -f csv -- calls names 1000 2> pipe");

	wait_for_full_pipe("pipe");
	sleep(1);

	const char *text = run_shell("cat pipe")->out;

	EXPECT_EQ(0, run_wait(run));
	EXPECT_EQ(500 + 2, count_lines(text, "1,"));
	EXPECT_MATCHES(text, ",total,,2000,.*\nsystally: tally default is partial: [^\n]*\n$");
}
