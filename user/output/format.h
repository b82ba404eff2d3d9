/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Output formats. Adding one is a file here and a line in FORMATS. */
#pragma once

#include "summary/summary.h"

/* One summary of each tally, on its way out. */
struct report {
	const struct summary *summaries;
	size_t nr_summaries;
	bool first;	    /* nothing precedes it in this file */
	unsigned int width; /* of the terminal, or 0 if it goes elsewhere */
	/* It is appended to a CSV file without the columns that were added after version 0.1.0. */
	bool omits_added_columns;
	size_t log_backlog_bytes; /* what a failed write to the log has left in memory */
};

struct format {
	const char *name;
	void (*write)(FILE *out, const struct report *report);
	size_t default_top; /* 0 for every row */
	bool cumulative;    /* counts since the start, and replaces its file */
	bool has_no_time;   /* two runs in one file would be read as one, so a run starts its file
			       anew */
	bool shows_health;  /* otherwise a partial summary is explained on stderr */
};

/* Whether a regular file of @format is a log, to which reports and runs are appended. */
static inline bool format_is_logged(const struct format *format)
{
	return !format->cumulative && !format->has_no_time;
}

/* Those that --format names. */
#define FORMATS(X) X(table) X(json) X(csv) X(prom) X(folded)

#define X(name) extern const struct format format_##name;
FORMATS(X)
#undef X

/* The metrics of format_prom, with native histograms. */
void write_prom_protobuf(FILE *out, const struct report *report);

/* Returns the first line of a CSV file for @plan. The caller frees it. */
char *format_csv_header(const struct plan *plan, bool omits_added_columns);
