// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <ctype.h>
#include <string.h>

#include "cli/suggestion.h"

#define MAX_TYPOS 3

/* The fewest insertions, deletions, substitutions and transpositions that turn @a into @b. */
static size_t compute_edit_distance(const char *a, const char *b)
{
	size_t rows = strnlen(a, MAX_COMPARED), columns = strnlen(b, MAX_COMPARED);
	__u8 cost[MAX_COMPARED + 1][MAX_COMPARED + 1];

	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			int best;

			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			best = cost[i - 1][j - 1] + (tolower(a[i - 1]) != tolower(b[j - 1]));
			best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[rows][columns];
}

static void list_candidate(struct suggestion *suggestion, const char *candidate)
{
	size_t length = strlen(suggestion->candidates);
	size_t capacity = sizeof(suggestion->candidates) - length;

	if (strlen(", ") + strlen(candidate) < capacity)
		snprintf(suggestion->candidates + length, capacity, "%s%s", length ? ", " : "",
			 candidate);
	else
		suggestion->other_candidates = "more";
}

bool match_candidate(struct suggestion *suggestion, const char *candidate)
{
	size_t distance = compute_edit_distance(suggestion->input, candidate);

	if (!suggestion->other_candidates)
		list_candidate(suggestion, candidate);
	if (!*suggestion->nearest || distance < suggestion->distance) {
		g_strlcpy(suggestion->nearest, candidate, sizeof(suggestion->nearest));
		suggestion->distance = distance;
	}
	return !strcasecmp(suggestion->input, candidate);
}

int report_unknown_token(const struct token *token, const char *kind,
			 const struct suggestion *suggestion)
{
	const char *others = suggestion->other_candidates;

	/* Beyond one edit in three characters, the nearest name is an unrelated one. */
	if (suggestion->distance <= MIN((strlen(suggestion->input) + 1) / 3, MAX_TYPOS))
		return report_token_error(token, "unknown %s '%s'; the nearest is '%s'", kind,
					  suggestion->input, suggestion->nearest);
	return report_token_error(token, "unknown %s '%s'; the valid ones are %s%s%s", kind,
				  suggestion->input, suggestion->candidates, others ? " and " : "",
				  others ?: "");
}
