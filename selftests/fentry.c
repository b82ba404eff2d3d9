// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Per-syscall fentry hooks only the selected syscalls, and gives the same counts as the
 * tracepoints. */
#include <signal.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bpf/bpf.h>

#include "harness.h"

#ifdef __x86_64__

#define PREEMPTION "/sys/kernel/debug/sched/preempt"

/* Returns the mode that the kernel was in. It is restored when the test ends. */
static const char *save_preemption_mode(void)
{
	const char *mode;

	mount("debugfs", "/sys/kernel/debug", "debugfs", 0, NULL);
	mode = run_shell("sed 's/.*(//; s/).*//' " PREEMPTION " | tr -d '\\n'")->out;
	add_cleanup_command("mount -t debugfs none /sys/kernel/debug; echo %s > " PREEMPTION, mode);
	return mode;
}

static bool has_preemption_mode(const char *mode)
{
	return strstr(run_shell("cat " PREEMPTION)->out, mode);
}

/* Returns whether the kernel has a mode in which it never preempts a hook. */
static bool disable_preemption(void)
{
	save_preemption_mode();
	if (!has_preemption_mode("voluntary"))
		return false;
	write_text(PREEMPTION, "voluntary");
	return true;
}

/* The command line says nothing of these changes. */
TEST(check_reports_the_preemption_mode_in_force, .where = GUEST_ONLY)
{
	static const char *const modes[] = { "voluntary", "lazy", "full" };

	save_preemption_mode();
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++) {
		const char *report;

		if (!has_preemption_mode(modes[i]))
			continue;
		write_text(PREEMPTION, modes[i]);
		report = run_shell("$SYSTALLY --check | tr -s ' '")->out;
		EXPECT_CONTAINS(report,
				textf("preemption ok %s%s\n", i ? "" : "none or ", modes[i]));
		EXPECT_CONTAINS(report, i ? "narrow hooks no" : "narrow hooks ok");
		if (!has_preemption_mode("voluntary"))
			EXPECT_NOT_CONTAINS(report, "preempt=voluntary");
	}
}

/* How often the programs that @run has attached have run. */
static long long get_program_run_count(const struct run *run)
{
	return atoll(
		run_shell(
			"cat /proc/%d/fdinfo/* | awk '$1 == \"run_cnt:\" { n += $2 } END { print n }'",
			run->pid)
			->out);
}

static void call_getppid_repeatedly(void *unused)
{
	for (int i = 0; i < 100000; i++)
		syscall(SYS_getppid);
}

static long long count_runs_for_getppid(const struct run *run)
{
	pid_t child = child_start(call_getppid_repeatedly, NULL);
	long long before = get_program_run_count(run);

	child_resume(child);
	return get_program_run_count(run) - before;
}

TEST(other_calls_run_no_program_and_the_totals_are_the_same, .where = GUEST_ONLY)
{
	const char *options =
		"-e stat,openat,pwrite64 --comm denied,denied32,file_events,file_events32 -b comm,syscall,errno";
	struct run *fentry, *tracepoint;
	bool has_fentry = disable_preemption();

	OK(bpf_enable_stats(BPF_STATS_RUN_TIME));
	fentry = count_start("%s", options);
	setenv("SYSTALLY_DISABLE", "function-hooks", true);
	tracepoint = count_start("%s", options);

	run_shell(
		"mkdir -p a/in a/out b/in b/out; denied; denied32; cd a; file_events; cd ../b; file_events32");
	EXPECT_GE(count_runs_for_getppid(tracepoint), 200000);
	if (has_fentry) /* the shell's own stats, opens and reads remain */
		EXPECT_LT(count_runs_for_getppid(fentry), 5000);
	count_stop(fentry);
	count_stop(tracepoint);

	EXPECT_EQ(NR_ROWS(fentry), NR_ROWS(tracepoint));
	for_each_json(row, ROWS(tracepoint)) {
		struct json_object *fentry_row =
			ROW(fentry, textf("comm=%s", get_json_text(row, "key.comm")),
			    textf("syscall=%s", get_json_text(row, "key.syscall")),
			    textf("errno=%s", get_json_text(row, "key.errno")));

		EXPECT_EQ(get_json_number(fentry_row, "calls"), get_json_number(row, "calls"));
		EXPECT_EQ(get_json_number(fentry_row, "timed"), get_json_number(row, "timed"));
		EXPECT_EQ(get_json_number(fentry_row, "bytes_written"),
			  get_json_number(row, "bytes_written"));
	}
	EXPECT_EQ(CALLS(fentry, "comm=denied", "errno=EDOM"), 3);
	EXPECT_EQ(CALLS(fentry, "comm=denied32", "syscall~stat"), 11 + 3);
	EXPECT_EQ(SUM(fentry, "bytes_written"), 2 * (5 + 7));
	EXPECT_TRUE(IS_COMPLETE(fentry));
}

static void read_one_byte(void *ends)
{
	char byte;

	OK(read(*(int *)ends, &byte, 1));
}

TEST(a_call_in_flight_at_start_up_still_counts, .where = GUEST_ONLY)
{
	struct run *run;
	int ends[2];
	pid_t child;

	disable_preemption();
	OK(pipe(ends));
	child = child_start(read_one_byte, ends);
	OK(kill(child, SIGCONT));
	wait_for_syscall(child, SYS_read);
	run = count_start("-e syscall.read --count-only -p %d", child);
	OK(write(ends[1], "x", 1));
	child_wait(child);
	EXPECT_EQ(run_wait(run), 0);
	EXPECT_EQ(TOTAL(run, "calls"), 1);
}

#endif
