// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include <bpf/bpf.h>

#include "base/error.h"
#include "base/memory.h"
#include "plan/keys.h"
#include "reader/drain.h"
#include "reader/drain_details.h"
#include "reader/string_table.h"

/* The store is mapped a window at a time, since whatever is mapped counts as resident. */
#define WINDOW_SIZE (128 * 1024UL)

struct drain {
	struct session *session;
	size_t base;	 /* of the generation in the map */
	GString *key;	 /* of the row being drained, packed */
	GString *buffer; /* for formatters */

	char *window;
	size_t window_offset, window_size;
};

static void unmap_window(struct drain *drain)
{
	if (drain->window)
		munmap(drain->window, drain->window_size);
	drain->window = NULL;
}

/* The generation's memory at @offset, followed by at least MAX_RECORD_SIZE bytes. */
static void *map_offset(struct drain *drain, size_t offset)
{
	const struct bpf_map *map = drain->session->bpf->maps.stores;
	size_t start = offset / WINDOW_SIZE * WINDOW_SIZE;

	if (!drain->window || start != drain->window_offset) {
		size_t remaining = bpf_map__value_size(map) - start;

		unmap_window(drain);
		drain->window_offset = start;
		drain->window_size = MIN(WINDOW_SIZE + MAX_RECORD_SIZE, remaining);
		drain->window = mmap(NULL, drain->window_size, PROT_READ | PROT_WRITE, MAP_SHARED,
				     bpf_map__fd(map), (off_t)(drain->base + start));
		if (drain->window == MAP_FAILED)
			check_allocation(NULL);
	}
	return drain->window + (offset - start);
}

/* Fills drain->key. Returns false if a string that the key refers to has expired. */
static bool build_row_key(struct drain *drain, const struct percpu_row *row)
{
	struct session *session = drain->session;
	const struct tally *tally = &session->plan->tallies[row->record.tally];
	const __u64 *words = (const __u64 *)row + session->config->tallies[tally->index].key_offset;
	bool truncated = false;

	g_string_truncate(drain->key, 0);
	for (size_t i = 0; i < tally->nr_keys; i++) {
		const struct key_formatter *formatter = &session->formatters[tally->keys[i]];
		const struct key_info *key = &keys[tally->keys[i]];
		struct raw_key raw = { tally, words, NULL, &truncated };

		words += key->nr_words;
		if (words[-1] == KEY_NULL) {
			key_append_value(drain->key, make_null_value());
			continue;
		}
		if (key->traits & IS_INTERNED) {
			raw.string = string_table_find(session->strings, raw.words[0]);
			if (!raw.string)
				return false;
		}
		g_string_truncate(drain->buffer, 0);
		key_append_value(drain->key,
				 formatter->format(formatter->state, &raw, drain->buffer));
	}
	if (truncated)
		session_add_health(session, BIT(tally->index), HEALTH_TRUNCATED,
				   row->count[COUNT_CALLS]);
	return true;
}

static void read_buckets(struct counts *counts, enum histogram histogram, __u32 first,
			 const __u32 *buckets, __u32 count)
{
	for (__u32 i = 0; i < count; i++)
		if (buckets[i])
			counts->buckets[counts->nr_buckets++] =
				(struct bucket){ histogram, first + i, buckets[i] };
}

static void drain_row(struct drain *drain, struct percpu_row *row, bool is_overflow)
{
	const struct session *session = drain->session;
	const struct tally_spec *spec = &session->config->tallies[row->record.tally];
	const struct tally *tally = &session->plan->tallies[row->record.tally];
	bool has_key = !(is_overflow && tally->nr_keys) && build_row_key(drain, row);
	const struct histograms *histograms = get_histograms(row, tally->source);
	struct packed_key key = get_packed_key(drain->key);
	struct counts counts;

	if (row->record.bucket_group >= FIRST_CHUNK_GROUP) {
		drain_sketch_chunk(session, row, has_key ? &key : NULL);
		return;
	}
	counts.nr_buckets = 0;
	for (enum counter i = 0; i < NR_COUNTERS; i++)
		counts.count[i] = i < get_counter_count(tally->source) ? row->count[i] : 0;
	if (spec->timed)
		read_buckets(&counts, HIST_TIME, row->record.bucket_group * BUCKETS_PER_GROUP,
			     histograms->time, BUCKETS_PER_GROUP);
	if (spec->hist) {
		if (tally->source != SOURCE_BLOCK)
			read_buckets(&counts, HIST_GAP, 0, histograms->gap, LOG2_BUCKETS);
		read_buckets(&counts, HIST_SIZE, 0, histograms->size, LOG2_BUCKETS);
		if (tally->source == SOURCE_BLOCK)
			read_buckets(&counts, HIST_DEPTH, 0, histograms->gap, LOG2_BUCKETS);
	}
	if (tally->breakdown)
		read_breakdown(session, row, &counts);
	for (size_t i = 0; i < session->consumer_count; i++) {
		struct summary *summary = &session->consumers[i][tally->index];

		if (has_key)
			summary_add(summary, key, &counts);
		else
			summary_add_overflow(summary, &counts);
	}
	if (tally->slowest)
		drain_slowest(session, row, has_key ? &key : NULL);
}

/* Whether @row was counted before BPF had the verdict that rejects its cgroup. */
static bool has_rejected_owner(const struct session *session, const struct percpu_row *row)
{
	const struct tally_spec *spec = &session->config->tallies[row->record.tally];
	const struct interned_string *cgroup;

	if (!(session->config->owner_filtered & BIT(row->record.tally)))
		return false;
	cgroup = string_table_find(session->strings,
				   ((const __u64 *)row)[spec->key_offset + spec->nr_words - 1]);
	return cgroup &&
	       !(session->match_owner(session->match_owner_state, cgroup) & BIT(row->record.tally));
}

/* A row's slowest call may be on a file whose name was interned after the row was created. */
static void read_strings_ahead(struct drain *drain, size_t used)
{
	const struct store_layout *layout = &drain->session->config->store;

	for (size_t offset = layout->records;
	     offset < layout->records + used && offset <= layout->last_record;) {
		const union record *record = map_offset(drain, offset);

		if (record->tally == RECORD_STRING)
			string_table_add(drain->session->strings,
					 (const struct interned_string *)record);
		offset += (size_t)record->lines * CACHE_LINE;
	}
}

/* A string always precedes the rows whose keys refer to it. */
static void drain_records(struct drain *drain, size_t used)
{
	const struct store_layout *layout = &drain->session->config->store;

	for (size_t offset = layout->records;
	     offset < layout->records + used && offset <= layout->last_record;) {
		union record *record = map_offset(drain, offset);
		size_t size = (size_t)record->lines * CACHE_LINE;

		if (record->tally == RECORD_STRING)
			string_table_add(drain->session->strings,
					 (const struct interned_string *)record);
		else if (!has_rejected_owner(drain->session, (struct percpu_row *)record))
			drain_row(drain, (struct percpu_row *)record, false);
		memset(record, 0, size);
		offset += size;
	}
	string_table_expire(drain->session->strings);
}

static void drain_overflow_rows(struct drain *drain)
{
	const struct store_layout *layout = &drain->session->config->store;

	for (size_t offset = layout->overflow_rows; offset < layout->records;
	     offset += layout->overflow_row_size) {
		struct percpu_row *row = map_offset(drain, offset);

		if (!row->record.word)
			continue;
		drain_row(drain, row, true);
		memset(row, 0, layout->overflow_row_size);
	}
}

static void clear_index(struct drain *drain)
{
	size_t end = drain->session->config->store.overflow_rows;

	for (size_t offset = 0; offset < end; offset += WINDOW_SIZE)
		memset(map_offset(drain, offset), 0, MIN(end - offset, WINDOW_SIZE));
}

/* Converts @counts to the per-CPU row that the general program would have written. */
static void drain_count_only_row(struct drain *drain, __u32 syscall_index,
				 const struct count_only_rows *rows)
{
	const struct count_only_row *counts = &rows->of[syscall_index];
	const struct tally_spec *spec = drain->session->config->tallies;
	__u16 flags = drain->session->config->traits[syscall_index].flags;
	g_autofree struct percpu_row *row =
		check_allocation(calloc(spec->key_offset + 1, sizeof(__u64)));

	((__u64 *)row)[spec->key_offset] = syscall_index;
	row->count[COUNT_CALLS] = counts->calls;
	row->count[COUNT_ERRORS] = rows->errors[syscall_index];
	row->count[COUNT_BYTES_READ] = get_bytes_read(flags, counts->results);
	row->count[COUNT_BYTES_WRITTEN] = get_bytes_written(flags, counts->results);
	drain_row(drain, row, false);
}

static void drain_count_only_rows(struct drain *drain, __u32 generation)
{
	const struct bpf_map *map = drain->session->bpf->maps.count_only_rows;
	size_t cpus = drain->session->config->nr_cpus;
	struct count_only_rows *values = mmap_array(map), *rows = values + generation * cpus;

	for (size_t cpu = 0; cpu < cpus; cpu++)
		for (__u32 syscall_index = 0; syscall_index < SYSCALLS_PER_ABI; syscall_index++)
			if (rows[cpu].of[syscall_index].calls)
				drain_count_only_row(drain, syscall_index, &rows[cpu]);
	memset(rows, 0, cpus * sizeof(*rows));
	munmap_array(map, values);
}

static void drain_health(struct session *session, __u32 generation)
{
	const struct bpf_map *map = session->bpf->maps.health;
	size_t cpus = session->config->nr_cpus;
	struct health_counts *values = mmap_array(map), *counts = values + generation * cpus;

	for (size_t cpu = 0; cpu < cpus; cpu++)
		for_each_tally(tally, session->plan)
			for (enum health reason = 0; reason < NR_HEALTH; reason++)
				session_add_health(session, BIT(tally->index), reason,
						   counts[cpu].count[tally->index][reason]);
	memset(counts, 0, cpus * sizeof(*counts));
	munmap_array(map, values);
}

/*
 * The kernel waits for running programs after it has updated a map of maps, and from Linux 6.8
 * after a batch of updates, even an empty one. Only that leaves kprobes enabled: see
 * bpf/core/hook.h.
 */
static int wait_for_programs(const struct session *session)
{
	int fence = bpf_map__fd(session->bpf->maps.rcu_sync_outer);
	int post = bpf_map__fd(session->bpf->maps.rcu_sync_inner);
	__u32 zero = 0;

	if (session->config->uses_kprobes)
		return bpf_map_update_batch(fence, &zero, &post, &(__u32){ 0 }, NULL);
	return bpf_map_update_elem(fence, &zero, &post, BPF_ANY);
}

int flip_generation(struct session *session, __u32 *previous)
{
	*previous = session->state->generation;
	__atomic_store_n(&session->state->generation, !*previous, __ATOMIC_SEQ_CST);
	if (wait_for_programs(session))
		return report_errno(-errno, "cannot wait for running BPF programs");
	return 0;
}

int drain_generation(struct session *session, __u32 generation)
{
	struct drain drain = {
		.session = session,
		.base = (size_t)generation * bpf_map__value_size(session->bpf->maps.stores),
		.key = g_string_new(NULL),
		.buffer = g_string_new(NULL),
	};
	/* NOLINTNEXTLINE(*FixedAddressDereference): map_offset() exits on MAP_FAILED */
	struct store store = *(struct store *)map_offset(&drain, 0);

	if (session->count_only_fast_path)
		drain_count_only_rows(&drain, generation);
	if (store.used) {
		clear_index(&drain);
		if (session->config->slowest)
			read_strings_ahead(&drain, store.used);
		drain_records(&drain, store.used);
	}
	if (store.has_overflow)
		drain_overflow_rows(&drain);
	unmap_window(&drain);
	g_string_free(drain.key, true);
	g_string_free(drain.buffer, true);
	drain_health(session, generation);
	return 0;
}
