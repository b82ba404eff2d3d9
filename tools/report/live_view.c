// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "output/key_text.h"
#include "report/live_view.h"

const struct field fields[NR_FIELDS] = {
	{ "calls", "CALLS/s", 'c' },
	{ "errors", "ERRORS/s", 'e' },
	{ "p50_ns", "P50", 'm' },
	{ "p99_ns", "P99", 'p' },
	{ "time_ns", "TIME/s", 't' },
	{ "bytes_read", "READ/s", 'r' },
	{ "bytes_written", "WRITE/s", 'w' },
	{ "mean_ns", "MEAN", 'a' },
};

void view_init(struct live_view *view, struct query *query)
{
	*view = (struct live_view){ .query = query,
				    .sort = query->options->sort,
				    .filter = g_string_new(NULL) };
	for (size_t i = 0; i < ARRAY_SIZE(view->levels); i++)
		view->levels[i].fixed_values = g_string_new(NULL);
}

void view_free(struct live_view *view)
{
	for (size_t i = 0; i < ARRAY_SIZE(view->levels); i++)
		g_string_free(view->levels[i].fixed_values, true);
	g_string_free(view->filter, true);
	summary_free(&view->summary);
}

static const GPtrArray *get_periods(const struct live_view *view)
{
	return view->group->sides[SIDE_CURRENT].periods;
}

const struct period *view_get_period(const struct live_view *view, size_t position)
{
	return get_periods(view)->pdata[position];
}

static __u32 get_all_keys(const struct live_view *view)
{
	return BIT(view->group->tally.nr_keys) - 1;
}

const char *format_value_line(const struct key_value *value, GString *buffer)
{
	g_autofree struct frame *frames = NULL;
	size_t count;

	if (value->type != VALUE_STACK)
		return format_key_value(value, NULL, buffer) ?: "-";
	frames = stack_unpack_frames(&value->stack, &count);
	g_string_assign(buffer, count ? "" : value->stack.status);
	while (count--)
		g_string_append_printf(buffer, "%s%s", frames[count].symbol ?: "?",
				       count ? ";" : "");
	return buffer->str;
}

static struct packed_key pack_values(GString *key, const struct key_value *values, __u32 mask)
{
	g_string_truncate(key, 0);
	for (; mask; mask &= mask - 1)
		key_append_value(key, values[__builtin_ctz(mask)]);
	return get_packed_key(key);
}

static bool matches_filter(const struct live_view *view, const struct key_value *values,
			   GString *buffer)
{
	for (size_t i = 0; view->filter->len && i < view->group->tally.nr_keys; i++)
		if (strcasestr(format_value_line(&values[i], buffer), view->filter->str))
			return true;
	return !view->filter->len;
}

void view_select_rows(const struct live_view *view, size_t position, struct summary *summary)
{
	const struct summary *source = &view_get_period(view, position)->summary;
	const struct level *level = &view->levels[view->depth];
	g_autoptr(GString) buffer = g_string_new(NULL);
	struct key_value values[MAX_ROW_WORDS];
	struct counts counts;

	summary_init(summary, &view->tally, false);
	summary->start_ns = source->start_ns;
	summary->end_ns = source->end_ns;
	if (!view->depth && !view->filter->len)
		summary->total = summary->other = source->other;
	for_each_stored_row(row, source) {
		row_get_values(row, values);
		if (key_compare(pack_values(buffer, values, level->fixed_keys),
				get_packed_key(level->fixed_values)) ||
		    !matches_filter(view, values, buffer))
			continue;
		summary_add(summary, pack_values(buffer, values, level->shown_keys),
			    row_get_counts(row, &counts));
	}
}

/* Skips the tallies that lack a key of -b or --where. */
static struct group *choose_group(struct live_view *view)
{
	const GPtrArray *groups = view->query->groups;

	for (size_t i = 0; i < groups->len; i++) {
		size_t index = (view->group_index + i) % groups->len;
		struct group *group = groups->pdata[index];

		if (group->has_keys) {
			view->group_index = index;
			return group;
		}
	}
	return NULL;
}

bool view_update(struct live_view *view)
{
	struct group *group = choose_group(view);
	struct level *level;

	if (!group)
		return false;
	if (group != view->group) {
		view->group = group;
		view->depth = view->levels[0].selected_row = 0;
		view->levels[0].shown_keys = get_all_keys(view);
	}
	series_describe(&group->sides[SIDE_CURRENT]);
	view->position = get_periods(view)->len - 1;
	while (view->is_paused && view->position &&
	       view_get_period(view, view->position)->index > view->period_index)
		view->position--;

	level = &view->levels[view->depth];
	view->tally = group->tally;
	view->tally.sort = column_applies(&columns[view->sort], &group->tally) ? view->sort : 0;
	view->tally.nr_keys = 0;
	for (__u32 mask = level->shown_keys; mask; mask &= mask - 1)
		view->tally.keys[view->tally.nr_keys++] = group->tally.keys[__builtin_ctz(mask)];
	summary_free(&view->summary);
	view_select_rows(view, view->position, &view->summary);
	summary_close(&view->summary);
	view_move_selection(view, 0);
	return true;
}

void view_next_tally(struct live_view *view)
{
	view->group_index++;
}

/* All of the keys that are not fixed, and then each of them alone. */
void view_next_grouping(struct live_view *view)
{
	struct level *level = &view->levels[view->depth];
	__u32 free_keys = get_all_keys(view) & ~level->fixed_keys;
	__u32 later_keys =
		level->shown_keys == free_keys ? free_keys : free_keys & -(level->shown_keys << 1);

	level->shown_keys = later_keys ? later_keys & -later_keys : free_keys;
	level->selected_row = 0;
}

/* A step past the newest period resumes following. */
void view_step_time(struct live_view *view, ssize_t steps)
{
	ssize_t position = MAX((ssize_t)view->position + steps, 0);

	view->is_paused = position < (ssize_t)get_periods(view)->len;
	if (view->is_paused)
		view->period_index = view_get_period(view, position)->index;
}

void view_move_selection(struct live_view *view, ssize_t rows)
{
	size_t *selected = &view->levels[view->depth].selected_row;
	ssize_t last = (ssize_t)view->summary.nr_rows - 1;

	*selected = MAX(MIN((ssize_t)*selected + rows, last), 0);
}

void view_drill_down(struct live_view *view)
{
	const struct level *level = &view->levels[view->depth];
	struct level *next = &view->levels[view->depth + 1];
	struct key_value fixed[MAX_ROW_WORDS], shown[MAX_ROW_WORDS];
	size_t fixed_count = 0, shown_count = 0;

	if (view_shows_detail(view) || !view->summary.nr_rows)
		return;
	key_unpack(get_packed_key(level->fixed_values), fixed);
	row_get_values(view->summary.rows[level->selected_row], shown);
	g_string_truncate(next->fixed_values, 0);
	for (size_t i = 0; i < view->group->tally.nr_keys; i++) {
		if (level->fixed_keys & BIT(i))
			key_append_value(next->fixed_values, fixed[fixed_count++]);
		else if (level->shown_keys & BIT(i))
			key_append_value(next->fixed_values, shown[shown_count++]);
	}
	next->fixed_keys = level->fixed_keys | level->shown_keys;
	next->shown_keys = get_all_keys(view) & ~next->fixed_keys;
	next->selected_row = next->first_row = 0;
	view->depth++;
}

void view_go_back(struct live_view *view)
{
	if (view->depth)
		view->depth--;
	else
		g_string_truncate(view->filter, 0);
}
