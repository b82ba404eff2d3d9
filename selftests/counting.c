// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Calls that do not simply return once, as themselves, to the thread that made them. */
#include "counting.h"

FIXTURE(caller)
{
	const char *arguments_prefix; /* the arguments, up to the workload's scenario */
};

FIXTURE_VARIANT(caller)
{
	const char *workload;
	bool timed;
};

/* In guests, count_only_gives_the_same_numbers and the 32-bit tests stand in for the rest. */
FIXTURE_VARIANT_ADD(caller, native){ "calls", true };
FIXTURE_VARIANT_ADD(caller, native_untimed, .where = HOST_ONLY){ "calls", false };
FIXTURE_VARIANT_ADD(caller, compat, .where = HOST_ONLY){ "calls32", true };
FIXTURE_VARIANT_ADD(caller, compat_untimed, .where = HOST_ONLY){ "calls32", false };

FIXTURE_SETUP(caller)
{
	self->arguments_prefix = textf("-b syscall,errno %s -- %s",
				       variant->timed ? "" : "--count-only", variant->workload);
}

TEST_F(caller, a_fork_counts_once_and_its_child_starts_with_no_gap)
{
	long forks = is_in_guest() ? 100 : 1000;
	struct run *run = count_command("%s forks %ld", self->arguments_prefix, forks);

	EXPECT_EQ(forks, CALLS(run, "syscall~^(clone3?|v?fork)$"));
	EXPECT_EQ(forks, CALLS(run, "syscall=getppid"));
	EXPECT_EQ(forks + 1, CALLS(run, "syscall=exit_group"));
	EXPECT_TRUE(IS_COMPLETE(run));
	if (variant->timed) {
		EXPECT_EQ(0, SUM(run, "gap_ns", "syscall=getppid"));
		EXPECT_EQ(TOTAL(run, "calls") - (forks + 1), TOTAL(run, "timed"));
	}
}

TEST_F(caller, a_sigreturn_is_a_success_under_its_own_name)
{
	struct run *run = count_command("%s signals 100", self->arguments_prefix);

	EXPECT_EQ(100, CALLS(run, "syscall~sigreturn", "errno=null"));
	EXPECT_EQ(strcmp(variant->workload, "calls") ? 25 : 100,
		  CALLS(run, "syscall=rt_sigreturn"));
	EXPECT_EQ(0, NR_ROWS(run, "syscall~^syscall_"));
	EXPECT_EQ(100, SUM(run, "interrupted", "syscall=rt_sigsuspend"));
	EXPECT_EQ(0, SUM(run, "errors", "syscall~sig"));
	if (variant->timed)
		EXPECT_EQ(100, SUM(run, "timed", "syscall~sigreturn"));
}

TEST_F(caller, a_call_that_seccomp_denies_is_an_untimed_error)
{
	/* With nothing else selected, no other call comes between the allowed one and these. */
	struct run *run = count_command("-e getppid %s denied 100", self->arguments_prefix);

	EXPECT_EQ(101, TOTAL(run, "calls"));
	EXPECT_EQ(100, SUM(run, "errors", "errno=EPERM"));
	if (variant->timed) {
		EXPECT_EQ(1, TOTAL(run, "timed"));
		EXPECT_EQ(0, SUM(run, "time_ns", "errno=EPERM"));
		EXPECT_STREQ("null", get_json_text(ROW(run, "errno=EPERM"), "p50_ns"));
	}
}

TEST_F(caller, a_write_that_seccomp_traps_moves_nothing)
{
	struct run *run = count_command("%s trapped 100", self->arguments_prefix);

	EXPECT_EQ(100, CALLS(run, "syscall=write"));
	EXPECT_EQ(100, SUM(run, "errors", "syscall=write"));
	EXPECT_EQ(0, TOTAL(run, "bytes_written"));
	EXPECT_EQ(100, CALLS(run, "syscall=rt_sigreturn"));
}

TEST_F(caller, a_number_that_the_table_lacks_is_shown)
{
	struct run *run = count_command("%s unknown_numbers 10", self->arguments_prefix);

	EXPECT_EQ(10, CALLS(run, "syscall=syscall_500", "errno=ENOSYS"));
	EXPECT_EQ(20, CALLS(run, "syscall=syscall_9999", "errno=ENOSYS"));
	EXPECT_EQ(30, CALLS(run, "syscall=syscall_-1", "errno=ENOSYS"));
	EXPECT_EQ(0, CALLS(run, "syscall~sigreturn"));
}

/* From 64 bits to 64, to 32, to 32 and to 64, with 1, 2, 4 and 8 failures on the way. */
#define EXEC_CHAIN                                                                                       \
	"calls exec_at 1 $BUILD/selftests/workloads/calls exec_at 2 $BUILD/selftests/workloads/calls32 " \
	"exec_at 4 $BUILD/selftests/workloads/calls32 exec_at 8 $BUILD/selftests/workloads/calls getpids 0"

TEST(execveat_keeps_its_name_from_either_abi_to_either)
{
	struct run *run = count_command("-b syscall,errno -- " EXEC_CHAIN);

	EXPECT_EQ(1, CALLS(run, "syscall=execve"));
	EXPECT_EQ(4, SUM(run, "timed", "syscall=execveat", "errno=null"));
	EXPECT_EQ(15, CALLS(run, "syscall=execveat", "errno=ENOENT"));
	EXPECT_EQ(TOTAL(run, "calls") - 1, TOTAL(run, "timed"));
}

TEST(one_exec_call_can_be_selected_without_the_other, .where = HOST_ONLY)
{
	EXPECT_EQ(1,
		  TOTAL(count_command("-e syscall.execve --count-only -- " EXEC_CHAIN), "calls"));
	EXPECT_EQ(19,
		  TOTAL(count_command("-e syscall.execveat --count-only -- " EXEC_CHAIN), "calls"));
	EXPECT_EQ(19, TOTAL(count_command("-e syscall.execveat -- " EXEC_CHAIN), "timed"));
}

TEST(a_32_bit_call_has_its_own_name)
{
	struct run *run = count_command(
		"-b comm,syscall -- sh -c "
		"'cp $(command -v calls32) nested; ./nested nested_signals 10; ./nested jumps 5; "
		"calls32 getpids 1000'");

	/* Number 20 is writev to a 64-bit caller on x86. */
	EXPECT_EQ(1000, SUM(run, "timed", "comm=calls32", "syscall=getpid"));
	EXPECT_EQ(0, CALLS(run, "syscall=writev"));
	EXPECT_EQ(15, CALLS(run, "comm=nested", "syscall=sigreturn"));
	EXPECT_EQ(20, CALLS(run, "comm=nested", "syscall=rt_sigreturn"));
}

#ifdef __x86_64__
static void call_getpid_by_int80(void *unused)
{
	long number = 20;

	__asm__ volatile("int $0x80" : "+a"(number) : : "r8", "r9", "r10", "r11");
}

TEST(a_64_bit_program_can_make_a_32_bit_call, .where = HOST_ONLY)
{
	struct run *run = count_function(call_getpid_by_int80, NULL, "-e getpid,syscall.writev");

	EXPECT_EQ(1, CALLS(run, "syscall=getpid"));
	EXPECT_EQ(1, TOTAL(run, "calls"));
}
#endif

TEST(count_only_gives_the_same_numbers)
{
	static const char *const counters[] = { "calls", "errors", "interrupted", "bytes_read",
						"bytes_written" };
	const char *arguments = "-b comm,syscall,errno -- sh script";

	write_text("script",
		   "for calls in calls calls32; do\n"
		   "  $calls forks 20; $calls signals 20; $calls denied 20; $calls trapped 20\n"
		   "  $calls unknown_numbers 2; $calls nested_signals 2\n"
		   "done\n"
		   "cat script | cat > /dev/null\n" EXEC_CHAIN "\n");

	struct run *timed = count_command("%s", arguments);
	struct run *untimed = count_command("--count-only %s", arguments);

	/* What the shell does depends on when its children end. */
	EXPECT_GT(NR_ROWS(timed, "comm~^ca"), 40);
	EXPECT_EQ(NR_ROWS(timed, "comm~^ca"), NR_ROWS(untimed, "comm~^ca"));
	for_each_json(row, ROWS(timed, "comm~^ca")) {
		struct json_object *untimed_row =
			ROW(untimed, textf("comm=%s", get_json_text(row, "key.comm")),
			    textf("syscall=%s", get_json_text(row, "key.syscall")),
			    textf("errno=%s", get_json_text(row, "key.errno")));

		for (size_t i = 0; i < sizeof(counters) / sizeof(*counters); i++)
			if (!EXPECT_EQ(get_json_number(row, counters[i]),
				       get_json_number(untimed_row, counters[i])))
				printf("%s of %s\n", counters[i], get_json_text(row, "key"));
	}
}

/* Runs @line under a systally that outlives it, and checks that its threads left no state. */
static struct run *count_short_lived_threads(const char *probes, const char *line)
{
	pid_t child = child_start(exec_shell_command, (void *)line);
	struct run *run =
		count_start("-e %s -p %d,%d", probes, child, child_start(call_getppid, 0));

	child_resume(child);
	EXPECT_EQ(0, count_stale_threads(run));
	count_stop(run);
	EXPECT_TRUE(IS_COMPLETE(run));
	return run;
}

TEST(threads_that_exit_are_counted_and_leave_no_state)
{
	long threads = is_in_guest() ? 500 : 20000;
	struct run *run = count_short_lived_threads("getppid,syscall.exit",
						    textf("exec calls threads %ld", threads));

	/* The shell calls getppid too. */
	EXPECT_EQ(threads + 1, CALLS(run, "syscall=getppid"));
	EXPECT_EQ(threads + 1, SUM(run, "timed", "syscall=getppid"));
	EXPECT_EQ(threads, CALLS(run, "syscall=exit"));
	EXPECT_EQ(0, SUM(run, "timed", "syscall=exit"));
}

TEST(an_execve_from_a_second_thread_is_timed_and_leaves_no_state, .timeout_seconds = 120)
{
	long execs = is_in_guest() ? 100 : 20000;
	struct run *run = count_short_lived_threads("syscall.execve,syscall.exit,exit_group",
						    textf("exec calls thread_execs %ld", execs));

	/* Two more start the shell and the workload. A leader that an execve kills has not called
	 * exit. */
	EXPECT_EQ(execs + 2, CALLS(run, "syscall=execve"));
	EXPECT_EQ(execs + 2, SUM(run, "timed", "syscall=execve"));
	EXPECT_EQ(1, CALLS(run, "syscall~exit"));
}

static int restarted_pipe[2];

static void write_to_pipe(int signal)
{
	syscall(SYS_write, restarted_pipe[1], "x", 1);
}

TEST(a_restarted_read_is_two_calls_and_no_error)
{
	OK(pipe(restarted_pipe));
	OK(sigaction(SIGUSR1,
		     &(struct sigaction){ .sa_handler = write_to_pipe, .sa_flags = SA_RESTART },
		     NULL));

	pid_t child = child_start(read_one_byte, restarted_pipe);
	struct run *run = count_start("-e syscall.read -p %d", child);

	resume_into_read(child);
	OK(kill(child, SIGUSR1));
	child_wait(child);
	ASSERT_EQ(0, run_wait(run));
	EXPECT_EQ(2, TOTAL(run, "calls"));
	EXPECT_EQ(1, TOTAL(run, "interrupted"));
	EXPECT_EQ(0, TOTAL(run, "errors"));
	EXPECT_EQ(1, TOTAL(run, "bytes_read"));
}
