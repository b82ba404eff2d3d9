/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The sum of some summaries of one tally: a whole window, or one step of a time series. */
#pragma once

#include "report/coverage.h"
#include "report/options.h"

/* How many of a period's intervals had some property, and when. */
struct occurrences {
	__u64 count;
	struct time_range time;
};

struct period {
	__s64 index; /* orders the periods of a series */
	struct summary summary;
	GHashTable *hosts; /* a struct host_total for each */

	struct occurrences intervals, partial, recovered;
	const char *definition; /* NULL unless all intervals have the same */
	__u64 slower_ns;	/* likewise, or 0 */
	__u64 columns;		/* those that every interval has */
	__u8 histograms;	/* likewise */
	__u64 ungrouped_calls;	/* of intervals that lack a key of -b; they are in other */
	__u64 unfiltered_calls; /* that --where could not be applied to; they are left out */
	GArray *logged_notes;	/* of struct note, if the log is itself a report */
};

struct period *period_new(const struct tally *tally, __s64 index);
void period_free(void *pointer);

/* BIT(index into columns[]) of the distinct counts. Two of them have no known sum. */
__u64 get_distinct_columns(void);

/* Whether @record has every key of -b and --where. */
bool can_apply_options(const struct options *options, const struct log_record *record);

/* Adds the rows of @record that --where selects, and sets @added to their sum. */
void period_add(struct period *period, const struct options *options,
		const struct log_record *record, struct counts *added);

/*
 * Sets the times, host and notes of period->summary. It may be called again after more additions.
 * @notes are those of @coverage that belong to this period.
 */
void period_describe(struct period *period, const struct coverage *coverage,
		     const struct note *notes, size_t note_count);
