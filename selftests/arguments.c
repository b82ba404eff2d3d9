// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The command line: what each option means, and what is refused. */
#include <pthread.h>
#include <pty.h>

#include "cli/options.h"
#include "language/plans.h"

#define DEFAULT_POINTS "default: many syscall | "
#define DEFAULT_PLAN   DEFAULT_POINTS "syscall"

TEST(operands, .where = NO_BPF)
{
	EXPECT_PLANS(
		{ NULL, "", DEFAULT_PLAN }, { NULL, "5", "interval=5000000000; " DEFAULT_PLAN },
		{ NULL, "0.05 3 --align", "interval=50000000 count=3 align; " DEFAULT_PLAN },
		{ NULL, "250ms", "interval=250000000; " DEFAULT_PLAN },
		{ NULL, "1.5m", "interval=90000000000; " DEFAULT_PLAN },
		{ NULL, "1h", "interval=3600000000000; " DEFAULT_PLAN },
		{ NULL, "--interval 1d", "interval=86400000000000; " DEFAULT_PLAN },
		{ NULL, "-- ls -l -- 5", "[ls] [-l] [--] [5]; " DEFAULT_PLAN },
		{ NULL, "1 --user 0 -- id", "interval=1000000000 user=root [id]; " DEFAULT_PLAN },
		{ NULL, "49ms", "error: INTERVAL: '49ms' is shorter than 50ms" },
		{ NULL, "366d", "error: INTERVAL: '366d' is longer than 365d" },
		{ NULL, "1e3", "error: '1e3' is not a time" },
		{ NULL, "0,5", "error: '0,5' is not a time" },
		{ NULL, "''", "error: INTERVAL: a value is empty" }, { NULL, "-5", "error: '-5'" },
		{ NULL, "1 0", "error: COUNT: '0'" },
		{ NULL, "1 2 3", "error: '3' is not an INTERVAL or a COUNT" },
		{ NULL, "make all", "error: a command goes after '--'" },
		{ NULL, "--", "error: needs a COMMAND" });
}

TEST(options, .where = NO_BPF)
{
	EXPECT_PLANS(
		{ NULL, "-e getpid -e getppid,gettid", "default: getpid getppid gettid | syscall" },
		{ NULL, "-e block.read", "default: block.read | device op" },
		{ NULL, "-e block.read --device a,b",
		  "default: block.read | device op device=a device=b" },
		{ NULL, "-e io_uring.NOP", "default: io_uring.nop | op" },
		{ NULL, "-b 'COMM, dir:2' -b errno,comm", DEFAULT_POINTS "comm dir errno depth=2" },
		{ NULL, "-b none", "default: many syscall |" },
		{ NULL, "--path a,b --fs /m --path a,b", DEFAULT_PLAN " path=a,b fs=/m" },
		{ NULL, "--errno enoent,13,EWOULDBLOCK",
		  DEFAULT_PLAN " errno=2 errno=13 errno=11" },
		{ NULL, "--slower 20us --hist", DEFAULT_PLAN " slower=20000 hist" },
		{ NULL, "--count-only --top 0 --max-rows 9",
		  DEFAULT_PLAN " count-only top=0 max-rows=9" },
		{ NULL, "--sort p99", DEFAULT_PLAN " sort=p99_ns" },
		{ NULL, "--sort time_ns", DEFAULT_PLAN " sort=time_ns" },
		{ NULL, "--comm a-very-long-program-name", DEFAULT_PLAN " comm=a-very-long-pro" },
		{ NULL, "--uid root,4000000", DEFAULT_PLAN " uid=0 uid=4000000" },
		{ NULL, "-p 1 --tid 1", DEFAULT_PLAN " family=1 tid=1" },
		{ NULL, "--no-children -p 1", DEFAULT_PLAN " pid=1" },
		{ NULL, "-f json -o - -f JSON", "format=json output=-; " DEFAULT_PLAN },
		{ NULL, "-f folded -b stack", "format=folded; " DEFAULT_POINTS "stack" },
		{ NULL, "--listen 127.0.0.1:9750", "listen=127.0.0.1:9750; " DEFAULT_PLAN },
		{ NULL, "--max-threads 7 --check", "check threads=7; " DEFAULT_PLAN });
	EXPECT_EQ(20, parse_test_plan("")->tallies[0].top);
	EXPECT_EQ(0, parse_test_plan("-f json")->tallies[0].top);
}

TEST(an_unknown_name_gets_a_suggestion, .where = NO_BPF)
{
	EXPECT_PLANS(
		{ NULL, "--pth x", "error: unknown option '--pth'; the nearest is '--path'" },
		{ NULL, "--Hist", "error: the nearest is '--hist'" },
		{ NULL, "--hist=1", "error: --hist takes no value" },
		{ NULL, "-v -x", "error: unknown option '-x'" },
		{ NULL, "-ve", "error: --probe needs a value" },
		{ NULL, "-o --hist", "error: --output needs a value" },
		{ NULL, "--comm -p 1", "error: --comm needs a value" },
		{ NULL, "--max 1",
		  "error: '--max' is abbreviated: write --max-rows or --max-threads" },
		{ NULL, "-e '?'", "error: unknown probe '?'" },
		{ NULL, "--cgroup .", "error: --cgroup: there is no cgroup '.'" },
		{ NULL, "-e stta", "error: --probe: unknown probe 'stta'; the nearest is 'stat'" },
		{ NULL, "-e stat.eror", "error: the nearest is 'stat.error'" },
		{ NULL, "-e block.raed", "error: the nearest is 'block.read'" },
		{ NULL, "-b com", "error: --by: unknown key 'com'; the nearest is 'comm'" },
		{ NULL, "-f jsno", "error: 'jsno'; the nearest is 'json'" },
		{ NULL, "-f live",
		  "error: unknown format 'live'; the valid ones are table, json, " },
		{ NULL, "--sort bytes", "error: 'bytes'; the valid ones are calls, errors, " },
		{ NULL, "--sort bytes", "error: , bytes_read, bytes_written, " },
		{ NULL, "-b path",
		  "error: unknown key 'path'; the valid ones are none, syscall, " },
		{ NULL, "--errno missing", "error: EPERM, ENOENT, " },
		{ NULL, "-e filesystem_calls", "error: and the others that --list prints" },
		{ NULL, "--errno ENOENTT", "error: the nearest is 'ENOENT'" },
		{ NULL, "--sort erors", "error: the nearest is 'errors'" },
		{ NULL, "-b 'a\033[2J\a'", "error: 'a\\x1b[2J\\x07'" },
		{ NULL, "-b dir:x", "error: --by: 'x' is not a whole number" },
		{ NULL, "--uid no-such-user", "error: --uid: there is no user 'no-such-user'" },
		{ NULL, "--user no-such-user -- true", "error: --user: there is no user" },
		{ NULL, "-p 2147483647", "error: --pid: there is no process 2147483647" },
		{ NULL, "--tid 2147483647", "error: --tid: there is no thread 2147483647" },
		{ NULL, "--cgroup /no/such/group", "error: --cgroup: there is no cgroup" },
		{ NULL, "--listen 65536", "error: --listen" },
		{ NULL, "-c missing", "error: cannot read missing: No such file" },
		{ NULL, "-c .", "error: cannot read .: Is a directory" });
}

/* Iterates over the option table, so that every new option is covered. */
TEST(empty_negative_and_huge_values_are_refused, .where = NO_BPF)
{
	for (enum option_id id = 0; id < NR_OPTIONS; id++) {
		const char *name = options[id].name;
		const char *error = textf("error: --%s", name);
		bool takes_any_text = id == OPTION_PATH || id == OPTION_FS || id == OPTION_COMM ||
				      id == OPTION_EXE || id == OPTION_UNIT ||
				      id == OPTION_CONTAINER || id == OPTION_POD ||
				      id == OPTION_DEVICE || id == OPTION_OUTPUT;

		if (!options[id].argument)
			continue;
		EXPECT_PLANS({ NULL, textf("--%s=", name), error },
			     { NULL, textf("--%s", name), error },
			     { NULL, textf("--%s=%05000d", name, 1), error });
		if (!takes_any_text)
			EXPECT_PLANS({ NULL, textf("--%s=-1", name), error },
				     { NULL, textf("--%s=4294967297", name), error },
				     { NULL, textf("--%s=18446744073709551617", name), error },
				     { NULL, textf("--%s=1x", name), error },
				     { NULL, textf("--%s=1,,1", name), error });
	}
}

TEST(contradictions_are_refused, .where = NO_BPF)
{
	EXPECT_PLANS(
		{ NULL, "--count-only --slower 1ms", "error: --slower: needs the timing" },
		{ NULL, "--count-only --hist", "error: --hist: needs the timing" },
		{ NULL, "--count-only --sort p99", "error: has no column 'p99_ns'" },
		{ NULL, "-f json -f csv", "error: --format: 'csv' contradicts 'json'" },
		{ NULL, "--interval 1 2", "error: INTERVAL: '2' contradicts '1'" },
		{ NULL, "-b none,comm", "error: 'none' contradicts 'comm'" },
		{ NULL, "-b dir:1,dir:2", "error: second depth" },
		{ NULL, "--device sda", "error: --device: needs block probes" },
		{ NULL, "-b device", "error: syscall probes have no key 'device'" },
		{ NULL, "-e block -b syscall", "error: block probes have no key 'syscall'" },
		{ NULL,
		  "-b syscall,errno,pid,tid,uid,comm,parent,thread,cgroup,scope,fs,file,dir,ext,prefix,from,event,fd,flags,epoll_op,epoll_fd,stack",
		  "error: 'stack' is one key too many" },
		{ NULL, "-e stat.ok --errno ENOENT", "error: --errno: contradicts the suffix" },
		{ NULL, "-f folded", "error: folded needs the key stack" },
		{ NULL, "-f folded -b stack --hist", "error: --hist: " },
		{ NULL, "-f prom --top 3", "error: --top: --format prom shows every row" },
		{ NULL, "--align", "error: --align: needs an INTERVAL" },
		{ NULL, "--no-children", "error: --no-children: needs --pid" },
		{ NULL, "--user root", "error: --user: needs '-- COMMAND'" },
		{ NULL, "--listen 9750 -o f", "error: --output: with --listen" },
		{ NULL, "--live -f json", "error: --format: contradicts --live" },
		{ NULL, "--live --hist", "error: --hist: contradicts --live" },
		{ NULL, "--live -- true", "error: --live needs a terminal" },
		{ NULL, "--list --hist", "error: --hist does not go with --list" },
		{ NULL, "--list-keys 5", "error: --list-keys takes no INTERVAL" });
}

static void do_nothing(void *unused)
{
}

TEST(what_can_never_match_is_refused, .where = NO_BPF)
{
	pid_t self = getpid(), child = child_start(do_nothing, NULL);
	const char *outside = "error: can count nothing: --pid does not include '-- COMMAND'";
	const char *disjoint = "error: --pid includes no thread of --tid";
	const char *no_children = textf("tally t = getpid { pid = %d; no-children }", self);

	EXPECT_PLANS({ NULL, textf("-p %d -- true", child), outside },
		     { NULL, textf("-p %d --no-children -- true", self), outside },
		     { NULL, textf("-p %d -- true", getppid()),
		       textf("[true]; " DEFAULT_PLAN " family=%d", getppid()) },
		     { NULL, textf("--tid %d -- true", self),
		       "error: --tid names no thread of '-- COMMAND'" },
		     { NULL, textf("-p %d --tid %d", child, self), disjoint },
		     { NULL, textf("-p %d --no-children --tid %d", self, child), disjoint },
		     { NULL, textf("-p %d --tid %d", self, child),
		       textf(DEFAULT_PLAN " family=%d tid=%d", self, child) },
		     { no_children, textf("-p %d", child), "error: no process in common" },
		     { NULL, "-e getpid,sleep --path /",
		       "error: --path and --fs need a probe that takes" },
		     { NULL, "-e getpid,fsync --path /", "default: fsync getpid | syscall path=/" },
		     { NULL, "-e exit_group --slower 1ms", "error: an exit does not return" },
		     { NULL, "-e exit.error", "error: an exit does not return" });
	write_text("c", textf("tally a = getpid { pid = %d }; tally b = getpid", child));
	EXPECT_CONTAINS(format_test_plan("-c c -- true"), "; b: getpid | syscall");
	EXPECT_CONTAINS(read_text("stderr"), "tally 'a' can count nothing");
}

TEST(lists_take_whitespace, .where = NO_BPF)
{
	pid_t first = child_start(do_nothing, NULL), second = child_start(do_nothing, NULL);
	const char *both = textf(DEFAULT_PLAN " family=%d family=%d", first, second);

	EXPECT_PLANS({ NULL, textf("-p '%d %d'", first, second), both },
		     { NULL, textf("-p '%d\n%d\n'", first, second), both },
		     { NULL, textf("-p '  %d ,\t%d\r\n'", first, second), both },
		     { NULL, "-e 'getpid syscall.{getppid,gettid}' -b 'comm errno'",
		       "default: getpid getppid gettid | comm errno" },
		     { NULL, "--comm 'Web Content\nb'", DEFAULT_PLAN " comm=Web Content comm=b" },
		     { "tally t = getpid { by = comm errno count-only }", "",
		       "t: getpid | comm errno count-only" },
		     { NULL, "-p ' '", "error: --pid: a value is empty" },
		     { NULL, "-b comm,", "error: --by: a value is empty" });
}

TEST(an_unquoted_list_of_ids_is_not_taken_for_an_interval, .where = NO_BPF)
{
	pid_t first = child_start(do_nothing, NULL), second = child_start(do_nothing, NULL);
	const char *error = textf("error: '%d' could be an INTERVAL or one more ID", second);
	const char *tally = textf(DEFAULT_PLAN " family=%d", first);

	EXPECT_PLANS({ NULL, textf("-p %d %d", first, second), error },
		     { NULL, textf("-p %d %d %d %d", first, second, first, second), error },
		     { NULL, textf("--tid %d %d", first, second), error },
		     { NULL, "--uid 0 65534", "error: '65534' could be an INTERVAL" },
		     { NULL, textf("-p %d 1", first), textf("interval=1000000000; %s", tally) },
		     { NULL, textf("-p %d %ds", first, second),
		       textf("interval=%d000000000; %s", second, tally) });
}

TEST(likely_mistakes_are_refused, .where = NO_BPF)
{
	EXPECT_PLANS({ NULL, "-o json", "error: 'json' is a format: write -f json" },
		     { NULL, "-o ./json", "output=./json; " DEFAULT_PLAN },
		     { NULL, "-output=log", "error: '-output' needs two dashes" },
		     { NULL, "-pid 1", "error: '-pid' needs two dashes" },
		     { NULL, "-o=log", "error: write -o log" },
		     { NULL, "--comm nginx postgres", "error: as in --comm nginx,postgres" },
		     { NULL, "-f folded -b stack --sort max 5", "error: would add up the max_ns" },
		     { "", "", "error: c is empty" },
		     { "\xef\xbb\xbf# tally t = stat\r\n;\n", "", "error: c is empty" });
}

TEST(the_counting_line_names_the_processes_and_the_interval, .where = HOST_ONLY)
{
	pid_t child = child_start(do_nothing, NULL);

	EXPECT_CONTAINS(count_start("-e getpid 1h")->err,
			"counting syscalls of all processes; a summary every 1h; Ctrl-C ends\n");
	EXPECT_CONTAINS(count_start("-e getpid -p %d --comm 'a b,c' 300 2", child)->err,
			textf("of pid %d (run) and descendants with comm 'a b' or c; "
			      "a summary every 300s, 2 in all\n",
			      child));
	EXPECT_CONTAINS(count_command("-e getpid -- true")->err,
			"of true and descendants; a summary at the end\n");
}

TEST(live_defaults_to_one_second, .where = NO_BPF)
{
	int saved = OK(dup(STDOUT_FILENO)), master, terminal;
	const char *text;

	setenv("TERM", "xterm", true);
	OK(openpty(&master, &terminal, NULL, NULL, NULL));
	OK(dup2(terminal, STDOUT_FILENO));
	text = format_test_plan("--live");
	OK(dup2(saved, STDOUT_FILENO));
	EXPECT_STREQ("interval=1000000000 format=json; " DEFAULT_PLAN, text);
}

static void *pass_own_tid_as_pid(void *unused)
{
	EXPECT_PLANS(
		{ NULL, textf("-p %d", gettid()), "error: is a thread, not a process" },
		{ NULL, textf("--tid %d", gettid()), textf(DEFAULT_PLAN " tid=%d", gettid()) });
	return NULL;
}

TEST(a_thread_is_not_a_process, .where = NO_BPF)
{
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, pass_own_tid_as_pid, NULL));
	ASSERT_EQ(0, pthread_join(thread, NULL));
}

TEST(cgroups_are_normalised_and_narrowed, .where = HOST_ONLY)
{
	struct test_cgroup outer = create_cgroup("a"), inner = create_cgroup("a/b");
	struct test_cgroup sibling = create_cgroup("ab");
	const char *in_outer = textf(DEFAULT_PLAN " cgroup=%s", outer.path);
	const char *in_inner = textf("t: getpid | syscall cgroup=%s", inner.path);
	const char *config = "tally t = getpid { cgroup = %s }";

	EXPECT_PLANS(
		{ NULL, textf("--cgroup %s/", outer.directory), in_outer },
		{ NULL, textf("--cgroup /%s//..", inner.path), in_outer },
		{ NULL, textf("--cgroup %s", outer.path + 1), in_outer },
		{ NULL, "--cgroup /", DEFAULT_PLAN " cgroup=/" },
		{ NULL, "--cgroup /..", "error: there is no cgroup" },
		{ NULL, textf("--cgroup %s/cgroup.procs", outer.directory), "error: no cgroup" },
		{ textf(config, outer.path), textf("--cgroup %s", inner.path), in_inner },
		{ textf(config, inner.path), textf("--cgroup %s", outer.path), in_inner },
		{ textf(config, outer.path), textf("--cgroup %s", sibling.path),
		  "error: tally 't' can count nothing" });
}

TEST(a_usage_error_exits_2_and_information_exits_0, .where = NO_BPF)
{
	struct run *run = run_systally("-e stta -- touch ran");

	EXPECT_EQ(2, run->status);
	EXPECT_STREQ("", run->out);
	EXPECT_EQ(-1, access("ran", F_OK));

	EXPECT_STREQ("systally " VERSION "\n", run_shell("$SYSTALLY --version")->out);
	EXPECT_MATCHES(run_shell("$SYSTALLY --list-keys")->out,
		       "^device\tblock device \\(block only\\)$");
	EXPECT_EQ(1, run_systally("--list > /dev/full")->status);
	run = run_shell("$SYSTALLY --help");
	for (enum option_id id = 0; id < NR_OPTIONS; id++)
		EXPECT_CONTAINS(run->out, textf("--%s", options[id].name));
}
