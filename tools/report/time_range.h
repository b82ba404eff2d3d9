/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Wall-clock times, in nanoseconds since the epoch, and their text. */
#pragma once

#include <stdint.h>

#include "base/clock.h"
#include "base/text.h"

struct time_range {
	__s64 start, end;
};

#define ALL_TIME ((struct time_range){ INT64_MIN, INT64_MAX })
#define NO_TIME	 ((struct time_range){ INT64_MAX, INT64_MIN })

static inline bool ranges_overlap(struct time_range left, struct time_range right)
{
	return left.start <= right.end && right.start <= left.end;
}

/* Makes @range, which may be NO_TIME, include @other. */
static inline void extend_range(struct time_range *range, struct time_range other)
{
	range->start = MIN(range->start, other.start);
	range->end = MAX(range->end, other.end);
}

static inline __s64 get_midpoint(struct time_range range)
{
	return range.start + (range.end - range.start) / 2;
}

/* A timestamp of a log. */
bool parse_timestamp(const char *text, __s64 *time);

/* "90", "250ms", "10m" or "1h 30min". */
bool parse_time_span(const char *text, __s64 *duration_ns);

/* A time as journalctl takes it: see systemd.time(7). */
bool parse_time(const char *text, __s64 now, __s64 *time);

/* "2027-01-02 15:00:00", in the local time zone. */
struct short_text format_local_time(__s64 time);

/* "2027-01-02 15:00:00 to 15:10:00"; the second date is shown if it differs. */
struct short_text format_time_range(struct time_range range);
