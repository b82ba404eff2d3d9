// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "base/memory.h"
#include "report/period.h"

struct host_total {
	__u64 elapsed_ns;
	__s64 last_end;
	struct in_flight in_flight; /* at that time */
};

static void clear_note(void *note)
{
	free(((struct note *)note)->text);
}

struct period *period_new(const struct tally *tally, __s64 index)
{
	struct period *period = g_new0(struct period, 1);

	period->index = index;
	summary_init(&period->summary, tally, false);
	period->hosts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free);
	period->intervals.time = period->partial.time = period->recovered.time = NO_TIME;
	period->columns = UINT64_MAX;
	period->histograms = UINT8_MAX;
	period->logged_notes = g_array_new(false, false, sizeof(struct note));
	g_array_set_clear_func(period->logged_notes, clear_note);
	return period;
}

void period_free(void *pointer)
{
	struct period *period = pointer;

	summary_free(&period->summary);
	g_hash_table_unref(period->hosts);
	g_array_unref(period->logged_notes);
	free(period);
}

__u64 get_distinct_columns(void)
{
	__u64 mask = 0;

	for (unsigned int i = 0; i < nr_columns; i++)
		mask |= columns[i].traits & IS_DISTINCT ? BIT(i) : 0;
	return mask;
}

static bool can_filter(const struct options *options, const struct log_record *record)
{
	for (size_t i = 0; i < options->filter_count; i++)
		if (!record_provides_key(record, options->filters[i].spec.key))
			return false;
	return true;
}

static bool can_regroup(const struct options *options, const struct log_record *record)
{
	for (size_t i = 0; i < options->key_count; i++)
		if (!record_provides_key(record, options->by[i].key))
			return false;
	return true;
}

bool can_apply_options(const struct options *options, const struct log_record *record)
{
	return can_filter(options, record) && can_regroup(options, record);
}

/* A filter on the summary's own host has selected all of its calls already. */
static bool filters_rows(const struct options *options, const struct log_record *record)
{
	for (size_t i = 0; i < options->filter_count; i++)
		if (options->filters[i].spec.key != KEY_HOST || record->key_mask & BIT(KEY_HOST))
			return true;
	return false;
}

static void add_to_other(struct summary *summary, const struct counts *counts)
{
	/* Any row may have had some of these calls. */
	summary->has_keyless_overflow |= counts->count[COUNT_CALLS] > 0;
	counts_add(&summary->other, counts);
	counts_add(&summary->total, counts);
}

static void add_rows(struct period *period, const struct options *options,
		     const struct log_record *record, struct counts *added)
{
	const struct tally *tally = period->summary.tally;
	bool filters = filters_rows(options, record), has_keys = can_regroup(options, record);
	g_autoptr(GString) buffer = g_string_new(NULL);
	g_autoptr(GString) key = g_string_new(NULL);
	struct key_value values[MAX_ROW_WORDS];
	struct counts counts;

	for (size_t row = 0; row < record->rows->len; row++) {
		row_get_values(record->rows->pdata[row], values);
		if (filters && !row_matches_filters(options->filters, options->filter_count, record,
						    values, buffer))
			continue;
		row_get_counts(record->rows->pdata[row], &counts);
		if (filters)
			counts_add(added, &counts);
		if (!has_keys) {
			period->ungrouped_calls += counts.count[COUNT_CALLS];
			add_to_other(&period->summary, &counts);
			continue;
		}
		g_string_truncate(key, 0);
		for (size_t i = 0; i < tally->nr_keys; i++) {
			struct key_spec spec = { tally->keys[i],
						 options->regroups ? options->by[i].depth : -1 };

			key_append_value(key, derive_value(record, values, spec, buffer));
		}
		summary_add(&period->summary, get_packed_key(key), &counts);
	}
}

/* The log's own other has a host, but no other key. */
static void add_logged_other(struct period *period, const struct log_record *record)
{
	const struct tally *tally = period->summary.tally;
	bool is_by_host = tally->nr_keys == 1 && tally->keys[0] == KEY_HOST &&
			  !(record->key_mask & BIT(KEY_HOST));
	g_autoptr(GString) key = g_string_new(NULL);

	if (is_by_host)
		key_append_value(key, make_string_value(record->host));
	if ((is_by_host || !tally->nr_keys) && record->other.count[COUNT_CALLS])
		summary_add(&period->summary, get_packed_key(key), &record->other);
	else
		add_to_other(&period->summary, &record->other);
}

static void add_occurrence(struct occurrences *occurrences, const struct log_record *record)
{
	occurrences->count++;
	extend_range(&occurrences->time, record->time);
}

static void add_host_total(struct period *period, const struct log_record *record)
{
	struct host_total *host = g_hash_table_lookup(period->hosts, record->host);

	if (!host) {
		host = g_new0(struct host_total, 1);
		g_hash_table_insert(period->hosts, (char *)record->host, host);
	}
	host->elapsed_ns += record->elapsed_ns;
	if (record->time.end >= host->last_end) {
		host->last_end = record->time.end;
		host->in_flight = record->in_flight;
	}
}

static void add_devices(struct summary *summary, const struct json_node *devices)
{
	for_each_child(device, devices) {
		const char *name = get_string_member(device, "name") ?: "";
		size_t index = 0;

		while (index < summary->nr_devices &&
		       strcmp(summary->devices[index].name, name) != 0)
			index++;
		if (index == summary->nr_devices)
			APPEND(summary->devices, summary->nr_devices) = (struct device_info){
				g_strdup(name), g_strdup(get_string_member(device, "model")), 0
			};
		summary->devices[index].size_bytes = MAX(summary->devices[index].size_bytes,
							 get_number_member(device, "size_bytes"));
	}
}

static void set_in_flight_calls(struct summary *summary, const struct json_node *calls)
{
	summary_clear_in_flight_calls(summary);
	for_each_child(call, calls) {
		APPEND(summary->in_flight_calls, summary->nr_in_flight_calls) =
			(struct in_flight_call){
				.pid = get_number_member(call, "pid"),
				.tid = get_number_member(call, "tid"),
				.comm = g_strdup(get_string_member(call, "comm") ?: ""),
				.syscall = g_strdup(get_string_member(call, "syscall") ?: ""),
				.file = g_strdup(get_string_member(call, "file")),
				.wchan = g_strdup(get_string_member(call, "wchan")),
				.age_ns = get_number_member(call, "age_ns"),
				.age_is_lower_bound = is_member_true(call, "age_is_lower_bound"),
			};
	}
}

static void add_logged_notes(struct period *period, const struct log_record *record,
			     const struct json_node *notes)
{
	for_each_child(node, notes) {
		struct time_range time = record->time;
		struct note note;

		parse_timestamp(get_string_member(node, "start"), &time.start);
		parse_timestamp(get_string_member(node, "end"), &time.end);
		note = make_note(g_intern_string(get_string_member(node, "kind") ?: "note"), time,
				 "%s", get_string_member(node, "text") ?: "");
		g_array_append_val(period->logged_notes, note);
	}
}

static void add_members(struct period *period, const struct log_record *record, bool is_filtered)
{
	const struct json_node *devices = find_member(record->root, "devices", JSON_ARRAY);
	const struct json_node *calls = find_member(record->root, "in_flight_calls", JSON_ARRAY);
	const struct json_node *notes = find_member(record->root, "notes", JSON_ARRAY);
	const struct json_node *working_set =
		find_member(record->root, "working_set_bytes", JSON_NUMBER);
	struct summary *summary = &period->summary;
	bool is_first = !period->intervals.count;

	period->definition =
		is_first || period->definition == record->definition ? record->definition : NULL;
	period->slower_ns =
		is_first || period->slower_ns == record->slower_ns ? record->slower_ns : 0;
	period->columns &= record->columns;
	period->histograms &= record->histograms;
	if (record->time.end >= period->intervals.time.end)
		summary->final = record->final;
	summary->recovered |= record->recovered;
	/* Two intervals may have touched the same blocks, so their working sets cannot be added. */
	summary->working_set_is_unknown = !is_first || is_filtered || !working_set;
	summary->working_set_bytes = working_set ? working_set->number : 0;
	for (enum health reason = 0; reason < NR_HEALTH; reason++)
		summary->health[reason] += record->health[reason];
	if (calls && record->time.end >= period->intervals.time.end)
		set_in_flight_calls(summary, calls);
	if (devices)
		add_devices(summary, devices);
	if (notes)
		add_logged_notes(period, record, notes);
}

/* Counts @calls as overflowed, unless the log has already. */
static void add_unfiltered_calls(struct period *period, const struct log_record *record,
				 __u64 calls)
{
	period->unfiltered_calls += calls;
	period->summary.has_keyless_overflow |= calls > 0;
	period->summary.health[HEALTH_OVERFLOWED] +=
		calls - MIN(calls, record->health[HEALTH_OVERFLOWED]);
}

void period_add(struct period *period, const struct options *options,
		const struct log_record *record, struct counts *added)
{
	bool is_filtered = filters_rows(options, record);

	*added = is_filtered ? (struct counts){} : record->total;
	if (!can_filter(options, record)) {
		add_unfiltered_calls(period, record, record->total.count[COUNT_CALLS]);
	} else {
		add_rows(period, options, record, added);
		if (is_filtered)
			add_unfiltered_calls(period, record, record->other.count[COUNT_CALLS]);
		else
			add_logged_other(period, record);
	}
	add_members(period, record, is_filtered);
	add_host_total(period, record);
	add_occurrence(&period->intervals, record);
	if (record->partial)
		add_occurrence(&period->partial, record);
	if (record->recovered)
		add_occurrence(&period->recovered, record);
}

/* Takes ownership of @note. A report that is read again has some of the same notes already. */
static void add_note(struct summary *summary, struct note note)
{
	for (size_t i = 0; i < summary->nr_notes; i++) {
		if (!memcmp(&summary->notes[i].start, &note.start, sizeof(note.start)) &&
		    !strcmp(summary->notes[i].text, note.text)) {
			free(note.text);
			return;
		}
	}
	APPEND(summary->notes, summary->nr_notes) = note;
}

static void copy_notes(struct summary *summary, const struct note *notes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		add_note(summary, (struct note){ notes[i].kind, g_strdup(notes[i].text),
						 notes[i].start, notes[i].end });
}

static void add_occurrence_note(struct period *period, const char *kind,
				const struct occurrences *occurrences, const char *property)
{
	if (occurrences->count)
		add_note(&period->summary,
			 make_note(kind, occurrences->time, "%llu of %llu intervals %s, from %s",
				   occurrences->count, period->intervals.count, property,
				   format_time_range(occurrences->time).text));
}

static void add_missing_notes(struct period *period)
{
	struct summary *summary = &period->summary;
	const struct tally *tally = summary->tally;
	struct time_range time = period->intervals.time;
	g_autoptr(GString) names = g_string_new(NULL);

	for (unsigned int i = 0; i < nr_columns; i++)
		if (tally->logged_columns & ~period->columns & BIT(i) &&
		    !is_computed_column(&columns[i]))
			g_string_append_printf(names, ", %s", columns[i].name);
	for (enum histogram i = HIST_GAP; i < NR_HISTOGRAMS; i++)
		if (histogram_applies(i, tally) && !(period->histograms & BIT(i)))
			g_string_append_printf(names, ", %s", histogram_names[i]);
	if (names->len)
		add_note(summary, make_note("missing", time, "only some intervals counted %s",
					    names->str + 2));
	if (!has_time_histogram(&summary->total))
		add_note(summary,
			 make_note("missing", time,
				   "percentiles are unknown where the log has no time_hist"));
	if (period->columns & get_distinct_columns())
		add_note(
			summary,
			make_note("missing", time,
				  "the counts of --distinct cannot be added up, and are left out"));
	if (period->ungrouped_calls)
		add_note(
			summary,
			make_note(
				"missing", time,
				"%s calls are in [other], because their intervals lack a key of -b",
				format_with_unit(period->ungrouped_calls, UNIT_COUNT).text));
	if (period->unfiltered_calls)
		add_note(
			summary,
			make_note(
				"missing", time,
				"%s calls are left out, because the log has no key for --where to test",
				format_with_unit(period->unfiltered_calls, UNIT_COUNT).text));
}

/*
 * Rates are per second in which any host was counting. Hosts that count side by side tick at
 * different moments, which must not lengthen that time.
 */
static void sum_hosts(struct period *period, const struct coverage *coverage)
{
	g_autoptr(GList) names = g_hash_table_get_keys(period->hosts);
	size_t host_count = g_hash_table_size(period->hosts);
	struct summary *summary = &period->summary;
	g_autofree char *label = g_strdup_printf("[%zu hosts]", host_count);
	__u64 elapsed_ns = 0, covered_ns;

	summary->in_flight = (struct in_flight){};
	for (const GList *name = names; name; name = name->next) {
		const struct host_total *host = g_hash_table_lookup(period->hosts, name->data);

		elapsed_ns = MAX(elapsed_ns, host->elapsed_ns);
		summary->in_flight.calls += host->in_flight.calls;
		summary->in_flight.oldest_ns =
			MAX(summary->in_flight.oldest_ns, host->in_flight.oldest_ns);
	}
	covered_ns = host_count > 1 ? coverage_measure(coverage, period->intervals.time) : 0;
	if (covered_ns + 2 * NS_PER_MS >= elapsed_ns + coverage->longest_interval_ns &&
	    covered_ns > elapsed_ns)
		elapsed_ns = covered_ns;
	summary->start_ns = 0;
	summary->end_ns = elapsed_ns;
	summary->host = names && !names->next ? names->data : g_intern_string(label);
}

void period_describe(struct period *period, const struct coverage *coverage,
		     const struct note *notes, size_t note_count)
{
	struct summary *summary = &period->summary;

	summary->start = ns_to_timespec(period->intervals.time.start);
	summary->end = ns_to_timespec(period->intervals.time.end);
	sum_hosts(period, coverage);
	summary_clear_notes(summary);
	copy_notes(summary, notes, note_count);
	copy_notes(summary, (const void *)period->logged_notes->data, period->logged_notes->len);
	add_occurrence_note(period, "partial", &period->partial, "were partial");
	add_occurrence_note(period, "recovered", &period->recovered, "came from a checkpoint");
	add_missing_notes(period);
}
