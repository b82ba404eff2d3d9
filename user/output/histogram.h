/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The histograms that --hist draws under a table. */
#pragma once

#include "summary/summary.h"

/* @width is the terminal's, or 0. */
void write_histograms(FILE *out, const struct summary *summary, unsigned int width);
