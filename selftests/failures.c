// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Failures in systally's environment: totals stay exact, and health names what was lost. */
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>

#include <linux/sched.h>

#include "counting.h"

TEST(a_stopped_reader_lets_the_store_fill_but_loses_no_call)
{
	pid_t child = child_start(exec_shell_command, "exec calls names 40000");
	struct run *run = count_start("-e getppid -b thread --top 5 --max-rows 16384 -p %d", child);

	OK(kill(run->pid, SIGSTOP));
	OK(waitpid(run->pid, NULL, WUNTRACED));
	child_resume(child);
	ASSERT_EQ(0, run_kill(run, SIGCONT));

	/* The shell calls getppid too. With the store full, even the heavy key has no row. */
	EXPECT_EQ(80001, TOTAL(run, "calls"));
	EXPECT_EQ(80001, TOTAL(run, "timed"));
	EXPECT_GE(HEALTH(run, "overflowed"), 80001 - 16384 - CALLS(run, "thread=late"));
	EXPECT_FALSE(IS_COMPLETE(run));
}

TEST(a_command_outlives_a_killed_reader, .where = HOST_ONLY)
{
	OK(mkfifo("go", 0600));
	OK(mkfifo("done", 0600));

	struct run *run = count_start("-- sh -c 'echo ready; cat go > done'");

	run_wait_for_text(run, "ready");
	EXPECT_EQ(-SIGKILL, run_kill(run, SIGKILL));

	struct run *listener = start_shell("cat done");

	write_text("go", "alive");
	ASSERT_EQ(0, run_wait(listener));
	EXPECT_STREQ("alive", listener->out);
}

TEST(two_instances_do_not_disturb_each_other)
{
	pid_t child = child_start(call_getppid_in_rounds, (void *)1000);
	struct run *first = count_start("-e getppid -p %d 50ms", child);

	child_resume(child);

	struct run *second = count_start("-e getppid -p %d 50ms", child);

	child_resume(child);
	count_flush(first);
	count_flush(first);
	EXPECT_EQ(-SIGKILL, run_kill(first, SIGKILL));
	child_resume(child);
	count_stop(second);
	EXPECT_EQ(2000, TOTAL(first, "timed"));
	EXPECT_EQ(2000, TOTAL(second, "timed"));
	EXPECT_TRUE(IS_COMPLETE(second));
}

/* The delays span the start-up, so that the target exits during each of its steps. */
TEST(a_target_that_exits_during_start_up_ends_the_run, .where = HOST_ONLY)
{
	for (int delay_ms = 0; delay_ms < 100; delay_ms += 9) {
		pid_t child = child_start(call_getppid, 0);
		struct run *run = start_shell("exec $SYSTALLY $JSON -e getppid -p %d", child);

		usleep(delay_ms * 1000);
		OK(kill(child, SIGKILL));
		/* Every other one stays a zombie. */
		if (delay_ms % 2)
			OK(waitpid(child, NULL, 0));
		if (run_wait(run))
			EXPECT_CONTAINS(run->err, textf("%d", child));
		else
			EXPECT_EQ(0, TOTAL(run, "calls", "final=true"));
	}
}

static void call_as_pid(pid_t pid, long times)
{
	struct clone_args args = { .exit_signal = SIGCHLD,
				   .set_tid = (uintptr_t)&pid,
				   .set_tid_size = 1 };

	if (!OK(syscall(SYS_clone3, &args, sizeof(args)))) {
		repeat_getppid(times);
		_exit(0);
	}
	child_wait(pid);
}

TEST(a_reused_pid_is_another_process)
{
	pid_t target = child_start(call_getppid, (void *)1);

	write_text("conf", textf("tally pid = getppid { pid = %1$d }\n"
				 "tally alone = getppid { pid = %1$d; no-children }\n"
				 "tally tid = getppid { tid = %1$d }\n"
				 "tally all = getppid { pid = %2$d; by = pid }\n",
				 target, getpid()));

	struct run *run = count_start("-c conf");

	child_resume(target);
	call_as_pid(target, 1);
	count_stop(run);
	EXPECT_EQ(1, TOTAL(run, "calls", "tally=pid"));
	EXPECT_EQ(1, TOTAL(run, "calls", "tally=alone"));
	EXPECT_EQ(1, TOTAL(run, "calls", "tally=tid"));
	EXPECT_EQ(2, CALLS(run, "tally=all", textf("pid=%d", target)));
	EXPECT_EQ(0, SUM(run, "gap_ns", "tally=all", textf("pid=%d", target)));
}

static void call_in_cgroup_and_remove_it(const char *name, long times)
{
	struct test_cgroup cgroup = create_cgroup(name);
	pid_t child = child_start(call_getppid, (void *)times);

	enter_cgroup(cgroup, child);
	child_resume(child);
	OK(rmdir(cgroup.directory));
}

TEST(a_cgroup_keeps_its_name_when_removed_and_matches_when_made_again)
{
	const char *path = create_cgroup("service").path;
	struct run *run = count_start("-e getppid --cgroup %s -b cgroup", path);

	call_in_cgroup_and_remove_it("service", 1);
	call_in_cgroup_and_remove_it("another", 2);
	call_in_cgroup_and_remove_it("service", 4);
	count_stop(run);
	EXPECT_EQ(1 + 4, get_json_number(ROW(run, textf("cgroup=%s", path)), "calls"));
	EXPECT_EQ(1 + 4, TOTAL(run, "calls"));
}

#define NR_IDLE_THREADS 600
#define NR_NEW_THREADS	300

static void *sleep_forever(void *unused)
{
	pause();
	return NULL;
}

static void *call_getppid_once(void *unused)
{
	repeat_getppid(1);
	return NULL;
}

/* Requests summaries, which the idle threads make slow, and preempts them to create threads. */
static void clone_during_summaries(void *reader)
{
	pthread_t thread;

	for (int i = 0; i < NR_IDLE_THREADS; i++)
		ASSERT_EQ(0, pthread_create(&thread, NULL, sleep_forever, NULL));
	child_pause();

	OK(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }));
	for (int i = 0; i < NR_NEW_THREADS; i++) {
		OK(kill(*(pid_t *)reader, SIGUSR1));
		usleep(1000);
		ASSERT_EQ(0, pthread_create(&thread, NULL, call_getppid_once, NULL));
		pthread_join(thread, NULL);
	}
}

/* What the reader runs in the kernel can be preempted, with whatever per-CPU state it holds. */
TEST(a_task_created_while_the_reader_is_preempted_is_tracked, .where = GUEST_ONLY)
{
	pid_t *reader = allocate_shared_memory(sizeof(*reader));
	cpu_set_t one_cpu;

	CPU_ZERO(&one_cpu);
	CPU_SET(0, &one_cpu);
	OK(sched_setaffinity(0, sizeof(one_cpu), &one_cpu));

	pid_t child = child_start(clone_during_summaries, reader);

	child_resume(child);

	struct run *run = count_start("-e getppid -p %d", child);

	*reader = run->pid;
	child_resume(child);
	count_stop(run);
	EXPECT_EQ(NR_NEW_THREADS, TOTAL(run, "calls"));
	EXPECT_TRUE(IS_COMPLETE(run));
}

#define NR_LIVE_THREADS 100

static pthread_barrier_t all_alive;

static void *call_getppid_at_barrier(void *unused)
{
	repeat_getppid(1);
	pthread_barrier_wait(&all_alive);
	repeat_getppid(1);
	pthread_barrier_wait(&all_alive);
	return NULL;
}

static void overflow_thread_map(void *unused)
{
	pthread_t threads[NR_LIVE_THREADS];

	pthread_barrier_init(&all_alive, NULL, NR_LIVE_THREADS);
	for (int i = 0; i < NR_LIVE_THREADS; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, call_getppid_at_barrier, NULL));
	for (int i = 0; i < NR_LIVE_THREADS; i++)
		pthread_join(threads[i], NULL);
}

TEST(threads_beyond_the_map_are_counted_but_not_timed)
{
	struct run *run = count_function(overflow_thread_map, NULL, "-e getppid --max-threads 16");

	EXPECT_EQ(2 * NR_LIVE_THREADS, TOTAL(run, "calls"));
	EXPECT_GE(HEALTH(run, "untracked"), NR_LIVE_THREADS);
	EXPECT_EQ(2 * NR_LIVE_THREADS, TOTAL(run, "timed") + HEALTH(run, "untracked"));
	EXPECT_FALSE(IS_COMPLETE(run));
}
