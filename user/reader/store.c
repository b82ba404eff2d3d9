// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Lays out the store, and has it drained when it fills. */
#include <poll.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/loop.h"
#include "plan/keys.h"
#include "plan/patterns.h"
#include "reader/session.h"
#include "reader/string_table.h"

#define LOW_CARDINALITY_ROWS 2048 /* enough for keys that are all LOW_CARDINALITY */
#define KEY_BYTES	     48 /* allowed per row for its key and strings, on top of its counts */
#define STACK_BYTES	     1024 /* instead, for stacks, which are larger still as snapshots */
#define BYTES_PER_CPU	     (128 * 1024UL) /* since each CPU has its own part of a busy row */
#define MAX_RECORDS_SIZE     (384UL << 20)  /* the verifier allows offsets below 512 MiB */

struct store_state {
	struct session *session;
	struct ring_buffer *drain_wakeup;
};

static bool has_low_cardinality(const struct tally *tally)
{
	for (size_t i = 0; i < tally->nr_keys; i++)
		if (!(keys[tally->keys[i]].traits & LOW_CARDINALITY))
			return false;
	return !tally_filters_owners(tally) && !tally->slowest && !tally->distinct;
}

/* Returns the size of a per-CPU row. */
static size_t lay_out_percpu_row(struct tally_spec *spec, const struct tally *tally)
{
	size_t counts =
		sizeof(struct percpu_row) + get_counter_count(tally->source) * sizeof(__u64);
	union record record = { .tally = tally->index };
	size_t size;

	for (size_t i = 0; i < tally->nr_keys; i++) {
		const struct key_info *key = &keys[tally->keys[i]];

		for (__u8 word = 0; word < key->nr_words; word++)
			spec->words[spec->nr_words++] = key->first_word + word;
	}
	if (tally_filters_owners(tally))
		spec->words[spec->nr_words++] = WORD_CGROUP;
	if (!spec->nr_words)
		spec->words[spec->nr_words++] = WORD_NONE;

	if (spec->timed || spec->hist)
		counts += spec->hist ? sizeof(struct histograms) : offsetof(struct histograms, gap);
	spec->key_offset = counts / sizeof(__u64);
	size = (spec->key_offset + spec->nr_words) * sizeof(__u64);
	if (tally->breakdown || tally->slowest) {
		spec->extension_offset = size / sizeof(__u64);
		size += sizeof(struct row_extension);
	}
	record.lines = howmany(size, CACHE_LINE);
	spec->record = record.word;
	return (size_t)record.lines * CACHE_LINE;
}

/* The tallies share the records, sized for the largest. Returns a generation's size. */
static size_t lay_out_store(struct config *config, const struct plan *plan)
{
	struct store_layout *layout = &config->store;
	size_t cpus = libbpf_num_possible_cpus();
	size_t records = 0, entries = 1024, size;

	for_each_tally(tally, plan) {
		struct tally_spec *spec = &config->tallies[tally->index];
		size_t rows = has_low_cardinality(tally) ? LOW_CARDINALITY_ROWS :
							   MAX(tally->max_rows, DEFAULT_MAX_ROWS);
		size_t row_size = lay_out_percpu_row(spec, tally);
		size_t key = config->keyed[KEY_STACK] & BIT(tally->index) ? STACK_BYTES : KEY_BYTES;

		layout->overflow_row_size = MAX(layout->overflow_row_size, row_size);
		records = MAX(records, rows * (spec->key_offset * sizeof(__u64) + key));
	}
	records = MIN(records + cpus * BYTES_PER_CPU, MAX_RECORDS_SIZE);
	while (entries < records / 160)
		entries *= 2;

	layout->index_mask = entries - 1;
	layout->overflow_rows = sizeof(struct store) + entries * sizeof(__u64);
	layout->records = layout->overflow_rows + cpus * OVERFLOW_CONTEXTS * plan->nr_tallies *
							  NR_BUCKET_GROUPS *
							  layout->overflow_row_size;
	layout->records_limit = records;
	layout->strings_limit = records - records / 8;
	size = roundup(layout->records + records + MAX_RECORD_SIZE, config->page_size);
	layout->last_record = size - MAX_RECORD_SIZE;

	for_each_tally(tally, plan)
		config->tallies[tally->index].limit =
			get_key_traits(tally) & IS_INTERNED || tally_filters_owners(tally) ?
				layout->strings_limit :
				layout->records_limit;
	return size;
}

static void *store_create(struct session *session)
{
	struct store_state *store = g_new0(struct store_state, 1);

	store->session = session;
	session->strings = string_table_new();
	return store;
}

static int store_configure(void *state)
{
	struct session *session = ((struct store_state *)state)->session;
	struct systally_bpf *bpf = session->bpf;

	for (__u64 ns = 0; ns < SHORT_DURATION_NS; ns++) {
		session->config->short_buckets[ns] = get_time_bucket(ns);
		session->config->short_log2_buckets[ns] = get_log2_bucket(ns);
	}

	enable_map(bpf->maps.events);
	enable_map(bpf->maps.stores);
	enable_map(bpf->maps.health);
	bpf_map__set_max_entries(bpf->maps.health, 2 * session->config->nr_cpus);
	enable_map(bpf->maps.drain_wakeup);
	enable_map(bpf->maps.rcu_sync_outer);
	enable_map(bpf->maps.rcu_sync_inner);
	bpf_map__set_value_size(bpf->maps.stores, lay_out_store(session->config, session->plan));
	bpf_map__set_max_entries(bpf->maps.drain_wakeup, session->config->page_size);
	return 0;
}

/* Stops ring_buffer__consume() with -EAGAIN if @generation has not been drained since. */
static int check_wakeup_record(void *context, void *generation, size_t size)
{
	const struct session *session = context;

	return *(const __u32 *)generation == session->state->generation ? -EAGAIN : 0;
}

/* One drain per call, so that a flood cannot starve the loop's timers and signals. */
static int handle_drain_wakeup(void *state)
{
	const struct store_state *store = state;

	if (ring_buffer__consume(store->drain_wakeup) != -EAGAIN)
		return 0;
	return session_drain(store->session);
}

static int store_start(void *state)
{
	struct store_state *store = state;
	struct session *session = store->session;
	int fd = bpf_map__fd(session->bpf->maps.drain_wakeup);

	session->state->drain_watermark = session->config->store.strings_limit / 2;
	store->drain_wakeup = ring_buffer__new(fd, check_wakeup_record, session, NULL);
	if (!store->drain_wakeup)
		return report_errno(-errno, "cannot map the ring buffer drain_wakeup");
	loop_watch(session->loop, fd, POLLIN, handle_drain_wakeup, store);
	return 0;
}

static void store_destroy(void *state)
{
	struct store_state *store = state;

	ring_buffer__free(store->drain_wakeup);
	string_table_free(store->session->strings);
	free(store);
}

const struct component_ops store_component = {
	.create = store_create,
	.configure = store_configure,
	.start = store_start,
	.destroy = store_destroy,
};
