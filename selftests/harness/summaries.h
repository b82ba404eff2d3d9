/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Queries on a run's JSON summaries. Each summary has been parsed strictly, and its rows and
 * other checked against its total.
 *
 * A query takes any number of "NAME=VALUE" conditions, all of which must hold:
 *
 *	CALLS(run, "syscall=openat", "errno=ENOENT")
 *	SUM(run, "bytes_read", "tally=reads", textf("file=%s/data", root))
 *
 * NAME is one of the tally's keys, or else a member of the summary such as tally, seq or final.
 * "errno=null" matches a null. "NAME~REGEX" matches by extended regular expression, and sees a
 * stack as its JSON text. A NAME or a counter that does not exist fails the test.
 */
#pragma once

#include <json.h>

#include "run.h"

#define MAX_CONDITIONS 15
#define WHERE(...)     ((const char *const[MAX_CONDITIONS + 1]){ __VA_ARGS__ })

/* Added up over the rows that match, in every interval. 0 if none does. */
#define SUM(run, counter, ...) sum_matching_rows(run, counter, WHERE(__VA_ARGS__))
#define CALLS(run, ...)	       SUM(run, "calls", __VA_ARGS__)

/* All the rows that match, as a JSON array; how many; the only one. */
#define ROWS(run, ...)	  find_matching_rows(run, WHERE(__VA_ARGS__))
#define NR_ROWS(run, ...) json_object_array_length(ROWS(run, __VA_ARGS__))
#define ROW(run, ...)	  get_only_row(run, WHERE(__VA_ARGS__))

/* Added up over the summaries that match. */
#define TOTAL(run, counter, ...) sum_summary_member(run, "total." counter, WHERE(__VA_ARGS__))
#define OTHER(run, counter, ...) sum_summary_member(run, "other." counter, WHERE(__VA_ARGS__))
#define HEALTH(run, reason, ...) sum_summary_member(run, "health." reason, WHERE(__VA_ARGS__))

/* The last summary that matches. */
#define SUMMARY(run, ...) get_last_summary(run, WHERE(__VA_ARGS__))

/* Whether the health of every summary that matches is "complete". */
#define IS_COMPLETE(run, ...) are_summaries_complete(run, WHERE(__VA_ARGS__))

/* A member by a path such as "key.stack.frames.0.symbol", which must exist. Null gives NULL. */
struct json_object *get_json_member(struct json_object *object, const char *path);
long long get_json_number(struct json_object *object, const char *path);
const char *get_json_text(struct json_object *object, const char *path); /* null gives "null" */

/* Declares @item and sets it to each element of a JSON array. */
#define for_each_json(item, array)                                                           \
	for (struct json_object *item##_array = (array), *item, *item##_once = item##_array; \
	     item##_once; item##_once = NULL)                                                \
		for (size_t item##_at = 0;                                                   \
		     (item = json_object_array_get_idx(item##_array, item##_at)); item##_at++)

struct json_object *find_matching_rows(const struct run *run, const char *const *where);
struct json_object *get_only_row(const struct run *run, const char *const *where);
struct json_object *get_last_summary(const struct run *run, const char *const *where);
long long sum_matching_rows(const struct run *run, const char *counter, const char *const *where);
long long sum_summary_member(const struct run *run, const char *path, const char *const *where);
bool are_summaries_complete(const struct run *run, const char *const *where);
