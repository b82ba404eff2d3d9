// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A summary is partial only if a figure may be wrong, and then it says which, and what to do. */
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <time.h>

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "base/common.h"
#include "counting.h"
#include "summary/summary.h"

#define BAD_ADDRESS 8L
#define BAD_FD	    987L

/* Their dentries look like those of files whose parents are unknown. */
static void use_nameless_files(void)
{
	OK(fcntl(OK(syscall(SYS_pidfd_open, getpid(), 0)), F_GETFL));
	OK(fcntl(OK(open("/proc/self/ns/net", O_RDONLY)), F_GETFL));
	OK(fcntl(OK(open("bound", O_RDONLY)), F_GETFL));
}

/* Each fails, and names no file: a null key is the right answer. */
static void make_invalid_calls(void *unused)
{
	long fd = OK(open("/dev/null", O_RDWR)), epoll = OK(epoll_create1(0));
	char buffer[512];
	const long calls[][7] = {
		{ SYS_newfstatat, AT_FDCWD, BAD_ADDRESS, (long)buffer },
		{ SYS_newfstatat, AT_FDCWD, 0, (long)buffer },
		{ SYS_newfstatat, AT_FDCWD, (long)"", (long)buffer },
		{ SYS_newfstatat, BAD_FD, (long)"name", (long)buffer },
		{ SYS_statx, AT_FDCWD, BAD_ADDRESS, 0, 0, (long)buffer },
		{ SYS_faccessat, AT_FDCWD, BAD_ADDRESS },
		{ SYS_openat, AT_FDCWD, BAD_ADDRESS },
		{ SYS_openat, BAD_FD, (long)"name" },
		{ SYS_openat2, AT_FDCWD, BAD_ADDRESS, BAD_ADDRESS, 24 },
		{ SYS_readlinkat, AT_FDCWD, BAD_ADDRESS, (long)buffer, 1 },
		{ SYS_unlinkat, AT_FDCWD, BAD_ADDRESS },
		{ SYS_mkdirat, AT_FDCWD, BAD_ADDRESS },
		{ SYS_renameat2, AT_FDCWD, BAD_ADDRESS, AT_FDCWD, BAD_ADDRESS },
		{ SYS_symlinkat, BAD_ADDRESS, AT_FDCWD, BAD_ADDRESS },
		{ SYS_chdir, BAD_ADDRESS },
		{ SYS_execve, BAD_ADDRESS },
		{ SYS_getxattr, BAD_ADDRESS, (long)"user.x" },
		{ SYS_read, BAD_FD, (long)buffer, 1 },
		{ SYS_close, BAD_FD },
		{ SYS_readv, fd, BAD_ADDRESS, 1 },
		{ SYS_sendfile, BAD_FD, BAD_FD, 0, 1 },
		{ SYS_recvmsg, fd, BAD_ADDRESS },
		{ SYS_epoll_ctl, epoll, EPOLL_CTL_ADD, fd, BAD_ADDRESS },
		{ SYS_nanosleep, BAD_ADDRESS },
		{ SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, BAD_ADDRESS },
		{ SYS_mmap, 0, 1, PROT_READ, MAP_SHARED, BAD_FD },
	};

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		const long *call = calls[i];

		EXPECT_EQ(-1,
			  syscall(call[0], call[1], call[2], call[3], call[4], call[5], call[6]));
	}
	use_nameless_files();
}

TEST(invalid_arguments_and_nameless_files_do_not_make_a_summary_partial)
{
	write_text("bound", "");
	OK(mount("/proc/self/ns/net", "bound", NULL, MS_BIND, NULL));
	write_text("conf",
		   "tally keys = syscall.* { by = syscall,errno,file,from,flags,epoll_events }\n"
		   "tally scoped = file { path = . }\n"
		   "tally untimed = file { path = .; count-only }\n");

	struct run *run = count_function(make_invalid_calls, NULL, "-c conf");

	EXPECT_EQ(26, SUM(run, "errors", "tally=keys"));
	EXPECT_EQ(1, CALLS(run, "tally=keys", "syscall=fcntl", "file=[pidfd]"));
	EXPECT_EQ(1, CALLS(run, "tally=keys", "syscall=fcntl", "file=[namespace]"));
	EXPECT_EQ(1, CALLS(run, "tally=keys", "syscall=fcntl", "file~/bound$"));
	EXPECT_EQ(2, TOTAL(run, "calls", "tally=scoped"));
	EXPECT_TRUE(IS_COMPLETE(run));
}

#define UNKNOWN_NUMBER 9999
#define X32_READ       0x40000000

/* seccomp makes both numbers succeed, as on a kernel that has them. */
static void make_undecoded_calls(void *unused)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGE, UNKNOWN_NUMBER, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	struct timespec now;

	EXPECT_EQ(-1, syscall(UNKNOWN_NUMBER));
	OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		 &(struct sock_fprog){ ARRAY_SIZE(code), code }));
	OK(syscall(UNKNOWN_NUMBER));
	OK(syscall(X32_READ));
	OK(syscall(X32_READ));
	OK(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now));
	OK(syscall(SYS_clock_nanosleep, CLOCK_PROCESS_CPUTIME_ID, TIMER_ABSTIME, &now, NULL));
}

TEST(a_successful_call_that_cannot_be_decoded_is_unreadable, .where = HOST_ONLY)
{
	write_text("conf", "tally all = syscall.*, !sleep\n"
			   "tally scoped = syscall.*, !sleep { path = . }\n"
			   "tally sleeps = sleep\n"
			   "tally others = stat { path = . }\n");

	struct run *run = count_function(make_undecoded_calls, NULL, "-c conf");

	EXPECT_EQ(2, HEALTH(run, "unreadable", "tally=all"));
	EXPECT_EQ(3, HEALTH(run, "unreadable", "tally=scoped"));
	EXPECT_EQ(1, HEALTH(run, "unreadable", "tally=sleeps"));
	EXPECT_TRUE(IS_COMPLETE(run, "tally=others"));
}

TEST(each_reason_gives_its_count_its_effect_and_a_remedy, .where = NO_BPF)
{
	for (enum health reason = 0; reason < NR_HEALTH; reason++) {
		struct summary summary = { .tally = &(struct tally){} };

		summary.health[reason] = 1234;
		EXPECT_EQ(reason != HEALTH_CLAMPED, summary_is_partial(&summary));
		EXPECT_MATCHES(summary_format_health(&summary),
			       reason == HEALTH_CLAMPED ? "^$" :
							  "^1,234 [^:;]+, so [^:;]+: [^:;]+$");
	}
}

static void read_under_unique_name(void *pipe_ends)
{
	OK(prctl(PR_SET_NAME, textf("blocked%d", getpid())));
	child_pause();
	read_one_byte(pipe_ends);
}

/* Waits for a summary whose whole interval is after this call. */
static void wait_for_later_summary(struct run *run)
{
	run_wait_for_summaries(run, 0);
	run_wait_for_summaries(run, json_object_array_length(run->summaries) + 2);
}

TEST(a_call_outside_the_pid_namespace_is_in_flight)
{
	struct run *run;
	int ends[2];
	pid_t child;

	OK(pipe(ends));
	child = child_start(read_under_unique_name, ends);
	child_resume(child);
	run = start_shell(
		"exec unshare -pf --kill-child $SYSTALLY $JSON -e syscall.read --comm blocked%d 50ms",
		child);
	run_wait_for_text(run, "counting");
	resume_into_read(child);
	wait_for_later_summary(run);
	EXPECT_EQ(1, get_json_number(SUMMARY(run), "in_flight"));
	EXPECT_GT(get_json_number(SUMMARY(run), "oldest_ns"), 0);

	OK(write(ends[1], "x", 1));
	child_wait(child);
	wait_for_later_summary(run);
	EXPECT_EQ(0, get_json_number(SUMMARY(run), "in_flight"));
	EXPECT_EQ(1, TOTAL(run, "calls"));
}
