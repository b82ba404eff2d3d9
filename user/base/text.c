// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

#define MAX_DIGITS 39 /* of a sum_t */

/* Returns the length of the UTF-8 character at @bytes, or 0 if it is invalid or a control. */
static size_t get_printable_length(const char *bytes, size_t size)
{
	gunichar code;

	if (g_ascii_isprint(*bytes))
		return 1;
	code = g_utf8_get_char_validated(bytes, (gssize)size);
	return g_unichar_validate(code) && !g_unichar_iscntrl(code) ? g_utf8_skip[(__u8)*bytes] : 0;
}

static void append_escaped(GString *out, const char *bytes, size_t size, bool escape_backslashes)
{
	size_t run_start = 0;

	for (size_t at = 0; at < size;) {
		size_t length = get_printable_length(bytes + at, size - at);

		if (length && !(escape_backslashes && bytes[at] == '\\')) {
			at += length;
			continue;
		}
		g_string_append_len(out, bytes + run_start, (gssize)(at - run_start));
		if (length)
			g_string_append(out, "\\\\");
		else
			g_string_append_printf(out, "\\x%02x", (unsigned char)bytes[at]);
		run_start = ++at;
	}
	g_string_append_len(out, bytes + run_start, (gssize)(size - run_start));
}

void append_sanitized_name(GString *out, const char *bytes, size_t size)
{
	append_escaped(out, bytes, size, true);
}

void append_sanitized_message(GString *out, const char *message)
{
	append_escaped(out, message, strlen(message), false);
}

void append_flag_names(GString *out, __u64 flags, const struct flag_name *names)
{
	const char *separator = "";

	for (; names->name; names++) {
		if ((flags & names->mask) != names->mask)
			continue;
		g_string_append_printf(out, "%s%s", separator, names->name);
		flags &= ~names->mask;
		separator = "|";
	}
	if (flags || !*separator)
		g_string_append_printf(out, "%s%#llx", separator, flags);
}

/* Writes at least @min_digits digits of @value before @end, and returns the first. */
static char *put_digits(char *end, sum_t value, int min_digits)
{
	__u64 low;

	/* 128-bit division is slow, and seldom needed. */
	for (; value > UINT64_MAX; value /= 10, min_digits--)
		*--end = (char)('0' + value % 10);
	for (low = value; low || min_digits > 0; low /= 10, min_digits--)
		*--end = (char)('0' + low % 10);
	return end;
}

static struct short_text format_grouped(sum_t value)
{
	struct short_text out = { 0 };
	char digits[MAX_DIGITS], *end = digits + sizeof(digits), *to = out.text;

	for (const char *at = put_digits(end, value, 1); at < end; at++) {
		if (to > out.text && (end - at) % 3 == 0)
			*to++ = ',';
		*to++ = *at;
	}
	return out;
}

/* Three significant digits, or an integer if @is_integer. printf("%f") is several times slower. */
static struct short_text format_rounded(double amount, bool is_integer, const char *suffix)
{
	int decimals = is_integer ? 0 : (amount < 99.95) + (amount < 9.995);
	char digits[MAX_DIGITS], *end = digits + sizeof(digits), *point = end - decimals;
	const char *first = put_digits(end, (sum_t)rint(amount * (int[]){ 1, 10, 100 }[decimals]),
				       1 + decimals);
	struct short_text out;
	char *to = mempcpy(out.text, first, point - first);

	if (decimals)
		to = mempcpy(stpcpy(to, "."), point, decimals);
	stpcpy(to, suffix);
	return out;
}

struct scale {
	const char *suffix;
	double step; /* the ratio of the next unit to this one, or 0 */
};

struct short_text format_with_unit(sum_t value, enum unit unit)
{
	static const struct scale times[] = {
		{ "ns", 1000 }, { "us", 1000 }, { "ms", 1000 }, { "s", 60 },
		{ "m", 60 },	{ "h", 24 },	{ "d", 0 },
	};
	static const struct scale sizes[] = {
		{ "B", 1024 },	 { "KiB", 1024 }, { "MiB", 1024 },
		{ "GiB", 1024 }, { "TiB", 1024 }, { "PiB", 0 },
	};
	const struct scale *first = unit == UNIT_NS ? times : sizes, *scale = first;
	double amount = (double)value;

	if (unit == UNIT_COUNT)
		return format_grouped(value);
	for (; scale->step > 0 && amount >= scale->step - 0.5; scale++)
		amount /= scale->step;
	return format_rounded(amount, scale == first, scale->suffix);
}

struct short_text format_rate(double value, enum unit unit)
{
	struct short_text out = { "-" };

	if (isnan(value))
		return out;
	if (unit != UNIT_COUNT || !value || value >= 99.95)
		return format_with_unit((sum_t)(value + 0.5), unit);
	if (value < 0.005)
		return (struct short_text){ "<0.01" };
	return format_rounded(value, false, "");
}

struct short_text format_utc(struct timespec time)
{
	struct short_text out;
	struct tm parts;
	size_t length =
		strftime(out.text, sizeof(out.text), "%FT%T", gmtime_r(&time.tv_sec, &parts));

	snprintf(out.text + length, sizeof(out.text) - length, ".%03lluZ",
		 time.tv_nsec / NS_PER_MS);
	return out;
}

char *format_host_name(void)
{
	const char *raw = g_get_host_name();
	GString *name = g_string_new(NULL);

	append_sanitized_name(name, raw, strlen(raw));
	return g_string_free(name, false);
}

static void write_digits(FILE *out, sum_t value, int min_digits)
{
	char digits[MAX_DIGITS], *end = digits + sizeof(digits);
	const char *first = put_digits(end, value, min_digits);

	fwrite_unlocked(first, 1, end - first, out);
}

void write_number(FILE *out, sum_t value)
{
	write_digits(out, value, 1);
}

void append_number(GString *out, sum_t value)
{
	char digits[MAX_DIGITS], *end = digits + sizeof(digits);
	const char *first = put_digits(end, value, 1);

	g_string_append_len(out, first, end - first);
}

void write_seconds(FILE *out, sum_t ns)
{
	write_digits(out, ns / NS_PER_SEC, 1);
	putc_unlocked('.', out);
	write_digits(out, ns % NS_PER_SEC, 9);
}
