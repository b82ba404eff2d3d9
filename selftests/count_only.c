// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The count-only fast path is a separate program, whose counts must equal the general program's.
 * It supports no task filter, so these tests use private filesystems or rarely used syscalls.
 */
#include <sched.h>
#include <sys/uio.h>

#include <bpf/bpf.h>

#include "scopes.h"

#define RARE_CALLS "syscall.{preadv2,pwritev2,tee,sched_get_priority_max}"

static bool has_count_only_program(const struct run *run)
{
	char *id =
		run_shell(
			"cat /proc/%d/fdinfo/* 2>&- | sed -n '/^link_id/,/^prog_id/s/^prog_id:.//p'",
			run->pid)
			->out;

	for (__u32 number; (number = strtoul(id, &id, 10));) {
		struct bpf_prog_info info = {};

		OK(bpf_obj_get_info_by_fd(OK(bpf_prog_get_fd_by_id(number)), &info,
					  &(__u32){ sizeof(info) }));
		if (strstr(info.name, "count_only_exit"))
			return true;
	}
	return false;
}

static struct run *start_count_only(const char *options)
{
	struct run *run;

	select_resolve_method(FUNCTION_HOOKS);
	run = count_start("--count-only %s", options);
	ASSERT_TRUE(has_count_only_program(run));
	return run;
}

static void make_rare_calls(int cpu)
{
	char bytes[] = "seven b";
	struct iovec vector = { bytes, 7 };
	int from[2], to[2];
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu % sysconf(_SC_NPROCESSORS_ONLN), &cpus);
	OK(sched_setaffinity(0, sizeof(cpus), &cpus));
	OK(pipe(from));
	OK(pipe(to));
	OK(syscall(SYS_pwritev2, from[1], &vector, 1, -1L, -1L, 0));
	OK(syscall(SYS_tee, from[0], to[1], 5, 0));
	OK(syscall(SYS_preadv2, to[0], &vector, 1, -1L, -1L, 0));
	syscall(SYS_preadv2, -1, &vector, 1, -1L, -1L, 0);
	OK(syscall(SYS_sched_get_priority_max, SCHED_FIFO)); /* whose result is not a byte count */
}

static void expect_rare_calls(const struct run *run, const char *summary, long long times)
{
	EXPECT_EQ(5 * times, TOTAL(run, "calls", summary));
	EXPECT_EQ(times, TOTAL(run, "errors", summary));
	EXPECT_EQ((5 + 5) * times, TOTAL(run, "bytes_read", summary));
	EXPECT_EQ((7 + 5) * times, TOTAL(run, "bytes_written", summary));
	EXPECT_TRUE(IS_COMPLETE(run, summary));
}

/* The third summary comes from the same generation as the first. */
TEST(calls_errors_and_bytes_are_exact_in_every_interval)
{
	struct run *run = start_count_only("-e '" RARE_CALLS "'");

	for (int times = 1; times <= 3; times++) {
		const char *summary;

		for (int cpu = 0; cpu < times; cpu++)
			make_rare_calls(cpu);
		count_flush(run);
		summary = textf("seq=%lld", get_json_number(SUMMARY(run), "seq"));
		expect_rare_calls(run, summary, times);
		EXPECT_EQ(2 * times, CALLS(run, summary, "syscall=preadv2"));
		EXPECT_EQ(times, CALLS(run, summary, "syscall=tee"));
	}
}

TEST(by_none_sums_every_call_into_one_row, .where = HOST_ONLY)
{
	struct run *run = start_count_only("-b none -e '" RARE_CALLS "'");

	make_rare_calls(0);
	count_stop(run);
	expect_rare_calls(run, "final=true", 1);
	EXPECT_EQ(1, NR_ROWS(run));
}

/* Such a call seems to return its own number. Other processes may fail to write too. */
TEST(a_call_that_seccomp_traps_is_an_error, .where = HOST_ONLY)
{
	struct run *run = start_count_only("-e syscall.write");

	run_shell("calls trapped 10000");
	count_stop(run);
	EXPECT_GE(TOTAL(run, "errors"), 10000);
}

/* A 32-bit getpid has the number of a native writev or epoll_create1. */
TEST(a_32_bit_call_has_its_own_name, .where = HOST_ONLY)
{
	struct run *run = start_count_only("-e getpid,syscall.writev,syscall.epoll_create1");

	run_shell("calls32 getpids 100000");
	count_stop(run);
	EXPECT_GE(CALLS(run, "syscall=getpid"), 100000);
}

#define ROUNDS 100

/* Five calls per round resolve into S, and three more elsewhere on its filesystem. */
static void stat_in_and_out(void)
{
	int fd = OK(open("S/f", O_RDONLY));
	struct statx extended;
	struct stat status;

	for (int i = 0; i < ROUNDS; i++) {
		OK(stat_path("S/f"));
		OK(stat_path("/proc/self")); /* must not reuse the previous stat's dentry */
		OK(stat_path("symlink"));
		OK(stat_path("hard"));
		OK(stat_at(AT_FDCWD, "symlink", AT_SYMLINK_NOFOLLOW));
		OK(syscall(SYS_fstat, fd, &status));
		OK(statx(AT_FDCWD, "S/f", 0, STATX_BASIC_STATS, &extended));
		stat_path("S/missing");
		stat_path("missing");
	}
	OK(close(fd));
}

TEST(a_scope_keeps_just_its_own_stats, .where = HOST_ONLY, .timeout_seconds = 60)
{
	for (size_t i = 0; i < NR_FILESYSTEMS; i++) {
		struct run *path, *fs;

		OK(chdir(mount_filesystem(filesystems[i], filesystems[i])));
		touch(textf("%s/f", make_directory("S")));
		OK(link("S/f", "hard"));
		OK(symlink("S/f", "symlink"));
		OK(chdir(get_scratch_directory()));
		path = start_count_only(textf("-e stat --path %s/S", filesystems[i]));
		fs = start_count_only(textf("-e stat --fs %s", filesystems[i]));
		OK(chdir(filesystems[i]));
		stat_in_and_out();
		OK(chdir(get_scratch_directory()));
		count_stop(path);
		count_stop(fs);

		printf("on %s\n", filesystems[i]);
		EXPECT_EQ(5 * ROUNDS, TOTAL(path, "calls"));
		EXPECT_EQ(ROUNDS, TOTAL(path, "errors"));
		EXPECT_EQ(ROUNDS, CALLS(path, "syscall=statx"));
		EXPECT_EQ(8 * ROUNDS, TOTAL(fs, "calls"));
		EXPECT_EQ(2 * ROUNDS, TOTAL(fs, "errors"));
	}
}
