/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The "definition" member of a JSON summary: what a tally counts. */
#pragma once

#include "cli/option_set.h"

/*
 * Returns a new JSON object as text. @values has the first token of each of @tally's settings, or
 * NULL. Equal texts mean that two tallies select the same events and have the same keys.
 */
char *format_definition(const struct plan *plan, const struct tally *tally,
			const struct token *const values[NR_OPTIONS],
			const struct option_set *command_line);
