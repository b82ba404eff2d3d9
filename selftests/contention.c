// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Processes preempt each other on one CPU, also inside BPF programs where the kernel allows that.
 * Counts must equal the workload's own, and durations cannot exceed those that it measured.
 */
#include <sched.h>
#include <sys/mount.h>
#include <sys/param.h>

#include <bpf/bpf.h>

#include "harness.h"
#include "workloads/contend.h"

#define BIT(operation) (1U << (operation))
#define STATS	       (BIT(OP_STAT) | BIT(OP_FAILED_STAT) | BIT(OP_OUTSIDE_STAT))
#define FILE_CALLS     (STATS | BIT(OP_ACCESS) | BIT(OP_READ))
#define URING_REQUESTS (BIT(OP_URING_READ) | BIT(OP_URING_FAILED_OPEN))
#define ANY_ROW	       "tally=default"

/* The rows in which each operation is counted. */
static const struct {
	const char *name, *error, *file;
} conditions[OPERATION_COUNT] = {
	[OP_GETPPID] = { "syscall=getppid", ANY_ROW },
	[OP_STAT] = { "syscall~fstatat", "errno=null", "data" },
	[OP_FAILED_STAT] = { "syscall~fstatat", "errno=ENOENT", "missing" },
	[OP_OUTSIDE_STAT] = { "syscall=statx", ANY_ROW },
	[OP_ACCESS] = { "syscall=faccessat", ANY_ROW, "data" },
	[OP_READ] = { "syscall=pread64", ANY_ROW, "data" },
	[OP_BLOCK_READ] = { "op=read", ANY_ROW, "data" },
	[OP_URING_READ] = { "op=read", ANY_ROW, "data" },
	[OP_URING_FAILED_OPEN] = { "op=openat", ANY_ROW, "missing" },
	[OP_SPAWN] = { "syscall=getppid", "comm~^contend" },
};

struct scenario {
	const char *options;
	unsigned int operations; /* those that @options selects */
	bool by_comm, by_file;	 /* whether @options has these keys; "file" comes with a scope */
};

static void create_files(void)
{
	static const char zeros[READ_SIZE];

	write_text("outside", "");
	for (int index = 0; index < WORKER_COUNT; index++) {
		int fd = OK(creat(textf("%s/data", make_directory(textf("in/%d", index))), 0644));

		ASSERT_EQ(READ_SIZE, write(fd, zeros, READ_SIZE));
		OK(fsync(fd));
		close(fd);
	}
}

/* The 64-bit workload and then the 32-bit one, with no shell between them. */
static const char *format_workload(const char *mode, int iterations)
{
	return textf("contend %1$s %2$d contend32 %1$s %2$d", mode, iterations);
}

static void expect_rows(const struct run *run, const struct scenario *scenario,
			const char *const *where, struct measurement expected)
{
	struct measurement counted = { .calls = sum_matching_rows(run, "calls", where) };
	bool passed = EXPECT_EQ(expected.calls, counted.calls);

	if (!strstr(scenario->options, "--count-only")) {
		counted.total_ns = sum_matching_rows(run, "time_ns", where);
		for_each_json(row, find_matching_rows(run, where))
			counted.max_ns = MAX(counted.max_ns, get_json_number(row, "max_ns"));
		passed &= EXPECT_EQ(expected.calls, sum_matching_rows(run, "timed", where));
		passed &= EXPECT_LE(counted.total_ns, expected.total_ns);
		passed &= EXPECT_LE(counted.max_ns, expected.max_ns);
	}
	if (passed)
		return;
	for (; *where; where++)
		printf("%s ", *where);
	printf("has %lld of %lld calls\n", counted.calls, expected.calls);
}

struct report_line {
	const char *comm; /* as a condition on rows */
	long worker_index, operation;
	struct measurement measured;
};

static struct report_line parse_report_line(char *line)
{
	struct report_line parsed = { .comm = textf("comm=%s", strsep(&line, " ")) };

	parsed.worker_index = strtol(line, &line, 10);
	parsed.operation = strtol(line, &line, 10);
	parsed.measured.calls = strtoll(line, &line, 10);
	parsed.measured.total_ns = strtoll(line, &line, 10);
	parsed.measured.max_ns = strtoll(line, &line, 10);
	return parsed;
}

/* Compares the rows that match @filter with each line of the workload's @report. */
static void expect_report(const struct run *run, const struct scenario *scenario,
			  const char *report, const char *filter)
{
	struct measurement totals[OPERATION_COUNT] = {};
	char *lines = textf("%s", report);

	for (char *line = strtok(lines, "\n"); line; line = strtok(NULL, "\n")) {
		struct report_line parsed = parse_report_line(line);
		struct measurement measured = parsed.measured;
		long operation = parsed.operation;
		const char *file = conditions[operation].file;

		totals[operation].calls += measured.calls;
		totals[operation].total_ns += measured.total_ns;
		totals[operation].max_ns = MAX(totals[operation].max_ns, measured.max_ns);
		if (!scenario->by_comm || !(scenario->operations & BIT(operation)))
			continue;
		if (scenario->by_file && !file)
			measured = (struct measurement){};
		expect_rows(run, scenario,
			    WHERE(filter, parsed.comm, conditions[operation].name,
				  conditions[operation].error,
				  scenario->by_file && file ?
					  textf("file~/in/%ld/%s$", parsed.worker_index, file) :
					  NULL),
			    measured);
	}
	for (int operation = 0; operation < OPERATION_COUNT; operation++) {
		if (!(scenario->operations & BIT(operation)))
			continue;
		EXPECT_GT(totals[operation].calls, 0);
		if (!scenario->by_comm)
			expect_rows(run, scenario,
				    WHERE(filter, conditions[operation].name,
					  conditions[operation].error),
				    totals[operation]);
	}
	EXPECT_TRUE(IS_COMPLETE(run));
}

FIXTURE(command){};

FIXTURE_VARIANT(command)
{
	const char *mode;
	int iterations;
	struct scenario scenario;
};

/* Each of these loads different programs or hooks, so they cannot be tallies of one run. */
/* clang-format off */
FIXTURE_VARIANT_ADD(command, all_timed) { "calls", 300,
	{ "-b comm,syscall,errno", BIT(OP_GETPPID) | FILE_CALLS, .by_comm = true } };
FIXTURE_VARIANT_ADD(command, all_count_only) { "calls", 300,
	{ "--count-only", BIT(OP_GETPPID) | BIT(OP_ACCESS) | BIT(OP_READ) } };
FIXTURE_VARIANT_ADD(command, narrow_timed) { "calls", 300,
	{ "-e getppid,pread64", BIT(OP_GETPPID) | BIT(OP_READ) } };
FIXTURE_VARIANT_ADD(command, narrow_count_only) { "calls", 300,
	{ "-e stat --count-only -b comm,syscall,errno", STATS, .by_comm = true } };
FIXTURE_VARIANT_ADD(command, scope_timed) { "calls", 200,
	{ "--path in -b comm,syscall,errno,file", FILE_CALLS, true, true } };
FIXTURE_VARIANT_ADD(command, scope_count_only) { "calls", 200,
	{ "-e stat --path in --count-only -b comm,syscall,errno,file", STATS, true, true } };
FIXTURE_VARIANT_ADD(command, uring_scope_timed) { "uring", 200,
	{ "-e io_uring --path in -b comm,op,file", URING_REQUESTS, true, true } };
FIXTURE_VARIANT_ADD(command, uring_count_only) { "uring", 200,
	{ "-e io_uring --count-only -b op", URING_REQUESTS } };
/* clang-format on */

FIXTURE_SETUP(command)
{
	create_files();
}

TEST_F(command, counts_are_exact)
{
	struct run *run = count_command("%s -- %s", variant->scenario.options,
					format_workload(variant->mode, variant->iterations));

	expect_report(run, &variant->scenario, run->out, ANY_ROW);
}

/* The value is large, so nearly every preemption of this process is inside the operation. */
static void look_up_map_forever(void *unused)
{
	static char value[1 << 18];
	int map = OK(bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(int), sizeof(value), 1, NULL));

	for (;;)
		OK(bpf_map_lookup_elem(map, &(int){ 0 }, value));
}

/* A process that is preempted inside a map operation makes the kernel skip kprobes on its CPU. */
TEST(runs_skipped_for_another_tool_are_reported_and_lengthen_no_call, .where = GUEST_ONLY)
{
	cpu_set_t cpus = {};
	long long expected_calls = 0;
	struct run *run;
	pid_t other_tool;

	create_files();
	CPU_SET(sched_getcpu(), &cpus);
	OK(sched_setaffinity(0, sizeof(cpus), &cpus));
	other_tool = child_start(look_up_map_forever, NULL);
	run = count_command(
		"-e getppid -b comm -- sh -c 'kill -CONT %d; contend calls 100; kill -STOP %d'",
		other_tool, other_tool);
	for (char *line = strtok(textf("%s", run->out), "\n"); line; line = strtok(NULL, "\n")) {
		struct report_line parsed = parse_report_line(line);

		if (parsed.operation != OP_GETPPID)
			continue;
		expected_calls += parsed.measured.calls;
		EXPECT_LE(CALLS(run, parsed.comm), parsed.measured.calls);
		EXPECT_LE(SUM(run, "time_ns", parsed.comm), parsed.measured.total_ns);
	}
	EXPECT_GT(CALLS(run, "comm~^w"), 0);
	EXPECT_GE(CALLS(run, "comm~^w") + HEALTH(run, "skipped"), expected_calls);
}

/* With no task filter and no path key, the namei hooks work with no entry hook. */
TEST(scoped_stats_are_exact_without_an_entry_hook, .where = GUEST_ONLY)
{
	const struct scenario scenario = { "-e stat --path in --count-only -b comm,syscall,errno",
					   BIT(OP_STAT) | BIT(OP_FAILED_STAT), .by_comm = true };
	const char *report;
	struct run *run;

	create_files();
	run = count_start("%s", scenario.options);
	report = run_shell("%s", format_workload("calls", 200))->out;
	count_stop(run);
	EXPECT_EQ(0, CALLS(run, "syscall=statx", "comm~^contend"));
	expect_report(run, &scenario, report, ANY_ROW);
}

TEST(forks_execs_and_exits_are_followed)
{
	const struct scenario scenario = { "-e getppid -b comm,syscall", BIT(OP_SPAWN) };
	struct run *run = count_start("%s -p %d", scenario.options, getpid());
	const char *report;

	create_files();
	report = run_shell("%s", format_workload("spawn", 25))->out;
	EXPECT_EQ(0, count_stale_threads(run));
	count_stop(run);
	expect_report(run, &scenario, report, ANY_ROW);
}

FIXTURE(disk)
{
	const char *names[2]; /* the disk with a request queue, and any bio-based one above it */
};

FIXTURE_VARIANT(disk)
{
	bool stacked;
	struct scenario scenario;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(disk, by_device) { false,
	{ "-b device,op --count-only", BIT(OP_BLOCK_READ) } };
FIXTURE_VARIANT_ADD(disk, by_owner) { false,
	{ "-b device,op,comm,file", BIT(OP_BLOCK_READ), true, true } };
FIXTURE_VARIANT_ADD(disk, stacked_by_owner, .where = GUEST_ONLY) { true,
	{ "-b device,op,comm,file", BIT(OP_BLOCK_READ), true, true } };
/* clang-format on */

FIXTURE_SETUP(disk)
{
	const char *device = is_in_guest() ? getenv("SELFTEST_DISK") : create_loop_device(16 << 20);

	self->names[0] = basename(device);
	if (variant->stacked) {
		run_shell("dmsetup create --noudevsync contended --table '0 32768 linear %s 0'",
			  device);
		add_cleanup_command("dmsetup remove --noudevsync --deferred contended");
		self->names[1] = strtok(
			run_shell("dmsetup info -c --noheadings -o blkdevname contended")->out,
			"\n");
		device = textf("/dev/%s", self->names[1]);
	}
	run_shell("mkfs.ext4 -qF -b 4096 -O ^has_journal -E lazy_itable_init=0,nodiscard %s 16M",
		  device);
	OK(mount(device, make_directory("mnt"), "ext4", 0, "no_prefetch_block_bitmaps"));
	OK(chdir("mnt"));
	create_files();
}

TEST_F(disk, counts_are_exact)
{
	const char *devices =
		variant->stacked ? textf("%s,%s", self->names[0], self->names[1]) : self->names[0];
	struct run *run =
		count_start("-e block.read --device %s %s", devices, variant->scenario.options);
	const char *report = run_shell("%s", format_workload("block", 200))->out;

	count_stop(run);
	for (int i = 0; i <= variant->stacked; i++)
		expect_report(run, &variant->scenario, report, textf("device=%s", self->names[i]));
}

static void stat_forever(void *path)
{
	for (struct stat status;;)
		OK(stat(path, &status));
}

/* Returns a stopped child that will keep the CPU at @index in this process's affinity mask busy. */
static pid_t start_busy_child(int index, const char *path)
{
	pid_t child = child_start(stat_forever, (void *)path);
	cpu_set_t allowed, chosen = {};

	OK(sched_getaffinity(0, sizeof(allowed), &allowed));
	index %= CPU_COUNT(&allowed);
	for (int cpu = 0; !CPU_COUNT(&chosen); cpu++)
		if (CPU_ISSET(cpu, &allowed) && !index--)
			CPU_SET(cpu, &chosen);
	OK(sched_setaffinity(child, sizeof(chosen), &chosen));
	return child;
}

TEST(find_agrees_with_strace_while_two_cpus_are_busy)
{
	const char *root = mount_filesystem("tmpfs", "tree");
	const pid_t busy[] = { start_busy_child(0, root), start_busy_child(1, root) };
	const char *traced;
	struct run *run;

	for (int i = 0; i < 500; i++)
		write_text(textf("%s/%d", make_directory(textf("tree/%d", i % 20)), i), "");
	traced =
		run_shell(
			"strace -y -e %%%%stat -o trace find %1$s -ls > /dev/null; grep -cF %1$s trace",
			root)
			->out;
	/* The children start with the command, so that they do not slow the verifier down. */
	run = count_command(
		"-e stat --fs %1$s -b comm -- sh -c 'kill -CONT %2$d %3$d; exec find %1$s -ls > /dev/null'",
		root, busy[0], busy[1]);
	EXPECT_GT(CALLS(run, "comm=find"), 500);
	EXPECT_EQ(strtol(traced, NULL, 10), CALLS(run, "comm=find"));
	EXPECT_EQ(1, NR_ROWS(run));
	EXPECT_TRUE(IS_COMPLETE(run));
}
