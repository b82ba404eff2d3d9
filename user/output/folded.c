// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Folded stacks, the input of flame-graph tools: "outer;inner WEIGHT", weighted by --sort. */
#include <string.h>

#include "base/text.h"
#include "output/folded.h"
#include "output/format.h"
#include "output/key_text.h"
#include "plan/keys.h"

/* A stack that does not reach its outermost frame has its status as its first level. */
static void add_stack_levels(GPtrArray *levels, const struct stack *stack)
{
	size_t nr_frames;
	g_autofree struct frame *frames = stack_unpack_frames(stack, &nr_frames);

	if (strcmp(stack->status, "complete") != 0)
		g_ptr_array_add(levels, g_strdup_printf("[%s]", stack->status));
	for (size_t i = nr_frames; i--;) {
		const struct frame *frame = &frames[i];
		GString *level = g_string_new(NULL);

		if (frame->symbol || !frame->module)
			g_string_append(level, frame->symbol ?: "[unknown]");
		else
			g_string_printf(level, "%s+%#llx", basename(frame->module), frame->offset);
		if (frame->file)
			g_string_append_printf(level, " (%s:%llu)", frame->file, frame->line);
		g_ptr_array_add(levels, g_string_free(level, false));
	}
}

static void add_path_levels(GPtrArray *levels, const char *path)
{
	if (!path[strspn(path, "/")])
		g_ptr_array_add(levels, g_strdup("/"));
	for (size_t length; *(path += strspn(path, "/")); path += length) {
		length = strcspn(path, "/");
		g_ptr_array_add(levels, g_strndup(path, length));
	}
}

GPtrArray *build_flame_levels(const struct tally *tally, const struct key_value *values)
{
	GPtrArray *levels = g_ptr_array_new_with_free_func(free);
	g_autoptr(GString) buffer = g_string_new(NULL);

	for (size_t i = 0; i < tally->nr_keys; i++) {
		const char *text;

		if (values[i].type == VALUE_STACK) {
			add_stack_levels(levels, &values[i].stack);
			continue;
		}
		text = format_key_value(&values[i], NULL, buffer);
		if (!text || !*text)
			g_ptr_array_add(levels, g_strdup("[none]"));
		else if (is_path_key(tally->keys[i]))
			add_path_levels(levels, text);
		else
			g_ptr_array_add(levels, g_strdup(text));
	}
	if (!levels->len)
		g_ptr_array_add(levels, g_strdup("[all]"));
	return levels;
}

static void join_levels(GString *line, const GPtrArray *levels)
{
	g_string_truncate(line, 0);
	for (size_t i = 0; i < levels->len; i++) {
		const char *text = levels->pdata[i];

		g_string_append(line, i ? ";" : "");
		for (const char *end; (end = strchr(text, ';')); text = end + 1)
			g_string_append_printf(line, "%.*s\\x3b", (int)(end - text), text);
		g_string_append(line, text);
	}
}

/* Rows that differ only in offsets within functions fold to one line, so they are summed again. */
void fold_summary(struct summary *folded, const struct summary *summary)
{
	g_autoptr(GString) line = g_string_new(NULL);
	g_autoptr(GString) key = g_string_new(NULL);

	summary_init(folded, summary->tally, false);
	for (size_t i = 0; i < summary->nr_rows; i++) {
		struct key_value values[MAX_ROW_WORDS];
		g_autoptr(GPtrArray) levels = NULL;
		struct counts counts;

		row_get_values(summary_get_row(summary, i), values);
		levels = build_flame_levels(summary->tally, values);
		if (summary_row_is_lower_bound(summary, summary->rows[i]))
			g_ptr_array_add(levels, g_strdup("[lower bound]"));
		join_levels(line, levels);
		key_append_value(g_string_truncate(key, 0), make_string_value(line->str));
		summary_add(folded, get_packed_key(key), row_get_counts(summary->rows[i], &counts));
	}
	summary_close(folded);
	folded->other = summary->other;
	folded->total = summary->total;
	folded->start_ns = summary->start_ns;
	folded->end_ns = summary->end_ns;
}

static void write_line(FILE *out, const struct report *report, const struct tally *tally,
		       const char *levels, const struct counts *counts)
{
	sum_t weight;

	if (!get_column_value(&columns[tally->sort], counts, &weight) || !weight)
		return;
	if (report->nr_summaries > 1)
		fprintf(out, "%s;", tally->name);
	fprintf(out, "%s ", levels);
	write_number(out, weight);
	fputc('\n', out);
}

static void write_summary(FILE *out, const struct report *report, const struct summary *summary)
{
	struct key_value values[MAX_ROW_WORDS];
	struct summary lines;
	struct counts counts;

	fold_summary(&lines, summary);
	for (size_t i = 0; i < lines.nr_rows; i++) {
		row_get_values(summary_get_row(&lines, i), values);
		write_line(out, report, summary->tally, values[0].string,
			   row_get_counts(lines.rows[i], &counts));
	}
	write_line(out, report, summary->tally, "[other]", &summary->other);
	summary_free(&lines);
}

static void write_folded(FILE *out, const struct report *report)
{
	for (size_t i = 0; i < report->nr_summaries; i++)
		write_summary(out, report, &report->summaries[i]);
}

const struct format format_folded = { .name = "folded",
				      .write = write_folded,
				      .has_no_time = true };
