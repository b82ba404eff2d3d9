// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "report/coverage.h"

/* Consecutive summaries of one run, with one definition. */
struct span {
	const char *run, *definition;
	__u64 slower_ns;
	__u64 first_seq, last_seq;
	struct time_range time;
	__s64 last_end; /* below time.end if the clock was set back */

	/* To recognise a second copy of a log that has no run ids. */
	__u64 first_elapsed_ns, first_calls;
	__s64 duplicate_end;
};

void coverage_init(struct coverage *coverage)
{
	*coverage =
		(struct coverage){ .hosts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
								  (GDestroyNotify)g_array_unref) };
}

void coverage_free(struct coverage *coverage)
{
	g_hash_table_unref(coverage->hosts);
}

static bool have_same_definition(const struct span *left, const struct span *right)
{
	return left->definition == right->definition && left->slower_ns == right->slower_ns;
}

/* Appends @next to @span if it is the very next part of the same run. */
static bool join_spans(struct span *span, const struct span *next)
{
	if (span->run != next->run || !have_same_definition(span, next) ||
	    next->first_seq != span->last_seq + 1 || next->time.start != span->last_end)
		return false;
	span->last_seq = next->last_seq;
	span->last_end = next->last_end;
	extend_range(&span->time, next->time);
	return true;
}

/* @single is one summary. */
static bool check_duplicate(struct span *span, const struct span *single)
{
	bool is_first = single->time.start == span->time.start &&
			single->first_elapsed_ns == span->first_elapsed_ns &&
			single->first_calls == span->first_calls;

	if (single->run != span->run || !have_same_definition(span, single) ||
	    single->first_seq < span->first_seq || single->first_seq > span->last_seq ||
	    !ranges_overlap(single->time, span->time))
		return false;
	if (span->run ? single->time.start == span->time.end && !is_first :
			!is_first && single->time.start != span->duplicate_end)
		return false;
	span->duplicate_end = single->last_end;
	return true;
}

bool coverage_add(struct coverage *coverage, const struct log_record *record)
{
	GArray *spans = g_hash_table_lookup(coverage->hosts, record->host);
	struct span single = {
		.run = record->run,
		.definition = record->definition,
		.slower_ns = record->slower_ns,
		.first_seq = record->seq,
		.last_seq = record->seq,
		.time = record->time,
		.last_end = record->time.end,
		.first_elapsed_ns = record->elapsed_ns,
		.first_calls = record->total.count[COUNT_CALLS],
		.duplicate_end = INT64_MIN,
	};

	if (!spans) {
		spans = g_array_new(false, false, sizeof(struct span));
		g_hash_table_insert(coverage->hosts, (char *)record->host, spans);
	}
	for (size_t i = spans->len; i--;)
		if (check_duplicate(&g_array_index(spans, struct span, i), &single))
			return false;
	coverage->longest_interval_ns = MAX(coverage->longest_interval_ns, record->elapsed_ns);
	for (size_t i = spans->len; i--;)
		if (join_spans(&g_array_index(spans, struct span, i), &single))
			return true;
	g_array_append_val(spans, single);
	return true;
}

static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return (a->time.start > b->time.start) - (a->time.start < b->time.start) ?:
		       (a->first_seq > b->first_seq) - (a->first_seq < b->first_seq);
}

void coverage_sort(struct coverage *coverage)
{
	g_autoptr(GList) hosts = g_hash_table_get_values(coverage->hosts);

	for (const GList *host = hosts; host; host = host->next) {
		GArray *array = host->data;
		struct span *spans = (void *)array->data;
		size_t last = 0;

		g_array_sort(array, compare_spans);
		for (size_t i = 1; i < array->len; i++)
			if (!join_spans(&spans[last], &spans[i]))
				spans[++last] = spans[i];
		g_array_set_size(array, last + 1);
	}
}

__u64 coverage_measure(const struct coverage *coverage, struct time_range range)
{
	g_autoptr(GList) hosts = g_hash_table_get_values(coverage->hosts);
	g_autoptr(GArray) spans = g_array_new(false, false, sizeof(struct span));
	__u64 covered_ns = 0;

	for (const GList *host = hosts; host; host = host->next)
		g_array_append_vals(spans, ((GArray *)host->data)->data,
				    ((GArray *)host->data)->len);
	g_array_sort(spans, compare_spans);
	for (size_t i = 0; i < spans->len; i++) {
		struct time_range time = g_array_index(spans, struct span, i).time;
		__s64 start = MAX(time.start, range.start), end = MIN(time.end, range.end);

		if (end > start) {
			covered_ns += end - start;
			range.start = end;
		}
	}
	return covered_ns;
}

struct note make_note(const char *kind, struct time_range time, const char *format, ...)
{
	struct note note = { kind, NULL, ns_to_timespec(time.start), ns_to_timespec(time.end) };
	va_list arguments;

	va_start(arguments, format);
	note.text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return note;
}

static void add_note(GArray *notes, struct note note)
{
	g_array_append_val(notes, note);
}

static void add_gap_note(GArray *notes, const char *host, struct time_range gap)
{
	add_note(notes, make_note("gap", gap, "%s has no data for %s, from %s", host,
				  format_with_unit(gap.end - gap.start, UNIT_NS).text,
				  format_time_range(gap).text));
}

static char *format_definition(const struct span *span)
{
	if (span->definition)
		return g_strdup(span->definition);
	if (span->slower_ns)
		return g_strdup_printf("calls of at least %s",
				       format_with_unit(span->slower_ns, UNIT_NS).text);
	return g_strdup("an unrecorded definition");
}

/* @covered_end is the latest end of @previous and the spans before it. */
static void add_boundary_notes(GArray *notes, const char *host, const struct span *previous,
			       const struct span *span, __s64 covered_end)
{
	struct time_range start = { span->time.start, span->time.start };
	struct time_range overlap = { span->time.start, MIN(span->time.end, covered_end) };

	if (span->time.start > covered_end)
		add_gap_note(notes, host, (struct time_range){ covered_end, span->time.start });
	if (overlap.end > overlap.start)
		add_note(notes, make_note("overlap", overlap,
					  "%s has two runs from %s, and both are counted", host,
					  format_time_range(overlap).text));
	else if (span->run != previous->run || span->first_seq <= previous->last_seq)
		add_note(notes, make_note("restart", start, "a new run began on %s at %s", host,
					  format_local_time(start.start).text));
	if (!have_same_definition(previous, span)) {
		g_autofree char *before = format_definition(previous);
		g_autofree char *after = format_definition(span);

		add_note(notes,
			 make_note("definition", start, "changed on %s at %s, from %s to %s", host,
				   format_local_time(start.start).text, before, after));
	}
}

/* @all is what all hosts cover. They tick at different moments, so their ends may differ a little.
 */
static void add_host_notes(GArray *notes, const struct coverage *coverage, const char *host,
			   struct time_range all)
{
	const GArray *array = g_hash_table_lookup(coverage->hosts, host);
	const struct span *spans = (const void *)array->data;
	struct time_range covered = spans[0].time;

	for (size_t i = 1; i < array->len; i++) {
		add_boundary_notes(notes, host, &spans[i - 1], &spans[i], covered.end);
		extend_range(&covered, spans[i].time);
	}
	if ((__u64)(covered.start - all.start) > coverage->longest_interval_ns)
		add_gap_note(notes, host, (struct time_range){ all.start, covered.start });
	if ((__u64)(all.end - covered.end) > coverage->longest_interval_ns)
		add_gap_note(notes, host, (struct time_range){ covered.end, all.end });
}

static const struct span *get_first_span(const struct coverage *coverage, const char *host)
{
	return (const void *)((const GArray *)g_hash_table_lookup(coverage->hosts, host))->data;
}

static int compare_notes(const void *left, const void *right)
{
	__u64 a = timespec_to_ns(((const struct note *)left)->start);
	__u64 b = timespec_to_ns(((const struct note *)right)->start);

	return (a > b) - (a < b);
}

GArray *coverage_list_notes(const struct coverage *coverage)
{
	g_autoptr(GList) hosts =
		g_list_sort(g_hash_table_get_keys(coverage->hosts), (GCompareFunc)strcmp);
	GArray *notes = g_array_new(false, false, sizeof(struct note));
	struct time_range all = NO_TIME;

	for (const GList *host = hosts; host; host = host->next) {
		const GArray *spans = g_hash_table_lookup(coverage->hosts, host->data);

		for (size_t i = 0; i < spans->len; i++)
			extend_range(&all, g_array_index(spans, struct span, i).time);
	}
	for (const GList *host = hosts; host; host = host->next) {
		const struct span *span = get_first_span(coverage, host->data);
		const struct span *reference = get_first_span(coverage, hosts->data);

		add_host_notes(notes, coverage, host->data, all);
		if (!have_same_definition(span, reference)) {
			g_autofree char *ours = format_definition(span);
			g_autofree char *theirs = format_definition(reference);

			add_note(notes, make_note("definition",
						  (struct time_range){ span->time.start,
								       span->time.start },
						  "%s has %s, but %s has %s", (char *)host->data,
						  ours, (char *)hosts->data, theirs));
		}
	}
	g_array_sort(notes, compare_notes);
	return notes;
}
