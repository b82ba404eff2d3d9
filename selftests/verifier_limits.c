// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The verifier's work decides start-up, and at a million instructions it refuses a program. Each
 * budget is about a third above the most that any tested kernel needs; -v shows the figures.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness.h"

FIXTURE(verified)
{
	struct run *run;
};

FIXTURE_VARIANT(verified)
{
	const char *config;
	long budget; /* for any one program */
};

FIXTURE_VARIANT_ADD(verified, minimal){ "tally a = syscall.*", 12500 };
FIXTURE_VARIANT_ADD(verified, scoped){ "tally a = stat { path = .; by = comm, file }", 105000 };
FIXTURE_VARIANT_ADD(verified, everything){
	"tally a = file { path = .; by = cgroup, event, from, file, dir:2, ext, errno; hist }\n"
	"tally b = stat { by = stack }\n"
	"tally c = block { path = .; by = device, op, file, kstack }\n"
	"tally d = io_uring { path = .; by = op, file }\n",
	170000
};

FIXTURE_SETUP(verified)
{
	write_text("conf", variant->config);
	self->run = count_start("-c conf --tid %d", getpid());
}

TEST_F(verified, instructions_stay_within_the_budget)
{
	long max_instructions = atol(
		run_shell(
			"cat /proc/%d/fdinfo/* 2>&- | sed -n 's/^verified_insns:.//p' | sort -n | tail -n 1",
			self->run->pid)
			->out);

	printf("%ld of %ld\n", max_instructions, variant->budget);
	EXPECT_GT(max_instructions, 0);
	EXPECT_LE(max_instructions, variant->budget);
}
