/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The pieces of the table format. */
#pragma once

#include "summary/summary.h"

/* A libsmartcols table for sanitised text. @width is the terminal's, or 0. */
struct libscols_table *create_table(FILE *out, unsigned int width);

/* Prints @table, and frees it. */
void print_table(struct libscols_table *table);

/* One line: the time, and the tally. */
void write_table_title(FILE *out, const struct summary *summary);

/* A line that starts with @prefix for each note, and one if @summary is partial. */
void write_table_notes(FILE *out, const char *prefix, const struct summary *summary);
