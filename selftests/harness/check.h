/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Checks. A failed EXPECT lets the test continue, and a failed ASSERT ends it. They work in any
 * thread or forked child of the test, and make no syscall when they pass.
 */
#pragma once

#include <errno.h>
#include <stdint.h>
#include <string.h>

void test_report_failure(const char *file, int line, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void test_abort(void) __attribute__((noreturn));
void test_skip(const char *reason) __attribute__((noreturn));

bool test_check_numbers(bool passed, const char *file, int line, const char *expression,
			long long left, long long right);
bool test_check_strings(bool passed, const char *file, int line, const char *expression,
			const char *left, const char *right);

/* printf() to a new string, which lasts as long as the test. */
char *textf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Whether a POSIX extended expression matches. ^ and $ match at each line. */
bool text_matches(const char *text, const char *pattern);

#define FAIL(...)    (test_report_failure(__FILE__, __LINE__, __VA_ARGS__), test_abort())
#define SKIP(reason) test_skip(reason)

/* The value of a call that returns -1 (or MAP_FAILED) and sets errno, if it succeeded. */
#define OK(call) ({ (typeof(call))test_check_call((intptr_t)(call), __FILE__, __LINE__, #call); })

static inline intptr_t test_check_call(intptr_t result, const char *file, int line,
				       const char *call)
{
	if (result < 0) {
		test_report_failure(file, line, "%s: %s", call, strerror(errno));
		test_abort();
	}
	return result;
}

#define COMPARE(left, op, right, expression)                                                  \
	({                                                                                    \
		long long left_value = (left), right_value = (right);                         \
		test_check_numbers(left_value op right_value, __FILE__, __LINE__, expression, \
				   left_value, right_value);                                  \
	})

#define COMPARE_TEXT(left, right, passed, expression)                                       \
	({                                                                                  \
		const char *left_text = (left), *right_text = (right);                      \
		test_check_strings(left_text && right_text && (passed), __FILE__, __LINE__, \
				   expression, left_text, right_text);                      \
	})

/* Each EXPECT returns whether it passed, so that a test can print context for a failure. */
#define EXPECT_TRUE(expression)	 COMPARE(!!(expression), ==, true, #expression)
#define EXPECT_FALSE(expression) COMPARE(!!(expression), ==, false, "!(" #expression ")")
#define EXPECT_EQ(a, b)		 COMPARE(a, ==, b, #a " == " #b)
#define EXPECT_NE(a, b)		 COMPARE(a, !=, b, #a " != " #b)
#define EXPECT_LT(a, b)		 COMPARE(a, <, b, #a " < " #b)
#define EXPECT_LE(a, b)		 COMPARE(a, <=, b, #a " <= " #b)
#define EXPECT_GT(a, b)		 COMPARE(a, >, b, #a " > " #b)
#define EXPECT_GE(a, b)		 COMPARE(a, >=, b, #a " >= " #b)
#define EXPECT_STREQ(a, b) COMPARE_TEXT(a, b, !strcmp(left_text, right_text), #a " equals " #b)
#define EXPECT_CONTAINS(text, part) \
	COMPARE_TEXT(text, part, strstr(left_text, right_text), #text " contains " #part)
#define EXPECT_NOT_CONTAINS(text, part) \
	COMPARE_TEXT(text, part, !strstr(left_text, right_text), #text " does not contain " #part)
#define EXPECT_MATCHES(text, pattern) \
	COMPARE_TEXT(text, pattern, text_matches(left_text, right_text), #text " matches " #pattern)

#define OR_ABORT(passed)	 ((passed) ? (void)0 : test_abort())
#define ASSERT_TRUE(expression)	 ((expression) ? (void)0 : FAIL("expected %s", #expression))
#define ASSERT_FALSE(expression) ((expression) ? FAIL("expected !(%s)", #expression) : (void)0)
#define ASSERT_EQ(a, b)		 OR_ABORT(COMPARE(a, ==, b, #a " == " #b))
#define ASSERT_NE(a, b)		 OR_ABORT(COMPARE(a, !=, b, #a " != " #b))
#define ASSERT_LT(a, b)		 OR_ABORT(COMPARE(a, <, b, #a " < " #b))
#define ASSERT_LE(a, b)		 OR_ABORT(COMPARE(a, <=, b, #a " <= " #b))
#define ASSERT_GT(a, b)		 OR_ABORT(COMPARE(a, >, b, #a " > " #b))
#define ASSERT_GE(a, b)		 OR_ABORT(COMPARE(a, >=, b, #a " >= " #b))
#define ASSERT_STREQ(a, b)	 OR_ABORT(EXPECT_STREQ(a, b))
