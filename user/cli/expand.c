// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Alias expansion. Each definition is expanded once, into a set of points and one origin per
 * setting, so that aliases which share others cost no more than their own text.
 */
#include <string.h>

#include "cli/language.h"

struct alias_expander {
	struct probe_query query;
	struct expansion *expansion;
	unsigned int depth;
	bool removing;
};

static int expand_at_depth(struct language *language, struct definition *definition,
			   unsigned int depth);

const struct token *get_expanded_values(const struct expansion *expansion, enum option_id id)
{
	const struct definition *from = expansion->settings[id].from;

	return from ? option_set_get(from->body, id) : NULL;
}

static bool is_epilogue(const struct definition *definition)
{
	return definition && definition->kind == EPILOGUE;
}

/* Merges the setting @id of alias @next with those of the aliases before it in the list. */
static void merge_setting(struct alias_expander *expander, enum option_id id,
			  const struct definition *next)
{
	struct setting_origin *origin = &expander->expansion->settings[id];

	if (!next || next == origin->from || next == origin->conflicting)
		return;
	if (!origin->from)
		origin->from = next;
	else if (are_values_equal(id, option_set_get(origin->from->body, id),
				  option_set_get(next->body, id), &expander->query.language->steps))
		origin->from = is_epilogue(next) ? next : origin->from;
	else if (!is_epilogue(origin->conflicting))
		origin->conflicting = next;
}

static void update_selection(struct alias_expander *expander, enum probe_point point,
			     selection_t selection)
{
	if (expander->removing)
		expander->expansion->selections[point] &= ~selection;
	else
		expander->expansion->selections[point] |= selection;
}

static int on_match(struct probe_query *query, const struct probe *probe, selection_t selection)
{
	struct alias_expander *expander = (struct alias_expander *)query;
	struct expansion *expansion = expander->expansion;
	struct definition *alias = probe->alias;
	int err;

	if (!alias) {
		expansion->sources |= BIT(probe_points[probe->point].source);
		update_selection(expander, probe->point, selection);
		return 0;
	}

	if (alias->expanding)
		return report_token_error(query->token,
					  "alias '%s' is in a cycle: '%s' leads back to it",
					  alias->name.text, query->within->name.text);
	if (!alias->is_builtin &&
	    expander->depth + (alias->expansion ? alias->expansion->nesting : 1) > MAX_NESTING)
		return report_token_error(query->token, "the nesting of aliases is limited to %d",
					  MAX_NESTING);
	err = expand_at_depth(query->language, alias, expander->depth);
	if (err)
		return err;

	expansion->nesting = MAX(expansion->nesting, alias->expansion->nesting);
	expansion->sources |= alias->expansion->sources;
	for (enum probe_point point = 0; point < NR_POINTS; point++)
		update_selection(expander, point, alias->expansion->selections[point] & selection);
	for (enum option_id id = 0; id < NR_OPTIONS && !expander->removing; id++) {
		merge_setting(expander, id, alias->expansion->settings[id].from);
		merge_setting(expander, id, alias->expansion->settings[id].conflicting);
	}
	return 0;
}

/* Applies the patterns from @token up to @end, from left to right. */
static int apply_patterns(struct alias_expander *expander, const struct token *token,
			  const struct token *end)
{
	int err = 0;

	for (; token != end && !err; token = STAILQ_NEXT(token, link)) {
		expander->query.token = token;
		expander->removing = *token->text == '!';
		err = match_probes(&expander->query, token->text + expander->removing);
	}
	return err;
}

/* Removals at the head of a list act on the rest of it, or else on the whole of their source. */
static int select_points(struct alias_expander *expander, const struct token_list *patterns)
{
	const struct token *first = STAILQ_FIRST(patterns), *rest = first;
	struct expansion *expansion = expander->expansion;
	int err;

	while (rest && *rest->text == '!')
		rest = STAILQ_NEXT(rest, link);
	if (rest)
		return apply_patterns(expander, rest, NULL) ?:
							      apply_patterns(expander, first, rest);

	for (enum probe_point point = 0; point < NR_POINTS; point++)
		expansion->selections[point] = ALL_CALLS;
	err = apply_patterns(expander, first, NULL);
	for (enum probe_point point = 0; point < NR_POINTS; point++)
		if (!((expansion->sources ?: FROM_SYSCALL) & BIT(probe_points[point].source)))
			expansion->selections[point] = 0;
	return err;
}

static int expand_at_depth(struct language *language, struct definition *definition,
			   unsigned int depth)
{
	bool nests = definition->kind != TALLY && !definition->is_builtin;
	struct alias_expander expander = { { language, .within = definition, .on_match = on_match },
					   .depth = depth + nests };
	int err;

	if (definition->expansion)
		return 0;
	expander.expansion = arena_alloc(language->arena, sizeof(*expander.expansion));
	definition->expanding = true;
	err = select_points(&expander, &definition->patterns);
	definition->expanding = false;
	definition->expansion = expander.expansion;
	definition->expansion->nesting += nests;

	/* Its own body comes after the prologues within it, and before the epilogues. */
	for_each_option(id) {
		struct setting_origin *origin = &expander.expansion->settings[id];

		if (option_set_get(definition->body, id) && !is_epilogue(origin->from) &&
		    !is_epilogue(origin->conflicting))
			*origin = (struct setting_origin){ .from = definition };
	}
	return err;
}

int expand_definition(struct language *language, struct definition *definition)
{
	return expand_at_depth(language, definition, 0);
}
