// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/common.h"
#include "base/process.h"

/* An unlimited stack would change the address space layout of programs that the reader starts. */
#define STACK_BYTES (8 << 20)

static const struct limit {
	int resource;
	int error; /* that the kernel returns at the limit, or 0 if no errno identifies it */
	const char *name;
	const char *remedy;
} limits[] = {
	{ RLIMIT_NOFILE, EMFILE, "RLIMIT_NOFILE", "ulimit -n or LimitNOFILE=" },
	{ RLIMIT_AS, ENOMEM, "RLIMIT_AS", "ulimit -v or LimitAS=" },
	{ RLIMIT_DATA, ENOMEM, "RLIMIT_DATA", "ulimit -d or LimitDATA=" },
	{ RLIMIT_FSIZE, EFBIG, "RLIMIT_FSIZE", "ulimit -f or LimitFSIZE=" },
	{ .resource = RLIMIT_NPROC },
	{ .resource = RLIMIT_CPU },
	{ .resource = RLIMIT_MEMLOCK },
	{ .resource = RLIMIT_STACK },
};

void raise_resource_limits(struct resource_limits *inherited)
{
	for (const struct limit *limit = limits; limit < limits + ARRAY_SIZE(limits); limit++) {
		struct rlimit *previous = &inherited->values[limit->resource], raised;

		getrlimit(limit->resource, previous);
		raised = (struct rlimit){ previous->rlim_max, previous->rlim_max };
		if (limit->resource == RLIMIT_STACK)
			raised.rlim_cur = CLAMP(STACK_BYTES, previous->rlim_cur, raised.rlim_max);
		setrlimit(limit->resource, &raised);
	}
}

void restore_resource_limits(const struct resource_limits *inherited)
{
	for (const struct limit *limit = limits; limit < limits + ARRAY_SIZE(limits); limit++)
		setrlimit(limit->resource, &inherited->values[limit->resource]);
}

int check_free_descriptors(size_t count)
{
	g_autofree int *fds = g_new(int, count);
	size_t open_count = 0;
	int error;

	while (open_count < count && (fds[open_count] = dup(STDERR_FILENO)) >= 0)
		open_count++;
	error = open_count < count ? -errno : 0;
	while (open_count)
		close(fds[--open_count]);
	return error;
}

char *describe_resource_limit(int error)
{
	for (const struct limit *limit = limits; limit < limits + ARRAY_SIZE(limits); limit++) {
		struct rlimit value;

		if (error && limit->error == error && !getrlimit(limit->resource, &value) &&
		    value.rlim_cur != RLIM_INFINITY)
			return g_strdup_printf("%s is %llu: raise it with %s", limit->name,
					       (unsigned long long)value.rlim_cur, limit->remedy);
	}
	return NULL;
}

void reserve_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC); /* the lowest free number is @fd */
}

void raise_blocked_signal(int signal)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, signal);
	sigprocmask(SIG_UNBLOCK, &signals, NULL);
	raise(signal);
}
