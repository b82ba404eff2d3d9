/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Declarations that are private to the harness. */
#pragma once

#include <stdarg.h>

#include "harness.h"

#define MAX_CLEANUPS 16

/* In shared memory, so that it outlives a crash and every child of the test can write to it. */
struct test_result {
	bool failed;
	bool returned; /* the test's body did not leave early */
	char skipped[200];
	unsigned int nr_cleanups;
	char cleanups[MAX_CLEANUPS][1000];
};

extern struct test_result *test_result;

/* Runs a test in isolation and fills in test_result. Returns its output. */
char *test_execute(const struct test *test, const void *variant);

/* The absolute path of a harness file, outside the scratch directory. */
char *get_private_path(const char *name);

char *vtextf(const char *format, va_list args) __attribute__((format(printf, 1, 0)));

/* The formatted arguments of the variadic function whose last named parameter is @format. */
#define FORMATTED(format)                               \
	({                                              \
		va_list args;                           \
		va_start(args, format);                 \
		char *formatted = vtextf(format, args); \
		va_end(args);                           \
		formatted;                              \
	})

/* Adds the whole lines of @json that are new to @run's summaries, and checks them. */
void parse_summaries(struct run *run, const char *json);
