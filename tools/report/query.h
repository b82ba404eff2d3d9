/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Selects the summaries that the options ask for, and sums them by tally and period. */
#pragma once

#include "report/log_reader.h"
#include "report/period.h"
#include "report/timeline.h"

enum side { SIDE_CURRENT, SIDE_BASELINE, NR_SIDES };

struct series {
	struct coverage coverage;
	GPtrArray *periods; /* of struct period, in time order; just one without --every */
};

/* The summaries that can be added up: those with one name, source and list of keys to show. */
struct group {
	struct tally tally;
	struct series sides[NR_SIDES];
	struct timeline timeline; /* of the current side, for -f html */
	bool has_keys;		  /* some summary had every key of -b and --where */
	__u64 logged_keys;	  /* BIT(KEY_...) */
};

struct query {
	const struct options *options;
	GPtrArray *groups;			 /* in order of appearance */
	struct log_consumer consumers[NR_SIDES]; /* of the LOG arguments, and of --diff */
	GHashTable *other_tallies;		 /* the names that --tally rejected */
	__u64 duplicate_count;
};

void query_init(struct query *query, const struct options *options);
void query_free(struct query *query);

/* Reads every log, with progress on a terminal. An error in one does not stop the others. */
int query_read_logs(struct query *query);

/* Removes the groups that lack a key of -b or --where. Fails, saying why, if none is left. */
int query_check_groups(struct query *query);

/* Calls period_describe() for each period. */
void series_describe(struct series *series);
