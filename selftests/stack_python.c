// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Python frames, against what the interpreter's own traceback module says. */
#include "stacks/support.h"

#define SCRIPT "$SOURCE/selftests/stacks/runtimes/frames.py"

/* The command for an interpreter that stacks.mk has bundled. */
static const char *get_python_command(const char *name)
{
	return textf("PYTHONHOME=" PROGRAMS "/python/%s " PROGRAMS
		     "/python/%s/bin/python -BSX utf8",
		     name, name);
}

/* "function@file:line" for each Python frame of @row, innermost first, joined by "<". */
static const char *format_python_frames(struct json_object *row)
{
	const char *text = "";

	for_each_json(frame, get_json_member(row, "key.stack.frames"))
		if (!strcmp(get_json_text(frame, "module"), "[python]"))
			text = textf("%s%s%s@%s:%lld", text, *text ? "<" : "",
				     get_json_text(frame, "symbol"), get_json_text(frame, "file"),
				     get_json_number(frame, "line"));
	return text;
}

/* Checks the rows of @script, which has ended, against what it printed. */
static void expect_traceback_frames(struct run *reader, struct run *script, const char *name)
{
	struct json_object *rows = ROWS(reader, textf("pid=%d", script->pid));
	size_t row_count = json_object_array_length(rows);
	const char **texts = calloc(row_count, sizeof(*texts));
	long long total = 0;

	for (size_t i = 0; i < row_count; i++)
		texts[i] = format_python_frames(json_object_array_get_idx(rows, i));
	for (char *line = strtok(script->out, "\n"); line; line = strtok(NULL, "\n")) {
		long long expected = strtoll(line, &line, 10), calls = 0;

		for (size_t i = 0; i < row_count; i++)
			if (!strcmp(texts[i], line + 1))
				calls += get_json_number(json_object_array_get_idx(rows, i),
							 "calls");
		if (!EXPECT_EQ(expected, calls))
			printf("%s lacks%s\n", name, line);
		total += expected;
	}
	free(texts);
	EXPECT_GE(total, 24);
	/* The rest does not depend on the kernel, and is slow under emulation. */
	if (is_in_guest())
		return;
	expect_stack_calls(rows, total, "^complete:getppid<.*<probe<");
	/* Each chain of frames lies just inside the native frames that run it. */
	EXPECT_GT(count_stack_calls(rows, "<probe<object_hook<.*<call_extension<run_all<<module><"),
		  0);
	for_each_json(row, ROWS(reader, textf("pid=%d", script->pid), "stack~object_hook"))
		EXPECT_MATCHES(json_object_to_json_string(row),
			       "object_hook.*_json\\..*call_extension");
	expect_stack_calls(rows, 0, "<(probe|run_all)<(_PyEval|[^<]*Vector)|_start<.");
}

/* The first round runs while the reader is stopped, so its stacks are deferred. */
static void check_interpreters(const char *const *names)
{
	struct run *reader = count_start("-e getppid -b pid,stack -p %d", getpid());
	struct run *holder, *scripts[8];
	size_t count;

	OK(kill(reader->pid, SIGSTOP));
	run_shell("mkfifo in");
	holder = start_shell("exec sleep 1000 >in");
	for (count = 0; names[count]; count++)
		scripts[count] = start_shell("exec env %s " SCRIPT " twice <in",
					     get_python_command(names[count]));
	for (size_t i = 0; i < count; i++)
		run_wait_for_text(scripts[i], "waiting");
	OK(kill(reader->pid, SIGCONT));
	count_flush(reader);
	run_kill(holder, SIGKILL);
	for (size_t i = 0; i < count; i++)
		ASSERT_EQ(0, run_wait(scripts[i]));
	count_stop(reader);
	for (size_t i = 0; i < count; i++)
		expect_traceback_frames(reader, scripts[i], names[i]);
}

static void require_python(const char *name)
{
	if (try_shell("test -d " PROGRAMS "/python/%s", name)->status)
		SKIP(textf("no Python %s: see make deps-dev", name));
}

/* With whichever of them are installed. Only Debian's is needed. */
TEST(frames_equal_those_of_traceback, .may_skip = true)
{
	static const char *const all[] = { "system", "3.13", "3.15", "3.12", "3.14t" };
	const char *names[6] = {};
	size_t count = 0;

	require_python("system");
	for (size_t i = 0; i < (is_in_guest() ? 3 : 5); i++)
		if (!access(textf("%s/selftests/stacks/python/%s", getenv("BUILD"), all[i]), F_OK))
			names[count++] = all[i];
	check_interpreters(names);
}

/* Each is gone before the reader knows of it. The second runs in a PID namespace. */
TEST(short_lived_shared_and_forked_interpreters_have_frames, .where = HOST_ONLY)
{
	struct run *reader = count_start("-e getppid -b pid,stack -p %d", getpid());
	struct run *shared;

	write_text("fork.py", "import os\n"
			      "def child(): os.getppid()\n"
			      "os.wait() if os.fork() else child()\n");
	OK(kill(reader->pid, SIGSTOP));
	shared =
		run_shell("exec " PROGRAMS "/embed_python libpython3.11.so.1.0 -BISX utf8 " SCRIPT);
	run_with_reader_stopped(reader, "unshare -pf /usr/bin/python3 -IS fork.py");
	count_stop(reader);
	expect_traceback_frames(reader, shared, "libpython");
	expect_stack_calls(ROWS(reader, "stack~fork.py"), 1,
			   "^complete:getppid<.*<child<<module><");
}

TEST(deep_recursion_is_truncated_and_folded_with_lines, .where = HOST_ONLY)
{
	write_text("deep.py", "import os\n"
			      "def recurse(depth):\n"
			      "    recurse(depth - 1) if depth else os.getppid()\n"
			      "recurse(1)\n"
			      "recurse(900)\n");
	run_shell("$SYSTALLY -e getppid -b stack -f folded -o out -- /usr/bin/python3 -IS deep.py");
	EXPECT_MATCHES(read_text("out"),
		       "^_start;.*;_PyEval_EvalFrameDefault;<module> \\([^;]*deep.py:4\\)"
		       "(;recurse \\([^;]*deep.py:3\\)){2};.*getppid 1$");
	EXPECT_MATCHES(read_text("out"), "^\\[truncated\\](;recurse [^;]*){256};[^(]*getppid 1$");
}

TEST(an_unknown_version_has_a_status_and_no_frames, .where = HOST_ONLY, .may_skip = true)
{
	struct run *run;

	require_python("3.15");
	write_text("patch.py",
		   "import re, sys\n"
		   "code = open(sys.argv[1], 'rb').read()\n"
		   "code = re.sub(b'(xdebugpy..)\\x0f', b'\\\\1\\x63', code, flags=re.S)\n"
		   "open(sys.argv[1], 'wb').write(code)\n");
	run_shell("cp " PROGRAMS "/python/3.15/bin/python .; /usr/bin/python3 patch.py python");
	run = count_command("-e getppid -b stack -- env PYTHONHOME=" PROGRAMS
			    "/python/3.15 ./python -BSc 'import os; os.getppid()'");
	expect_stack_calls(ROWS(run, "seq=1"), 1, "^unsupported Python version:getppid<.*<_start$");
	EXPECT_STREQ("", format_python_frames(ROW(run, "seq=1")));
}

TEST(perf_trampolines_are_unwound_and_named, .where = HOST_ONLY, .may_skip = true)
{
	struct run *reader = count_start("-e getppid -b stack -p %d", getpid());

	require_python("3.12");
	require_python("3.15");
	write_text("script.py", "import os\ndef function(): os.getppid()\nfunction()\n");
	for (int i = 0; i < 4; i++) {
		run_with_reader_stopped(reader,
					textf("%s -X perf script.py & wait; echo $! >>pids; :",
					      get_python_command(i < 2 ? "3.12" : "3.15")));
	}
	count_stop(reader);
	run_shell("for pid in $(cat pids); do rm /tmp/perf-$pid.map; done");
	expect_stack_calls(
		ROWS(reader, "tally=default"), 4,
		"^complete:getppid<.*<function<[^<]+<py::function:.*<<module><.*<_start$");
}
