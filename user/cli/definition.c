// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include <json-c/json_object.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/definition.h"

static struct json_object *create_string(const char *text)
{
	g_autoptr(GString) sanitized = g_string_new(NULL);

	append_sanitized_name(sanitized, text, strlen(text));
	return check_allocation(json_object_new_string(sanitized->str));
}

static void add_pattern(struct json_object *list, bool selects, enum source source,
			const char *name, const char *suffix)
{
	g_autofree char *pattern = g_strdup_printf("%s%s.%s%s", selects ? "" : "!",
						   source_names[source], name, suffix);

	json_object_array_add(list, create_string(pattern));
}

/* Adds the patterns that change the selected outcomes of @name from @before to @after. */
static void add_patterns(struct json_object *list, enum source source, const char *name,
			 __u64 before, __u64 after)
{
	/* No suffix names the interrupted calls. */
	if ((before ^ after) & BIT(OUTCOME_INTERRUPTED)) {
		before = after & BIT(OUTCOME_INTERRUPTED) ? ALL_OUTCOMES : 0;
		add_pattern(list, before, source, name, "");
	}
	if ((before ^ after) & BIT(OUTCOME_OK))
		add_pattern(list, after & BIT(OUTCOME_OK), source, name, ".ok");
	if ((before ^ after) & BIT(OUTCOME_ERROR))
		add_pattern(list, after & BIT(OUTCOME_ERROR), source, name, ".error");
}

static void add_point(struct json_object *list, const struct probe_point_info *info,
		      unsigned int before, selection_t selection)
{
	unsigned int untyped = get_type_outcomes(selection, FILE_TYPE_NONE);

	add_patterns(list, info->source, info->name, before, untyped);
	for (enum file_type type = FILE_TYPE_NONE + 1;
	     depends_on_type(selection) && type < NR_FILE_TYPES; type++) {
		g_autofree char *name = g_strjoin(".", info->name, file_type_names[type], NULL);

		add_patterns(list, info->source, name, untyped, get_type_outcomes(selection, type));
	}
}

/* A list for --probe without aliases, since those can be redefined. */
static struct json_object *list_probe_points(const struct tally *tally)
{
	struct json_object *list = check_allocation(json_object_new_array());
	/* Only a wildcard selects the points that have no name. */
	unsigned int wildcard =
		tally->outcomes[POINT_OTHER_SYSCALL] | tally->outcomes[POINT_OTHER_URING];

	add_patterns(list, tally->source, "*", 0, wildcard);
	for (enum probe_point point = 0; point < NR_POINTS; point++) {
		const struct probe_point_info *info = &probe_points[point];

		if (info->name && info->source == tally->source)
			add_point(list, info, wildcard, tally->selections[point]);
	}
	return list;
}

static void add_setting(struct json_object *object, enum option_id id, const struct token *value)
{
	struct json_object *member;

	if (!options[id].argument) {
		if (strcmp(value->text, "yes") != 0)
			return;
		member = json_object_new_boolean(true);
	} else if (options[id].traits & IS_REPEATABLE) {
		member = check_allocation(json_object_new_array());
		for (; value; value = STAILQ_NEXT(value, link))
			json_object_array_add(member, create_string(value->text));
	} else {
		member = create_string(value->text);
	}
	json_object_object_add(object, options[id].name, member);
}

char *format_definition(const struct plan *plan, const struct tally *tally,
			const struct token *const values[NR_OPTIONS],
			const struct option_set *command_line)
{
	struct json_object *definition = check_allocation(json_object_new_object());
	struct json_object *narrowing = check_allocation(json_object_new_object());
	char *text;

	json_object_object_add(definition, "probes", list_probe_points(tally));
	for_each_option(id) {
		const struct token *option = option_set_get(command_line, id);

		/* The settings that override a file's only choose what is shown. */
		if (values[id] && !(options[id].traits & OVERRIDES_FILE) && id != OPTION_HIST)
			add_setting(definition, id, values[id]);
		if (option && option != values[id] && options[id].traits & INTERSECTS_FILE)
			add_setting(narrowing, id, option);
	}
	if (json_object_object_length(narrowing))
		json_object_object_add(definition, "command_line", json_object_get(narrowing));
	/* Without its arguments, which may be secret. */
	if (plan->command)
		json_object_object_add(definition, "command", create_string(plan->command[0]));
	text = g_strdup(json_object_to_json_string_ext(
		definition, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(narrowing);
	json_object_put(definition);
	return text;
}
