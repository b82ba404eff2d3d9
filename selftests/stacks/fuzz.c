// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A libFuzzer target for the parsers in user/unwind. Each input is given to all of them. */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/fd.h"
#include "unwind/parser.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input is its own debug file. */
static int open_input(void *context, const struct debug_link *link, __u32 index)
{
	return index ? -1 : dup(*(int *)context);
}

static void check_rule_table(const struct rule_table *table)
{
	const union rule_table_entry *entries = table->entries;
	size_t nr_rows = entries[0].nr_rows;

	g_assert(nr_rows && nr_rows < table->nr_entries && !entries[1].offset);
	g_assert(table->nr_entries <= MAX_TABLE_ENTRIES);
	for (size_t i = 1; i <= nr_rows; i++) {
		g_assert(i == 1 || entries[i - 1].offset < entries[i].offset);
		g_assert(entries[i].rule > nr_rows && entries[i].rule < table->nr_entries);
	}
}

static void fuzz_module(int fd)
{
	struct symbol_table symbols;
	struct elf_file file, debug;
	struct rule_table table;

	open_elf_file(&file, dup(fd));
	open_debug_file(&debug, &file, &(struct debug_file_opener){ open_input, &fd });
	read_symbols(&symbols, &file, &debug);
	for (size_t i = 0; i < symbols.count; i++) {
		const char *name = find_symbol_name(&symbols, symbols.all[i].offset);

		g_assert(!name || strlen(name) <= MAX_SYMBOL_NAME);
	}
	build_rule_table(&table, &file, &symbols);
	check_rule_table(&table);
	free(table.entries);
	free_symbols(&symbols);
	close_elf_file(&debug);
	close_elf_file(&file);
}

static void fuzz_perf_map(int fd, size_t size)
{
	struct perf_map map;

	read_perf_map(&map, fd);
	for (size_t i = 0; i < MIN(map.nr_entries, 64); i++) {
		const struct perf_map_entry *entry = &map.entries[i];

		g_assert(entry->start == entry->end ||
			 find_perf_map_name(&map, entry->start, size, false));
		find_perf_map_name(&map, entry->end, size / 2, true);
	}
	free_perf_map(&map);
}

static void fuzz_source_reply(const uint8_t *data, size_t size)
{
	g_autoptr(GBytes) reply = g_bytes_new_static(data, size);
	struct source_frame frame;

	for (size_t offset = 0; unpack_source_frame(reply, &offset, &frame);)
		g_assert(strlen(frame.function) + strlen(frame.file) < size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__autoclose int fd = memfd_create("input", 0);

	if (write(fd, data, size) != (ssize_t)size)
		abort();
	fuzz_module(fd);
	fuzz_perf_map(fd, size);
	fuzz_source_reply(data, size);
	return 0;
}
