/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Plans as text, so that a test of the command line or the config language is a table of lines.
 * Nothing is loaded, even if arguments that should be refused are accepted.
 */
#pragma once

#include "harness.h"
#include "plan/plan.h"

/*
 * What @arguments, a line for sh, ask for. The run's settings come first, and then each tally, as
 *
 *	NAME: POINT... | SETTING...
 *
 * with defaults left out, and a count in place of more than 16 points. If they are refused, it is
 * "error: " and the message.
 */
const char *format_test_plan(const char *arguments);

/* Fails the test if they are refused. */
struct plan *parse_test_plan(const char *arguments);

struct example {
	const char *config; /* written to the file "c", and passed with -c; or NULL */
	const char *arguments;
	const char *expected; /* all of the text, or for an error, "error: " and a part of it */
};

void expect_examples(const struct example *examples, size_t count);

#define EXPECT_PLANS(...)                                        \
	expect_examples((const struct example[]){ __VA_ARGS__ }, \
			sizeof((const struct example[]){ __VA_ARGS__ }) / sizeof(struct example))
