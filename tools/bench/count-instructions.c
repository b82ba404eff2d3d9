// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * count-instructions CALL:PATH...: prints the nanoseconds of one call for each argument, which in a
 * guest under VM_ICOUNT=1 are its instructions. The fastest batch is one that no tick interrupted.
 *
 *	getppid		takes no path
 *	stat		which may fail
 *	pread		one byte
 *	direct		one page, with O_DIRECT
 *	uring		one byte, through io_uring
 */
#include <err.h>
#include <fcntl.h>
#include <liburing.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

constexpr int BATCH_COUNT = 30;
constexpr int BATCH_SIZE = 20;

struct operand {
	const char *path;
	int fd;
	struct io_uring ring;
	alignas(4096) char page[4096];
};

static void call_getppid(struct operand *operand)
{
	syscall(SYS_getppid);
}

static void call_stat(struct operand *operand)
{
	struct stat status;

	fstatat(AT_FDCWD, operand->path, &status, 0);
}

static void call_pread(struct operand *operand)
{
	if (pread(operand->fd, operand->page, 1, 0) < 0)
		err(1, "cannot read %s", operand->path);
}

static void call_direct_read(struct operand *operand)
{
	if (pread(operand->fd, operand->page, sizeof(operand->page), 0) < 0)
		err(1, "cannot read %s", operand->path);
}

static void call_uring_read(struct operand *operand)
{
	io_uring_prep_read(io_uring_get_sqe(&operand->ring), operand->fd, operand->page, 1, 0);
	if (io_uring_submit_and_wait(&operand->ring, 1) != 1)
		errx(1, "cannot submit a read of %s", operand->path);
	io_uring_cq_advance(&operand->ring, 1);
}

static const struct workload {
	const char *name;
	void (*call)(struct operand *operand);
	int open_flags;
} workloads[] = {
	{ "getppid", call_getppid, 0 },	 { "stat", call_stat, 0 },
	{ "pread", call_pread, 0 },	 { "direct", call_direct_read, O_DIRECT },
	{ "uring", call_uring_read, 0 },
};

static const struct workload *find_workload(const char *name)
{
	for (size_t i = 0; i < sizeof(workloads) / sizeof(*workloads); i++)
		if (!strcmp(workloads[i].name, name))
			return &workloads[i];
	errx(2, "unknown call \"%s\"", name);
}

static int64_t get_time_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static int64_t measure_call(const struct workload *workload, struct operand *operand)
{
	int64_t best_ns = INT64_MAX;

	for (int batch = 0; batch < BATCH_COUNT; batch++) {
		int64_t start_ns = get_time_ns(), elapsed_ns;

		for (int i = 0; i < BATCH_SIZE; i++)
			workload->call(operand);
		elapsed_ns = get_time_ns() - start_ns;
		best_ns = MIN(best_ns, elapsed_ns);
	}
	return best_ns / BATCH_SIZE;
}

int main(int argc, char **argv)
{
	struct operand operand = {};

	if (io_uring_queue_init(1, &operand.ring, 0))
		errx(1, "cannot set up io_uring");
	for (int i = 1; i < argc; i++) {
		const struct workload *workload = find_workload(strsep(&argv[i], ":"));

		operand.path = argv[i] ?: "";
		operand.fd = open(operand.path, O_RDONLY | workload->open_flags);
		printf("%ld%c", measure_call(workload, &operand), i + 1 < argc ? ' ' : '\n');
		close(operand.fd);
	}
	return 0;
}
