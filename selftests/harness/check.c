// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Recording and explaining failures. */
#include <regex.h>

#include "internal.h"

struct test_result *test_result;

char *vtextf(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		abort();
	return text;
}

char *textf(const char *format, ...)
{
	return FORMATTED(format);
}

void test_report_failure(const char *file, int line, const char *format, ...)
{
	test_result->failed = true;
	fprintf(stderr, "FAILED %s:%d: %s\n", file, line, FORMATTED(format));
}

void test_abort(void)
{
	_exit(EXIT_FAILURE);
}

void test_skip(const char *reason)
{
	snprintf(test_result->skipped, sizeof(test_result->skipped), "%s", reason);
	test_result->returned = true;
	_exit(EXIT_SUCCESS);
}

bool test_check_numbers(bool passed, const char *file, int line, const char *expression,
			long long left, long long right)
{
	if (!passed)
		test_report_failure(file, line, "expected %s, but they are %lld and %lld",
				    expression, left, right);
	return passed;
}

bool test_check_strings(bool passed, const char *file, int line, const char *expression,
			const char *left, const char *right)
{
	if (!passed)
		test_report_failure(file, line,
				    "expected %s, but they are\n\"%.4000s\" and\n\"%.4000s\"",
				    expression, left ?: "(null)", right ?: "(null)");
	return passed;
}

bool text_matches(const char *text, const char *pattern)
{
	regex_t regex;

	if (regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB))
		FAIL("not a regular expression: %s", pattern);

	bool matches = !regexec(&regex, text, 0, NULL, 0);

	regfree(&regex);
	return matches;
}
