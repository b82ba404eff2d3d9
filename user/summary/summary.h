/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One tally's rows, summed over an interval or since the start. It is all that formats read. */
#pragma once

#include <time.h>

#include "base/clock.h"
#include "summary/details.h"

/* A disk that a block tally saw. The summary owns the strings. */
struct device_info {
	char *name;
	char *model; /* or NULL */
	__u64 size_bytes;
};

/* Something that a reader of summed logs must know, such as a gap in them. */
struct note {
	const char *kind;
	char *text; /* the summary owns it */
	struct timespec start, end;
};

/* A syscall that has waited for a second or more. The summary owns the strings. */
struct in_flight_call {
	__u32 pid, tid;
	char *comm, *syscall;
	char *file, *wchan; /* or NULL */
	__u64 age_ns;
	bool age_is_lower_bound;
};

/* A filesystem that a row shows by its device, and a container that has it mounted. */
struct container_mount {
	unsigned int major, minor;
	char *container; /* sanitised; the summary owns it */
};

struct summary {
	const struct tally *tally;
	/*
	 * A cumulative summary is never reset, and its counters only increase: see series.h. Any
	 * other summary evicts its lightest rows to @other.
	 */
	bool cumulative;
	size_t scrape_bytes; /* the limit on the text of a cumulative one's rows, or 0 */

	/*
	 * An open-addressed hash table. A GHashTable would take two lookups for each addition,
	 * since a row moves as it grows, and could not be scanned with prefetch_row().
	 */
	struct row **slots;
	size_t nr_slots, nr_stored;
	__u64 hash_seed; /* unpredictable, so that nobody can choose names that collide */
	bool has_evicted;
	bool has_keyless_overflow; /* any row may have lost those calls */
	float evicted_weight;	   /* the largest weight of an evicted row */
	__u32 closed_seconds;	   /* time of the last summary_close(), on CLOCK_MONOTONIC */

	__u64 seq;
	struct timespec start, end; /* wall clock */
	__u64 start_ns, end_ns;	    /* get_monotonic_ns() */
	bool final;
	const char *run_id; /* or NULL if it has no single run */
	bool recovered;	    /* it is written to a checkpoint */
	bool keys_withheld; /* its tally has private keys, and this copy shows none */

	struct counts other;
	struct counts total;
	__u64 health[NR_HEALTH];
	struct summary_details details;

	/* Set by summary_close(). */
	struct row **rows; /* sorted; see summary_get_row() */
	size_t nr_rows;

	/* Set by the components, just before it is written. */
	struct in_flight in_flight;
	__u64 missing_scopes; /* BIT(index into tally->scopes) for those that are absent now */
	struct in_flight_call *in_flight_calls; /* oldest first */
	size_t nr_in_flight_calls;
	struct device_info *devices; /* of a block tally */
	size_t nr_devices;
	__u64 working_set_bytes;		  /* likewise */
	struct container_mount *container_mounts; /* only for a table */
	size_t nr_container_mounts;

	/* Set only in a summary that was summed from logs. */
	const char *host;
	bool working_set_is_unknown;
	struct note *notes;
	size_t nr_notes;
};

void summary_init(struct summary *summary, const struct tally *tally, bool cumulative);
void summary_free(struct summary *summary);
void summary_clear_in_flight_calls(struct summary *summary);

void summary_add(struct summary *summary, struct packed_key key, const struct counts *counts);

/* Packs a new key for a row into @key and returns true, or returns false to leave the row alone. */
typedef bool rekey_fn(void *context, const struct tally *tally, const struct row *row,
		      GString *key);

/* Changes the keys of an open summary's rows, and merges those that become equal. */
void summary_rekey(struct summary *summary, rekey_fn *rekey, void *context);

bool summary_has_key(const struct summary *summary, struct packed_key key);

/* Adds @counts, whose key is lost, to other and to HEALTH_OVERFLOWED. */
void summary_add_overflow(struct summary *summary, const struct counts *counts);

/* Returns NULL if no row has @key. */
const struct row *summary_find_row(const struct summary *summary, struct packed_key key);

void summary_clear_notes(struct summary *summary);

/* @amount per second of the summary's elapsed time. */
static inline double summary_get_rate(const struct summary *summary, sum_t amount)
{
	return (double)amount * NS_PER_SEC / (double)MAX(summary->end_ns - summary->start_ns, 1);
}

/* Ends the summary at the time of the last drain, sorts its rows, and applies the limits. */
void summary_close(struct summary *summary);

/* After it has been written: starts the next interval, or lets a cumulative one go on. */
void summary_reopen(struct summary *summary);

/* Whether some calls with @row's key may have been counted in other. */
static inline bool summary_row_is_lower_bound(const struct summary *summary, const struct row *row)
{
	return row->is_lower_bound || summary->has_keyless_overflow;
}

/* Instead, after a checkpoint: restores @before, a shallow copy from before summary_close(). */
void summary_undo_close(struct summary *summary, const struct summary *before);

/* Whether the next report of this closed summary starts from zero. */
static inline bool summary_ends_interval(const struct summary *summary)
{
	return !summary->cumulative && !summary->recovered;
}

bool summary_is_partial(const struct summary *summary);

/* The cause, the effect and the remedy of each reason that it is partial. A new string. */
char *summary_format_health(const struct summary *summary);

/* For series.c. @counts are in the total already. A dropped row's slot needs a rehash. */
void summary_move_to_other(struct summary *summary, const struct counts *counts);
void summary_drop_row(struct summary *summary, struct row **slot);

extern const char *const health_names[NR_HEALTH];

/*
 * Rows are scattered over the heap, so a pass over them is bound by cache misses. Unless this is
 * inlined, GCC removes the call as having no effect.
 */
static __always_inline void prefetch_row(struct row *const *rows, size_t index, size_t count)
{
	const size_t distance = 16;

	if (index + distance < count && rows[index + distance]) {
		__builtin_prefetch(rows[index + distance]);
		__builtin_prefetch((const char *)rows[index + distance] + CACHE_LINE);
	}
}

static inline const struct row *summary_get_row(const struct summary *summary, size_t index)
{
	prefetch_row(summary->rows, index, summary->nr_rows);
	return summary->rows[index];
}

/* Every stored row, unordered. After summary_close(), some may be in other too. */
#define for_each_stored_row(row, summary)                             \
	for (struct row **slot_ = (summary)->slots, *row;             \
	     slot_ < (summary)->slots + (summary)->nr_slots; slot_++) \
		if ((row = *slot_))
