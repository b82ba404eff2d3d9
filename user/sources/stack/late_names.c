// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Java writes its perf map only on request or at exit, when rows with its code have long been
 * drained. So symbolizer->unnamed_code records the process of each address that had no name, and
 * the rows of the current interval are renamed once it has one. Cumulative rows are not, since a
 * scraper would see their counts twice.
 */
#include "sources/stack/symbolize.h"

#define MAX_UNNAMED_ADDRESSES (1 << 18)

/* The process of an address that two have used, or whose rows have been renamed already. */
#define NO_PROCESS NULL

void add_unnamed_code(struct symbolizer *symbolizer, __u64 process, __u64 address)
{
	void *key = GSIZE_TO_POINTER(address), *value = GSIZE_TO_POINTER(process), *previous;

	if (g_hash_table_lookup_extended(symbolizer->unnamed_code, key, NULL, &previous))
		g_hash_table_insert(symbolizer->unnamed_code, key,
				    previous == value ? value : NO_PROCESS);
	else if (g_hash_table_size(symbolizer->unnamed_code) < MAX_UNNAMED_ADDRESSES)
		g_hash_table_insert(symbolizer->unnamed_code, key, value);
}

/* @context maps addresses to names. */
static bool rename_frames(void *context, const struct tally *tally, const struct row *row,
			  GString *key)
{
	g_autoptr(GString) packed = g_string_new(NULL);
	struct key_value values[MAX_ROW_WORDS], *value = &values[find_key_index(tally, KEY_STACK)];
	g_autofree struct frame *frames = NULL;
	size_t frame_count;

	row_get_values(row, values);
	if (value->type != VALUE_STACK)
		return false;
	frames = stack_unpack_frames(&value->stack, &frame_count);
	for (struct frame *frame = frames; frame < frames + frame_count; frame++) {
		if (!frame->symbol && !frame->module)
			frame->symbol =
				g_hash_table_lookup(context, GSIZE_TO_POINTER(frame->offset));
		stack_append_frame(packed, frame);
	}
	*value = make_stack_value(value->stack.status, packed);
	for (size_t i = 0; i < tally->nr_keys; i++)
		key_append_value(key, values[i]);
	return true;
}

/* Returns a new array of the summaries that have rows to rename. */
static GPtrArray *find_renameable_summaries(const struct session *session)
{
	GPtrArray *summaries = g_ptr_array_new();

	for (size_t i = 0; i < session->consumer_count; i++) {
		for_each_tally(tally, session->plan) {
			struct summary *summary = &session->consumers[i][tally->index];

			if (summary->nr_stored && !summary->cumulative &&
			    find_key_index(tally, KEY_STACK) >= 0)
				g_ptr_array_add(summaries, summary);
		}
	}
	return summaries;
}

void apply_late_names(struct symbolizer *symbolizer)
{
	g_autoptr(GPtrArray) summaries = find_renameable_summaries(symbolizer->session);
	g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, free);
	GHashTableIter iterator;
	void *address, *process;

	if (!summaries->len)
		g_hash_table_remove_all(symbolizer->unnamed_code);
	g_hash_table_iter_init(&iterator, symbolizer->unnamed_code);
	while (g_hash_table_iter_next(&iterator, &address, &process)) {
		const char *name =
			find_generated_name(symbolizer->perf_maps, GPOINTER_TO_SIZE(process),
					    GPOINTER_TO_SIZE(address) - 1, 0);

		if (!name)
			continue;
		g_hash_table_insert(names, address, g_strdup(name));
		g_hash_table_iter_replace(&iterator, NO_PROCESS);
	}
	for (guint i = 0; g_hash_table_size(names) && i < summaries->len; i++)
		summary_rekey(summaries->pdata[i], rename_frames, names);
}
