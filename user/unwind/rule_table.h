/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Builds the table of unwind rules that BPF searches. include/unwind.h has its format. */
#pragma once

#include "unwind/cfi.h"
#include "unwind/symbols.h"

#define MAX_RULES	  65536 /* distinct ones */
#define MAX_TABLE_ENTRIES ((1UL << MAX_TABLE_BITS) + 2UL * MAX_RULES)

struct rule_table {
	union rule_table_entry *entries;
	size_t nr_entries;
};

void build_rule_table(struct rule_table *table, const struct elf_file *file,
		      const struct symbol_table *symbols);
