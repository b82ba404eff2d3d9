/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Rows as the levels of a flame graph. */
#pragma once

#include "summary/summary.h"

/*
 * Returns the names of the levels, outermost first. Each key is one level, except that a stack is
 * one for each frame and a path one for each component.
 */
GPtrArray *build_flame_levels(const struct tally *tally, const struct key_value *values);

/* Initialises and closes @folded, in which a row's key is one string: its levels, joined by ";". */
void fold_summary(struct summary *folded, const struct summary *summary);
