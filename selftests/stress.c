// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * "make stress": stress-ng under every kind of tally at once. The independent count is that of
 * perf events on the same processes, which involves no BPF and counts entries, not exits.
 */
#include <sys/ioctl.h>

#include <linux/perf_event.h>

#include "counting.h"

#define SECONDS "10"

/* Each of these takes every syscall, and so must have the same total. */
static const char *const whole_tallies[] = {
	"plain", "untimed", "who", "files", "decoded", "stacks",
};

static const char config[] =
	"tally plain = syscall.* { hist }\n"
	"tally untimed = syscall.* { count-only; by = errno }\n"
	"tally who = syscall.* { by = pid,tid,uid,comm,parent,thread,cgroup }\n"
	"tally files = syscall.* { by = fs,file,ext }\n"
	"tally decoded = syscall.* { by = fd,flags,event,from,epoll_op }\n"
	"tally stacks = syscall.* { by = stack }\n"
	"tally path = file { path = work; by = dir:2 }\n"
	"tally fs = file { fs = work }\n"
	"tally slow = syscall.* { slower = 10ms }\n"
	"tally missing = syscall.* { errno = ENOENT }\n"
	"tally disks = block { by = device,op,file,kstack }\n"
	"tally rings = io_uring\n";

#define SYSCALL(name) { #name, SYS_##name }

static const struct {
	const char *name;
	long number;
} references[] = {
	SYSCALL(clone),	       SYSCALL(clone3), SYSCALL(execve),
	SYSCALL(execveat),     SYSCALL(exit),	SYSCALL(exit_group),
	SYSCALL(rt_sigreturn), SYSCALL(openat), SYSCALL(renameat),
};

#define NR_REFERENCES (sizeof(references) / sizeof(*references))

static int open_counter(pid_t pid, const char *tracepoint, const char *filter)
{
	struct perf_event_attr event = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(event),
		.config = strtol(read_text(textf("/sys/kernel/tracing/events/raw_syscalls/%s/id",
						 tracepoint)),
				 NULL, 10),
		.inherit = true,
	};
	int counter = OK(syscall(SYS_perf_event_open, &event, pid, -1, -1, PERF_FLAG_FD_CLOEXEC));

	if (filter)
		OK(ioctl(counter, PERF_EVENT_IOC_SET_FILTER, filter));
	return counter;
}

/* The guests' kernels never skip a syscall tracepoint, so the counts must be equal. */
static void compare_counter(const char *description, int counter, long long counted)
{
	long long expected;

	OK(read(counter, &expected, sizeof(expected)));
	printf("%-20s perf %9lld  systally %9lld\n", description, expected, counted);
	EXPECT_EQ(expected, counted);
}

static void compare_total(const struct run *run, const char *name, int counter)
{
	const char *tally = textf("tally=%s", name);

	compare_counter(name, counter, TOTAL(run, "calls", tally));
	json_object_object_foreach(get_json_member(SUMMARY(run, tally), "health"), reason, last) {
		if (!json_object_is_type(last, json_type_int))
			continue;

		long long count = sum_summary_member(run, textf("health.%s", reason), WHERE(tally));

		if (count)
			printf("  %s: %lld\n", reason, count);
	}
}

FIXTURE(stressors)
{
	pid_t child;
};

FIXTURE_VARIANT(stressors)
{
	const char *names;
};

FIXTURE_VARIANT_ADD(stressors, syscall){ "syscall" };
FIXTURE_VARIANT_ADD(stressors, filesystem){ "dentry dir open symlink xattr hdd rename io-uring" };
FIXTURE_VARIANT_ADD(stressors, process){ "clone exec fork vfork pthread" };
FIXTURE_VARIANT_ADD(stressors, signal){ "signal sigq sigsegv signest sigsuspend" };

FIXTURE_SETUP(stressors)
{
	OK(chmod(mount_filesystem("ext4", "work"), 0777));
	write_text("conf", config);

	/* The exec stressor will not run as root. The PID namespace ends any remaining process. */
	self->child = child_start(
		exec_shell_command,
		textf("cd work && exec unshare --pid --fork --mount-proc setpriv --reuid nobody "
		      "stress-ng --timeout " SECONDS
		      " --quiet --hdd-bytes 16M --clone-max 32 --exec-max 16 "
		      "--pthread-max 32 $(printf -- '--%%s 1 ' %s)",
		      variant->names));
}

TEST_F(stressors, totals_equal_those_of_perf, .where = GUEST_ONLY, .on_request = true)
{
	int entries = open_counter(self->child, "sys_enter", NULL);
	/* A sigreturn, whose number is -1 by then, restores any value. */
	int missing = open_counter(self->child, "sys_exit", "ret == -2 && id != -1");
	int counters[NR_REFERENCES];

	for (size_t i = 0; i < NR_REFERENCES; i++)
		counters[i] = open_counter(self->child, "sys_enter",
					   textf("id == %ld", references[i].number));

	struct run *run = count_start("-c conf -p %d 5", self->child);

	child_resume(self->child);
	ASSERT_EQ(0, run_wait(run));

	for (size_t i = 0; i < sizeof(whole_tallies) / sizeof(*whole_tallies); i++)
		compare_total(run, whole_tallies[i], entries);
	for (size_t i = 0; i < NR_REFERENCES; i++)
		compare_counter(references[i].name, counters[i],
				CALLS(run, "tally=plain", textf("syscall=%s", references[i].name)));
	compare_total(run, "missing", missing);
	EXPECT_EQ(TOTAL(run, "errors", "tally=plain"), TOTAL(run, "errors", "tally=untimed"));
	EXPECT_EQ(TOTAL(run, "calls", "tally=path"), TOTAL(run, "calls", "tally=fs"));
	EXPECT_GT(TOTAL(run, "calls", "tally=plain"), 1000);
}
