/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The values of options, still as tokens. */
#pragma once

#include "cli/options.h"

/* The settings of one pair of braces, of the file outside all braces, or of the command line. */
struct option_set {
	struct token_list values[NR_OPTIONS];
};

struct option_set *option_set_new(struct arena *arena);
int option_set_add(struct option_set *set, enum option_id id, struct token *value);

/* Returns the first value of @id, or NULL if it has none. @set may be NULL. */
const struct token *option_set_get(const struct option_set *set, enum option_id id);

/* Runs the setter of @id on @first and the values after it. */
int apply_option(enum option_id id, const struct token *first, union target target);

/* Compares two lists of values. Adds the number of bytes compared to @steps. */
bool are_values_equal(enum option_id id, const struct token *a, const struct token *b,
		      size_t *steps);

/* Checks the values of a tally's or an alias's @set, except those that depend on the system. */
int validate_settings(const struct option_set *set);
