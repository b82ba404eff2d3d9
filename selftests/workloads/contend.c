// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * contend calls|block|uring|spawn ITERATIONS [COMMAND...]
 *
 * Workers share one CPU. The busy ones run ITERATIONS iterations. Until they finish, real-time ones
 * wake from short sleeps to run the same iteration, which preempts the busy ones at any
 * instruction, including those of a BPF program. Worker N is named wBITS-N and uses only the
 * directory in/N.
 *
 * It prints "COMM N OPERATION CALLS TOTAL_NS MAX_NS" for each worker and operation, as the worker
 * measured them, and then executes COMMAND.
 */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <linux/io_uring.h>

#include "contend.h"

#ifndef SYS_newfstatat
#define SYS_newfstatat SYS_fstatat64
#endif

#define CHECK(condition) ((condition) ? (void)0 : err(EXIT_FAILURE, "%s", #condition))

/* Evaluates @condition, which makes one call and must hold, as one timed @operation. */
#define MEASURE(operation, condition)                 \
	do {                                          \
		long long start_ns = get_time_ns();   \
		CHECK(condition);                     \
		record_duration(operation, start_ns); \
	} while (0)

static struct {
	atomic_int busy_count;
	struct measurement measurements[WORKER_COUNT][OPERATION_COUNT];
} *shared;

static struct {
	int fd;
	struct io_uring_params params;
	struct io_uring_sqe *sqe;
	char *memory;
} ring;

alignas(READ_SIZE) static char buffer[READ_SIZE];
static char data_path[32], missing_path[32];
static int worker_index, data_fd;
static const char *program_path;

static long long get_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void record_duration(enum operation operation, long long start_ns)
{
	struct measurement *measurement = &shared->measurements[worker_index][operation];
	long long duration_ns = get_time_ns() - start_ns;

	measurement->calls++;
	measurement->total_ns += duration_ns;
	if (duration_ns > measurement->max_ns)
		measurement->max_ns = duration_ns;
}

static void make_calls(void)
{
	MEASURE(OP_GETPPID, syscall(SYS_getppid) > 0);
	MEASURE(OP_STAT, !syscall(SYS_newfstatat, AT_FDCWD, data_path, buffer, 0));
	MEASURE(OP_FAILED_STAT, syscall(SYS_newfstatat, AT_FDCWD, missing_path, buffer, 0));
	MEASURE(OP_OUTSIDE_STAT, !syscall(SYS_statx, AT_FDCWD, "outside", 0, 0, buffer));
	MEASURE(OP_ACCESS, !syscall(SYS_faccessat, AT_FDCWD, data_path, F_OK));
	MEASURE(OP_READ, pread(data_fd, buffer, READ_SIZE, 0) == READ_SIZE);
}

static void read_block(void)
{
	MEASURE(OP_BLOCK_READ, pread(data_fd, buffer, READ_SIZE, 0) == READ_SIZE);
}

static void *map_ring(off_t offset)
{
	void *memory = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, offset);

	CHECK(memory != MAP_FAILED);
	return memory;
}

/* Without liburing, of which no 32-bit build is installed. One SQE and one CQE fit in a page. */
static void open_ring(void)
{
	ring.params = (struct io_uring_params){ .flags = IORING_SETUP_CQSIZE, .cq_entries = 1 };
	ring.fd = syscall(SYS_io_uring_setup, 1, &ring.params);
	CHECK(ring.fd >= 0);
	ring.memory = map_ring(IORING_OFF_SQ_RING);
	ring.sqe = map_ring(IORING_OFF_SQES);
}

/* Submits @sqe, waits for it, and returns its result. */
static int run_request(struct io_uring_sqe sqe)
{
	const struct io_uring_cqe *cqe = (void *)(ring.memory + ring.params.cq_off.cqes);
	int result;

	*ring.sqe = sqe;
	atomic_fetch_add((atomic_uint *)(ring.memory + ring.params.sq_off.tail), 1);
	CHECK(syscall(SYS_io_uring_enter, ring.fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
	result = cqe->res;
	atomic_fetch_add((atomic_uint *)(ring.memory + ring.params.cq_off.head), 1);
	return result;
}

static void submit_requests(void)
{
	const struct io_uring_sqe read_sqe = {
		.opcode = IORING_OP_READ,
		.fd = data_fd,
		.addr = (unsigned long)buffer,
		.len = READ_SIZE,
	};
	const struct io_uring_sqe open_sqe = {
		.opcode = IORING_OP_OPENAT,
		.fd = AT_FDCWD,
		.addr = (unsigned long)missing_path,
	};

	if (!ring.sqe)
		open_ring();
	MEASURE(OP_URING_READ, run_request(read_sqe) == READ_SIZE);
	MEASURE(OP_URING_FAILED_OPEN, run_request(open_sqe) < 0);
}

static bool has_child_succeeded(void)
{
	int status;

	return wait(&status) > 0 && !status;
}

/* Without arguments, this program makes one getppid call and exits. */
static bool run_child(void)
{
	if (!fork()) {
		execl(program_path, program_path, NULL);
		_exit(EXIT_FAILURE);
	}
	return has_child_succeeded();
}

static void spawn_child(void)
{
	MEASURE(OP_SPAWN, run_child());
}

static const struct mode {
	const char *name;
	void (*run_iteration)(void);
	int open_flags;
} modes[] = {
	{ "calls", make_calls, 0 },
	{ "block", read_block, O_DIRECT },
	{ "uring", submit_requests, 0 },
	{ "spawn", spawn_child, 0 },
};

static const struct mode *find_mode(const char *name)
{
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++)
		if (!strcmp(name, modes[i].name))
			return &modes[i];
	errx(EXIT_FAILURE, "unknown mode %s", name);
}

static void run_sleeper(const struct mode *mode)
{
	/* Where a container refuses this, a wakeup still preempts, though less often. */
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 + worker_index });
	do {
		long long start_ns = get_time_ns();

		mode->run_iteration();
		/* In proportion to the iteration, so that the busy workers run on any machine. */
		usleep(20 + (get_time_ns() - start_ns) * 3 / 1000);
	} while (shared->busy_count);
}

static const char *format_comm(int index)
{
	static char comm[16];

	snprintf(comm, sizeof(comm), "w%zu-%d", 8 * sizeof(long), index);
	return comm;
}

static void run_worker(const struct mode *mode, long iterations)
{
	prctl(PR_SET_NAME, format_comm(worker_index));
	snprintf(data_path, sizeof(data_path), "in/%d/data", worker_index);
	snprintf(missing_path, sizeof(missing_path), "in/%d/missing", worker_index);
	data_fd = open(data_path, O_RDONLY | mode->open_flags);
	CHECK(data_fd >= 0);
	if (worker_index < SLEEPER_COUNT) {
		run_sleeper(mode);
		return;
	}
	while (iterations--)
		mode->run_iteration();
	shared->busy_count--;
}

static void pin_to_current_cpu(void)
{
	cpu_set_t cpus = {};

	CPU_SET(sched_getcpu(), &cpus);
	CHECK(!sched_setaffinity(0, sizeof(cpus), &cpus));
}

static void print_measurements(void)
{
	for (int index = 0; index < WORKER_COUNT; index++) {
		for (int operation = 0; operation < OPERATION_COUNT; operation++) {
			const struct measurement *m = &shared->measurements[index][operation];

			if (m->calls)
				printf("%s %d %d %lld %lld %lld\n", format_comm(index), index,
				       operation, m->calls, m->total_ns, m->max_ns);
		}
	}
	fflush(stdout);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return syscall(SYS_getppid) < 0;

	const struct mode *mode = find_mode(argv[1]);

	program_path = realpath("/proc/self/exe", NULL);
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	CHECK(program_path && shared != MAP_FAILED);
	shared->busy_count = WORKER_COUNT - SLEEPER_COUNT;
	pin_to_current_cpu();
	for (worker_index = 0; worker_index < WORKER_COUNT; worker_index++) {
		if (!fork()) {
			run_worker(mode, strtol(argv[2], NULL, 10));
			return EXIT_SUCCESS;
		}
	}
	for (int i = 0; i < WORKER_COUNT; i++)
		CHECK(has_child_succeeded());
	print_measurements();
	if (argv[3])
		CHECK(!execvp(argv[3], argv + 3));
	return EXIT_SUCCESS;
}
