// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <math.h>
#include <string.h>

#include "report/time_range.h"

#define NS_PER_US 1000
#define MAX_YEARS 200 /* a time or duration of up to this, and a sum of two, fits in 63 bits */
#define SECONDS_PER_YEAR 31557600
#define MAX_SECONDS	 ((double)MAX_YEARS * SECONDS_PER_YEAR)
#define DATE_LENGTH	 (sizeof("2027-01-02") - 1)

static bool convert_date_time(GDateTime *date_time, __s64 *time)
{
	__s64 seconds = date_time ? g_date_time_to_unix(date_time) : -1;

	if (seconds < 0 || (double)seconds > MAX_SECONDS)
		return false;
	*time = seconds * (__s64)NS_PER_SEC +
		(__s64)g_date_time_get_microsecond(date_time) * NS_PER_US;
	return true;
}

bool parse_timestamp(const char *text, __s64 *time)
{
	g_autoptr(GDateTime) date_time = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;

	return convert_date_time(date_time, time);
}

/* Returns 0 if there is no such unit. */
static double get_unit_seconds(const char *name, size_t length)
{
	static const struct {
		const char *names;
		double seconds;
	} units[] = {
		{ " us usec ", 1e-6 },
		{ " ms msec ", 1e-3 },
		{ "  s sec second seconds ", 1 },
		{ " m min minute minutes ", 60 },
		{ " h hr hour hours ", 3600 },
		{ " d day days ", 86400 },
		{ " w week weeks ", 7 * 86400 },
		{ " M month months ", SECONDS_PER_YEAR / 12.0 },
		{ " y year years ", SECONDS_PER_YEAR },
	};
	g_autofree char *word = g_strdup_printf(" %.*s ", (int)length, name);

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (strstr(units[i].names, word))
			return units[i].seconds;
	return 0;
}

bool parse_time_span(const char *text, __s64 *duration_ns)
{
	double seconds = 0;

	do {
		size_t length = strspn(text, "0123456789.");
		char *end;
		double amount = g_ascii_strtod(text, &end), unit;

		if (!length || end != text + length)
			return false;
		text = end + strspn(end, " ");
		length = strcspn(text, " 0123456789");
		unit = get_unit_seconds(text, length);
		if (!unit)
			return false;
		seconds += amount * unit;
		text += length + strspn(text + length, " ");
	} while (*text);
	if (seconds > MAX_SECONDS / 4)
		return false;
	*duration_ns = llround(seconds * NS_PER_SEC);
	return true;
}

static bool parse_relative_time(const char *text, __s64 now, __s64 *time)
{
	bool is_ago = g_str_has_suffix(text, " ago"), has_sign = *text == '-' || *text == '+';
	g_autofree char *duration =
		is_ago ? g_strndup(text, strlen(text) - strlen(" ago")) : g_strdup(text + has_sign);
	__s64 duration_ns;

	if (is_ago == has_sign || !parse_time_span(duration, &duration_ns))
		return false;
	*time = *text == '+' ? now + duration_ns : now - duration_ns;
	return true;
}

static char *fetch_group(const GMatchInfo *match, const char *name, const char *fallback)
{
	char *text = g_match_info_fetch_named(match, name);

	if (text && *text)
		return text;
	free(text);
	return g_strdup(fallback);
}

/* Replaces "yesterday", "today" or "tomorrow" by a date. */
static char *resolve_date(const char *date, GTimeZone *zone, __s64 now)
{
	g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(now / (__s64)NS_PER_SEC);
	g_autoptr(GDateTime) today = g_date_time_to_timezone(utc, zone);
	g_autoptr(GDateTime) day =
		g_date_time_add_days(today, !strcmp(date, "tomorrow") - !strcmp(date, "yesterday"));

	if (!g_ascii_isdigit(*date))
		return g_date_time_format(day, "%F");
	return g_strconcat(strlen(date) < DATE_LENGTH ? "20" : "", date, NULL);
}

static bool parse_calendar_time(const char *text, __s64 now, __s64 *time)
{
	g_autoptr(GRegex) syntax = g_regex_new(
		"^((Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]* )?(?=[0-9a-z])"
		"((?<date>(\\d\\d)?\\d\\d-\\d\\d-\\d\\d|yesterday|today|tomorrow)($|[ T]))?"
		"((?<hour>\\d\\d?):(?<minute>\\d\\d)(:(?<second>\\d\\d(\\.\\d+)?))?)?"
		" ?(?<zone>Z|UTC|[+-]\\d\\d(:?\\d\\d)?|[A-Z]\\w+/[\\w/+-]+)?$",
		0, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(syntax, text, 0, &match))
		return false;

	g_autofree char *zone_name = fetch_group(match, "zone", NULL);
	g_autoptr(GTimeZone) zone =
		zone_name ? g_time_zone_new_identifier(zone_name) : g_time_zone_new_local();

	if (!zone)
		return false;

	g_autofree char *day = fetch_group(match, "date", "today");
	g_autofree char *date = resolve_date(day, zone, now);
	g_autofree char *hour = fetch_group(match, "hour", "00");
	g_autofree char *minute = fetch_group(match, "minute", "00");
	g_autofree char *second = fetch_group(match, "second", "00");
	g_autofree char *iso =
		g_strdup_printf("%sT%s%s:%s:%s", date, hour[1] ? "" : "0", hour, minute, second);
	g_autoptr(GDateTime) date_time = g_date_time_new_from_iso8601(iso, zone);

	return convert_date_time(date_time, time);
}

bool parse_time(const char *text, __s64 now, __s64 *time)
{
	if (!strcmp(text, "now")) {
		*time = now;
		return true;
	}
	if (*text == '@') {
		char *end;
		double seconds = g_ascii_strtod(text + 1, &end);

		if (*end || !g_ascii_isdigit(text[1]) || seconds > MAX_SECONDS)
			return false;
		*time = llround(seconds * G_USEC_PER_SEC) * NS_PER_US;
		return true;
	}
	return g_str_is_ascii(text) &&
	       (parse_relative_time(text, now, time) || parse_calendar_time(text, now, time));
}

struct short_text format_local_time(__s64 time)
{
	time_t seconds = time / (__s64)NS_PER_SEC;
	struct short_text out;
	struct tm parts;

	strftime(out.text, sizeof(out.text), "%F %T", localtime_r(&seconds, &parts));
	return out;
}

struct short_text format_time_range(struct time_range range)
{
	struct short_text out = format_local_time(range.start), end = format_local_time(range.end);
	bool same_date = !strncmp(out.text, end.text, DATE_LENGTH);

	g_strlcat(out.text, " to ", sizeof(out.text));
	g_strlcat(out.text, end.text + (same_date ? DATE_LENGTH + 1 : 0), sizeof(out.text));
	return out;
}
