// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Parses systally's JSON, checks what must hold of every summary, and answers queries. */
#include "internal.h"

struct json_object *get_json_member(struct json_object *object, const char *path)
{
	char *pointer = textf("/%s", path);
	struct json_object *member;

	for (char *dot = pointer; (dot = strchr(dot, '.'));)
		*dot = '/';
	if (json_pointer_get(object, pointer, &member))
		FAIL("no %s in %.1000s", path, json_object_to_json_string(object));
	free(pointer);
	return member;
}

long long get_json_number(struct json_object *object, const char *path)
{
	struct json_object *member = get_json_member(object, path);

	if (!json_object_is_type(member, json_type_int))
		FAIL("%s is %s, which is not an integer", path, json_object_to_json_string(member));
	return (long long)json_object_get_uint64(member);
}

static const char *format_json_value(struct json_object *value)
{
	return value ? json_object_get_string(value) : "null";
}

const char *get_json_text(struct json_object *object, const char *path)
{
	return format_json_value(get_json_member(object, path));
}

static bool is_sum(const char *name, struct json_object *value)
{
	return json_object_is_type(value, json_type_int) &&
	       !text_matches(name, "min|max|^p[0-9]|distinct|working_set");
}

static void check_summary(struct json_object *summary)
{
	json_object_object_foreach(get_json_member(summary, "total"), name, total) {
		if (!is_sum(name, total))
			continue;

		unsigned long long sum = get_json_number(get_json_member(summary, "other"), name);

		for_each_json(row, get_json_member(summary, "rows"))
			sum += json_object_get_uint64(json_object_object_get(row, name));
		if (!EXPECT_EQ(json_object_get_uint64(total), sum))
			printf("rows and other do not add up to the total of %s\n", name);
	}
}

void parse_summaries(struct run *run, const char *json)
{
	struct json_tokener *tokener = json_tokener_new();
	const char *line = json + run->parsed;

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
	for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
		/* Even when strict, json-c lets these through. */
		for (const char *at = line; at < end; at++)
			if ((unsigned char)*at < ' ')
				FAIL("control byte %#x in JSON", *at);

		struct json_object *summary =
			json_tokener_parse_ex(tokener, line, (int)(end - line));

		if (!summary)
			FAIL("bad JSON: %s",
			     json_tokener_error_desc(json_tokener_get_error(tokener)));
		check_summary(summary);
		json_object_array_add(run->summaries, summary);
	}
	run->parsed = line - json;
	json_tokener_free(tokener);
}

/* @condition's member of @object, if it has one. */
static bool find_condition_member(struct json_object *object, const char *condition,
				  struct json_object **value)
{
	char name[64];

	if (!strpbrk(condition, "=~"))
		FAIL("\"%s\" is not NAME=VALUE or NAME~REGEX", condition);
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(condition, "=~"), condition);
	return json_object_object_get_ex(object, name, value);
}

static bool satisfies_condition(struct json_object *value, const char *condition)
{
	const char *relation = strpbrk(condition, "=~");

	if (*relation == '~')
		return text_matches(format_json_value(value), relation + 1);
	return !strcmp(format_json_value(value), relation + 1);
}

/* The summaries that meet the conditions on their own members. There must be one. */
static struct json_object *find_matching_summaries(const struct run *run, const char *const *where)
{
	struct json_object *matches = json_object_new_array(), *value;

	for_each_json(summary, run->summaries) {
		const char *const *condition = where;

		while (*condition && (!find_condition_member(summary, *condition, &value) ||
				      satisfies_condition(value, *condition)))
			condition++;
		if (!*condition)
			json_object_array_add(matches, summary);
	}
	if (!json_object_array_length(matches))
		FAIL("no summary to look in for %s", *where ?: "anything");
	return matches;
}

static bool row_matches(struct json_object *summary, struct json_object *row,
			const char *const *where)
{
	struct json_object *key = json_object_object_get(row, "key"), *value;
	bool matches = true;

	for (; *where; where++) {
		if (find_condition_member(key, *where, &value))
			matches = matches && satisfies_condition(value, *where);
		else if (!find_condition_member(summary, *where, &value))
			FAIL("tally %s has no key for %s", get_json_text(summary, "tally"), *where);
	}
	return matches;
}

struct json_object *find_matching_rows(const struct run *run, const char *const *where)
{
	struct json_object *matches = json_object_new_array();

	for_each_json(summary, find_matching_summaries(run, where))
		for_each_json(row, get_json_member(summary, "rows"))
			if (row_matches(summary, row, where))
				json_object_array_add(matches, row);
	return matches;
}

struct json_object *get_only_row(const struct run *run, const char *const *where)
{
	struct json_object *rows = find_matching_rows(run, where);

	if (json_object_array_length(rows) != 1)
		FAIL("%zu rows match %s, not one", json_object_array_length(rows), *where ?: "");
	return json_object_array_get_idx(rows, 0);
}

static long long sum_array_member(struct json_object *array, const char *path)
{
	long long sum = 0;

	for_each_json(item, array)
		sum += get_json_number(item, path);
	return sum;
}

long long sum_matching_rows(const struct run *run, const char *counter, const char *const *where)
{
	get_json_member(get_json_member(get_last_summary(run, where), "total"), counter);
	return sum_array_member(find_matching_rows(run, where), counter);
}

/* As find_matching_summaries(), where a condition on a row's key would be a mistake. */
static struct json_object *find_whole_summaries(const struct run *run, const char *const *where)
{
	for (const char *const *condition = where; *condition; condition++)
		if (!find_condition_member(get_last_summary(run, where), *condition, NULL))
			FAIL("a summary has no member for %s", *condition);
	return find_matching_summaries(run, where);
}

long long sum_summary_member(const struct run *run, const char *path, const char *const *where)
{
	return sum_array_member(find_whole_summaries(run, where), path);
}

struct json_object *get_last_summary(const struct run *run, const char *const *where)
{
	struct json_object *summaries = find_matching_summaries(run, where);

	return json_object_array_get_idx(summaries, json_object_array_length(summaries) - 1);
}

bool are_summaries_complete(const struct run *run, const char *const *where)
{
	for_each_json(summary, find_whole_summaries(run, where))
		if (strcmp(get_json_text(summary, "health.status"), "complete") != 0)
			return false;
	return true;
}
