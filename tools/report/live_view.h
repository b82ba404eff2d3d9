/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What --live shows: one period of one tally, narrowed and regrouped. Nothing here draws. */
#pragma once

#include "report/query.h"

/* A step of drilling down. The masks have BIT(index) for keys of the tally. */
struct level {
	__u32 fixed_keys;      /* only rows with these values are included */
	GString *fixed_values; /* packed */
	__u32 shown_keys; /* what makes a row; if none are left, the level shows one row in detail
			   */
	size_t selected_row, first_row;
};

struct live_view {
	struct query *query;
	size_t group_index;
	bool is_paused;	    /* otherwise the newest period is shown */
	__s64 period_index; /* while paused */
	unsigned int sort;  /* an index into columns[] */
	GString *filter;    /* text that a row's keys must contain */
	bool is_editing_filter, shows_help, has_dropped_periods;
	struct level levels[MAX_ROW_WORDS + 2];
	size_t depth;

	/* Set by view_update(). */
	const struct group *group;
	size_t position;    /* in the group's periods */
	struct tally tally; /* with the keys shown */
	struct summary summary;
};

/* A column of the view, and the key that sorts by it. */
struct field {
	const char *column, *heading;
	char hotkey;
};

#define NR_FIELDS 8
extern const struct field fields[NR_FIELDS];

void view_init(struct live_view *view, struct query *query);
void view_free(struct live_view *view);

/* After new input or a key. Returns false if there is nothing to show yet. */
bool view_update(struct live_view *view);

const struct period *view_get_period(const struct live_view *view, size_t position);

/* Initialises @summary with the rows of the period at @position that the view selects. */
void view_select_rows(const struct live_view *view, size_t position, struct summary *summary);

/* A value on one line. A stack is its symbols, outermost first. */
const char *format_value_line(const struct key_value *value, GString *buffer);

void view_next_tally(struct live_view *view);
void view_next_grouping(struct live_view *view);
void view_step_time(struct live_view *view, ssize_t steps);
void view_move_selection(struct live_view *view, ssize_t rows);
void view_drill_down(struct live_view *view);
void view_go_back(struct live_view *view);

static inline bool view_shows_detail(const struct live_view *view)
{
	return view->depth && !view->levels[view->depth].shown_keys;
}

/* live_screen.c */
void draw_view(struct live_view *view);
