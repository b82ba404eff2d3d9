/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the parts of a large log that can hold a time window, without reading the rest. */
#pragma once

#include <sys/types.h>

#include "report/time_range.h"

/* Summaries are selected if they overlap either range. */
struct time_filter {
	struct time_range ranges[2];
};

static inline bool time_filter_accepts(const struct time_filter *filter, struct time_range range)
{
	range = (struct time_range){ MIN(range.start, range.end), MAX(range.start, range.end) };
	return ranges_overlap(filter->ranges[0], range) || ranges_overlap(filter->ranges[1], range);
}

/* Reads "start" and "end" from the first bytes of a line, if it is a summary that has them there.
 */
bool peek_time_range(const char *line, size_t size, struct time_range *range);

/* Both are at the start of a line. */
struct byte_range {
	off_t start, end;
};

/* Returns the struct byte_range of the plain file @fd that must be read, in order. */
GArray *select_byte_ranges(int fd, off_t size, const struct time_filter *filter);
