// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Real programs, against an independent count. */
#include <sys/personality.h>

#include "harness.h"

FIXTURE(program)
{
	char *table; /* "name calls [errors]" on each line */
};

FIXTURE_VARIANT(program)
{
	const char *command;
};

FIXTURE_VARIANT_ADD(program, find){ "find $SOURCE/bpf $SOURCE/user -size +1 -name '*.h'" };
FIXTURE_VARIANT_ADD(program, tar, .where = HOST_ONLY){ "tar -cf archive -C $SOURCE bpf user" };
/* Finding a name for a temporary file takes a random number of calls. */
FIXTURE_VARIANT_ADD(program, compiler, .where = HOST_ONLY){
	"gcc -O2 -D_GNU_SOURCE -save-temps -c $SOURCE/selftests/workloads/calls.c"
};

FIXTURE_SETUP(program)
{
	/* Where the heap starts decides how often it grows. */
	OK(personality(ADDR_NO_RANDOMIZE));
	self->table = run_shell("mkdir strace && cd strace && strace -f -c -U name,calls,errors %s",
				variant->command)
			      ->err;
}

TEST_F(program, calls_and_errors_equal_those_of_strace)
{
	struct run *run = count_command("-e 'syscall.*,!exit_group' -- %s", variant->command);
	size_t compared = 0;

	for (char *line = strtok(self->table, "\n"); line; line = strtok(NULL, "\n")) {
		char *name = strsep(&line, " ");
		long calls = strtol(line, &line, 10), errors = strtol(line, NULL, 10);
		const char *row = textf("syscall=%s", name);

		if (!calls || !strcmp(name, "total"))
			continue;
		compared++;
		if (!EXPECT_EQ(calls, CALLS(run, row)) ||
		    !EXPECT_EQ(errors, SUM(run, "errors", row) + SUM(run, "interrupted", row)))
			printf("for %s\n", name);
	}
	EXPECT_GT(compared, 15);
	EXPECT_EQ(compared, NR_ROWS(run));
}
