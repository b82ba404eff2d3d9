// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Draws the live view with ncurses. */
#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1

#include <langinfo.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

#include <curses.h>

#include "output/key_text.h"
#include "report/compare.h"
#include "report/live_view.h"

#define FIELD_WIDTH   10 /* with the space before it */
#define SPARK_CELLS   12 /* up to 256 ns, up to 1 us, and so on by factors of 4 */
#define SPARK_WIDTH   (SPARK_CELLS + 2)
#define SPARK_AFTER   3	 /* an index into fields[] */
#define MIN_KEY_WIDTH 24 /* that the keys keep before a field with values does */
#define FIXED_LINES   5	 /* the title, headings, other, total and status */
#define KEY_HINT \
	"q quit  ? help  Enter drill  Esc back  / filter  Space pause  < > time  b group  s sort"

struct layout {
	int key_widths[MAX_ROW_WORDS];
	int keys_width; /* with the spaces between them */
	bool has_field[NR_FIELDS], has_spark;
};

static bool is_utf8_locale(void)
{
	return !strcmp(nl_langinfo(CODESET), "UTF-8");
}

/* Text is UTF-8. What the locale cannot show becomes \xNN, as systally's own escapes do. */
static wchar_t *convert_text(const char *text)
{
	wchar_t *wide = g_new(wchar_t, 4 * strlen(text) + 1), *end = wide;

	for (const char *next; *text; text = next) {
		gunichar code = g_utf8_get_char_validated(text, -1);
		bool is_valid = g_unichar_validate(code);

		next = is_valid ? g_utf8_next_char(text) : text + 1;
		if (is_valid && wcwidth((wchar_t)code) >= 0 &&
		    g_unichar_type(code) != G_UNICODE_FORMAT)
			*end++ = (wchar_t)code;
		else
			for (; text < next; text++)
				end += swprintf(end, 5, L"\\x%02x", (__u8)*text);
	}
	*end = L'\0';
	return wide;
}

static int measure_text(const char *text)
{
	g_autofree wchar_t *wide = convert_text(text);

	return wcswidth(wide, SIZE_MAX);
}

/* A path or a stack says most at its end, so a long value loses its start. */
static void draw_value(int y, int x, int width, const char *text)
{
	g_autofree wchar_t *wide = convert_text(text);
	const wchar_t *start = wide;
	int excess = wcswidth(wide, SIZE_MAX) - width;

	move(y, x);
	if (excess > 0) {
		addch('<');
		for (excess++; excess > 0 && *start; start++)
			excess -= wcwidth(*start);
	}
	addwstr(start);
}

/* Draws as much as fits on line @y. */
static void __printf(3, 4) draw_line(int y, attr_t attributes, const char *format, ...)
{
	g_autofree wchar_t *wide = NULL;
	g_autofree char *text = NULL;
	va_list arguments;
	int length = 0;

	va_start(arguments, format);
	text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	wide = convert_text(text);
	for (int width = 0; wide[length] && (width += wcwidth(wide[length])) <= COLS;)
		length++;
	if (move(y, 0) == ERR)
		return;
	clrtoeol();
	attrset((int)attributes);
	addnwstr(wide, length);
	attrset(A_NORMAL);
}

/* NO_COLOR leaves the colour pairs undefined, and then there is no styling at all. */
static attr_t get_style(attr_t attributes)
{
	return COLOR_PAIRS ? attributes : A_NORMAL;
}

static void draw_spark(const struct counts *counts)
{
	const wchar_t *bars = is_utf8_locale() ? L" ▁▂▃▄▅▆▇█" : L" .:-=+*%#";
	__u64 cells[SPARK_CELLS] = {}, tallest = 1;
	int cell = 0;

	for_each_bucket(bucket, counts, HIST_TIME) {
		while (cell < SPARK_CELLS - 1 && get_bucket_bound(bucket) > 256ULL << 2 * cell)
			cell++;
		cells[cell] += bucket->count;
		tallest = MAX(tallest, cells[cell]);
	}
	attron((int)get_style(COLOR_PAIR(COLOR_CYAN)));
	/* Rounded up, so that a single slow call shows. */
	for (cell = 0; cell < SPARK_CELLS; cell++)
		addnwstr(&bars[howmany(cells[cell] * 8, tallest)], 1);
	attroff((int)get_style(COLOR_PAIR(COLOR_CYAN)));
}

static struct short_text format_field(const struct summary *summary, const struct column *column,
				      const struct counts *counts)
{
	return format_rate(get_comparable_value(column, summary, counts), column->unit);
}

/* A NULL @counts draws the headings. */
static void draw_fields(int y, const struct layout *layout, const struct summary *summary,
			const struct counts *counts)
{
	move(y, layout->keys_width);
	for (int i = 0; i < NR_FIELDS; i++) {
		const struct column *column = find_column(fields[i].column);
		g_autofree char *heading =
			g_strconcat(column == &columns[summary->tally->sort] ? ">" : "",
				    fields[i].heading, NULL);

		if (layout->has_field[i])
			printw(" %*.*s", FIELD_WIDTH - 1, FIELD_WIDTH + 2,
			       counts ? format_field(summary, column, counts).text : heading);
		if (i != SPARK_AFTER || !layout->has_spark)
			continue;
		addstr(counts ? "  " : "  1us  1ms  1s");
		if (counts)
			draw_spark(counts);
	}
}

/* Gives out the width in this order: the sort field, some for the keys, the fields that have
 * values, the rest for the keys, idle fields. */
static void choose_fields(struct layout *layout, const struct summary *summary)
{
	const struct tally *tally = summary->tally;
	int reserved = MIN(layout->keys_width, MAX(MIN_KEY_WIDTH, COLS / 3)), available = COLS;

	for (int priority = 0; priority < 3; priority++) {
		for (int i = 0; i < NR_FIELDS; i++) {
			const struct column *column = find_column(fields[i].column);
			bool is_idle =
				!(get_comparable_value(column, summary, &summary->total) > 0);
			int needed =
				FIELD_WIDTH + (int[]){ 1, reserved, layout->keys_width }[priority];

			if (column_applies(column, tally) &&
			    priority == (column == &columns[tally->sort] ? 0 : 1 + is_idle) &&
			    needed <= available) {
				layout->has_field[i] = true;
				available -= FIELD_WIDTH;
			}
		}
		if (priority == 1 && !tally->count_only && reserved + SPARK_WIDTH <= available) {
			layout->has_spark = true;
			available -= SPARK_WIDTH;
		}
	}
	for (; layout->keys_width > available && layout->keys_width > 1; layout->keys_width--) {
		int *widest = layout->key_widths;

		for (size_t i = 1; i < tally->nr_keys; i++)
			widest = layout->key_widths[i] > *widest ? &layout->key_widths[i] : widest;
		--*widest;
	}
}

static struct layout compute_layout(const struct summary *summary, size_t first, size_t end)
{
	struct layout layout = { .key_widths = { strlen("  [other]") } };
	g_autoptr(GString) buffer = g_string_new(NULL);
	const struct tally *tally = summary->tally;
	struct key_value values[MAX_ROW_WORDS];

	for (size_t row = first; row < end; row++) {
		row_get_values(summary->rows[row], values);
		for (size_t i = 0; i < tally->nr_keys; i++) {
			int width = MAX(measure_text(format_value_line(&values[i], buffer)),
					(int)strlen(keys[tally->keys[i]].name));

			layout.key_widths[i] = MAX(layout.key_widths[i], MIN(width, COLS) + 2);
		}
	}
	for (size_t i = 0; i < MAX(tally->nr_keys, 1); i++)
		layout.keys_width += layout.key_widths[i];
	choose_fields(&layout, summary);
	return layout;
}

/* A NULL @row draws the headings. Each key has two columns before it; the first has the cursor. */
static void draw_keys(int y, const struct layout *layout, const struct tally *tally,
		      const struct row *row)
{
	g_autoptr(GString) buffer = g_string_new(NULL);
	struct key_value values[MAX_ROW_WORDS];
	int x = 0;

	if (row)
		row_get_values(row, values);
	for (size_t i = 0; i < tally->nr_keys; x += layout->key_widths[i++])
		if (layout->key_widths[i] > 2)
			draw_value(y, x + 2, layout->key_widths[i] - 2,
				   row ? format_value_line(&values[i], buffer) :
					 keys[tally->keys[i]].name);
}

static void draw_rows(struct live_view *view)
{
	const struct summary *summary = &view->summary;
	struct level *level = &view->levels[view->depth];
	size_t height = MAX(LINES - FIXED_LINES, 1), end;
	struct layout layout;
	struct counts counts;
	int y = 1;

	level->first_row = CLAMP(level->first_row, MAX(level->selected_row + 1, height) - height,
				 level->selected_row);
	end = view->tally.nr_keys ? MIN(level->first_row + height, summary->nr_rows) : 0;
	layout = compute_layout(summary, level->first_row, end);
	attrset((int)get_style(A_BOLD));
	draw_keys(y, &layout, &view->tally, NULL);
	draw_fields(y++, &layout, summary, NULL);
	for (size_t row = level->first_row; row < end; row++, y++) {
		attrset((int)get_style(row == level->selected_row ? A_BOLD : A_NORMAL));
		mvaddstr(y, 0, row == level->selected_row ? ">" : "");
		draw_keys(y, &layout, &view->tally, summary->rows[row]);
		draw_fields(y, &layout, summary, row_get_counts(summary->rows[row], &counts));
	}
	if (summary->other.count[COUNT_CALLS]) {
		draw_line(y, A_NORMAL, "  [other]");
		draw_fields(y++, &layout, summary, &summary->other);
	}
	draw_line(y, get_style(A_BOLD), "  total");
	attrset((int)get_style(A_BOLD));
	draw_fields(y, &layout, summary, &summary->total);
}

/* One row: its counters, its history up to the period shown, and its keys in full. */
static void draw_detail(const struct live_view *view)
{
	struct layout layout = { .key_widths = { 14 }, .keys_width = 14 };
	g_autoptr(GString) text = g_string_new(NULL);
	const struct tally *tally = &view->group->tally;
	struct key_value values[MAX_ROW_WORDS];
	int y = 1;

	key_unpack(get_packed_key(view->levels[view->depth].fixed_values), values);
	for (size_t i = 0; i < tally->nr_keys; i++) {
		g_auto(GStrv) parts =
			g_strsplit(format_key_value(&values[i], "\n", text) ?: "-", "\n", 0);

		for (char **part = parts; *part && y < LINES / 2; part++)
			draw_line(y++, A_NORMAL, "  %-8s %s",
				  part == parts ? keys[tally->keys[i]].name : "", *part);
	}
	g_string_truncate(text, 0);
	for (const struct column *column = columns; column < columns + nr_columns; column++) {
		sum_t value;

		if (!column_applies(column, tally) ||
		    !get_column_value(column, &view->summary.total, &value) || !value)
			continue;
		if ((int)text->len + 36 > COLS) {
			draw_line(y++, A_NORMAL, "%s", text->str);
			g_string_truncate(text, 0);
		}
		g_string_append_printf(text, "  %s %s", column->name,
				       format_with_unit(value, column->unit).text);
	}
	draw_line(y, A_NORMAL, "%s", text->str);
	choose_fields(&layout, &view->summary);
	if ((y += 2) < LINES - 1)
		draw_fields(y++, &layout, &view->summary, NULL);
	for (size_t position = view->position + 1; position-- && y < LINES - 1; y++) {
		struct summary summary;

		view_select_rows(view, position, &summary);
		draw_line(y, A_NORMAL, "  %s",
			  strchr(format_local_time(
					 view_get_period(view, position)->intervals.time.end)
					 .text,
				 ' ') +
				  1);
		draw_fields(y, &layout, &summary, &summary.total);
		summary_free(&summary);
	}
}

static void draw_title(const struct live_view *view, const struct period *period)
{
	const struct level *level = &view->levels[view->depth];
	const struct summary *summary = &period->summary;
	g_autoptr(GString) title = g_string_new(NULL);
	g_autoptr(GString) buffer = g_string_new(NULL);
	struct key_value values[MAX_ROW_WORDS], *value = values;

	g_string_printf(title, "%s  %s  over %s", view->tally.name,
			format_local_time(period->intervals.time.end).text,
			format_with_unit(summary->end_ns, UNIT_NS).text);
	if (view->is_paused)
		g_string_append_printf(title, "  paused at %zu/%u", view->position + 1,
				       view->group->sides[SIDE_CURRENT].periods->len);
	key_unpack(get_packed_key(level->fixed_values), values);
	for (__u32 mask = view_shows_detail(view) ? 0 : level->fixed_keys; mask; mask &= mask - 1)
		g_string_append_printf(title, "  %s=%s",
				       keys[view->group->tally.keys[__builtin_ctz(mask)]].name,
				       format_value_line(value++, buffer));
	if (view->filter->len)
		g_string_append_printf(title, "  /%s", view->filter->str);
	g_string_append_printf(title, "  rows: %zu  %s", view->summary.nr_rows, summary->host);
	if (period->slower_ns)
		g_string_append_printf(title, "  slower than %s",
				       format_with_unit(period->slower_ns, UNIT_NS).text);
	if (summary->in_flight.calls)
		g_string_append_printf(
			title, "  %llu in flight, oldest %s", summary->in_flight.calls,
			format_with_unit(summary->in_flight.oldest_ns, UNIT_NS).text);
	draw_line(0, A_NORMAL, "%s", title->str);
}

static void draw_status(const struct live_view *view, const struct summary *summary)
{
	__u64 bad_line_count = view->query->consumers[SIDE_CURRENT].bad_line_count;
	g_autofree char *health = summary_format_health(summary);
	attr_t warning = get_style(COLOR_PAIR(COLOR_YELLOW));

	if (view->is_editing_filter)
		draw_line(LINES - 1, A_NORMAL, "filter: %s_", view->filter->str);
	else if (summary_is_partial(summary))
		draw_line(LINES - 1, warning, "partial: %s", health);
	else if (view->has_dropped_periods && !view->position)
		draw_line(LINES - 1, warning,
			  "earlier intervals are not kept; use --until or --every");
	else if (summary->nr_notes)
		draw_line(LINES - 1, warning, "%s: %s", summary->notes->kind, summary->notes->text);
	else if (bad_line_count)
		draw_line(LINES - 1, warning, "%llu lines of the input were ignored; q shows which",
			  bad_line_count);
	else
		draw_line(LINES - 1, get_style(A_DIM), KEY_HINT);
}

static void draw_help(void)
{
	static const char *const help[] = {
		"Up Down PgUp PgDn Home End   select a row",
		"Enter, Esc                   drill into it, and come back",
		"b                            group by each key in turn",
		"/                            filter by text; Esc clears it",
		"Space                        pause, or follow again",
		"Left Right, < >              step through time; { } step by 60",
		"Tab                          the next tally",
		"c e m p t r w a              sort by calls, errors, p50, p99, time,",
		"                             read, write or mean; s takes the next",
		"q                            quit",
	};

	for (size_t i = 0; i < ARRAY_SIZE(help); i++)
		draw_line((int)i + 2, A_NORMAL, "  %s", help[i]);
}

void draw_view(struct live_view *view)
{
	const struct period *period = view_get_period(view, view->position);

	erase();
	draw_title(view, period);
	if (view->shows_help)
		draw_help();
	else if (view_shows_detail(view))
		draw_detail(view);
	else if (LINES >= FIXED_LINES && COLS > 2 * FIELD_WIDTH)
		draw_rows(view);
	draw_status(view, &period->summary);
	refresh();
}
