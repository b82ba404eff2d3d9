/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A tally's totals over time, for charts. Its steps widen as needed, so its size is bounded. */
#pragma once

#include "report/record.h"

struct timeline {
	__s64 step_ns;
	GPtrArray *points; /* of struct point, in time order */
	const char *first_host;
};

/* @step_ns is the least step, or 0. */
void timeline_init(struct timeline *timeline, __s64 step_ns);
void timeline_free(struct timeline *timeline);

/* @counts are those of @record that the query selects. */
void timeline_add(struct timeline *timeline, const struct log_record *record,
		  const struct counts *counts);

/* An array of points, as page.js reads them. */
void write_timeline(FILE *out, const struct timeline *timeline);
