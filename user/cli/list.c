// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* --list and --list-keys. Both print one name a line, so that they can feed shell completion. */
#include <string.h>

#include "cli/language.h"
#include "plan/keys.h"

struct listing {
	struct probe_query query;
	selection_t *selections; /* for each point, and then for each of language->probes */
};

static const char *const suffixes[ALL_OUTCOMES + 1] = {
	[BIT(OUTCOME_OK)] = ".ok",
	[BIT(OUTCOME_ERROR)] = ".error",
	[BIT(OUTCOME_OK) | BIT(OUTCOME_ERROR)] = ".{ok,error}",
	[BIT(OUTCOME_INTERRUPTED)] = "  # only if interrupted",
	[ALL_OUTCOMES & ~BIT(OUTCOME_OK)] = "  # unless it succeeds",
	[ALL_OUTCOMES & ~BIT(OUTCOME_ERROR)] = "  # unless it fails",
	[ALL_OUTCOMES] = "",
};

static int on_match(struct probe_query *query, const struct probe *probe, selection_t selection)
{
	const struct language *language = query->language;
	selection_t *listed = ((struct listing *)query)->selections;

	listed[probe->alias ? NR_POINTS + probe - language->probes : probe->point] |= selection;
	return 0;
}

static void print_values(const char *before, const struct token *value)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (; value; value = STAILQ_NEXT(value, link), before = ", ") {
		g_string_append(text, before);
		append_sanitized_name(text, value->text, strlen(value->text));
	}
	fputs(text->str, stdout);
}

/* Prints a line for each group of file types that have the same outcomes in @selection. */
static void print_selection(const char *name, selection_t selection)
{
	for (unsigned int outcomes = ALL_OUTCOMES; outcomes; outcomes--) {
		bool has_none = get_type_outcomes(selection, FILE_TYPE_NONE) == outcomes;
		g_autoptr(GString) types = g_string_new(NULL);

		/* No suffix stands for FILE_TYPE_NONE, so its group is told by what it lacks. */
		for (enum file_type type = FILE_TYPE_NONE + 1; type < NR_FILE_TYPES; type++)
			if ((get_type_outcomes(selection, type) == outcomes) != has_none)
				g_string_append_printf(types, "%s%s", types->len ? "," : "",
						       file_type_names[type]);
		if (has_none)
			printf("%s%s%s%s\n", name, suffixes[outcomes],
			       types->len ? "  # except on: " : "", types->str);
		else if (types->len)
			printf(strchr(types->str, ',') ? "%s.{%s}%s\n" : "%s.%s%s\n", name,
			       types->str, suffixes[outcomes]);
	}
}

static void print_expansion(const struct expansion *expansion, selection_t selection)
{
	for (enum probe_point point = 0; point < NR_POINTS; point++) {
		g_autofree char *name = NULL;

		if (!(expansion->selections[point] & selection))
			continue;
		name = g_strdup_printf("\t%s.%s", source_names[probe_points[point].source],
				       probe_points[point].name ?: "(unnamed)");
		print_selection(name, expansion->selections[point] & selection);
	}
	for_each_option(id) {
		const struct setting_origin *origin = &expansion->settings[id];

		if (!origin->from)
			continue;
		printf("\t%s", options[id].name);
		print_values(" = ", get_expanded_values(expansion, id));
		if (origin->from->kind != TALLY)
			printf("  # %s of %s",
			       origin->from->kind == EPILOGUE ? "epilogue" : "prologue",
			       origin->from->name.text);
		if (origin->conflicting)
			printf("; %s disagrees", origin->conflicting->name.text);
		putchar('\n');
	}
}

int list_probes(struct language *language, const struct token_list *patterns, bool verbose)
{
	size_t size = NR_POINTS + language->nr_probes;
	struct listing listing = { { language, .on_match = on_match },
				   arena_alloc(language->arena, size * sizeof(selection_t)) };

	for (size_t i = 0; i < size && STAILQ_EMPTY(patterns); i++)
		listing.selections[i] = ALL_CALLS;
	for_each_token(pattern, patterns) {
		int err;

		listing.query.token = pattern;
		err = match_probes(&listing.query, pattern->text);
		if (err)
			return err;
	}

	for (size_t i = 0; i < language->nr_probes; i++) {
		const struct probe *probe = &language->probes[i];
		selection_t selection =
			/* NOLINTNEXTLINE(*ArrayBound): a probe point is below NR_POINTS */
			listing.selections[probe->alias ? NR_POINTS + i : probe->point];

		if (!selection || probe->is_bare ||
		    (!probe->alias && !probe_points[probe->point].name))
			continue;
		print_selection(probe->name, selection);
		if (verbose && probe->alias)
			print_expansion(probe->alias->expansion, selection);
	}
	for_each_definition(definition, language) {
		if (verbose && STAILQ_EMPTY(patterns) && definition->kind == TALLY) {
			printf("tally %s\n", definition->name.text);
			print_expansion(definition->expansion, ALL_CALLS);
		}
	}
	return 0;
}

void list_keys(void)
{
	for (const struct key_info *key = keys; key < keys + NR_KEYS; key++) {
		const char *before = " (";

		printf("%s\t%s", key->name, key->help);
		for (enum source source = 0; source < NR_SOURCES && key->sources != FROM_ANY;
		     source++) {
			if (key->sources & BIT(source)) {
				printf("%s%s", before, source_names[source]);
				before = " and ";
			}
		}
		puts(key->sources == FROM_ANY ? "" : " only)");
	}
}
