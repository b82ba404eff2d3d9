// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What systally inherits from its caller: resource limits, descriptors and signal actions. */
#include "harness.h"

#define LOW_SOFT_LIMITS                                                                    \
	"prlimit --nofile=5: --fsize=1: --memlock=0: --nproc=1: --stack=131072: --cpu=1: " \
	"--data=%s: "
#define TALLIES                                              \
	"tally files = file { by = file,stack; path = . }\n" \
	"tally rings = io_uring; tally disks = block\n"

TEST(soft_limits_are_raised_for_systally_and_not_for_the_command, .where = HOST_ONLY)
{
	const char *inspect = "sh -c 'case $(ulimit -Sn),$(ulimit -Ss) in 5,128) exit 42; esac'";
	/* ASan maps its shadow memory before main(). */
	const char *data_limit = getenv("SELFTEST_SANITIZED") ? "unlimited" : "4000000";

	write_text("conf", TALLIES);

	struct run *run =
		try_shell(LOW_SOFT_LIMITS "$SYSTALLY $JSON -c conf -- %s", data_limit, inspect);

	EXPECT_EQ(42, run->status);
	EXPECT_EQ(3, json_object_array_length(run->summaries));
}

/* Each limit makes a different step of the start-up fail. */
TEST(a_hard_limit_on_descriptors_is_named_as_the_cause, .where = HOST_ONLY, .timeout_seconds = 60)
{
	for (int limit = 4;; limit += 1 + limit / 6) {
		struct run *run = try_shell(
			"prlimit --nofile=%d $SYSTALLY $JSON -e exit_group -- true", limit);

		if (!run->status) {
			EXPECT_EQ(1, TOTAL(run, "calls"));
			break;
		}
		EXPECT_EQ(1, run->status);
		EXPECT_CONTAINS(run->err, "RLIMIT_NOFILE is ");
		EXPECT_NOT_CONTAINS(run->err, "kernel");
	}
}

TEST(closed_standard_descriptors_stay_closed, .where = HOST_ONLY)
{
	struct run *run =
		run_shell("$SYSTALLY $JSON -e exit_group -- "
			  "sh -c '! [ -e /proc/$$/fd/0 -o -e /proc/$$/fd/2 ]' <&- >&- 2>&-");

	EXPECT_EQ(1, TOTAL(run, "calls"));
	run = run_systally("-e exit_group -o - -- true >&-");
	EXPECT_EQ(1, run->status);
	EXPECT_CONTAINS(run->err, "cannot write to standard output: Bad file descriptor");
}

TEST(an_ignored_sigchld_is_passed_on_and_loses_no_status, .where = HOST_ONLY)
{
	const char *inspect = "grep -e SigIgn /proc/self/status missing";
	struct run *run = try_shell("env --ignore-signal=CHLD $SYSTALLY $JSON -- %s", inspect);

	EXPECT_EQ(2, run->status);
	EXPECT_STREQ(try_shell("env --ignore-signal=CHLD %s", inspect)->out, run->out);
}
