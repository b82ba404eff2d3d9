/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A comparison as cells of text, for the terminal and for the HTML page. */
#pragma once

#include "report/compare.h"

/*
 * Returns a GPtrArray of strings for the headings, and one for each line. The keys come first, or
 * one column for labels if there are none. Then each measure has CELLS_PER_MEASURE.
 */
GPtrArray *build_comparison_cells(const struct comparison *comparison);

#define CELLS_PER_MEASURE 3 /* before, after, and the change */

/* @width is the terminal's, or 0. */
void write_comparison_table(FILE *out, const struct comparison *comparison, unsigned int width);
