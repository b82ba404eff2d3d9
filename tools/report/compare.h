/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A tally in two windows or logs, row by row. */
#pragma once

#include "report/query.h"

struct change {
	struct packed_key key;
	const struct row *rows[NR_SIDES]; /* NULL on a side that lacks the key */
	double size;
};

struct comparison {
	const struct tally *tally;
	const struct summary *sides[NR_SIDES];
	struct change *changes; /* the largest first, up to --top */
	size_t change_count;
	struct counts other[NR_SIDES]; /* includes the rows past --top */
};

/* The summaries are closed, and have all their rows. */
void comparison_init(struct comparison *comparison, const struct options *options,
		     const struct summary *current, const struct summary *baseline);
void comparison_free(struct comparison *comparison);

/* Fills @counts, and returns it. */
struct counts *change_get_counts(const struct change *change, enum side side,
				 struct counts *counts);

/* The value of @column, per second if it is a sum. NAN if it is null. */
double get_comparable_value(const struct column *column, const struct summary *summary,
			    const struct counts *counts);

/* "+25%", "x3.2", "new", "gone", or "-" if either is unknown. */
struct short_text format_change(double before, double after);

void write_comparisons(FILE *out, const struct options *options,
		       const struct comparison *comparisons, size_t count, unsigned int width);
