/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Time, in nanoseconds. */
#pragma once

#include <time.h>

#include "base/common.h"

#define NS_PER_MS  1000000ULL
#define NS_PER_SEC 1000000000ULL

static inline __u64 timespec_to_ns(struct timespec time)
{
	return time.tv_sec * NS_PER_SEC + time.tv_nsec;
}

static inline struct timespec ns_to_timespec(__u64 ns)
{
	return (struct timespec){ (time_t)(ns / NS_PER_SEC), (long)(ns % NS_PER_SEC) };
}

static inline __u64 get_monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return timespec_to_ns(now);
}
