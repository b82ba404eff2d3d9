// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The names of all points and aliases, and the patterns that match them. The names are sorted, so
 * a pattern visits only those that start as it does.
 */
#include <ctype.h>
#include <string.h>

#include "cli/language.h"
#include "cli/suggestion.h"

#define MAX_STEPS	   200000000
#define MAX_PATTERN_LENGTH 255 /* once its braces are expanded */

/* clang-format off */
static const struct {
	const char *name;
	selection_t selection;
	bool is_type; /* which wildcards do not match */
} suffixes[] = {
	{ "return", ALL_CALLS, false },
	{ "ok", SELECT_OUTCOMES(BIT(OUTCOME_OK)), false },
	{ "error", SELECT_OUTCOMES(BIT(OUTCOME_ERROR)), false },
#define X(id, name) { name, SELECT_TYPE(FILE_TYPE_##id), true },
	FILE_TYPES(X)
#undef X
};
/* clang-format on */

/* Wildcards could otherwise take time in proportion to patterns times aliases. */
static int add_match_steps(const struct probe_query *query, size_t steps)
{
	query->language->steps += steps;
	if (query->language->steps > MAX_STEPS)
		return report_token_error(query->token,
					  "matching patterns is limited to %d million steps",
					  MAX_STEPS / 1000000);
	return 0;
}

/* Of equal names, an alias comes before a bare syscall, and an earlier alias before a later. */
static int compare_probes(const void *left, const void *right)
{
	const struct probe *a = left, *b = right;
	int order = strcasecmp(a->name, b->name) ?: a->is_bare - b->is_bare;

	return order ?: a->serial - b->serial;
}

/* Whether @name starts with the name of a source, and then @next. */
static bool starts_with_source(const char *name, char next)
{
	for (enum source source = 0; source < NR_SOURCES; source++) {
		size_t length = strlen(source_names[source]);

		if (!strncasecmp(name, source_names[source], length) && name[length] == next)
			return true;
	}
	return false;
}

/* These came after the first release, so they must not change what an older config file means. */
static bool is_added_alias(const struct definition *alias)
{
	static const char *const names[] = { "fault", "lookup", "storage", NULL };

	return alias->is_builtin && g_strv_contains(names, alias->name.text);
}

int index_probes(struct language *language)
{
	size_t count = 0, capacity = 2UL * NR_POINTS;
	struct probe *probes;

	for_each_definition(definition, language)
		capacity++;
	probes = language->probes = arena_alloc(language->arena, capacity * sizeof(*probes));

	for (enum probe_point point = 0; point < NR_POINTS; point++) {
		/* Only a wildcard can match the empty name of a source's unknown numbers. */
		const char *name = probe_points[point].name ?: "";
		const char *full = arena_add(
			language->arena,
			g_strjoin(".", source_names[probe_points[point].source], name, NULL));

		probes[count++] = (struct probe){ full, .point = point };
		if (probe_points[point].source == SOURCE_SYSCALL)
			probes[count++] = (struct probe){ name, .point = point, .is_bare = true };
	}
	for_each_definition(alias, language) {
		if (alias->kind == TALLY)
			continue;
		if (starts_with_source(alias->name.text, '.'))
			return report_token_error(&alias->name,
						  "'%s' starts as only probe points may",
						  alias->name.text);
		probes[count] = (struct probe){ alias->name.text, alias, .serial = (int)count };
		count++;
	}
	qsort(probes, count, sizeof(*probes), compare_probes);

	language->nr_probes = 1;
	for (size_t i = 1; i < count; i++) {
		struct probe *last = &probes[language->nr_probes - 1];

		if (strcasecmp(last->name, probes[i].name) != 0)
			probes[language->nr_probes++] = probes[i];
		else if (is_added_alias(last->alias) && probes[i].alias)
			*last = probes[i];
		else if (last->alias->is_builtin && probes[i].alias)
			return report_token_error(&probes[i].alias->name,
						  "'%s' is a built-in alias", last->name);
		else if (probes[i].alias)
			return report_token_error(
				&probes[i].alias->name, "'%s' is already defined, at %s",
				last->name,
				(char *)arena_add(language->arena,
						  format_token_position(&last->alias->name)));
	}
	return 0;
}

/* Bit i of @ends is set if the pattern so far matches i characters, so nothing is tried twice. */
static bool match_glob(const char *pattern, const char *name, size_t *steps)
{
	size_t length = strlen(name);
	__u64 ends = 1;

	static_assert(MAX_NAME_LENGTH < 64, "a bit for each end");
	for (; *pattern && ends; pattern++) {
		size_t stars = strspn(pattern, "*");
		__u64 next = stars ? ends : 0;

		for (size_t i = 0; i < length; i++)
			if (stars ? next & BIT(i) && (stars > 1 || name[i] != '.') :
				    ends & BIT(i) && tolower(name[i]) == tolower(*pattern))
				next |= BIT(i + 1);
		ends = next;
		pattern += stars ? stars - 1 : 0;
		*steps += length + 1;
	}
	return ends & BIT(length);
}

static const struct probe *find_first_probe(const struct language *language, const char *prefix,
					    size_t length)
{
	size_t low = 0, high = language->nr_probes;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strncasecmp(language->probes[middle].name, prefix, length) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return &language->probes[low];
}

/* @probe's name is known to start as @pattern does, up to its first '*' or else to its NUL. */
static bool matches_remainder(const struct probe_query *query, const char *pattern,
			      const struct probe *probe, size_t *steps)
{
	size_t fixed = strcspn(pattern, "*");

	if (!pattern[fixed])
		return probe->alias || probe_points[probe->point].name;
	/* "*" and "*lock*" are about syscalls, and must not match the alias "block". */
	if (probe->alias && (probe->alias == query->within || is_added_alias(probe->alias) ||
			     starts_with_source(probe->name, '\0')))
		return false;
	return match_glob(pattern + fixed, probe->name + fixed, steps);
}

/* Returns the number of matches. */
static int match_names(struct probe_query *query, const char *pattern, selection_t selection)
{
	struct language *language = query->language;
	const struct probe *end = language->probes + language->nr_probes;
	size_t fixed = strcspn(pattern, "*");
	bool has_wildcard = pattern[fixed];
	size_t compared = fixed + !has_wildcard;
	int matches = 0;

	for (const struct probe *probe = find_first_probe(language, pattern, compared);
	     probe < end && !strncasecmp(probe->name, pattern, compared); probe++) {
		size_t steps = compared + 1;
		int err = 0;

		if (matches_remainder(query, pattern, probe, &steps)) {
			err = query->on_match(query, probe, selection);
			steps += has_wildcard && probe->alias ? NR_POINTS : 0;
			matches++;
		}
		err = err ?: add_match_steps(query, steps);
		if (err)
			return err;
	}
	return matches;
}

/* Strips suffixes from @pattern for as long as it matches no name. */
static int match_with_suffixes(struct probe_query *query, char *pattern)
{
	selection_t selection = ALL_CALLS;

	for (;;) {
		int matches = match_names(query, pattern, selection);
		char *dot = strrchr(pattern, '.');
		selection_t named = 0;

		if (matches || !dot)
			return matches;
		for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
			if (suffixes[i].is_type ?
				    !strcasecmp(dot + 1, suffixes[i].name) :
				    match_glob(dot + 1, suffixes[i].name, &query->language->steps))
				named |= suffixes[i].selection;
		if (!named)
			return 0;
		selection &= named;
		*dot = '\0';
	}
}

static int report_unmatched_pattern(const struct probe_query *query, const char *pattern)
{
	const struct language *language = query->language;
	const char *dot = strrchr(pattern, '.');
	struct suggestion suggestion = { .input = pattern };

	/* Aliases go first, to win a tie. */
	for_each_definition(definition, language)
		if (definition->kind != TALLY && definition != query->within)
			match_candidate(&suggestion, definition->name.text);
	suggestion.other_candidates = "the others that --list prints";
	for (size_t i = 0; i < language->nr_probes; i++)
		if (!language->probes[i].alias && probe_points[language->probes[i].point].name)
			match_candidate(&suggestion, language->probes[i].name);
	for (size_t i = 0; dot && i < ARRAY_SIZE(suffixes); i++) {
		size_t stem = dot - pattern;
		const struct probe *probe = find_first_probe(language, pattern, stem);

		if (probe < language->probes + language->nr_probes && strlen(probe->name) == stem &&
		    !strncasecmp(probe->name, pattern, stem))
			match_candidate(&suggestion, arena_add(language->arena,
							       g_strjoin(".", probe->name,
									 suffixes[i].name, NULL)));
	}
	return report_unknown_token(query->token, "probe", &suggestion);
}

static int match_pattern(struct probe_query *query, char *pattern, size_t length)
{
	bool optional = length > 1 && pattern[length - 1] == '?';
	int matches;

	pattern[length - optional] = '\0';
	matches = match_with_suffixes(query, pattern);
	if (matches < 0)
		return matches;
	return matches || optional ? 0 : report_unmatched_pattern(query, pattern);
}

/* The ',' or '}' that ends the alternative at @at. The braces are known to balance. */
static const char *find_alternative_end(const char *at)
{
	for (size_t depth = 0; depth || (*at != ',' && *at != '}'); at++)
		depth += (*at == '{') - (*at == '}');
	return at;
}

struct braces {
	struct probe_query *query;
	bool only_counting;
	size_t count;
	char text[MAX_PATTERN_LENGTH + 1];
};

/* Expands the pattern from @at on. The first @length characters of braces->text are set. */
static int expand_braces(struct braces *braces, const char *at, size_t length, unsigned int groups)
{
	struct probe_query *query = braces->query;
	char copy[sizeof(braces->text)];
	int err = 0;

	if (groups > MAX_NESTING || braces->count == MAX_EXPANSIONS)
		return report_token_error(
			query->token, "brace expansion is limited to %d names, and nesting to %d",
			MAX_EXPANSIONS, MAX_NESTING);
	for (; *at && *at != '{'; at++) {
		while (*at == ',')
			at = find_alternative_end(at + 1);
		if (*at == '}' || isspace(*at))
			continue;
		if (length == MAX_PATTERN_LENGTH)
			return report_token_error(query->token,
						  "a pattern is limited to %d characters",
						  MAX_PATTERN_LENGTH);
		braces->text[length++] = *at;
	}
	if (!*at) {
		braces->count++;
		if (braces->only_counting)
			return 0;
		return match_pattern(query, memcpy(copy, braces->text, length), length);
	}
	for (; !err && *at != '}'; at = find_alternative_end(at + 1))
		err = expand_braces(braces, at + 1, length, groups + 1);
	return err;
}

int match_probes(struct probe_query *query, const char *pattern)
{
	struct braces braces = { query, .only_counting = true };
	size_t depth = 0;
	int err;

	for (const char *at = pattern; *at; at++) {
		if (!depth && (*at == '}' || *at == ',' || isspace(*at)))
			return report_token_error(query->token, "stray '%c' in '%.80s'", *at,
						  pattern);
		depth += (*at == '{') - (*at == '}');
	}
	if (depth)
		return report_token_error(query->token, "a '{' is not closed in '%.80s'", pattern);
	if (strlen(pattern) > MAX_TOKEN_SIZE)
		return report_token_error(query->token, "a pattern is longer than %d bytes",
					  MAX_TOKEN_SIZE);

	/* The limit is tested first, since it explains more than the first name that is unknown. */
	err = expand_braces(&braces, pattern, 0, 0);
	err = err ?: add_match_steps(query, braces.count * strlen(pattern));
	braces = (struct braces){ .query = query };
	return err ?: expand_braces(&braces, pattern, 0, 0);
}
