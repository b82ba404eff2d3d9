/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The answer to a query: closed summaries in time order, and their comparisons. */
#pragma once

#include "report/compare.h"

struct result {
	const struct options *options;
	const GPtrArray *groups;

	/* Shallow copies, which the query's periods own. */
	struct summary *summaries;
	size_t summary_count;

	struct comparison *comparisons; /* of the tallies that both sides have */
	size_t comparison_count;

	GPtrArray *allocations;
};

/* Fails if a comparison was asked for, and no tally is on both sides. */
int result_init(struct result *result, struct query *query);
void result_free(struct result *result);

/* To standard output, or in place of the file of -o. */
int result_write(const struct result *result);
