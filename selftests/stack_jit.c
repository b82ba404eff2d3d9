// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Names of generated code, from perf maps. */
#include <sys/mman.h>

#include "stacks/support.h"
#include "unwind/perf_map.h"

/* Runs the rest of the line as pid 1, with a /tmp of its own that vanishes with it. */
#define IN_CONTAINER "unshare -mpf sh -c 'mount -t tmpfs none /tmp && %s && exec \"$@\"' sh "

static void expect_versions(struct json_object *rows)
{
	for (int version = 1; version <= 3; version++)
		expect_stack_calls(rows, version,
				   textf(":getppid<version %d<run_generated<", version));
}

TEST(reused_addresses_keep_their_names_after_exit)
{
	struct run *reader = count_start("-e getppid -b pid,stack --comm jit -p %d", getpid());
	struct run *holder, *contained, *exited;

	/* This one keeps its map open, and is gone before the reader knows of it. */
	OK(kill(reader->pid, SIGSTOP));
	exited = run_shell("exec " PROGRAMS "/jit");
	add_cleanup_command("rm -f /tmp/perf-%d.map", exited->pid);
	OK(kill(reader->pid, SIGCONT));
	count_flush(reader);

	run_shell("mkfifo in");
	holder = start_shell("exec sleep 1000 >in");
	contained = start_shell("exec 3<" PROGRAMS "/jit; " IN_CONTAINER "/tmp/jit - <in",
				"cat <&3 >/tmp/jit && chmod +x /tmp/jit");
	run_wait_for_text(contained, "waiting");
	count_flush(reader);
	run_kill(holder, SIGKILL);
	ASSERT_EQ(0, run_wait(contained));
	count_stop(reader);

	expect_versions(ROWS(reader, "seq=1"));
	expect_versions(ROWS(reader, "seq~[23]"));
}

TEST(a_map_of_another_user_or_process_is_ignored, .where = HOST_ONLY)
{
	struct run *reader = count_start("-e getppid -b stack --comm jit -p %d", getpid());
	struct run *holder, *foreign, *stale;

	run_shell("mkfifo in");
	holder = start_shell("exec sleep 1000 >in");
	OK(kill(reader->pid, SIGSTOP));
	foreign = start_shell("exec " PROGRAMS "/jit - <in");
	stale = start_shell("exec " PROGRAMS "/jit - <in");
	add_cleanup_command("rm -f /tmp/perf-%d.map /tmp/perf-%d.map", foreign->pid, stale->pid);
	run_wait_for_text(foreign, "waiting");
	run_wait_for_text(stale, "waiting");
	run_shell("chown nobody /tmp/perf-%d.map; touch -d yesterday /tmp/perf-%d.map",
		  foreign->pid, stale->pid);
	OK(kill(reader->pid, SIGCONT));
	count_stop(reader);
	run_kill(holder, SIGKILL);
	expect_stack_calls(ROWS(reader, "seq=1"), 2, ":getppid<\\?<run_generated<");
}

TEST(node_functions_have_exact_counts, .where = HOST_ONLY, .may_skip = true)
{
	struct json_object *rows;
	struct run *run;

	if (try_shell("command -v node")->status)
		SKIP("no node on the PATH");
	run = count_command(
		"-e syscall.access,syscall.faccessat -b pid,stack -- node --perf-basic-prof "
		"--interpreted-frames-native-stack --no-turbo-inlining --no-maglev-inlining "
		"$SOURCE/selftests/stacks/runtimes/calls.js");
	rows = ROWS(run, "seq=1");
	add_cleanup_command("rm -f /tmp/perf-%lld.map",
			    get_json_number(json_object_array_get_idx(rows, 0), "key.pid"));
	expect_stack_calls(rows, 30000, "<[^<]*callOften [^<]*calls\\.js:5:[0-9]+<");
	expect_stack_calls(rows, 200, "<[^<]*callSeldom [^<]*calls\\.js:9:[0-9]+<");
}

/* Java writes its map at exit, after the drain that comes every five seconds. */
TEST(java_methods_have_exact_counts, .where = HOST_ONLY, .may_skip = true)
{
	struct run *reader, *holder, *java;

	if (try_shell("test -f " PROGRAMS "/Calls.class")->status)
		SKIP("no JDK: see make deps-dev");
	reader = count_start("-e syscall.access,syscall.faccessat -b stack --comm java -p %d",
			     getpid());
	run_shell("mkfifo in");
	holder = start_shell("exec sleep 1000 >in");
	java = start_shell("exec java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
			   "-XX:+DumpPerfMapAtExit -Xcomp -XX:CompileOnly=Calls -XX:-Inline "
			   "-XX:-UsePerfData -cp " PROGRAMS " Calls <in");
	add_cleanup_command("rm -f /tmp/perf-%d.map", java->pid);
	run_wait_for_text(java, "waiting");
	sleep(6);
	run_kill(holder, SIGKILL);
	ASSERT_EQ(0, run_wait(java));
	count_stop(reader);
	expect_stack_calls(ROWS(reader, "seq=1"), 300, "Calls\\.callOften[^<]*<[^<]*Calls\\.main");
	expect_stack_calls(ROWS(reader, "seq=1"), 200, "Calls\\.callSeldom[^<]*<[^<]*Calls\\.main");
}

TEST(the_line_in_force_names_an_address, .where = NO_BPF)
{
	static const char text[] = "100 50 old\n"
				   "not a line\n"
				   "0x0000120 0x10 new(int, int)\r\n"
				   "ffffffffffffffff 2 wraps\n"
				   "200 8 last";
	int fd = OK(memfd_create("map", 0));
	struct perf_map map;

	OK(write(fd, text, strlen(text)));
	read_perf_map(&map, fd);
	EXPECT_EQ(3, map.nr_entries);
	EXPECT_STREQ("old", find_perf_map_name(&map, 0x120, 11, false));
	EXPECT_STREQ("new(int, int)", find_perf_map_name(&map, 0x120, 99, false));
	EXPECT_STREQ("old", find_perf_map_name(&map, 0x130, 99, false));
	EXPECT_STREQ("last", find_perf_map_name(&map, 0x207, 11, false));
	EXPECT_STREQ("old", find_perf_map_name(&map, 0x120, 11, true));
	EXPECT_FALSE(find_perf_map_name(&map, 0x120, 99, true));
	EXPECT_FALSE(find_perf_map_name(&map, 0x150, 99, false));
}
