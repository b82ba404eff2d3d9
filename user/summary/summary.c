// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <endian.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "hash.h"
#include "summary/series.h"

#define INITIAL_SLOTS 64
#define SPARE_ROWS    1024 /* beyond --max-rows, so that rows are evicted in batches */
#define IDLE_SECONDS  600  /* the time of many scrapes */

/* clang-format off */
const char *const health_names[NR_HEALTH] = {
#define X(id, name, ...) name,
	HEALTH_REASONS(X)
#undef X
};

static const struct health_text {
	const char *cause;
	const char *effect; /* NULL if no figure can be wrong */
	const char *remedy;
} health_texts[NR_HEALTH] = {
#define X(id, name, cause, effect, remedy) { cause, effect, remedy },
	HEALTH_REASONS(X)
#undef X
};
/* clang-format on */

struct ranked_row {
	sum_t weight;
	__u64 key_prefix; /* breaks most ties without a cache miss on the row */
	struct row **slot;
};

static size_t hash_key(const struct summary *summary, struct packed_key key)
{
	__u64 hash = summary->hash_seed;

	for (size_t offset = 0; offset < key.size; offset += sizeof(__u64)) {
		__u64 word = 0;

		memcpy(&word, (const char *)key.bytes + offset,
		       MIN(key.size - offset, sizeof(word)));
		hash = hash_word(hash, word);
	}
	return hash_word(hash, key.size);
}

/* Returns the slot that holds @key, or the empty one where it belongs. */
static struct row **find_slot(const struct summary *summary, struct packed_key key)
{
	for (size_t index = hash_key(summary, key);; index++) {
		struct row **slot = &summary->slots[index & (summary->nr_slots - 1)];

		if (!*slot || !key_compare(row_get_key(*slot), key))
			return slot;
	}
}

const struct row *summary_find_row(const struct summary *summary, struct packed_key key)
{
	return *find_slot(summary, key);
}

/* Must also follow summary_drop_row(), which leaves gaps in probe sequences. */
static void rehash(struct summary *summary, size_t nr_slots)
{
	g_autofree struct row **old = summary->slots;
	size_t nr_old = summary->nr_slots;

	summary->slots = g_new0(struct row *, nr_slots);
	summary->nr_slots = nr_slots;
	for (size_t i = 0; i < nr_old; i++) {
		size_t index;

		prefetch_row(old, i, nr_old);
		if (!old[i])
			continue;
		for (index = hash_key(summary, row_get_key(old[i]));
		     summary->slots[index & (nr_slots - 1)];)
			index++;
		summary->slots[index & (nr_slots - 1)] = old[i];
	}
}

void summary_drop_row(struct summary *summary, struct row **slot)
{
	evict_row_details(summary, *slot);
	free(*slot);
	*slot = NULL;
	summary->nr_stored--;
}

void summary_init(struct summary *summary, const struct tally *tally, bool cumulative)
{
	*summary = (struct summary){
		.tally = tally,
		.cumulative = cumulative,
		.seq = 1,
		.start_ns = get_monotonic_ns(),
		.hash_seed = get_monotonic_ns(),
	};
	rehash(summary, INITIAL_SLOTS);
	clock_gettime(CLOCK_REALTIME, &summary->start);
}

void summary_clear_in_flight_calls(struct summary *summary)
{
	for (size_t i = 0; i < summary->nr_in_flight_calls; i++) {
		free(summary->in_flight_calls[i].comm);
		free(summary->in_flight_calls[i].syscall);
		free(summary->in_flight_calls[i].file);
		free(summary->in_flight_calls[i].wchan);
	}
	g_clear_pointer(&summary->in_flight_calls, free);
	summary->nr_in_flight_calls = 0;
}

/* Frees what summary_close() and the components set. */
static void free_closed_state(struct summary *summary)
{
	for (size_t i = 0; i < summary->nr_devices; i++) {
		free(summary->devices[i].name);
		free(summary->devices[i].model);
	}
	summary_clear_in_flight_calls(summary);
	while (summary->nr_container_mounts)
		free(summary->container_mounts[--summary->nr_container_mounts].container);
	g_clear_pointer(&summary->container_mounts, free);
	g_clear_pointer(&summary->devices, free);
	g_clear_pointer(&summary->rows, free);
	summary->nr_devices = summary->nr_rows = 0;
}

void summary_clear_notes(struct summary *summary)
{
	while (summary->nr_notes)
		free(summary->notes[--summary->nr_notes].text);
	g_clear_pointer(&summary->notes, free);
}

void summary_free(struct summary *summary)
{
	summary_clear_notes(summary);
	for_each_stored_row(row, summary)
		free(row);
	free(summary->slots);
	free_summary_details(&summary->details);
	free_closed_state(summary);
}

static int compare_weights_descending(const void *left, const void *right)
{
	const struct ranked_row *a = left, *b = right;

	if (a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	if (a->key_prefix != b->key_prefix)
		return a->key_prefix < b->key_prefix ? -1 : 1;
	return key_compare(row_get_key(*a->slot), row_get_key(*b->slot));
}

static struct ranked_row *rank_rows(const struct summary *summary, const struct column *column,
				    bool with_credit)
{
	struct ranked_row *ranks = g_new0(struct ranked_row, summary->nr_stored + 1);
	struct ranked_row *rank = ranks;
	struct counts counts;

	for (size_t i = 0; i < summary->nr_slots; i++) {
		struct row **slot = &summary->slots[i];
		struct packed_key key;

		prefetch_row(summary->slots, i, summary->nr_slots);
		if (!*slot)
			continue;
		rank->slot = slot;
		key = row_get_key(*slot);
		memcpy(&rank->key_prefix, key.bytes, MIN(key.size, sizeof(__u64)));
		rank->key_prefix = be64toh(rank->key_prefix);
		get_column_value(column, row_get_counts(*slot, &counts), &rank->weight);
		rank->weight += with_credit ? (sum_t)(*slot)->credit : 0;
		rank++;
	}
	qsort(ranks, rank - ranks, sizeof(*ranks), compare_weights_descending);
	return ranks;
}

void summary_move_to_other(struct summary *summary, const struct counts *counts)
{
	counts_add(&summary->other, counts);
	summary->health[HEALTH_OVERFLOWED] += counts->count[COUNT_CALLS];
}

/*
 * The Space-Saving algorithm of Metwally, Agrawal and El Abbadi, in batches. A new row is credited
 * with the weight of the heaviest one evicted, so a heavy key gets a row however late or slowly
 * it arrives. The credit affects only the ranking, never a count. A minimum, maximum or percentile
 * does not accumulate, and gets no credit.
 */
static void evict_lightest(struct summary *summary)
{
	const struct column *by = &columns[summary->tally->sort];
	g_autofree struct ranked_row *ranks = NULL;
	size_t keep = summary->tally->max_rows;
	struct counts counts;

	if (by->traits & IS_DISTINCT)
		update_distinct_counts(summary);
	ranks = rank_rows(summary, by, !(by->traits & IS_MIN_MAX));
	summary->evicted_weight = (float)ranks[keep].weight;
	for (size_t i = summary->nr_stored; i-- > keep;) {
		summary_move_to_other(summary, row_get_counts(*ranks[i].slot, &counts));
		summary_drop_row(summary, ranks[i].slot);
	}
}

static void reserve_slot(struct summary *summary)
{
	size_t limit = summary->tally->max_rows;

	if (summary->nr_stored >= limit + limit / 8 + SPARE_ROWS) {
		/* Candidates must survive even when --max-rows rows are exported. */
		if (summary->cumulative)
			series_evict(summary, limit + SPARE_ROWS / 2);
		else
			evict_lightest(summary);
		summary->has_evicted = true;
		rehash(summary, summary->nr_slots);
	} else if (summary->nr_stored >= summary->nr_slots / 8 * 5) {
		rehash(summary, summary->nr_slots * 2);
	}
}

bool summary_has_key(const struct summary *summary, struct packed_key key)
{
	return *find_slot(summary, key);
}

void summary_add_overflow(struct summary *summary, const struct counts *counts)
{
	counts_add(&summary->total, counts);
	summary_move_to_other(summary, counts);
	summary->has_keyless_overflow = true;
}

void summary_add(struct summary *summary, struct packed_key key, const struct counts *counts)
{
	struct row **slot = find_slot(summary, key);

	counts_add(&summary->total, counts);
	if (!*slot) {
		reserve_slot(summary);
		slot = find_slot(summary, key);
		*slot = row_add(NULL, key, counts);
		(*slot)->credit = summary->evicted_weight;
		(*slot)->is_lower_bound = summary->has_evicted;
		summary->nr_stored++;
	} else if ((*slot)->state == SERIES_SUSPENDED) {
		summary_move_to_other(summary, counts);
		(*slot)->is_lower_bound = true;
	} else {
		*slot = row_add(*slot, key, counts);
	}
	(*slot)->updated_seconds = summary->end_ns / NS_PER_SEC;
	if (summary->cumulative)
		series_add_weight(summary, *slot, counts);
}

void summary_rekey(struct summary *summary, rekey_fn *rekey, void *context)
{
	g_autofree struct row **old = summary->slots;
	g_autoptr(GString) key = g_string_new(NULL);
	struct counts counts;

	summary->slots = g_new0(struct row *, summary->nr_slots);
	summary->nr_stored = 0;
	for (size_t i = 0; i < summary->nr_slots; i++) {
		g_autofree struct row *row = old[i];
		struct packed_key packed;
		struct row **slot;

		if (!row)
			continue;
		g_string_truncate(key, 0);
		packed = rekey(context, summary->tally, row, key) ? get_packed_key(key) :
								    row_get_key(row);
		rekey_row_details(summary, row_get_key(row), packed);
		slot = find_slot(summary, packed);
		summary->nr_stored += !*slot;
		*slot = row_add(*slot, packed, row_get_counts(row, &counts));
		(*slot)->credit = row->credit;
		(*slot)->updated_seconds = row->updated_seconds;
	}
}

/*
 * A row expires only after its last count has been written, and just before a report. So it is
 * absent from at least one report, and if its key returns, a scraper sees a new series.
 */
static void expire_idle_rows(struct summary *summary)
{
	__u64 now = summary->end_ns / NS_PER_SEC;
	size_t previous_count = summary->nr_stored;

	for (struct row **slot = summary->slots; slot < summary->slots + summary->nr_slots; slot++)
		if (*slot && (*slot)->updated_seconds < summary->closed_seconds &&
		    now - (*slot)->updated_seconds > IDLE_SECONDS)
			summary_drop_row(summary, slot);
	if (summary->nr_stored < previous_count)
		rehash(summary, summary->nr_slots);
}

void summary_close(struct summary *summary)
{
	const struct tally *tally = summary->tally;
	g_autofree struct ranked_row *ranks = NULL;
	struct counts counts;

	if (summary->cumulative) {
		expire_idle_rows(summary);
		series_select(summary);
		summary->closed_seconds = summary->end_ns / NS_PER_SEC;
	}
	update_distinct_counts(summary);
	ranks = rank_rows(summary, &columns[tally->sort], false);
	summary->rows = g_new0(struct row *, summary->nr_stored + 1);
	for (size_t i = 0; i < summary->nr_stored; i++) {
		struct row *row = *ranks[i].slot;

		if (summary->cumulative && !row->is_shown)
			continue;
		if (i >= tally->max_rows && !summary->cumulative)
			summary_move_to_other(summary, row_get_counts(row, &counts));
		else if (tally->top && i >= tally->top && !summary->cumulative)
			counts_add(&summary->other, row_get_counts(row, &counts));
		else
			summary->rows[summary->nr_rows++] = row;
	}
	close_other_details(summary);
}

void summary_reopen(struct summary *summary)
{
	struct summary old;

	summary->seq++;
	if (summary->cumulative) {
		free_closed_state(summary);
		return;
	}
	old = *summary;
	summary_init(summary, old.tally, false);
	summary->seq = old.seq;
	summary->start = old.end;
	summary->start_ns = old.end_ns;
	summary_free(&old);
}

void summary_undo_close(struct summary *summary, const struct summary *before)
{
	free_closed_state(summary);
	*summary = *before;
}

static bool makes_partial(const struct summary *summary, enum health reason)
{
	return summary->health[reason] && health_texts[reason].effect;
}

bool summary_is_partial(const struct summary *summary)
{
	for (enum health reason = 0; reason < NR_HEALTH; reason++)
		if (makes_partial(summary, reason))
			return true;
	return false;
}

static struct health_text get_health_text(const struct tally *tally, enum health reason)
{
	if (tally->source == SOURCE_BLOCK && reason == HEALTH_UNREADABLE)
		return (struct health_text){ "requests had no known file",
					     "they have a null file and no --path matches them",
					     "select with --fs or --device" };
	return health_texts[reason];
}

char *summary_format_health(const struct summary *summary)
{
	GString *line = g_string_new(NULL);

	for (enum health reason = 0; reason < NR_HEALTH; reason++) {
		struct health_text text = get_health_text(summary->tally, reason);

		if (makes_partial(summary, reason))
			g_string_append_printf(
				line, "%s%s %s, so %s: %s", line->len ? "; " : "",
				format_with_unit(summary->health[reason], UNIT_COUNT).text,
				text.cause, text.effect, text.remedy);
	}
	return g_string_free(line, false);
}
