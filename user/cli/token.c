// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "cli/token.h"

#define DIGITS	   "0123456789"
#define NS_PER_DAY (86400 * NS_PER_SEC)
#define MAX_DAYS   365

struct token *token_new(struct arena *arena, const char *text, size_t length)
{
	struct token *token = arena_alloc(arena, sizeof(*token) + length + 1);

	token->text = memcpy(token + 1, text, length);
	return token;
}

char *format_token_position(const struct token *token)
{
	size_t line = 1, column = 1;

	if (!token->file)
		return g_strdup("the command line");
	for (const char *at = token->file->text; at < token->at; at++) {
		if (*at == '\n' || (*at == '\r' && at[1] != '\n')) {
			line++;
			column = 1;
		} else if ((*at & 0xc0) != 0x80) { /* columns are characters, not bytes of UTF-8 */
			column++;
		}
	}
	return g_strdup_printf("%s:%zu:%zu", token->file->name, line, column);
}

int report_token_error(const struct token *token, const char *format, ...)
{
	g_autoptr(GString) message = g_string_new(NULL);
	va_list args;

	if (token->file) {
		g_autofree char *position = format_token_position(token);

		g_string_append_printf(message, "%s: ", position);
	}
	if (token->option)
		g_string_append_printf(
			message, "%s%s: ", !token->file && islower(*token->option) ? "--" : "",
			token->option);
	va_start(args, format);
	g_string_append_vprintf(message, format, args);
	va_end(args); /* NOLINT(*VAList): the analyzer misses C23's va_start */
	return report_error("%s", message->str);
}

int parse_number(const struct token *token, __u64 min, __u64 max, __u64 *number)
{
	char *end;

	errno = 0;
	*number = strtoull(token->text, &end, 10);
	if (!isdigit(*token->text) || *end || errno || *number < min || *number > max)
		return report_token_error(token, "'%s' is not a whole number from %llu to %llu",
					  token->text, min, max);
	return 0;
}

int parse_duration(const struct token *token, __u64 *ns)
{
	static const struct {
		const char *name;
		__u64 ns;
	} units[] = {
		{ "", NS_PER_SEC },	  { "ns", 1 },
		{ "us", 1000 },		  { "µs", 1000 },
		{ "ms", NS_PER_MS },	  { "s", NS_PER_SEC },
		{ "m", 60 * NS_PER_SEC }, { "h", 3600 * NS_PER_SEC },
		{ "d", NS_PER_DAY },
	};
	char *unit;
	long double amount = strtold(token->text, &unit);
	/* strtold() also takes signs, exponents, hexadecimal and "nan". */
	bool is_decimal =
		unit > token->text && unit == token->text + strspn(token->text, DIGITS ".");

	for (size_t i = 0; is_decimal && i < ARRAY_SIZE(units); i++) {
		if (strcmp(unit, units[i].name) != 0)
			continue;
		amount *= units[i].ns;
		if (amount > MAX_DAYS * NS_PER_DAY)
			return report_token_error(token, "'%s' is longer than %dd", token->text,
						  MAX_DAYS);
		*ns = (__u64)(amount + 0.5L);
		return 0;
	}
	return report_token_error(
		token, "'%s' is not a time, such as 5, 0.5, 20us, 250ms, 10s, 1m, 1h or 1d",
		token->text);
}

int parse_size(const struct token *token, __u64 *bytes)
{
	static const char prefixes[] = "KMGT";
	char *unit;
	long double amount = strtold(token->text, &unit);
	const char *prefix = *unit ? strchr(prefixes, g_ascii_toupper(*unit)) : NULL;

	if (prefix)
		amount *= BIT(10 * (prefix - prefixes + 1));
	if (!g_regex_match_simple("^[0-9]+([.][0-9]+)?([KMGT](i?B)?|B)?$", token->text,
				  G_REGEX_CASELESS, 0) ||
	    amount > BIT(62) || (amount && amount < 1))
		return report_token_error(
			token, "'%s' is not a size, such as 4096, 64K, 100M or 1.5G", token->text);
	*bytes = (__u64)amount;
	return 0;
}
