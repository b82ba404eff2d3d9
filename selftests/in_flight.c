// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The list of calls in flight, on waits that the test controls. */
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness.h"

#define NS_PER_SECOND	 1000000000LL
#define MAX_LISTED_CALLS 20

static void open_fifo(void *path)
{
	syscall(SYS_openat, AT_FDCWD, path, O_RDONLY);
}

static void lock_file(void *path)
{
	flock(OK(open(path, O_RDONLY)), LOCK_EX);
}

static void read_pipe(void *unused)
{
	int ends[2];

	OK(pipe(ends));
	OK(read(ends[0], &(char){ 0 }, 1));
}

static pid_t start_waiter(void (*function)(void *), const char *path, long number)
{
	pid_t child = child_start(function, (void *)path);

	OK(kill(child, SIGCONT));
	wait_for_syscall(child, number);
	return child;
}

static struct json_object *get_calls(const struct run *run, const char *tally)
{
	return get_json_member(SUMMARY(run, textf("tally=%s", tally)), "in_flight_calls");
}

static const char *list_files(const struct run *run, const char *tally)
{
	const char *files = "";

	for_each_json(call, get_calls(run, tally))
		files = textf("%s%s ", files, get_json_text(call, "file"));
	return files;
}

TEST(a_fifo_and_a_lock_are_named_and_other_scopes_are_left_out)
{
	const char *fifo = textf("%s/fifo", make_directory("in"));
	const char *lock = textf("%s/lock", make_directory("out"));
	long long started_ns = read_monotonic_ns();
	pid_t opener, locker;

	OK(mkfifo(fifo, 0600));
	OK(flock(OK(open(lock, O_CREAT | O_RDONLY, 0600)), LOCK_EX));
	opener = start_waiter(open_fifo, "in/fifo", SYS_openat);
	write_text("conf", "tally all = open, flock { by = none }\n"
			   "tally untimed = open, flock { count-only }\n"
			   "tally in = open, flock, read { path = in }\n"
			   "tally storage = storage, !open\n"
			   "tally reads = read\n");

	struct run *run = count_start("-c conf --pid %d", getpid());

	locker = start_waiter(lock_file, lock, SYS_flock);
	for (int i = 0; i < MAX_LISTED_CALLS + 5; i++)
		start_waiter(read_pipe, NULL, SYS_read);
	usleep(1200000);
	count_stop(run);

	EXPECT_STREQ(textf("%s %s ", fifo, lock), list_files(run, "all"));
	EXPECT_STREQ(textf("%s %s ", fifo, lock), list_files(run, "untimed"));
	EXPECT_STREQ(textf("%s ", fifo), list_files(run, "in"));
	EXPECT_EQ(1, get_json_number(SUMMARY(run, "tally=in"), "in_flight"));
	EXPECT_STREQ(textf("%s ", lock), list_files(run, "storage"));
	EXPECT_MATCHES(list_files(run, "reads"), "^(\\[pipe\\] ){20}$");

	struct json_object *calls = get_calls(run, "all");

	EXPECT_EQ(opener, get_json_number(calls, "0.tid"));
	EXPECT_STREQ("openat", get_json_text(calls, "0.syscall"));
	EXPECT_MATCHES(get_json_text(calls, "0.wchan"), "wait_for_partner|fifo_open");
	EXPECT_STREQ("true", get_json_text(calls, "0.age_is_lower_bound"));
	EXPECT_LE(get_json_number(calls, "0.age_ns"), read_monotonic_ns() - started_ns);
	EXPECT_EQ(locker, get_json_number(calls, "1.pid"));
	EXPECT_MATCHES(get_json_text(calls, "1.wchan"), "lock");
	EXPECT_STREQ("false", get_json_text(calls, "1.age_is_lower_bound"));
	EXPECT_GE(get_json_number(calls, "1.age_ns"), NS_PER_SECOND);

	run = run_systally("--count-only -e flock --pid %d 50ms 1", locker);
	EXPECT_MATCHES(run->out, textf(">[0-9.]+s +%d .* flock .* %s$", locker, lock));
}
