// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "cli/option_set.h"

struct option_set *option_set_new(struct arena *arena)
{
	struct option_set *set = arena_alloc(arena, sizeof(*set));

	for_each_option(id)
		STAILQ_INIT(&set->values[id]);
	return set;
}

const struct token *option_set_get(const struct option_set *set, enum option_id id)
{
	return set ? STAILQ_FIRST(&set->values[id]) : NULL;
}

static bool is_value_equal(enum option_id id, const struct token *a, const struct token *b)
{
	return !(options[id].traits & IGNORES_CASE ? strcasecmp : strcmp)(a->text, b->text);
}

int option_set_add(struct option_set *set, enum option_id id, struct token *value)
{
	const struct token *earlier = option_set_get(set, id);

	value->option = value->option ?: options[id].name;
	if (!*value->text)
		return report_token_error(value, "a value is empty");
	if (strlen(value->text) > MAX_TOKEN_SIZE)
		return report_token_error(value, "a value is longer than %d bytes", MAX_TOKEN_SIZE);
	if (!options[id].argument && strcmp(value->text, "yes") != 0 &&
	    strcmp(value->text, "no") != 0)
		return report_token_error(value, "'%s' is neither yes nor no", value->text);
	if (earlier && !(options[id].traits & IS_REPEATABLE)) {
		if (is_value_equal(id, earlier, value))
			return 0;
		return report_token_error(value, "'%s' contradicts '%s'", value->text,
					  earlier->text);
	}
	STAILQ_INSERT_TAIL(&set->values[id], value, link);
	return 0;
}

int apply_option(enum option_id id, const struct token *first, union target target)
{
	int err = 0;

	if (!options[id].set || (first && !options[id].argument && !strcmp(first->text, "no")))
		return 0;
	for (const struct token *value = first; value && !err; value = STAILQ_NEXT(value, link))
		err = options[id].set(target, value);
	return err;
}

bool are_values_equal(enum option_id id, const struct token *a, const struct token *b,
		      size_t *steps)
{
	while (a != b && a && b && is_value_equal(id, a, b)) {
		*steps += strlen(a->text);
		a = STAILQ_NEXT(a, link);
		b = STAILQ_NEXT(b, link);
	}
	return a == b;
}

int validate_settings(const struct option_set *set)
{
	struct tally trial = {};
	int err = 0;

	for_each_option(id)
		if (!err && !(options[id].traits & INTERSECTS_FILE))
			err = apply_option(id, option_set_get(set, id), &trial);
	tally_free(&trial);
	return err;
}
