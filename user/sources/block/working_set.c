// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sources/block/block.h"

__u64 estimate_working_set(const struct working_set_sketch *sketch)
{
	__u32 rank_counts[NR_SKETCH_RANKS] = {};

	for (size_t i = 0; i < SKETCH_REGISTERS; i++)
		rank_counts[sketch->registers[i]]++;
	return estimate_cardinality(rank_counts) * SKETCH_BLOCK_SIZE;
}
