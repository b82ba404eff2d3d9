/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the tests of stacks share. */
#pragma once

#include "harness.h"

#define PROGRAMS "$BUILD/selftests/stacks"
#define TO_START "<main(<[^<]+){2}<_start$"

/* "status:innermost<...<outermost", with "?" for a frame that has no symbol. */
const char *format_stack_outline(struct json_object *row);

/* The calls in those of @rows whose outline matches @pattern. */
long long count_stack_calls(struct json_object *rows, const char *pattern);
void expect_stack_calls(struct json_object *rows, long long calls, const char *pattern);

/* Runs @command while @reader is stopped, and then closes an interval. */
struct run *run_with_reader_stopped(struct run *reader, const char *command);
