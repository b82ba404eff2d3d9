// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The benchmark's workload. It reads one request a line, and answers with the nanoseconds that one
 * call took in the best of several loops. It stays alive, so that a tracer can be pointed at it.
 *
 *	getppid THREADS		one thread after another, all alive at once
 *	both 2			getppid on two CPUs at the same time
 *	pread FILE		one byte
 *	stat PATH
 *	connections COUNT	on loopback, one after another; then reads that find no data
 *	stats DIR COUNT	DIR/0 to DIR/COUNT-1 in turn
 *	keys COUNT		closes that many bad descriptors, once each
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MEASUREMENT_NS 8e7
#define BATCH	       100
#define FIRST_FD       1000

static char path[PATH_MAX + 32];
static size_t path_length;
static long count, next_index;
static int fd;

static double get_time_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void pin_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
}

static void call_getppid(void)
{
	syscall(SYS_getppid);
}

static void call_pread(void)
{
	char byte;

	if (pread(fd, &byte, 1, 0) != 1)
		err(1, "%s", path);
}

static void call_stat(void)
{
	struct stat status;

	fstatat(AT_FDCWD, path, &status, 0);
}

static void call_next_stat(void)
{
	sprintf(path + path_length, "/%ld", next_index++ % count);
	call_stat();
}

/* Makes at least @calls calls, and goes on for at least @ns. */
static double time_calls(void (*call)(void), long calls, double ns)
{
	double start = get_time_ns(), elapsed;
	long call_count = 0;

	do {
		for (int i = 0; i < BATCH; i++)
			call();
		call_count += BATCH;
		elapsed = get_time_ns() - start;
	} while (call_count < calls || elapsed < ns);
	return elapsed / (double)call_count;
}

/* A chain of multiplications takes a fixed number of cycles, whatever is being traced. */
static void call_nothing(void)
{
	unsigned long chain = 3;

	for (int i = 0; i < 200; i++) {
		chain *= chain;
		__asm__ volatile("" : "+r"(chain));
	}
}

/*
 * The loops are short, so that some escape whatever else shares the core. The CPU's clock drifts by
 * more than many a tracer costs, so the result is scaled to the speed that it had the first time.
 */
static double time_best_loop(void (*call)(void), long calls)
{
	double end = get_time_ns() + MEASUREMENT_NS, best = INFINITY, calibration = INFINITY;
	static double first_calibration;

	for (int loops = 0; loops < 2 || get_time_ns() < end; loops++) {
		best = fmin(best, time_calls(call, calls, 0));
		calibration = fmin(calibration, time_calls(call_nothing, 0, 0));
	}
	if (!first_calibration)
		first_calibration = calibration;
	return best * first_calibration / calibration;
}

struct thread_sequence {
	sem_t semaphore;
	pthread_barrier_t all;
	double ns;
};

static void *run_sequenced_thread(void *context)
{
	struct thread_sequence *sequence = context;

	pthread_barrier_wait(&sequence->all);
	sem_wait(&sequence->semaphore);
	sequence->ns += time_calls(call_getppid, 2L * BATCH, 0);
	sem_post(&sequence->semaphore);
	pthread_barrier_wait(&sequence->all);
	return NULL;
}

static double time_in_threads(void)
{
	pthread_t *threads = calloc(count, sizeof(*threads));
	struct thread_sequence sequence = { .ns = 0 };
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 1 << 16);
	sem_init(&sequence.semaphore, 0, 1);
	pthread_barrier_init(&sequence.all, NULL, count);
	for (long i = 0; i < count; i++)
		if (!threads ||
		    pthread_create(&threads[i], &attributes, run_sequenced_thread, &sequence))
			errx(1, "cannot start %ld threads", count);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
	return sequence.ns / (double)count;
}

static void *run_competing_thread(void *context)
{
	pin_to_cpu(0);
	time_calls(call_getppid, 0, MEASUREMENT_NS * 1.4);
	return NULL;
}

static double time_on_both_cpus(void)
{
	pthread_t competitor;
	double ns;

	if (pthread_create(&competitor, NULL, run_competing_thread, NULL))
		errx(1, "cannot start a thread");
	time_calls(call_getppid, 0, MEASUREMENT_NS / 10);
	ns = time_best_loop(call_getppid, 0);
	pthread_join(competitor, NULL);
	return ns;
}

static void call_receive(void)
{
	char byte;

	if (read(fd, &byte, 1) >= 0 || errno != EAGAIN)
		err(1, "cannot poll the socket");
}

static void connect_loopback(int listener, int ends[2])
{
	struct sockaddr_storage address;
	socklen_t size = sizeof(address);

	ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	if (ends[0] < 0 || getsockname(listener, (void *)&address, &size) ||
	    connect(ends[0], (void *)&address, size))
		err(1, "cannot connect");
	ends[1] = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
}

/* Makes @count connections, and times reads on the last. The others are reset, to free their ports.
 */
static double time_connections(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0), ends[2];
	double ns = 0;

	if (listener < 0 || bind(listener, (void *)&address, sizeof(address)) ||
	    listen(listener, 1))
		err(1, "cannot listen");
	close(fd);
	for (long remaining = count; remaining--;) {
		connect_loopback(listener, ends);
		fd = ends[1];
		call_receive();
		if (!remaining)
			ns = time_best_loop(call_receive, 0);
		setsockopt(ends[0], SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 },
			   sizeof(struct linger));
		close(ends[0]);
		close(ends[1]);
	}
	close(listener);
	fd = -1;
	return ns;
}

static double run_request(const char *kind)
{
	if (!strcmp(kind, "getppid"))
		return count > 1 ? time_in_threads() : time_best_loop(call_getppid, 0);
	if (!strcmp(kind, "both"))
		return time_on_both_cpus();
	if (!strcmp(kind, "connections"))
		return time_connections();
	if (!strcmp(kind, "stat"))
		return time_best_loop(call_stat, 0);
	if (!strcmp(kind, "stats"))
		return time_best_loop(call_next_stat, count);
	if (!strcmp(kind, "pread")) {
		close(fd);
		fd = open(path, O_RDONLY);
		return time_best_loop(call_pread, 0);
	}
	if (strcmp(kind, "keys") != 0)
		errx(2, "no such load: %s", kind);
	for (int i = 0; i < count; i++)
		close(FIRST_FD + i);
	return 0;
}

int main(void)
{
	char line[PATH_MAX];

	pin_to_cpu((int)sysconf(_SC_NPROCESSORS_ONLN) - 1);
	fd = -1;
	while (fgets(line, sizeof(line), stdin)) {
		const char *kind = strtok(line, " \n"), *first = strtok(NULL, " \n");
		const char *second = strtok(NULL, " \n");

		if (!kind || !first)
			errx(2, "a request is a kind and its arguments");
		path_length = sprintf(path, "%s", first);
		count = strtol(second ?: first, NULL, 10);
		printf("%.1f\n", run_request(kind));
		fflush(stdout);
	}
	return 0;
}
