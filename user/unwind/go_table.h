/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The function table of a Go program, "pclntab". The runtime needs it, so no stripping removes it.
 */
#pragma once

#include "unwind/cfi.h"

struct go_table {
	const __u8 *bytes;
	size_t size;
	size_t nr_functions;
	size_t field_size; /* of a function's address, and of its descriptor's offset */
	__u64 text;	   /* what those addresses are relative to */
	__u8 pc_quantum;
	/* Offsets of its parts. */
	__u64 index, descriptors, names, pc_tables;
};

struct go_function {
	__u64 address, size;
	const char *name; /* terminated, or longer than @max_name_length */
	size_t max_name_length;
	__u64 sp_table; /* the offset of the table of its frame's size, or 0 */
};

/* If @file has no table of a known format, .nr_functions is 0. */
struct go_table find_go_table(const struct elf_file *file);

bool get_go_function(const struct go_table *table, size_t index, struct go_function *function);

/* Adds @rule for the code that runs with no stack frame. */
void add_go_frameless_ranges(struct rule_ranges *ranges, const struct go_table *table,
			     const struct code_layout *layout, union unwind_rule rule);
