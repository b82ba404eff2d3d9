// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A module's table has the rules of its CFI, and inferred rules for code that has none. A frame
 * pointer is trusted only where the function's prologue sets one up.
 */
#include <stdint.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "hash.h"
#include "unwind/go_table.h"
#include "unwind/python_module.h"
#include "unwind/rule_table.h"
#include "unwind_arch.h"

#define PROLOGUE_SIZE 256
#define MAX_PROLOGUES (1 << 18)
#define GO_SIGRETURN  "runtime.sigreturn"

static int compare_range_starts(const void *left, const void *right)
{
	const struct rule_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static void sort_ranges(struct rule_ranges *ranges)
{
	for (size_t i = 1; i < ranges->count; i++) {
		if (ranges->all[i].start < ranges->all[i - 1].start) {
			qsort(ranges->all, ranges->count, sizeof(*ranges->all),
			      compare_range_starts);
			return;
		}
	}
}

/* The size of @symbol's prologue, if that sets up a frame record and nothing else; or 0. */
static size_t get_frame_record_prologue_size(const struct elf_file *file,
					     const struct symbol *symbol)
{
	char code[PROLOGUE_SIZE], pushes[PROLOGUE_SIZE + 1] = "";
	ssize_t size = pread(file->fd, code, MIN(sizeof(code), symbol->size), symbol->offset);
	const char *found =
		size > 0 ? memmem(code, size, ARCH_SET_FP, sizeof(ARCH_SET_FP) - 1) : NULL;

	if (!found)
		return 0;
	for (size_t i = 0, count = 0; code + i < found; i++)
		if (code[i] && strchr(ARCH_MOVES_SP, code[i]))
			pushes[count++] = code[i];
	if (strcmp(pushes, ARCH_SAVE_FP) != 0 && (found == code || found[-1] != ARCH_SAVE_FP[0]))
		return 0;
	return found - code + sizeof(ARCH_SET_FP) - 1;
}

static void infer_symbol_rule(struct rule_ranges *ranges, const struct elf_file *file,
			      const struct symbol *symbol, const char *name)
{
	__u32 start = symbol->offset, end = start + symbol->size;
	size_t prologue;

	/* A return address is looked up as the byte before it. */
	if (!strcmp(name, ARCH_SIGRETURN))
		add_rule_range(ranges, start - 1, end, (union unwind_rule){ .kind = RULE_SIGNAL });
	else if (!strcmp(name, ".plt"))
		add_rule_range(ranges, start + ARCH_PLT_HEADER, end,
			       (union unwind_rule)ARCH_PLT_RULE);
	else if ((prologue = get_frame_record_prologue_size(file, symbol)))
		add_rule_range(ranges, start + prologue, end,
			       (union unwind_rule){ .kind = RULE_FRAME_RECORD });
	/* The arm64 vDSO has no rules, but any function of it that has a frame has a record. */
	else if (!strncmp(name, ARCH_VDSO_PREFIX, strlen(ARCH_VDSO_PREFIX)))
		add_rule_range(ranges, start, end, (union unwind_rule)ARCH_LEAF_RULE);
}

/* Adds rules for the symbols that no element of @ranges overlaps. */
static void infer_missing_rules(struct rule_ranges *ranges, const struct elf_file *file,
				const struct symbol_table *symbols)
{
	size_t nr_cfi_ranges = ranges->count, next = 0, budget = MAX_PROLOGUES;

	sort_ranges(ranges);
	for (size_t i = 0; i < symbols->count && budget; i++) {
		const struct symbol *symbol = &symbols->all[i];

		while (next < nr_cfi_ranges && ranges->all[next].end <= symbol->offset)
			next++;
		if (next < nr_cfi_ranges && ranges->all[next].start < symbol->offset + symbol->size)
			continue;
		infer_symbol_rule(ranges, file, symbol, symbols->names + symbol->name);
		budget--;
	}
}

static bool is_go_sigreturn(const struct symbol_table *symbols, __u32 offset)
{
	return !strncmp(find_symbol_name(symbols, offset) ?: "", GO_SIGRETURN,
			strlen(GO_SIGRETURN));
}

/*
 * Go makes syscalls from functions that keep no frame, whose callers a frame-pointer walk skips.
 * Its tables are used for those instructions alone, since they do not say where a stack ends.
 */
static void add_frameless_syscalls(struct rule_ranges *ranges, const struct elf_file *file,
				   const struct symbol_table *symbols)
{
	const union unwind_rule leaf = ARCH_LEAF_RULE, signal = { .kind = RULE_SIGNAL };
	const struct go_table table = find_go_table(file);
	struct rule_ranges frameless = {};
	__u32 at = 0; /* it never goes back, however the ranges overlap */
	GElf_Shdr text;
	const Elf_Data *code = get_section_data(find_section(file, ".text", &text));

	if (table.nr_functions)
		add_go_frameless_ranges(&frameless, &table, &file->layout, leaf);
	else
		read_cfi(&frameless, file, false);
	sort_ranges(&frameless);
	for (size_t i = 0; code && i < frameless.count; i++) {
		const struct rule_range *range = &frameless.all[i];

		if (range->rule.word != leaf.word || range->start < text.sh_offset ||
		    range->end - text.sh_offset > code->d_size)
			continue;
		for (at = MAX(at, range->start); (__u64)at + ARCH_SYSCALL_SIZE <= range->end;
		     at++) {
			const char *bytes = (const char *)code->d_buf + (at - text.sh_offset);

			if (!memcmp(bytes, ARCH_SYSCALL, ARCH_SYSCALL_SIZE))
				add_rule_range(ranges, at, at + ARCH_SYSCALL_SIZE,
					       is_go_sigreturn(symbols, at) ? signal : leaf);
		}
	}
	free(frameless.all);
}

struct rule_table_builder {
	struct rule_table *table;
	GHashTable *indexes; /* in @rules, by the hash of the rule's word */
	__u64 *rules;
	size_t nr_rules;
};

static __u32 get_rule_index(struct rule_table_builder *builder, union unwind_rule rule)
{
	/* hash_word() is a bijection, and spreads the rule over the 32 bits that GLib uses. */
	void *key = GSIZE_TO_POINTER(hash_word(0, rule.word)), *index;

	if (g_hash_table_lookup_extended(builder->indexes, key, NULL, &index))
		return GPOINTER_TO_SIZE(index);
	if (builder->nr_rules == MAX_RULES)
		return 0;
	g_hash_table_insert(builder->indexes, key, GSIZE_TO_POINTER(builder->nr_rules));
	APPEND(builder->rules, builder->nr_rules) = rule.word;
	return builder->nr_rules - 1;
}

static void add_row(struct rule_table_builder *builder, __u32 offset, union unwind_rule rule)
{
	struct rule_table *table = builder->table;
	__u32 index = get_rule_index(builder, rule);

	if (table->nr_entries == 1 || table->entries[table->nr_entries - 1].rule != index)
		APPEND(table->entries, table->nr_entries) =
			(union rule_table_entry){ .offset = offset, .rule = index };
}

/* Makes rows of the sorted @ranges, with @default_rule in the gaps. */
static void encode_rule_table(struct rule_table *table, const struct rule_ranges *ranges,
			      union unwind_rule default_rule)
{
	struct rule_table_builder builder = { table, g_hash_table_new(NULL, NULL), NULL, 0 };
	size_t nr_rows;
	__u32 covered_end = 0;

	*table = (struct rule_table){};
	APPEND(table->entries, table->nr_entries) = (union rule_table_entry){};
	get_rule_index(&builder, (union unwind_rule){ .kind = RULE_UNSUPPORTED });

	for (const struct rule_range *range = ranges->all; range < ranges->all + ranges->count;
	     range++) {
		if (range->end <= covered_end)
			continue;
		if (range->start > covered_end)
			add_row(&builder, covered_end, default_rule);
		add_row(&builder, MAX(range->start, covered_end), range->rule);
		covered_end = range->end;
	}
	add_row(&builder, covered_end, default_rule);

	nr_rows = table->nr_entries - 1;
	table->entries[0].nr_rows = nr_rows;
	for (size_t i = 1; i <= nr_rows; i++)
		table->entries[i].rule += 1 + nr_rows;
	for (size_t i = 0; i < builder.nr_rules; i++)
		APPEND(table->entries, table->nr_entries).rule_word = builder.rules[i];
	g_hash_table_unref(builder.indexes);
	free(builder.rules);
}

static void mark_python_table(struct rule_table *table, const struct python_module *python)
{
	size_t end = table->nr_entries;

	for (size_t i = table->entries[0].nr_rows + 1; i < end; i++)
		table->entries[i].rule_word |= (union unwind_rule){ .is_python = true }.word;
	table->entries[0].python_index = end;
	for (size_t i = 0; i < sizeof(*python) / sizeof(*table->entries); i++)
		APPEND(table->entries, table->nr_entries) = (union rule_table_entry){};
	memcpy(&table->entries[end], python, sizeof(*python));
}

/* 32-bit code, which BPF does not unwind. Its vDSO is the one module that has no file. */
static bool is_foreign(const struct elf_file *file)
{
	return file->fd < 0 || (file->elf && (file->header.e_machine != ARCH_MACHINE ||
					      file->header.e_ident[EI_CLASS] != ELFCLASS64));
}

void build_rule_table(struct rule_table *table, const struct elf_file *file,
		      const struct symbol_table *symbols)
{
	union unwind_rule default_rule = { .kind = RULE_NONE };
	struct rule_ranges ranges = {};
	struct python_module python;
	GElf_Shdr header;

	if (is_foreign(file)) {
		default_rule.kind = RULE_UNSUPPORTED;
	} else if (find_section(file, ".go.buildinfo", &header)) {
		/* Go keeps frame pointers. The C that is linked with it has rules. */
		read_cfi(&ranges, file, true);
		add_frameless_syscalls(&ranges, file, symbols);
		default_rule.kind = RULE_FRAME_RECORD;
	} else {
		read_cfi(&ranges, file, true);
		read_cfi(&ranges, file, false);
		infer_missing_rules(&ranges, file, symbols);
	}
	sort_ranges(&ranges);
	encode_rule_table(table, &ranges, default_rule);
	if (!is_foreign(file) && read_python_module(&python, file))
		mark_python_table(table, &python);
	free(ranges.all);
}
