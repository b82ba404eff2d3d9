/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Heat maps of the keys lba and offset: where on each disk or in each file requests began. */
#pragma once

#include "block.h"
#include "summary/summary.h"

struct heat_map {
	enum key region_key; /* KEY_LBA or KEY_OFFSET */
	const char *name;    /* of the disk or file; empty if the tally has no key for it */
	__u64 extent_bytes;
	__u64 calls;
	size_t nr_cells;
	__u64 cells[MAX_REGIONS]; /* calls */
};

/*
 * Returns the busiest few struct heat_map for each region key of @summary, from all of its rows
 * whatever --top keeps. Their names point into the rows.
 */
GPtrArray *build_heat_maps(const struct summary *summary);

/* One line of characters for each, darker where there were more calls. */
void write_heat_maps(FILE *out, const struct summary *summary);
