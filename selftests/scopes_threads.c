// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* While a call waits, another thread changes what its arguments mean. */
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/uio.h>

#include "scopes.h"

struct blocked_call {
	pthread_t thread;
	pid_t tid;
	long call[1 + NR_SYSCALL_ARGS]; /* its number, then its arguments */
	long result;
};

static void *make_call(void *context)
{
	struct blocked_call *blocked = context;
	const long *call = blocked->call;

	__atomic_store_n(&blocked->tid, gettid(), __ATOMIC_RELEASE);
	blocked->result = syscall(call[0], call[1], call[2], call[3], call[4], call[5], call[6]);
	return NULL;
}

/* Returns once the call is waiting. */
static void start_blocked_call(struct blocked_call *blocked)
{
	ASSERT_EQ(0, pthread_create(&blocked->thread, NULL, make_call, blocked));
	while (!__atomic_load_n(&blocked->tid, __ATOMIC_ACQUIRE))
		sched_yield();
	wait_for_syscall(blocked->tid, blocked->call[0]);
}

static long join_blocked_call(struct blocked_call *blocked)
{
	ASSERT_EQ(0, pthread_join(blocked->thread, NULL));
	return blocked->result;
}

FIXTURE(waiting)
{
	const char *fifo;
};

FIXTURE_VARIANT(waiting)
{
	const char *options;
};

FIXTURE_VARIANT_ADD(waiting, timed, .where = HOST_ONLY){ "" };
FIXTURE_VARIANT_ADD(waiting, untimed, .where = HOST_ONLY){ "--count-only" };

FIXTURE_SETUP(waiting)
{
	self->fifo = textf("%s/fifo", make_directory("S"));
	OK(mkfifo(self->fifo, 0600));
}

TEST_F(waiting, a_call_keeps_its_file_when_the_descriptor_is_reused)
{
	struct run *run = count_start("-e readv,splice -p %d --no-children --path S -b file %s",
				      getpid(), variant->options);
	int writer = OK(open(self->fifo, O_RDWR)), null = OK(open("/dev/null", O_WRONLY));
	char byte;
	struct iovec vector = { &byte, 1 };
	struct blocked_call blocked_calls[] = {
		{ .call = { SYS_readv, OK(dup(writer)), (long)&vector, 1 } },
		{ .call = { SYS_splice, OK(dup(writer)), 0, null, 0, 1 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(blocked_calls); i++) {
		start_blocked_call(&blocked_calls[i]);
		OK(dup2(null, blocked_calls[i].call[1]));
		OK(write(writer, "x", 1));
		EXPECT_EQ(1, join_blocked_call(&blocked_calls[i]));
	}
	count_stop(run);
	EXPECT_EQ(2, CALLS(run, textf("file=%s", self->fifo)));
	EXPECT_EQ(2, TOTAL(run, "bytes_read"));
	EXPECT_TRUE(IS_COMPLETE(run));
}

static void *rename_and_write(void *fifo)
{
	wait_for_syscall(getpid(), SYS_readv);
	write_text(textf("/proc/self/task/%d/comm", getpid()), "selected");
	write_text(fifo, "x");
	return NULL;
}

static void block_until_renamed(void *fifo)
{
	pthread_t helper;
	char byte;
	struct iovec vector = { &byte, 1 };

	OK(prctl(PR_SET_NAME, "selected"));
	OK(readv(OK(open("earlier", O_RDONLY | O_CREAT, 0600)), &vector, 1));
	OK(prctl(PR_SET_NAME, "other"));
	ASSERT_EQ(0, pthread_create(&helper, NULL, rename_and_write, fifo));
	OK(readv(OK(open(fifo, O_RDWR)), &vector, 1));
}

TEST_F(waiting, a_filter_that_comes_to_match_does_not_get_an_earlier_file)
{
	const char *untimed = *variant->options ? "count-only" : "";
	struct run *run;

	write_text("conf", textf("tally all = readv { by = none; %s }\n"
				 "tally named = readv { comm = selected; by = file; %s }\n",
				 untimed, untimed));
	run = count_function(block_until_renamed, (void *)self->fifo, "-c conf");
	EXPECT_EQ(1, CALLS(run, "tally=named", "file~/earlier$"));
	EXPECT_EQ(1, CALLS(run, "tally=named", textf("file=%s", self->fifo)));
}

static void ignore_signal(int signal)
{
}

static void interrupt_blocked_call(struct blocked_call *blocked)
{
	OK(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore_signal }, NULL));
	ASSERT_EQ(0, pthread_kill(blocked->thread, SIGUSR1));
	EXPECT_EQ(-1, join_blocked_call(blocked));
}

TEST(a_lookup_whose_start_has_moved_is_exact_or_reported)
{
	const char *scope = make_directory("S"), *fifo = textf("%s/fifo", scope);
	struct resolve_support support = select_resolve_method("");
	struct blocked_call blocked_calls[] = {
		{ .call = { SYS_openat, AT_FDCWD, (long)"fifo" } },
		{ .call = { SYS_openat, OK(open(scope, O_PATH)), (long)"fifo" } },
		{ .call = { SYS_openat, OK(open(scope, O_PATH)), (long)"fifo" } },
		{ .call = { SYS_openat, AT_FDCWD, (long)fifo } },
	};
	struct run *run;

	OK(mkfifo(fifo, 0600));
	run = count_start("-e openat -p %d --no-children --path S -b file", getpid());
	OK(chdir(scope));
	for (size_t i = 0; i < ARRAY_SIZE(blocked_calls); i++)
		start_blocked_call(&blocked_calls[i]);
	OK(chdir(get_scratch_directory()));
	OK(dup2(OK(open(".", O_PATH)), blocked_calls[1].call[1]));
	OK(close(blocked_calls[2].call[1]));
	for (size_t i = 0; i < ARRAY_SIZE(blocked_calls); i++)
		interrupt_blocked_call(&blocked_calls[i]);
	count_stop(run);

	EXPECT_EQ(support.has_namei_hooks ? 4 : 1, CALLS(run, textf("file=%s", fifo)));
	EXPECT_EQ(support.has_namei_hooks ? 0 : 3,
		  HEALTH(run, "located_by_name") + HEALTH(run, "unreadable"));
}
