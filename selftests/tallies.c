// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The config language from end to end: aliases, suffixes and tallies side by side, as counts. */
#include <sys/prctl.h>

#include "base/common.h"
#include "harness.h"

#define GETPPIDS  3
#define FOUND	  5  /* statx, in "in" */
#define NOT_FOUND 7  /* newfstatat, in "in" */
#define OUTSIDE	  11 /* statx, in "out" */
#define WRITES	  13

static void run_workload(void *unused)
{
	struct statx status;
	int fd = OK(syscall(SYS_openat, AT_FDCWD, "in/a.txt", O_WRONLY | O_CREAT, 0600));

	prctl(PR_SET_NAME, "worker");
	for (int i = 0; i < GETPPIDS; i++)
		syscall(SYS_getppid);
	for (int i = 0; i < FOUND; i++)
		OK(syscall(SYS_statx, AT_FDCWD, "in/a.txt", 0, 0, &status));
	for (int i = 0; i < NOT_FOUND; i++)
		syscall(SYS_newfstatat, AT_FDCWD, "in/missing", &status, 0);
	for (int i = 0; i < OUTSIDE; i++)
		OK(syscall(SYS_statx, AT_FDCWD, "out", 0, 0, &status));
	for (int i = 0; i < WRITES; i++)
		OK(write(fd, "four", 4));
	OK(syscall(SYS_renameat2, AT_FDCWD, "in/a.txt", AT_FDCWD, "out/b.txt", 0));
	OK(syscall(SYS_unlinkat, AT_FDCWD, "out/b.txt", 0));
}

static struct run *count_with_config(const char *config, const char *arguments)
{
	make_directory("in");
	make_directory("out");
	write_text("c", config);
	return count_function(run_workload, NULL, "-c c %s", arguments);
}

TEST(each_rule_changes_the_count)
{
	struct run *run = count_with_config("probe mine.a = getppid; probe mine.b.c = write\n"
					    "probe nested = stat\n"
					    "probe missing = stat { errno = ENOENT }\n"
					    "probe always_missing += stat { errno = ENOENT }\n"
					    "tally alias = stat\n"
					    "tally point = syscall.statx\n"
					    "tally ok = nested.ok\n"
					    "tally error = nested.e*\n"
					    "tally star = mine.*\n"
					    "tally stars = mine.**\n"
					    "tally braces = {getppid,statx,nothing?}\n"
					    "tally removed = stat, getppid, !statx\n"
					    "tally foreign = arm_fadvise64_64\n"
					    "tally prologue = missing\n"
					    "tally own = missing { errno = EPERM }\n"
					    "tally epilogue = always_missing { errno = EPERM }\n"
					    "tally narrowed = getppid { comm = worker, other }\n"
					    "tally excluded = getppid { comm = other }\n",
					    "--comm worker");

	EXPECT_EQ(FOUND + NOT_FOUND + OUTSIDE, CALLS(run, "tally=alias"));
	EXPECT_EQ(FOUND + OUTSIDE, CALLS(run, "tally=point"));
	EXPECT_EQ(FOUND + OUTSIDE, CALLS(run, "tally=ok"));
	EXPECT_EQ(NOT_FOUND, CALLS(run, "tally=error"));
	EXPECT_EQ(GETPPIDS, CALLS(run, "tally=star"));
	EXPECT_EQ(GETPPIDS + WRITES, CALLS(run, "tally=stars"));
	EXPECT_EQ(GETPPIDS + FOUND + OUTSIDE, CALLS(run, "tally=braces"));
	EXPECT_EQ(GETPPIDS + NOT_FOUND, CALLS(run, "tally=removed"));
	EXPECT_EQ(0, get_json_number(SUMMARY(run, "tally=foreign"), "total.calls"));
	EXPECT_EQ(NOT_FOUND, CALLS(run, "tally=prologue"));
	EXPECT_EQ(0, get_json_number(SUMMARY(run, "tally=own"), "total.calls"));
	EXPECT_EQ(NOT_FOUND, CALLS(run, "tally=epilogue"));
	EXPECT_EQ(GETPPIDS, CALLS(run, "tally=narrowed"));
	EXPECT_EQ(0, get_json_number(SUMMARY(run, "tally=excluded"), "total.calls"));
}

/* A summary's rows without their times, which differ from run to run. */
static const char *format_row_counts(const struct run *run, const char *tally)
{
	const char *text = "";

	for_each_json(row, ROWS(run, textf("tally=%s", tally)))
		text = textf("%s%s %lld %lld %lld\n", text,
			     json_object_to_json_string(get_json_member(row, "key")),
			     get_json_number(row, "calls"), get_json_number(row, "errors"),
			     get_json_number(row, "bytes_written"));
	write_text("rows", text);
	return run_shell("sort rows")->out;
}

/* Nine launches would take most of a guest's time. */
TEST(eight_together_equal_each_alone, .where = HOST_ONLY)
{
	static const struct {
		const char *question;
		long long calls;
	} tallies[] = {
		{ "stat, write, getppid", FOUND + NOT_FOUND + OUTSIDE + WRITES + GETPPIDS },
		{ "stat { path = in; by = file, errno }", FOUND + NOT_FOUND },
		{ "stat.ok { path = out; count-only }", OUTSIDE },
		{ "file { path = in; by = ext, syscall }", 1 + FOUND + NOT_FOUND + WRITES + 1 },
		{ "write { by = comm, uid; hist }", WRITES },
		{ "rename, unlink { path = out; by = event, from, file }", 2 },
		{ "syscall.* { errno = ENOENT; by = none }", NOT_FOUND },
		{ "getppid, open { comm = worker; by = thread, flags }", GETPPIDS },
	};
	const char *lines[ARRAY_SIZE(tallies)], *all = "";
	struct run *together;

	for (size_t i = 0; i < ARRAY_SIZE(tallies); i++) {
		lines[i] = textf("tally t%zu = %s\n", i, tallies[i].question);
		all = textf("%s%s", all, lines[i]);
	}
	together = count_with_config(all, "");
	for (size_t i = 0; i < ARRAY_SIZE(tallies); i++) {
		const char *name = textf("t%zu", i);

		EXPECT_EQ(tallies[i].calls, CALLS(together, textf("tally=%s", name)));
		EXPECT_STREQ(format_row_counts(count_with_config(lines[i], ""), name),
			     format_row_counts(together, name));
	}
}

TEST(sixteen_tallies_with_every_key_load, .timeout_seconds = 60)
{
	const char *config =
		"tally t0 = syscall.* { by = syscall, errno; hist }\n"
		"tally t1 = stat { by = pid, tid, uid, exe, cmdline; uid = 0 }\n"
		"tally t2 = stat { by = comm, parent, thread; comm = worker }\n"
		"tally t3 = stat { by = cgroup, unit, container, pod; cgroup = / }\n"
		"tally t4 = stat { by = scope, fs; path = in, out }\n"
		"tally t5 = stat { by = file, dir:1; path = in; breakdown; slowest; distinct }\n"
		"tally t6 = stat { by = dir, ext, prefix; errno = ENOENT }\n"
		"tally t7 = rename, link { by = from, event }\n"
		"tally t8 = open, write { by = fd, flags, type, proto, peer, port; count-only }\n"
		"tally t9 = epoll { by = epoll_op, epoll_fd, epoll_events }\n"
		"tally t10 = getppid { by = stack }\n"
		"tally t11 = stat { slower = 1ns; by = none }\n"
		"tally t12 = block { by = device, op, ioflags, hint, lba, offset; hist }\n"
		"tally t13 = block { by = kstack, file, comm, cgroup }\n"
		"tally t14 = io_uring { by = op, errno, fd }\n"
		"tally t15 = io_uring { by = file, from, pid; path = in }\n";
	struct run *run;

	create_cgroup("so-that-cgroup2-is-mounted");
	run = count_with_config(config, "");
	for (char *rest = run_shell("$SYSTALLY --list-keys | cut -f1")->out, *key;
	     (key = strsep(&rest, "\n")) && *key;)
		EXPECT_MATCHES(config, textf(" %s[,; ]", key));
	EXPECT_EQ(16, json_object_array_length(run->summaries));
	for (int i = 1; i <= 4; i++)
		EXPECT_EQ(FOUND + NOT_FOUND + OUTSIDE, CALLS(run, textf("tally=t%d", i)));
	EXPECT_EQ(FOUND + NOT_FOUND, CALLS(run, "tally=t5"));
	EXPECT_EQ(NOT_FOUND, CALLS(run, "tally=t6", "prefix=missing"));
	EXPECT_EQ(1, CALLS(run, "tally=t7", "event=move"));
	EXPECT_EQ(1 + WRITES, CALLS(run, "tally=t8"));
	EXPECT_EQ(GETPPIDS, CALLS(run, "tally=t10"));
}
