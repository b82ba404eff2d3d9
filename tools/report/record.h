/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * One summary of a log. Its keys, counters, health reasons and frame members are matched by name
 * against the tables that systally writes them from, so a new one needs no code here.
 */
#pragma once

#include "plan/keys.h"
#include "report/json_tree.h"
#include "report/time_range.h"
#include "summary/summary.h"

struct log_record {
	/* From g_intern_string(), so equal strings are equal pointers. */
	const char *name, *host;
	const char *run, *definition; /* NULL in a log of version 0.1.0 */

	struct time_range time;
	__u64 elapsed_ns, seq, slower_ns;
	bool final, recovered, partial;
	enum source source;

	enum key by[MAX_ROW_WORDS];
	size_t key_count;
	__u64 key_mask;	   /* BIT(KEY_...); a row's values are in the order of these bits */
	GPtrArray *rows;   /* of struct row */
	GPtrArray *scopes; /* the paths of --path and --fs in the definition */
	struct counts other, total;
	__u64 columns;	 /* BIT(index into columns[]) of those present */
	__u8 histograms; /* BIT(HIST_...) likewise */

	__u64 health[NR_HEALTH];
	struct in_flight in_flight;
	const struct json_node *root; /* for the other members */

	GString *key_buffer, *frame_buffer;
};

static_assert(NR_LOGGED_KEYS <= 64, "record.key_mask");

void record_init(struct log_record *record);
void record_free(struct log_record *record);

/* Before the first row of each summary. */
void record_reset(struct log_record *record);

/* Both return NULL, or why the summary is invalid. The rows come first. */
json_row_fn record_add_row;
const char *record_complete(struct log_record *record, const struct json_node *root);

/* Returns the index of @key among the values of a row, or -1. */
static inline int record_find_key(const struct log_record *record, enum key key)
{
	return record->key_mask & BIT(key) ?
		       __builtin_popcountll(record->key_mask & (BIT(key) - 1)) :
		       -1;
}

/* Returns NR_LOGGED_KEYS if there is no such key. */
enum key find_key_by_name(const char *name);
