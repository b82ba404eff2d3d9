// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The tables that the reader builds: against libdw's reading of real files, and on damaged ones. */
#include <dlfcn.h>
#include <dwarf.h>
#include <sys/mman.h>

#include <elfutils/libdw.h>

#include "harness.h"
#include "unwind/rule_table.h"
#include "unwind_arch.h"

static void build_file_table(struct rule_table *table, struct elf_file *file, int fd)
{
	struct symbol_table symbols;

	open_elf_file(file, fd);
	read_symbols(&symbols, file, &(struct elf_file){});
	build_rule_table(table, file, &symbols);
	free_symbols(&symbols);
}

/* In words from the CFA; 0 unless it is saved at such an offset. */
static long long get_libdw_saved_offset(Dwarf_Frame *frame, int number)
{
	Dwarf_Op memory[3], *ops;
	size_t count;

	ASSERT_EQ(0, dwarf_frame_register(frame, number, memory, &ops, &count));
	return count == 2 && ops[1].atom == DW_OP_plus_uconst ? (long long)ops[1].number / 8 : 0;
}

static bool agrees_with_libdw(Dwarf_CFI *cfi, __u64 address, union unwind_rule rule)
{
	g_autofree Dwarf_Frame *frame = NULL;
	Dwarf_Op *cfa;
	size_t count;

	if (dwarf_cfi_addrframe(cfi, address, &frame))
		return rule.kind == RULE_NONE || rule.kind == RULE_FRAME_RECORD ||
		       rule.kind == RULE_PLT ||
		       rule.word == ((union unwind_rule)ARCH_PLT_RULE).word;
	if (rule.kind != RULE_SP && rule.kind != RULE_FP)
		return rule.kind != RULE_NONE;
	return !dwarf_frame_cfa(frame, &cfa, &count) && count == 1 &&
	       cfa->number == (rule.kind == RULE_SP ? DWARF_SP : DWARF_FP) &&
	       (long long)cfa->number2 == rule.cfa * 8LL &&
	       get_libdw_saved_offset(frame, dwarf_frame_info(frame, NULL, NULL, NULL)) ==
		       rule.return_address &&
	       (rule.fp == SAVED_LOST || get_libdw_saved_offset(frame, DWARF_FP) == rule.fp);
}

TEST(libc_rules_equal_those_of_libdw, .where = NO_BPF)
{
	size_t unsupported = 0, nr_rows;
	struct elf_file file;
	struct rule_table table;
	Dwarf_CFI *cfi;
	Dl_info libc;

	ASSERT_TRUE(dladdr(dlsym(RTLD_NEXT, "getppid"), &libc));
	build_file_table(&table, &file, OK(open_regular_file(libc.dli_fname)));
	cfi = dwarf_getcfi_elf(file.elf);
	nr_rows = table.entries[0].nr_rows;
	ASSERT_GT(nr_rows, 10000);

	for (const union rule_table_entry *row = table.entries + 2; row < table.entries + nr_rows;
	     row++) {
		union unwind_rule rule = { .word = table.entries[row->rule].rule_word };

		unsupported += rule.kind == RULE_UNSUPPORTED;
		if (!agrees_with_libdw(cfi, file_offset_to_address(&file.layout, row->offset),
				       rule) ||
		    !agrees_with_libdw(cfi, file_offset_to_address(&file.layout, row[1].offset - 1),
				       rule))
			FAIL("the rule at %#x is %#llx", row->offset, rule.word);
	}
	EXPECT_LT(unsupported, nr_rows / 500);
}

static void expect_well_formed(const struct rule_table *table)
{
	size_t nr_rows = table->entries[0].nr_rows;

	ASSERT_TRUE(nr_rows && nr_rows < table->nr_entries && !table->entries[1].offset);
	for (size_t i = 1; i <= nr_rows; i++) {
		const union rule_table_entry *row = &table->entries[i];

		ASSERT_TRUE(i == 1 || row[-1].offset < row->offset);
		ASSERT_TRUE(row->rule > nr_rows && row->rule < table->nr_entries);
		ASSERT_LT((union unwind_rule){ .word = table->entries[row->rule].rule_word }.kind,
			  RULE_PENDING);
	}
}

/* The file is sparse and huge, so that a damaged size or offset still seems to lie within it. */
TEST(damaged_files_give_well_formed_tables, .where = NO_BPF)
{
	static char bytes[1 << 17];
	int original = OK(open(textf("%s/selftests/stacks/edge_cases", getenv("BUILD")), O_RDONLY));
	size_t size = OK(read(original, bytes, sizeof(bytes)));
	unsigned int seed = 1;

	for (int round = 0; round < 3000; round++) {
		int fd = OK(memfd_create("damaged", 0));
		struct elf_file file;
		struct rule_table table;

		OK(write(fd, bytes, size));
		for (int i = 0; i < 1 + round % 300; i++)
			OK(pwrite(fd, &(char){ (char)rand_r(&seed) }, 1, rand_r(&seed) % size));
		OK(ftruncate(fd, round % 8 ? 1LL << 40 : rand_r(&seed) % (off_t)size));

		build_file_table(&table, &file, fd);
		expect_well_formed(&table);
		close_elf_file(&file);
		free(table.entries);
	}
}

TEST(names_are_demangled_within_a_limit, .where = NO_BPF)
{
	const char *doubling = "_Z1f1AIiiE";

	EXPECT_STREQ("main", demangle_symbol("main"));
	EXPECT_STREQ("a::b(int) const", demangle_symbol("_ZNK1a1bEi"));
	EXPECT_STREQ("std::fs::read", demangle_symbol("_ZN3std2fs4read17h0123456789abcdefE"));

	/* Each parameter is a template of two of the one before. */
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++) {
		doubling = textf("%sS_IS%c_S%c_E", doubling, *digit, *digit);
		if (*digit == '0')
			EXPECT_STREQ("f(A<int, int>, A<A<int, int>, A<int, int> >)",
				     demangle_symbol(doubling));
	}
	EXPECT_STREQ(doubling, demangle_symbol(doubling));
}
