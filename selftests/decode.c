// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the calls did: bytes, memory, sleeps, epoll, flags and file events. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness.h"

#define MS     1000000LL
#define SECOND (1000 * MS)

FIXTURE(caller)
{
	const char *root;
};

FIXTURE_VARIANT(caller)
{
	const char *suffix;
};

FIXTURE_VARIANT_ADD(caller, native){ "" };
FIXTURE_VARIANT_ADD(caller, compat){ "32" };

FIXTURE_SETUP(caller)
{
	self->root = mount_filesystem("ext4", "fs");
	OK(chdir(self->root));
}

#define OF(name) "tally=all", textf("thread=%s", name)

static void expect_bytes(const struct run *run)
{
	static const struct {
		const char *name;
		long long read, written;
	} cases[] = {
		{ "write", 0, 10 },	  { "short read", 10, 0 },   { "at the end", 0, 0 },
		{ "failed read", 0, 0 },  { "preadv", 7, 0 },	     { "pwritev", 0, 7 },
		{ "process_vm", 7, 3 },	  { "sendfile", 10, 10 },    { "copy_range", 6, 6 },
		{ "splice", 9, 9 },	  { "tee", 5, 5 },	     { "vmsplice in", 0, 7 },
		{ "vmsplice out", 9, 0 }, { "readlink", 5, 0 },	     { "getdents", 48, 0 },
		{ "setxattr", 0, 5 },	  { "getxattr", 5, 0 },	     { "listxattr", 7, 0 },
		{ "size probe", 0, 0 },	  { "send", 0, 20 },	     { "peek", 0, 0 },
		{ "recv", 20, 0 },	  { "sendmsg", 0, 7 },	     { "recvmsg", 7, 0 },
		{ "sendmmsg", 0, 14 },	  { "recvmmsg", 14, 0 },     { "cut recv", 8, 0 },
		{ "cut recvmsg", 7, 0 },  { "cut recvmmsg", 14, 0 }, { "direct", 10, 10 },
		{ "mmap", 0, 0 },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		const char *thread = textf("thread=%s", cases[i].name);

		printf("%s\n", thread);
		EXPECT_GT(CALLS(run, "tally=all", thread), 0);
		EXPECT_EQ(SUM(run, "bytes_read", "tally=all", thread), cases[i].read);
		EXPECT_EQ(SUM(run, "bytes_written", "tally=all", thread), cases[i].written);
		EXPECT_EQ(SUM(run, "bytes_read", "tally=untimed", thread), cases[i].read);
		EXPECT_EQ(SUM(run, "bytes_written", "tally=untimed", thread), cases[i].written);
	}
	EXPECT_STREQ(get_json_text(ROW(run, OF("short read")), "size_hist"), "[ [ 16, 1 ] ]");
	EXPECT_STREQ(get_json_text(ROW(run, OF("at the end")), "size_hist"), "[ [ 0, 1 ] ]");
	EXPECT_STREQ(get_json_text(ROW(run, OF("peek")), "size_hist"), "[ ]");
}

static void expect_memory(const struct run *run)
{
#define PAGES(name) (SUM(run, "address_space_bytes", OF(name)) / (double)getpagesize())
	EXPECT_TRUE(PAGES("mmap a byte") == 1);
	EXPECT_TRUE(PAGES("mmap") == 3);
	EXPECT_TRUE(PAGES("grow") == 5);
	EXPECT_TRUE(PAGES("shrink") == 5);
	EXPECT_TRUE(PAGES("munmap") == 2);
	EXPECT_TRUE(PAGES("failed mmap") == 0);
	EXPECT_TRUE(PAGES("brk up") == 4);
	EXPECT_TRUE(PAGES("brk down") == 3);
	EXPECT_TRUE(PAGES("brk query") == 0);
}

static void expect_sleeps(const struct run *run)
{
	static const char *const deadlines[] = { "monotonic", "realtime", "boottime" };

#define ASKED(name) SUM(run, "sleep_requested_ns", OF(name))
	EXPECT_EQ(ASKED("nanosleep"), 2 * MS);
	EXPECT_GE(SUM(run, "time_ns", OF("nanosleep")), 2 * MS);
	EXPECT_EQ(ASKED("relative"), 3 * MS);
	EXPECT_EQ(ASKED("not paged in"), 4 * MS);
	EXPECT_EQ(ASKED("overwritten"), 100 * SECOND + 5);
	EXPECT_EQ(ASKED("wide"), 7 * SECOND + 1);
	EXPECT_EQ(ASKED("invalid"), 0);
	EXPECT_EQ(ASKED("past"), 0);
	EXPECT_EQ(ASKED("for ever"), 0);
	EXPECT_EQ(ASKED("bad pointer"), 0);
	/* Some time passes between reading the clock and making the call. */
	for (size_t i = 0; i < 3; i++) {
		EXPECT_LE(ASKED(deadlines[i]), 1000 * SECOND);
		EXPECT_GT(ASKED(deadlines[i]), 990 * SECOND);
	}
	EXPECT_EQ(HEALTH(run, "unreadable", "tally=all"), 0);
}

static void expect_epoll(const struct run *run)
{
#define EPOLL(...) CALLS(run, "tally=epoll", "fd=50", "epoll_fd=51", __VA_ARGS__)
	EXPECT_EQ(EPOLL("thread=epoll", "epoll_op=ADD", "epoll_events=IN|ET"), 1);
	EXPECT_EQ(EPOLL("thread=epoll", "epoll_op=MOD", "epoll_events=OUT"), 1);
	EXPECT_EQ(EPOLL("thread=epoll", "epoll_op=DEL", "epoll_events=null"), 1);
	EXPECT_EQ(EPOLL("thread=unknown op", "epoll_op=77", "epoll_events=OUT"), 1);
	EXPECT_EQ(EPOLL("thread=bad event", "epoll_op=ADD", "epoll_events=null"), 1);
	EXPECT_EQ(HEALTH(run, "unreadable", "tally=epoll"), 0);
	EXPECT_EQ(SUM(run, "ready_events", "tally=epoll", "thread=ready", "fd=50", "epoll_op=null"),
		  3);
}

static void expect_flags(const struct run *run)
{
#define OPENS(...) CALLS(run, "tally=opens", __VA_ARGS__)
	EXPECT_EQ(OPENS("thread=openat", "flags=O_WRONLY|O_CREAT", "fd=null"), 1);
	EXPECT_EQ(OPENS("thread=openat2", "flags=O_RDWR|O_SYNC|O_CLOEXEC"), 1);
	EXPECT_EQ(OPENS("thread=failed open", "flags=O_RDONLY|O_DIRECTORY|O_NOFOLLOW", "fd=50"), 1);
	EXPECT_EQ(OPENS("thread=bad how", "flags=null"), 1);
	EXPECT_EQ(HEALTH(run, "unreadable", "tally=opens"), 0);
}

/* The time namespace puts the workload's clocks a day away from the kernel's. */
TEST_F(caller, values_and_arguments_are_exact)
{
	struct run *run;

	write_text("conf", "tally all = syscall.*, !prctl { by = thread; hist }\n"
			   "tally untimed = syscall.* { by = thread; count-only }\n"
			   "tally epoll = epoll { by = thread,fd,epoll_op,epoll_fd,epoll_events }\n"
			   "tally opens = open { by = thread,flags,fd }\n");
	run = count_command(
		"-c conf -- $(command -v unshare) -fT --monotonic 86400 --boottime 9999 decoded%s",
		variant->suffix);
	expect_bytes(run);
	expect_memory(run);
	expect_sleeps(run);
	expect_epoll(run);
	expect_flags(run);
	EXPECT_EQ(HEALTH(run, "unreadable", "tally=untimed"), 0);
}

static const char *format_path_condition(const char *key, const char *root, const char *path)
{
	return path ? textf("%s=%s%s%s", key, *path == '.' ? "" : root, *path == '.' ? "" : "/",
			    path) :
		      textf("%s=null", key);
}

TEST_F(caller, events_name_both_ends)
{
	static const struct {
		const char *event, *from, *file;
	} events[] = {
		{ "create", NULL, "in/a" },
		{ "create", NULL, "in/victim" },
		{ "create", NULL, "in/directory" },
		{ "create", NULL, "in/fifo" },
		{ "create", "in/a", "in/hard" },
		{ "create", "../some text", "in/soft" },
		{ "move_to", "out/b", "in/arrived" },
		{ "move_from", "in/a", "out/left" },
		{ "move", "in/arrived", "in/directory/moved" },
		{ "replace", "in/directory/moved", "in/victim" },
		{ "exchange", "in/victim", "in/fifo" },
		{ "move", "in/fifo", "in/plain" },
		{ "delete", NULL, "in/hard" },
		{ "delete", NULL, "in/directory" },
	};
	size_t count = sizeof(events) / sizeof(events[0]);
	struct run *run;

	make_directory("in");
	make_directory("out");
	write_text("conf", "tally events = file { path = in; by = event,from,file }\n"
			   "tally untimed = file { path = in; by = event,from,file; count-only }\n"
			   "tally moved = transfer { path = in; by = fd,file }\n");
	run = count_command("-c conf -- file_events%s", variant->suffix);

	for (int timed = 0; timed <= 1; timed++) {
		const char *tally = timed ? "tally=events" : "tally=untimed";

		for (size_t i = 0; i < count; i++) {
			printf("%s %s\n", events[i].event, events[i].file);
			EXPECT_EQ(CALLS(run, tally, textf("event=%s", events[i].event),
					format_path_condition("from", self->root, events[i].from),
					format_path_condition("file", self->root, events[i].file)),
				  1);
		}
		EXPECT_EQ(CALLS(run, tally) - CALLS(run, tally, "event=null"), count);
		EXPECT_EQ(SUM(run, "errors", tally, "event=null",
			      format_path_condition("from", self->root, "in/missing"),
			      format_path_condition("file", self->root, "in/nothing")),
			  1);
	}

	/* 5 bytes out of in/a and later 3 into it from in/victim; 7 from outside into in/victim. */
#define MOVED(counter, fd, file) \
	SUM(run, counter, "tally=moved", fd, format_path_condition("file", self->root, file))
	EXPECT_EQ(MOVED("calls", "fd=60", "in/a"), 2);
	EXPECT_EQ(MOVED("bytes_read", "fd=60", "in/a"), 5);
	EXPECT_EQ(MOVED("bytes_written", "fd=60", "in/a"), 3);
	EXPECT_EQ(MOVED("bytes_read", "fd=61", "in/victim"), 3);
	EXPECT_EQ(MOVED("bytes_written", "fd=61", "in/victim"), 7);
	EXPECT_TRUE(IS_COMPLETE(run));
}

TEST(bytes_agree_with_the_files_that_dd_cp_and_tar_moved)
{
	const char *root = mount_filesystem("ext4", "fs");
	struct run *run;

	OK(chdir(root));
	run_shell("head -c 1234567 /dev/urandom > a");
	run = count_command("-e read,write,transfer --path . -b comm,file -- "
			    "sh -c 'dd if=a of=b bs=10000; cp a c; tar cf d a'");
#define BYTES(counter, comm, file) \
	SUM(run, counter, comm, format_path_condition("file", root, file))
	EXPECT_EQ(BYTES("bytes_read", "comm=dd", "a"), 1234567);
	EXPECT_EQ(BYTES("bytes_written", "comm=dd", "b"), 1234567);
	EXPECT_EQ(BYTES("bytes_read", "comm=cp", "a"), 1234567);
	EXPECT_EQ(BYTES("bytes_written", "comm=cp", "c"), 1234567);
	EXPECT_EQ(SUM(run, "bytes_read", "comm=tar"), 1234567);
	EXPECT_EQ(BYTES("bytes_written", "comm=tar", "d"), atoll(run_shell("wc -c < d")->out));
}

TEST(a_table_omits_empty_columns, .where = HOST_ONLY)
{
	EXPECT_MATCHES(run_systally("-e sleep -- sleep 0.01")->err,
		       "^SYSCALL +CALLS +ERRORS +TIME +MEAN +P50 +P99 +MAX +ASKED +CALLS/s$");
	EXPECT_MATCHES(run_systally("-e read --count-only -- sleep 0")->err,
		       "^SYSCALL +CALLS +ERRORS +READ +CALLS/s +READ/s$");
}
