// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "stacks/support.h"

const char *format_stack_outline(struct json_object *row)
{
	struct json_object *key = get_json_member(row, "key");
	struct json_object *stack =
		json_object_object_get(key, "stack") ?: json_object_object_get(key, "kstack");
	const char *text = textf("%s:", get_json_text(stack, "status"));
	const char *separator = "";

	for_each_json(frame, get_json_member(stack, "frames")) {
		text = textf("%s%s%s", text, separator,
			     get_json_member(frame, "symbol") ? get_json_text(frame, "symbol") :
								"?");
		separator = "<";
	}
	return text;
}

long long count_stack_calls(struct json_object *rows, const char *pattern)
{
	long long calls = 0;

	for_each_json(row, rows)
		if (text_matches(format_stack_outline(row), pattern))
			calls += get_json_number(row, "calls");
	return calls;
}

void expect_stack_calls(struct json_object *rows, long long calls, const char *pattern)
{
	if (EXPECT_EQ(calls, count_stack_calls(rows, pattern)))
		return;
	printf("expected %s; the others are:\n", pattern);
	for_each_json(row, rows)
		if (!text_matches(format_stack_outline(row), pattern))
			printf("%8lld %.300s\n", get_json_number(row, "calls"),
			       format_stack_outline(row));
}

struct run *run_with_reader_stopped(struct run *reader, const char *command)
{
	struct run *run;

	OK(kill(reader->pid, SIGSTOP));
	run = run_shell("%s </dev/null", command);
	OK(kill(reader->pid, SIGCONT));
	count_flush(reader);
	return run;
}
