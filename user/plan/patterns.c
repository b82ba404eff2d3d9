// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fnmatch.h>
#include <string.h>

#include "plan/patterns.h"

#define MIN_ID_PREFIX 12

bool is_pattern_filter(enum task_filter_kind kind)
{
	return kind == FILTER_COMM_PATTERN || kind == FILTER_EXE || is_owner_filter(kind);
}

bool tally_filters_owners(const struct tally *tally)
{
	for (size_t i = 0; i < tally->nr_task_filters; i++)
		if (is_owner_filter(tally->task_filters[i].kind))
			return true;
	return false;
}

bool has_unit_suffix(const char *name)
{
	static const char *const suffixes[] = { ".service", ".scope", ".socket",
						".mount",   ".swap",  NULL };
	const char *dot = strrchr(name, '.');

	return dot && g_strv_contains(suffixes, dot);
}

bool accepts_unmatched(const struct tally *tally, enum task_filter_kind kind,
		       enum pattern_list list)
{
	for (size_t i = 0; i < tally->nr_task_filters; i++)
		if (tally->task_filters[i].kind == kind && tally->task_filters[i].id == list)
			return *tally->task_filters[i].name == '!';
	return true;
}

/* The names of units have backslashes. No owner's name has "?" or "[", which fnmatch() expands. */
static bool matches_name(const char *pattern, const char *name, const char *id)
{
	return (name && !fnmatch(pattern, name, FNM_NOESCAPE)) ||
	       (id && strlen(pattern) >= MIN_ID_PREFIX && g_str_has_prefix(id, pattern));
}

bool accepts_name(const struct tally *tally, enum task_filter_kind kind, const char *name,
		  const char *id)
{
	bool accepts[] = { accepts_unmatched(tally, kind, OWN_LIST),
			   accepts_unmatched(tally, kind, COMMAND_LINE_LIST) };

	for (size_t i = 0; i < tally->nr_task_filters; i++) {
		const struct task_filter *filter = &tally->task_filters[i];

		if (filter->kind == kind && matches_name(get_pattern_text(filter), name, id))
			accepts[filter->id == OWN_LIST ? OWN_LIST : COMMAND_LINE_LIST] =
				*filter->name != '!';
	}
	return accepts[OWN_LIST] && accepts[COMMAND_LINE_LIST];
}
