/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Call-frame information (CFI), as ranges of code that each have one unwind rule. */
#pragma once

#include "base/memory.h"
#include "unwind.h"
#include "unwind/elf_file.h"

/* Each range makes at most two rows of a table. */
#define MAX_RANGES ((1 << (MAX_TABLE_BITS - 1)) - 1)

struct rule_range {
	__u32 start, end;
	union unwind_rule rule;
};

struct rule_ranges {
	struct rule_range *all;
	size_t count;
};

static inline void add_rule_range(struct rule_ranges *ranges, __u32 start, __u32 end,
				  union unwind_rule rule)
{
	struct rule_range *last = ranges->all ? &ranges->all[ranges->count - 1] : NULL;

	if (last && last->end == start && last->rule.word == rule.word)
		last->end = end;
	else if (start < end && ranges->count < MAX_RANGES)
		APPEND(ranges->all, ranges->count) = (struct rule_range){ start, end, rule };
}

/* Adds the rules of .eh_frame if @is_eh_frame, and otherwise those of .debug_frame. */
void read_cfi(struct rule_ranges *ranges, const struct elf_file *file, bool is_eh_frame);
