/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Chooses the rows of a cumulative summary that become Prometheus series.
 *
 * Rows compete by their recent weight in the --sort column, so a heavy key gets a series whenever
 * it arrives. An exported row keeps its series until a candidate is twice as heavy, which limits
 * churn. No counter ever decreases, and a count is reported once: a candidate that loses passes its
 * counts to other, while a row that loses its series keeps those that it has reported.
 */
#pragma once

#include "summary/summary.h"

/* The text format has classic buckets from 2^8 ns to 2^36 ns (69 s). */
#define FIRST_BOUND_LOG2	8
#define LAST_BOUND_LOG2		36
#define ROW_BOUNDS_PER_DOUBLING 2

/* Divides the default size of a scrape among @summaries, before they are closed. */
void share_scrape_size(struct summary *const *summaries, size_t count);

/* The rest is for summary.c. */

/* Adds @counts to the recent weight of @row. */
void series_add_weight(const struct summary *summary, struct row *row, const struct counts *counts);

/* Removes all but the @keep rows that are exported or most likely to be. */
void series_evict(struct summary *summary, size_t keep);

/* Sets is_shown in each row. */
void series_select(struct summary *summary);
