/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Looks a name up among candidates, and suggests the nearest, or all, if none matches. */
#pragma once

#include "cli/token.h"

#define MAX_COMPARED 64 /* bytes of a name that count towards its edit distance */

struct suggestion {
	const char *input;
	char nearest[2 * MAX_COMPARED];
	size_t distance;
	char candidates[2048];	      /* those compared so far, for when none is near */
	const char *other_candidates; /* once set, this phrase stands for all later candidates */
};

/* Whether @candidate equals suggestion->input, ignoring case. Keeps it if it is the nearest. */
bool match_candidate(struct suggestion *suggestion, const char *candidate);

/* @kind is what @token should have named, such as "key". Returns -EINVAL. */
int report_unknown_token(const struct token *token, const char *kind,
			 const struct suggestion *suggestion);
