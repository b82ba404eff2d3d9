/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The last stage of every source: adds an event to its row in each tally. */
#pragma once

#include "core/percpu_row.h"
#include "file/file.h"
#include "path/resolve.h"

/*
 * Matches @event against the scope of @tally, and sets the keys that depend on the match. Returns
 * the operands in scope, as BIT(OPERAND_...), or 0. It is always a constant, and so is inlined.
 */
typedef __u32 (*match_fn)(struct event *event, __u32 tally);

#define ALL_OPERANDS (BIT(OPERAND_FILE) | BIT(OPERAND_FROM))

static __always_inline void update_max(__u64 *maximum, __u64 value)
{
	if (unlikely(value > *maximum))
		*maximum = value;
}

static __always_inline void add_to_histogram(__u32 *buckets, __u64 value)
{
	__u64 bucket;

	barrier_var(value);
	bucket = likely(value < SHORT_DURATION_NS) ? config.short_log2_buckets[value] :
						     get_log2_bucket(value);
	barrier_var(bucket);
	if (bucket < LOG2_BUCKETS)
		buckets[bucket]++;
}

static __always_inline void add_times(struct percpu_row *row, const struct event *event,
				      __u32 tally, enum source source)
{
	__u64 ns = event->duration_ns;
	__u64 sums = row->count[COUNT_TIME] += ns;

	row->count[COUNT_TIMED]++;
	update_max(&row->count[COUNT_MIN], ~ns);
	update_max(&row->count[COUNT_MAX], ns);
	get_histograms(row, source)->time[mask_index(event->time_bucket, BUCKETS_PER_GROUP)]++;

	if (source == SOURCE_SYSCALL) {
		sums |= row->count[COUNT_GAP] += event->gap_ns[tally];
		if (config.tallies[tally].hist)
			add_to_histogram(get_histograms(row, source)->gap, event->gap_ns[tally]);
	}
	close_row_on_overflow(row, sums);
}

static __always_inline void add_values(struct percpu_row *row, const struct event *event,
				       __u32 tally, enum source source, __u32 operand_mask)
{
	row->count[COUNT_BYTES_READ] +=
		operand_mask & BIT(OPERAND_FROM) ? EVENT_VALUE(event, BYTES_READ) : 0;
	row->count[COUNT_BYTES_WRITTEN] +=
		operand_mask & BIT(OPERAND_FILE) ? EVENT_VALUE(event, BYTES_WRITTEN) : 0;
#pragma unroll
	for (__u32 i = COUNT_BYTES_WRITTEN + 1; i < get_counter_count(source); i++) {
		if (is_min_max(i))
			update_max(&row->count[i], event->values[i - FIRST_VALUE_COUNTER]);
		else
			row->count[i] += event->values[i - FIRST_VALUE_COUNTER];
	}
	/* The other values have 32 bits. */
	close_row_on_overflow(row,
			      row->count[COUNT_ADDRESS_SPACE] | row->count[COUNT_SLEEP_REQUESTED]);
	if (config.tallies[tally].hist && event->size != NO_SIZE)
		add_to_histogram(get_histograms(row, source)->size, event->size);
	if (source == SOURCE_BLOCK && config.tallies[tally].hist && EVENT_VALUE(event, DEPTH_MAX))
		add_to_histogram(get_histograms(row, source)->gap, EVENT_VALUE(event, DEPTH_MAX));
}

static __always_inline void add_breakdown(struct breakdown *sum, const struct breakdown *addend,
					  enum source source)
{
	if (source == SOURCE_BLOCK) {
		sum->queue_ns += addend->queue_ns;
		return;
	}
	sum->blocked_ns += addend->blocked_ns;
	sum->runqueue_ns += addend->runqueue_ns;
	sum->blocked_calls += addend->blocked_calls;
	sum->disk_read_bytes += addend->disk_read_bytes;
}

static __always_inline void update_slowest(struct slowest_record *slowest,
					   const struct event *event)
{
	if (likely(event->duration_ns <= slowest->duration_ns && slowest->end_ns))
		return;
	slowest->duration_ns = event->duration_ns;
	slowest->end_ns = bpf_ktime_get_ns();
	slowest->pid = event->key[WORD_PID];
	slowest->comm[0] = event->key[WORD_COMM];
	slowest->comm[1] = event->key[LAST_WORD_COMM];
	slowest->file = event->key[WORD_FILE];
}

static __always_inline void add_distinct_items(struct event *event, __u32 tally, enum source source,
					       __u32 operand_mask)
{
	const struct resolved_path *file = &event->resolved[OPERAND_FILE];
	const struct resolved_path *from = &event->resolved[OPERAND_FROM];

	if (operand_mask & BIT(OPERAND_FILE) && file->identity && file->named)
		add_to_row_sketch(event, tally, ROW_SKETCH_FILES, file->identity, 1);
	if (source == SOURCE_BLOCK)
		add_to_row_sketch(event, tally, ROW_SKETCH_BLOCKS, event->first_block,
				  event->block_count);
	else if (operand_mask & BIT(OPERAND_FROM) && from->identity && from->named)
		add_to_row_sketch(event, tally, ROW_SKETCH_FILES, from->identity, 1);
}

static __always_inline void add_details(struct percpu_row *row, struct event *event, __u32 tally,
					enum source source, __u32 operand_mask)
{
	struct row_extension *extension =
		(void *)((__u64 *)row + config.tallies[tally].extension_offset);

	if (event->timed && event->calls) {
		if (config.breakdown & BIT(tally))
			add_breakdown(&extension->breakdown, &event->breakdown, source);
		if (config.slowest & BIT(tally))
			update_slowest(&extension->slowest, event);
	}
	if (config.distinct & BIT(tally))
		add_distinct_items(event, tally, source, operand_mask);
}

static __always_inline void add_to_row(struct event *event, struct store *store, __u32 tally,
				       enum source source, __u32 operand_mask)
{
	bool timed = config.tallies[tally].timed && event->timed;
	struct percpu_row *row =
		find_row(event, store, tally, timed ? event->time_bucket / BUCKETS_PER_GROUP : 0);
	__u64 calls = source == SOURCE_SYSCALL ? 1 : event->calls;

	if (!row)
		return;
	row->count[COUNT_CALLS] += calls;
	if (timed && likely(calls))
		add_times(row, event, tally, source);
	if (unlikely(event->error))
		row->count[event->outcome == OUTCOME_ERROR ? COUNT_ERRORS : COUNT_INTERRUPTED] +=
			calls;
	if (event->has_values)
		add_values(row, event, tally, source, operand_mask);
	if (IS_FULL_OBJECT && config.tallies[tally].has_details)
		add_details(row, event, tally, source, operand_mask);
}

/* For bytes of a call that another row has counted. */
static __always_inline void add_bytes_to_row(struct event *event, struct store *store, __u32 tally,
					     __u64 read, __u64 written)
{
	struct percpu_row *row = find_row(event, store, tally, 0);

	if (!row)
		return;
	row->count[COUNT_BYTES_READ] += read;
	row->count[COUNT_BYTES_WRITTEN] += written;
}

/* Whether @event read one file and wrote another, which @tally may keep in different rows. */
static __always_inline bool is_split_transfer(const struct event *event, __u32 tally,
					      __u32 operand_mask)
{
	return config.splits_transfers & BIT(tally) && event->has_values &&
	       unlikely(EVENT_VALUE(event, BYTES_READ) && EVENT_VALUE(event, BYTES_WRITTEN)) &&
	       operand_mask == ALL_OPERANDS;
}

static __always_inline void add_transfer_source(struct event *event, struct store *store,
						__u32 tally)
{
	set_path_keys(event, tally, &event->resolved[OPERAND_FROM]);
	event->key[WORD_FD] = event->source_fd_key;
	event->key[WORD_TYPE] = event->file_keys.types[OPERAND_FROM];
	add_bytes_to_row(event, store, tally, EVENT_VALUE(event, BYTES_READ), 0);
	if (IS_FULL_OBJECT && config.distinct & BIT(tally))
		add_distinct_items(event, tally, SOURCE_SYSCALL, BIT(OPERAND_FROM));
}

/* The match_fn of a source whose only post-scope keys are the BY_PATH and BY_FILE ones. */
static __always_inline __u32 match_scope(struct event *event, __u32 tally)
{
	__u32 operand_mask =
		config.needs_path & BIT(tally) ? match_tally_scope(event, tally) : ALL_OPERANDS;

	return config.file.inspected & BIT(tally) ? match_tally_type(event, tally, operand_mask) :
						    operand_mask;
}

static __always_inline void count_in_tally(struct event *event, struct store *store, __u32 tally,
					   enum source source, match_fn match)
{
	__u32 operand_mask = ALL_OPERANDS;
	bool is_split;

	if (!(config.by_source[source] & BIT(tally)) || !(READ_ONCE(event->tallies) & BIT(tally)))
		return;
	if (match && config.tallies[tally].needs_arguments) {
		operand_mask = match(event, tally);
		if (!operand_mask) {
			event->tallies &= ~BIT(tally);
			return;
		}
	}
	is_split = match && source != SOURCE_BLOCK && is_split_transfer(event, tally, operand_mask);
	add_to_row(event, store, tally, source, is_split ? BIT(OPERAND_FILE) : operand_mask);
	if (is_split)
		add_transfer_source(event, store, tally);
}

/* @match is NULL if event->tallies has been filtered by scope already, and the keys are set. */
static __always_inline void count_in_tallies(struct event *event, enum source source,
					     match_fn match)
{
	struct store *store = get_store(event);

	if (!store)
		return;
	if (config.keyed[KEY_ERRNO])
		event->key[WORD_ERRNO] = event->error ?: KEY_NULL;
	for_each_index(tally, config.nr_tallies,
		       count_in_tally(event, store, tally, source, match));
	if (unlikely(event->health_flags))
		record_event_health(event);
}

/* Counts @event in each of its tallies whose scope contains it. */
static __always_inline void count_event(struct event *event, enum source source)
{
	count_in_tallies(event, source, match_scope);
}
