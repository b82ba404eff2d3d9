// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Where the names and lines of native frames come from, and the processes that parse them. */
#include "stacks/support.h"

TEST(stripped_libraries_have_names, .where = HOST_ONLY)
{
	struct run *run;

	run_shell("cp " PROGRAMS "/stripped.so cached.so; "
		  "id=$(readelf -n cached.so | sed -n 's/.*Build ID: //p'); "
		  "install -D " PROGRAMS "/stripped.debug debuginfod_client/$id/debuginfo");
	OK(setenv("XDG_CACHE_HOME", get_scratch_directory(), true));
	run = count_command("-e getppid -b stack -- " PROGRAMS "/edge_cases " PROGRAMS
			    "/crc_link.so " PROGRAMS "/mini_debug.so ./cached.so");
	expect_stack_calls(ROWS(run, "stack~cached"), 1, "^complete:getppid<mark<in_first<enter<");
	expect_stack_calls(ROWS(run, "stack~crc_link"), 1,
			   "^complete:getppid<mark<in_second<enter<");
	expect_stack_calls(ROWS(run, "stack~mini_debug"), 1,
			   "^complete:getppid<mark<in_debug_frame<enter<");
}

TEST(a_debug_file_with_another_crc_is_ignored, .where = HOST_ONLY)
{
	struct run *run;

	run_shell("cp " PROGRAMS "/crc_link.so* .; echo >>crc_link.so.debug");
	run = count_command("-e getppid -b stack -- " PROGRAMS "/edge_cases ./crc_link.so");
	expect_stack_calls(ROWS(run, "stack~crc_link"), 1, "^complete:getppid<mark<\\?<enter<");
}

TEST(stripped_go_functions_have_exact_counts, .where = HOST_ONLY, .may_skip = true)
{
	struct json_object *rows;

	if (try_shell("test -x " PROGRAMS "/go_stripped")->status)
		SKIP("no Go: see make deps-dev");
	rows = ROWS(count_command("-e getppid -b stack -- " PROGRAMS "/go_stripped"), "seq=1");
	expect_stack_calls(rows, 300,
			   "^complete:syscall\\.[^<]+<(syscall[^<]+<)*main\\.callOften<main\\.main<"
			   "runtime\\.main<runtime\\.goexit$");
	expect_stack_calls(rows, 200, "^complete:.*<main\\.\\(\\*worker\\)\\.callSeldom<");
}

/* Compares each native frame of @row, with those inlined into it. Returns how many have a line. */
static int expect_lines_of_addr2line(struct json_object *row)
{
	const char *lines = "";
	int line_count = 0;

	for_each_json(frame, get_json_member(row, "key.stack.frames")) {
		bool has_line = json_object_object_get(frame, "file");

		line_count += has_line;
		lines = textf("%s%s:%lld\n", lines, has_line ? get_json_text(frame, "file") : "??",
			      has_line ? get_json_number(frame, "line") : 0);
		if (json_object_object_get(frame, "inlined"))
			continue;
		EXPECT_STREQ(run_shell("env -u DEBUGINFOD_URLS eu-addr2line -i -A -e %s %#llx | "
				       "cut -d: -f1,2",
				       get_json_text(frame, "module"),
				       get_json_number(frame, "offset") - 1)
				     ->out,
			     lines);
		lines = "";
	}
	return line_count;
}

TEST(source_lines_equal_those_of_eu_addr2line, .where = HOST_ONLY)
{
	const char *expected = "^complete:getppid<mark<inner_inlined<outer_inlined<enter<through_";
	struct run *run;

	write_text("tallies", "tally lines = syscall.getppid { by = stack; source }\n"
			      "tally plain = syscall.getppid { by = stack }\n");
	run = count_command("-c tallies -- " PROGRAMS "/edge_cases " PROGRAMS
			    "/inlined.so " PROGRAMS "/inlined_split.so");
	expect_stack_calls(ROWS(run, "tally=lines"), 2, expected);
	for_each_json(row, ROWS(run, "tally=lines", "stack~inner_inlined"))
		EXPECT_GE(expect_lines_of_addr2line(row), 3);
	expect_stack_calls(ROWS(run, "tally=plain"), 2, "^complete:getppid<mark<enter<through_");
	EXPECT_EQ(0, NR_ROWS(run, "tally=plain", "stack~\"line\""));

	run = run_shell("$SYSTALLY -e getppid -b stack --source -f folded -o folded -- " PROGRAMS
			"/edge_cases " PROGRAMS "/inlined.so; cat folded");
	EXPECT_MATCHES(run->out, ";enter \\([^;]*/inlined.c:17\\);outer_inlined \\([^;]*:12\\);");
	EXPECT_CONTAINS(run_systally("--source")->err, "needs the key stack");
}

static pid_t find_first_child(pid_t parent)
{
	return (pid_t)strtol(read_text(textf("/proc/%d/task/%d/children", parent, parent)), NULL,
			     10);
}

TEST(parsers_are_confined_and_not_counted, .where = HOST_ONLY)
{
	struct run *reader;
	const char *status;
	pid_t server, parser;

	write_text("tallies", "tally stacks = syscall.getppid { by = stack; source }\n"
			      "tally programs = syscall.* { by = comm }\n");
	reader = count_start("-c tallies -p %d", getpid());
	run_shell("cp " PROGRAMS "/inlined.so %s", mount_filesystem("tmpfs", "mounted"));
	run_with_reader_stopped(reader, PROGRAMS "/edge_cases mounted/inlined.so");

	/* The parser of a module with DWARF stays, to answer queries. */
	server = find_first_child(reader->pid);
	parser = find_first_child(server);
	status = read_text(textf("/proc/%d/status", parser));
	EXPECT_MATCHES(status, "^CapPrm:.0{16}$");
	EXPECT_MATCHES(status, "^NoNewPrivs:.1$");
	EXPECT_MATCHES(status, "^Seccomp:.2$");
	EXPECT_MATCHES(read_text(textf("/proc/%d/status", server)), "^CapPrm:.0{16}$");
	EXPECT_NOT_CONTAINS(run_shell("ls -l /proc/%d/fd; cat /proc/%d/maps", parser, parser)->out,
			    "bpf-map");
	run_shell("umount mounted");
	count_stop(reader);
	EXPECT_EQ(1, CALLS(reader, "tally=stacks", "stack~inner_inlined"));
	EXPECT_GT(CALLS(reader, "tally=programs", "comm=edge_cases"), 0);
	EXPECT_EQ(0, CALLS(reader, "tally=programs", "comm=systally-parser"));
}

TEST(counting_outlives_a_crashed_or_hung_parser, .where = HOST_ONLY)
{
	struct run *reader = count_start("-e getppid -b stack --comm edge_cases -p %d 9", getpid());
	pid_t server = find_first_child(reader->pid);

	OK(kill(server, SIGKILL));
	run_shell("until grep -q zombie /proc/%d/status; do sleep 0.01; done", server);
	run_with_reader_stopped(reader, PROGRAMS "/edge_cases " PROGRAMS "/first.so");
	OK(kill(find_first_child(reader->pid), SIGSTOP));
	run_shell(PROGRAMS "/edge_cases " PROGRAMS "/second.so");
	count_stop(reader);
	expect_stack_calls(ROWS(reader, "stack~first.so"), 1, "^complete:getppid<mark<in_first<");
	expect_stack_calls(ROWS(reader, "stack~second.so"), 1,
			   "^module not known yet:getppid<mark<\\?$");
}
