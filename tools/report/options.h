/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The command line of systally-report. */
#pragma once

#include "report/regroup.h"

enum report_format {
	REPORT_TABLE,
	REPORT_JSON,
	REPORT_CSV,
	REPORT_PROM,
	REPORT_FOLDED,
	REPORT_HTML
};

struct options {
	char **logs; /* NULL-terminated; "-" is standard input */
	struct time_range window;
	char **tallies; /* patterns, or NULL for all */
	struct row_filter *filters;
	size_t filter_count;

	bool regroups; /* otherwise each tally keeps its keys */
	struct key_spec by[MAX_ROW_WORDS];
	size_t key_count;
	__s64 every_ns; /* or 0 */

	bool compares;
	struct time_range baseline;
	char **baseline_logs; /* of --diff, or NULL if the baseline is in @logs */

	enum report_format format;
	char *output; /* or NULL */
	bool has_sort;
	unsigned int sort; /* an index into columns[] */
	size_t top;	   /* 0 for every row */
	bool hist;
	bool live;
	bool done; /* --version or --list-keys has been printed */
};

/* Any failure is a usage error, and has been reported. */
int parse_options(struct options *options, int argc, char **argv);
void options_free(struct options *options);
