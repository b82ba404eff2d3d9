// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "core/async_io.h"

__noinline int count_lost_completion(__u32 tallies)
{
	if (!(config.by_source[SOURCE_BLOCK] | config.by_source[SOURCE_URING]))
		return 0;
	for (__u32 i = 0; i < config.nr_tallies; i++)
		state.lost_completions[i] += tallies >> i & 1;
	return 0;
}
