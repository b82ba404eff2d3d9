/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The page fault source. */
#pragma once

#include "store.h"

/* The values of the key op, and the cookies of the perf events that report them. */
enum fault_kind { FAULT_MAJOR, FAULT_MINOR, NR_FAULT_KINDS };

/* One CPU's runs of handle_fault_done(). The kernel does not count those that it skips. */
struct fault_runs {
	__u64 count;
} __attribute__((aligned(CACHE_LINE)));
