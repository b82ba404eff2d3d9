/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* All rows of a summary as a tree, for the flame graph of the HTML page. */
#pragma once

#include "summary/summary.h"

/* Each node is [name, [calls, time_ns, bytes], child...]. Nodes too small to draw are left out. */
void write_flame_tree(FILE *out, const struct summary *summary);
