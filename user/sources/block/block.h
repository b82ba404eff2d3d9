/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the files of the block component share. */
#pragma once

#include "reader/session.h"

/* Returns the estimated number of distinct bytes added to @sketch. */
__u64 estimate_working_set(const struct working_set_sketch *sketch);

/* @disks is BPF's table. */
void register_block_formatters(struct session *session, const struct disk *disks);

/* Sets the devices of @summary to those of @disks that @sketch marks. */
void report_disks(struct summary *summary, const struct disk *disks,
		  const struct working_set_sketch *sketch);
