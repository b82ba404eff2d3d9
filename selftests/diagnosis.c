// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* --breakdown, --slowest, --distinct and the kstack of a syscall, on values known by construction.
 */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness.h"

#define FILE_SIZE (4 << 20)

static void create_uncached_file(const char *path)
{
	run_shell("dd if=/dev/zero of=%s bs=%d count=1 conv=fsync", path, FILE_SIZE);
	OK(posix_fadvise(OK(open(path, O_RDONLY)), 0, 0, POSIX_FADV_DONTNEED));
}

static void read_whole_file(const char *path, long number)
{
	static char buffer[65536];
	int fd = OK(open(path, O_RDONLY));

	for (long offset = 0; offset < FILE_SIZE; offset += sizeof(buffer))
		OK(syscall(number, fd, buffer, sizeof(buffer), offset));
}

static void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	OK(sched_setaffinity(0, sizeof(cpus), &cpus));
}

/* A real-time task is not preempted by the machine's other work. */
static void set_policy(int policy)
{
	OK(sched_setscheduler(0, policy, &(struct sched_param){ policy == SCHED_FIFO }));
}

/* The yield passes the CPU to a child of equal priority, which keeps it for 100 ms. */
static void starve(void)
{
	long long deadline_ns = read_monotonic_ns() + 100000000;

	if (!OK(fork())) {
		while (read_monotonic_ns() < deadline_ns)
			;
		_exit(0);
	}
	OK(sched_yield());
}

static void wait_in_each_way(void *unused)
{
	static char bytes[1 << 20];

	/* This creates the row before the slowest call's file has a name in the store. */
	OK(read(OK(open("mnt/empty", O_CREAT | O_RDONLY, 0600)), bytes, 1));
	read_whole_file("mnt/cold", SYS_read);
	read_whole_file("mnt/cold", SYS_pread64);
	stay_on_this_cpu();
	set_policy(SCHED_FIFO);
	OK(syscall(SYS_nanosleep, &(struct timespec){ .tv_nsec = 200000000 }, NULL));
	OK(syscall(SYS_getrandom, bytes, sizeof(bytes), 0));
	starve();
}

static long long get_percentage(const struct run *run, const char *counter, const char *syscall)
{
	const char *condition = textf("syscall=%s", syscall);

	return 100 * SUM(run, counter, "tally=parts", condition) /
	       SUM(run, "time_ns", "tally=parts", condition);
}

TEST(time_falls_in_the_right_part_and_the_slowest_call_is_named)
{
	const char *root = mount_filesystem("ext4", "mnt");

	create_uncached_file("mnt/cold");
	write_text("conf",
		   "tally parts = syscall.{nanosleep,getrandom,sched_yield,read,pread64} {\n"
		   "	breakdown\n}\n"
		   "tally stacks = syscall.{nanosleep,getrandom} { by = syscall, kstack }\n"
		   "tally worst = syscall.read { path = mnt; slowest; by = none }\n");

	struct run *run = count_function(wait_in_each_way, NULL, "-c conf");

	EXPECT_GE(get_percentage(run, "blocked_ns", "nanosleep"), 90);
	EXPECT_GE(get_percentage(run, "cpu_ns", "getrandom"), 90);
	EXPECT_GE(get_percentage(run, "runqueue_ns", "sched_yield"), 90);
	EXPECT_EQ(1, SUM(run, "blocked_calls", "tally=parts", "syscall=nanosleep"));
	EXPECT_EQ(0, SUM(run, "blocked_calls", "tally=parts", "syscall=sched_yield"));
	EXPECT_EQ(TOTAL(run, "time_ns", "tally=parts"),
		  TOTAL(run, "cpu_ns", "tally=parts") + TOTAL(run, "blocked_ns", "tally=parts") +
			  TOTAL(run, "runqueue_ns", "tally=parts"));
	EXPECT_GE(SUM(run, "disk_read_bytes", "tally=parts", "syscall=read"), FILE_SIZE);
	EXPECT_EQ(0, SUM(run, "disk_read_bytes", "tally=parts", "syscall=pread64"));

	EXPECT_EQ(1, CALLS(run, "tally=stacks", "syscall=nanosleep", "kstack~nanosleep"));
	EXPECT_EQ(1, CALLS(run, "tally=stacks", "syscall=getrandom", "kstack=null"));

	struct json_object *row = ROW(run, "tally=worst");

	EXPECT_EQ(get_json_number(row, "max_ns"), get_json_number(row, "slowest.duration_ns"));
	EXPECT_STREQ(textf("%s/cold", root), get_json_text(row, "slowest.file"));
	EXPECT_STREQ("run", get_json_text(row, "slowest.comm"));
	EXPECT_GT(get_json_number(row, "slowest.pid"), getpid());
}

static void look_up_names(void *count)
{
	char path[32];

	for (int i = 0; i < *(int *)count; i++) {
		snprintf(path, sizeof(path), "mnt/%d", i);
		syscall(SYS_faccessat, AT_FDCWD, path, F_OK);
	}
}

static void repeat_work(void *count)
{
	static char block[4096] __attribute__((aligned(4096)));
	int fd = OK(open("disk/data.db", O_WRONLY | O_DIRECT));

	look_up_names(count);
	for (int i = 0; i < 300; i++)
		OK(syscall(SYS_newfstatat, AT_FDCWD,
			   (const char *[]){ "mnt/a", "mnt/b", "mnt/link" }[i % 3],
			   &(struct stat){}, 0));
	for (long i = 0; i < 400; i++)
		OK(pwrite(fd, block, sizeof(block), i % 100 * sizeof(block)));
}

static void expect_within_5_percent(long long expected, long long estimate)
{
	EXPECT_GE(estimate * 100, expected * 95);
	EXPECT_LE(estimate * 100, expected * 105);
}

TEST(distinct_files_and_blocks_are_within_5_percent)
{
	int count = is_in_guest() ? 2000 : 200000;

	mount_filesystem("tmpfs", "mnt");
	mount_filesystem("ext4", "disk");
	create_uncached_file("disk/data.db");
	run_shell("touch mnt/a mnt/b; ln mnt/a mnt/link");
	write_text(
		"conf",
		"tally files = syscall.{faccessat,newfstatat} { distinct; count-only; top = 1 }\n"
		"tally blocks = block.write { path = disk; by = ext; distinct; breakdown; hist }\n");

	struct run *run = count_function(repeat_work, &count, "-c conf");
	struct json_object *row = ROW(run, "tally=blocks", "ext=db");

	expect_within_5_percent(count,
				SUM(run, "distinct_files", "tally=files", "syscall=faccessat"));
	expect_within_5_percent(count + 2, TOTAL(run, "distinct_files", "tally=files"));
	EXPECT_EQ(2, OTHER(run, "distinct_files", "tally=files"));
	EXPECT_EQ(1, get_json_number(row, "distinct_files"));
	expect_within_5_percent(100L * 4096, get_json_number(row, "working_set_bytes"));
	EXPECT_EQ(400L * 4096, get_json_number(row, "bytes_written"));
	EXPECT_GT(get_json_number(row, "queue_ns"), 0);
	EXPECT_EQ(1, get_json_number(row, "queue_depth_hist.0.0"));
	EXPECT_GT(get_json_number(row, "queue_depth_hist.0.1"), 300);
}

TEST(distinct_files_hold_from_ten_to_ten_million, .where = HOST_ONLY, .on_request = true,
     .timeout_seconds = 300)
{
	mount_filesystem("tmpfs", "mnt");
	for (int count = 10; count <= 10000000; count *= 100) {
		struct run *run = count_function(look_up_names, &count,
						 "-e syscall.faccessat --count-only --distinct");

		printf("%d: %lld\n", count, TOTAL(run, "distinct_files"));
		expect_within_5_percent(count, TOTAL(run, "distinct_files"));
	}
}
