// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* "-- COMMAND", signals and exit statuses. */
#include <sys/wait.h>

#include "counting.h"

TEST(it_is_counted_from_its_execve_with_its_descendants)
{
	struct run *run = count_command(
		"-b comm,syscall -- sh -c 'calls getppids 3 & calls getppids 4; wait'");

	EXPECT_EQ(7, CALLS(run, "comm=calls", "syscall=getppid"));
	EXPECT_EQ(3, SUM(run, "timed", "syscall=execve"));
	EXPECT_EQ(3, CALLS(run, "syscall=execve"));
	EXPECT_EQ(0, CALLS(run, "comm=systally"));
}

TEST(its_status_is_passed_on, .where = HOST_ONLY)
{
	write_text("not_a_program", "");
	EXPECT_EQ(42, run_systally("-- sh -c 'exit 42'")->status);
	EXPECT_EQ(128 + SIGKILL, run_systally("-- sh -c 'kill -KILL $$'")->status);
	EXPECT_EQ(126, run_systally("-- ./not_a_program")->status);

	struct run *run = run_systally("-- no_such_program");

	EXPECT_EQ(127, run->status);
	EXPECT_CONTAINS(run->err, "no_such_program");
}

TEST(it_keeps_stdin_and_stdout_and_summaries_go_to_stderr, .where = HOST_ONLY)
{
	struct run *run = run_shell("echo text | $SYSTALLY -e exit_group -- cat");

	EXPECT_STREQ("text\n", run->out);
	EXPECT_MATCHES(run->err, "^exit_group +1 ");

	run = run_systally("-e exit_group -o - -- true");
	EXPECT_MATCHES(run->out, "^exit_group +1 ");
	EXPECT_NOT_CONTAINS(run->err, "exit_group");
}

TEST(it_inherits_nothing_from_systally, .where = HOST_ONLY)
{
	const char *inspect =
		"sh -c 'ls /proc/self/fd; ulimit -a; grep -E \"^(Sig[BI]|Cap|NoNew)\" /proc/self/status'";

	EXPECT_STREQ(run_shell("%s", inspect)->out, count_command("-- %s", inspect)->out);
}

TEST(it_can_run_as_another_user, .where = HOST_ONLY)
{
	struct run *run = count_command("--user nobody -b uid -- id -u");

	EXPECT_STREQ("65534\n", run->out);
	EXPECT_EQ(TOTAL(run, "calls"), get_json_number(ROW(run, "uid=65534"), "calls"));
}

TEST(it_is_waited_for_after_the_last_summary, .where = HOST_ONLY)
{
	OK(mkfifo("go", 0600));

	struct run *run = count_start("50ms 2 -- sh -c 'read -r status < go; exit $status'");

	run_wait_for_summaries(run, 2);
	write_text("go", "7\n");
	EXPECT_EQ(7, run_wait(run));
	EXPECT_EQ(2, json_object_array_length(run->summaries));
}

FIXTURE(termination)
{
	const char *name;
};

FIXTURE_VARIANT(termination)
{
	int signal;
};

FIXTURE_VARIANT_ADD(termination, sigint){ SIGINT };
FIXTURE_VARIANT_ADD(termination, sigterm){ SIGTERM };

FIXTURE_SETUP(termination)
{
	self->name = sigabbrev_np(variant->signal);
}

TEST_F(termination, writes_the_unfinished_interval, .where = HOST_ONLY)
{
	pid_t child = child_start(call_getppid_in_rounds, (void *)5);
	struct run *run = count_start("-e getppid -p %d 1h", child);

	child_resume(child);
	EXPECT_EQ(0, run_kill(run, variant->signal));
	EXPECT_EQ(5, TOTAL(run, "calls", "seq=1", "final=true"));
	EXPECT_MATCHES(run->err, "\\`[^\n]*counting[^\n]*\n\\'");
}

TEST_F(termination, is_passed_on_to_the_command, .where = HOST_ONLY)
{
	struct run *run = count_start(
		"--comm calls -e getppid -- sh -c 'trap \"calls getppids 5; exit 9\" %s; "
		"echo ready; sleep 1000 & wait'",
		self->name);

	run_wait_for_text(run, "ready");
	EXPECT_EQ(9, run_kill(run, variant->signal));
	EXPECT_EQ(5, TOTAL(run, "calls", "final=true"));
}

TEST(a_wrong_option_is_status_2_and_another_failure_is_1, .where = HOST_ONLY)
{
	EXPECT_EQ(2, run_systally("-e gettpid -- touch ran")->status);
	EXPECT_EQ(1, run_systally("-o /no/such/directory/file -- touch ran")->status);
	EXPECT_EQ(-1, access("ran", F_OK));
}

TEST(after_count_ticks_the_hooks_go_and_signals_still_reach_it, .where = HOST_ONLY)
{
	struct run *run = count_start("0.05 1 -- sleep 100");

	run_wait_for_summaries(run, 1);
	run_shell("while grep -qs link_id /proc/%d/fdinfo/*; do sleep 0.01; done", run->pid);
	EXPECT_EQ(128 + SIGTERM, run_kill(run, SIGTERM));
}

TEST(sigquit_goes_to_the_command, .where = HOST_ONLY)
{
	struct run *run = count_start(
		"-- bash -c 'trap \"exit 7\" QUIT; echo ready; while :; do sleep 0.01; done'");

	run_wait_for_text(run, "ready");
	EXPECT_EQ(7, run_kill(run, SIGQUIT));
	EXPECT_GT(CALLS(run), 0);
}

#define MAX_STOPS 200

/* The signals go to the process group, as a terminal's do, and make the verifier return EAGAIN. */
TEST(job_control_during_start_up_loses_no_call)
{
	struct run *run =
		start_shell("exec setsid $SYSTALLY $JSON -b syscall -- calls getppids 1000");
	siginfo_t exit = {};

	while (getpgid(run->pid) != run->pid)
		usleep(100);
	for (int round = 0; round < MAX_STOPS && !exit.si_pid; round++) {
		usleep(is_in_guest() ? 20000 : 2000);
		OK(kill(-run->pid, SIGSTOP));
		OK(kill(-run->pid, SIGCONT));
		OK(waitid(P_PID, run->pid, &exit, WEXITED | WNOHANG | WNOWAIT));
	}
	EXPECT_EQ(0, run_wait(run));
	EXPECT_EQ(1000, SUM(run, "timed", "syscall=getppid"));
	EXPECT_EQ(1, SUM(run, "timed", "syscall=execve"));
	EXPECT_EQ(0, CALLS(run, "syscall~^(read|kill|sendto|restart_syscall)$"));
	EXPECT_TRUE(IS_COMPLETE(run));
}

TEST(only_the_execve_counts_if_it_fails, .where = HOST_ONLY)
{
	write_text("not_a_program", "");

	struct run *run =
		try_shell("$SYSTALLY $JSON --count-only -b syscall,errno -- ./not_a_program");

	EXPECT_EQ(126, run->status);
	EXPECT_EQ(1, CALLS(run, "syscall=execve", "errno=EACCES"));
	EXPECT_EQ(1, TOTAL(run, "calls"));
}

/* As PID 1, systally becomes the parent of a subshell that has never called execve. */
TEST(an_orphan_that_systally_adopts_still_counts, .where = HOST_ONLY)
{
	OK(mkfifo("done", 0600));
	write_text(
		"script",
		"( (until read -r _ _ _ parent _ < /proc/self/stat && [ $parent = 1 ]; do :; done\n"
		"   exec 3> done; cd /; cd /; cd /) & )\n"
		"cat done\n");

	struct run *run =
		run_shell("unshare -pf --mount-proc $SYSTALLY $JSON -e chdir -- sh script");

	EXPECT_EQ(3, TOTAL(run, "calls"));
}
