/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the contend workload reports to its tests. */
#pragma once

enum {
	WORKER_COUNT = 6,
	SLEEPER_COUNT = 2, /* the first workers; the rest are busy */
	READ_SIZE = 4096,
};

enum operation {
	OP_GETPPID,
	OP_STAT,
	OP_FAILED_STAT,
	OP_OUTSIDE_STAT, /* on "outside", which is not below "in" */
	OP_ACCESS,
	OP_READ,
	OP_BLOCK_READ,
	OP_URING_READ,
	OP_URING_FAILED_OPEN,
	OP_SPAWN, /* a fork, an exec, one getppid and an exit */
	OPERATION_COUNT
};

struct measurement {
	long long calls, total_ns, max_ns;
};
