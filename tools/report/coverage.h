/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The time that the logs of one tally cover on each host, and where that is not continuous. */
#pragma once

#include "report/record.h"

struct coverage {
	GHashTable *hosts; /* a GArray of struct span for each */
	__u64 longest_interval_ns;
};

void coverage_init(struct coverage *coverage);
void coverage_free(struct coverage *coverage);

/* Returns false, and changes nothing, if the same summary has been added before. */
bool coverage_add(struct coverage *coverage, const struct log_record *record);

/* Joins adjacent spans. The two functions below need it. */
void coverage_sort(struct coverage *coverage);

/* How much of @range any host covers. */
__u64 coverage_measure(const struct coverage *coverage, struct time_range range);

/* Returns a struct note for each gap, restart, overlap and change of definition, in time order. */
GArray *coverage_list_notes(const struct coverage *coverage);

/* The note owns its text, which is formatted here. */
struct note make_note(const char *kind, struct time_range time, const char *format, ...)
	__printf(3, 4);
