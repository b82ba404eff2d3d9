/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The state that a process inherits: resource limits and the standard descriptors. */
#pragma once

#include <sys/resource.h>

struct resource_limits {
	struct rlimit values[RLIM_NLIMITS];
};

/* Raises each soft limit that could stop a run, and saves all the previous ones in @inherited. */
void raise_resource_limits(struct resource_limits *inherited);

/* For a child, which must start with the limits that its caller chose. */
void restore_resource_limits(const struct resource_limits *inherited);

/* Returns 0 if @count more descriptors can be opened, and otherwise -errno, without reporting it.
 */
int check_free_descriptors(size_t count);

/* Describes the limit behind @error, a positive errno, in a new string. NULL if none is. */
char *describe_resource_limit(int error);

/*
 * Occupies a closed stdin, stdout or stderr, so that no log or BPF map gets its number. Reads and
 * writes on it still fail with EBADF, and it is closed again in a command.
 */
void reserve_standard_descriptors(void);

/* Unblocks and raises @signal, so that the process ends as that signal would have ended it. */
void raise_blocked_signal(int signal);
