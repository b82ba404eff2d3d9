// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The keys exe and cmdline, and the filters that take patterns. */
#include <sys/prctl.h>
#include <unistd.h>

#include "counting.h"
#include "language/plans.h"

/* A copy of a workload, which makes as many getppid calls as its second argument says. */
static const char *install_program(const char *path)
{
	run_shell("mkdir -p bin && cp $(command -v calls) %s", path);
	return textf("%s/%s", get_scratch_directory(), path);
}

TEST(programs_are_named_and_filtered_by_pattern)
{
	const char *server = install_program("bin/server-1.2"),
		   *client = install_program("bin/client");
	const char *mounted = (mount_filesystem("tmpfs", "opt"), install_program("opt/server-2"));
	struct run *run;

	OK(symlink("server-1.2", "bin/server"));
	write_text(
		"conf",
		textf("tally keys = getppid, exit_group { by = syscall, exe, cmdline; count-only }\n"
		      "tally link = getppid { exe = bin/server }\n"
		      "tally basename = getppid, exit_group { exe = server*, !*-2 }\n"
		      "tally directory = getppid { exe = %s/*, !client }\n"
		      "tally negated = getppid { comm = !client }\n"
		      "tally restored = getppid { comm = *e*, !s*r*, server-2, *.* }\n",
		      get_scratch_directory()));
	run = count_command(
		"-c conf --comm '!sh' -- sh -c 'bin/server getppids 1; bin/client getppids 2; "
		"opt/server-2 getppids 4; title getppids; true'");

	EXPECT_EQ(1, CALLS(run, "tally=keys", "syscall=getppid", textf("exe=%s", server),
			   "cmdline=bin/server getppids 1"));
	EXPECT_EQ(1, CALLS(run, "tally=keys", "syscall=exit_group", textf("exe=%s", client),
			   "cmdline=bin/client getppids 2"));
	EXPECT_EQ(4, CALLS(run, "tally=keys", "syscall=getppid", textf("exe=%s", mounted)));
	EXPECT_EQ(8, CALLS(run, "tally=keys", "cmdline=title getppids"));
	EXPECT_EQ(16, CALLS(run, "tally=keys", "cmdline=short"));
	EXPECT_EQ(32,
		  CALLS(run, "tally=keys", "cmdline=a title that is longer than the arguments"));
	EXPECT_EQ(64, CALLS(run, "tally=keys", "syscall=getppid", "cmdline~^x{256}$"));
	EXPECT_TRUE(IS_COMPLETE(run));

	EXPECT_EQ(1, TOTAL(run, "calls", "tally=link"));
	EXPECT_EQ(1 + 1, TOTAL(run, "calls", "tally=basename"));
	EXPECT_EQ(1 + 4, TOTAL(run, "calls", "tally=directory"));
	EXPECT_EQ(127 - 2, TOTAL(run, "calls", "tally=negated"));
	EXPECT_EQ(127 - 1, TOTAL(run, "calls", "tally=restored"));
}

TEST(patterns_are_completed_and_checked, .where = NO_BPF)
{
	static const char *const cases[][2] = {
		{ "--comm '!ab*,a*,abc'", "comm=a* comm=abc comm=!ab*" },
		{ "--comm 'systemd-journald*'", "comm=systemd-journal " },
		{ "--unit 'shop,a.scope,!b*'", "unit=shop.service unit=a.scope unit=!b*" },
		{ "--pod 'web-*,ns/db'", "pod=*/web-* pod=ns/db" },
		{ "--comm '!'", "'!' needs a name" },
		{ "--exe bin/missing", "there is no file 'bin/missing'" },
		{ "--unit system.slice", "is a slice" },
		{ "--cgroup shop.service", "use --unit" },
		{ "-b cgroup:1,cgroup:2", "a second depth for cgroup" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		EXPECT_CONTAINS(textf("%s ", format_test_plan(cases[i][0])), cases[i][1]);
}
