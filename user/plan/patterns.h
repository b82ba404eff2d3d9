/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The task filters that are lists of patterns. "*" matches any text, and a leading "!" removes what
 * it matches. The last pattern that matches decides. A list that starts with a removal accepts
 * whatever matches none of its patterns.
 */
#pragma once

#include "plan/plan.h"

#define MAX_NAME_PATTERN 255

/* The values of task_filter.id for a pattern. A task must pass both lists. */
enum pattern_list { OWN_LIST, COMMAND_LINE_LIST, NR_PATTERN_LISTS };

bool is_pattern_filter(enum task_filter_kind kind);
bool tally_filters_owners(const struct tally *tally);

/* Whether @name ends as that of a systemd unit that has processes. */
bool has_unit_suffix(const char *name);

/* Returns the text of @filter without its "!". */
static inline const char *get_pattern_text(const struct task_filter *filter)
{
	return filter->name + (*filter->name == '!');
}

/* Whether that list of @tally accepts a task that has no name, or one that matches no pattern. */
bool accepts_unmatched(const struct tally *tally, enum task_filter_kind kind,
		       enum pattern_list list);

/*
 * Whether the patterns of @kind accept @name, which may be NULL. A pattern that is at least 12
 * characters of @id matches too, unless that is NULL.
 */
bool accepts_name(const struct tally *tally, enum task_filter_kind kind, const char *name,
		  const char *id);
