// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The formats are those of Go's runtime/symtab.go and debug/gosym, for 64-bit programs. */
#include "unwind/go_table.h"
#include "unwind/dwarf_reader.h"

/* The first four bytes, by the release that introduced each format. */
#define MAGIC_1_2  0xfffffffb
#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

#define POINTER_SIZE 8

/* The offset of .text in struct moduledata. */
#define MODULE_DATA_TEXT (22UL * POINTER_SIZE)

static struct dwarf_reader seek_reader(const __u8 *bytes, size_t size, __u64 offset)
{
	struct dwarf_reader in = { bytes, bytes + size, false };

	if (!read_bytes(&in, offset))
		in.at = in.end;
	return in;
}

static bool read_header(struct go_table *table, const __u8 *bytes, size_t size)
{
	struct dwarf_reader in = seek_reader(bytes, size, 0);
	__u32 magic = read_fixed(&in, 4);
	bool is_relative = magic == MAGIC_1_18 || magic == MAGIC_1_20;

	if ((!is_relative && magic != MAGIC_1_16 && magic != MAGIC_1_2) || read_fixed(&in, 2))
		return false;
	*table = (struct go_table){ bytes, size, .field_size = is_relative ? 4 : POINTER_SIZE };
	table->pc_quantum = read_fixed(&in, 1);
	if (read_fixed(&in, 1) != POINTER_SIZE)
		return false;
	table->nr_functions = read_fixed(&in, POINTER_SIZE);
	table->index = in.at - bytes;
	if (magic != MAGIC_1_2) {
		read_bytes(&in, POINTER_SIZE); /* the number of files */
		table->text = is_relative ? read_fixed(&in, POINTER_SIZE) : 0;
		table->names = read_fixed(&in, POINTER_SIZE);
		read_bytes(&in, 2UL * POINTER_SIZE); /* the tables of units and of files */
		table->pc_tables = read_fixed(&in, POINTER_SIZE);
		table->index = table->descriptors = read_fixed(&in, POINTER_SIZE);
	}
	return !in.failed && table->nr_functions && table->index < size &&
	       table->nr_functions < (size - table->index) / (2 * table->field_size);
}

/* An external linker merges the table of a position-independent program into .data.rel.ro. */
static bool search_sections(struct go_table *table, const struct elf_file *file)
{
	static const char *const names[] = { ".gopclntab", ".data.rel.ro.gopclntab",
					     ".data.rel.ro" };
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const Elf_Data *data = get_section_data(find_section(file, names[i], &header));

		for (size_t offset = 0; data && offset < data->d_size; offset += POINTER_SIZE)
			if (read_header(table, (const __u8 *)data->d_buf + offset,
					data->d_size - offset))
				return true;
	}
	return false;
}

/* From 1.26 the header no longer has the address. It can also be left to a relocation. */
static __u64 find_text_address(const struct elf_file *file)
{
	GElf_Shdr header;
	const Elf_Data *data = get_section_data(find_section(file, ".go.module", &header));
	__u64 text = 0;

	if (data) {
		struct dwarf_reader in = seek_reader(data->d_buf, data->d_size, MODULE_DATA_TEXT);

		text = read_fixed(&in, POINTER_SIZE);
	}
	/* Go's own linker emits no .eh_frame, and puts no C code first. */
	if (!text && !find_section(file, ".eh_frame", &header) &&
	    find_section(file, ".text", &header))
		text = header.sh_addr;
	return text;
}

struct go_table find_go_table(const struct elf_file *file)
{
	struct go_table table;
	GElf_Shdr header;

	if (!find_section(file, ".go.buildinfo", &header) || !search_sections(&table, file))
		return (struct go_table){};
	if (table.field_size == POINTER_SIZE)
		return table;
	table.text = table.text ?: find_text_address(file);
	return table.text ? table : (struct go_table){};
}

bool get_go_function(const struct go_table *table, size_t index, struct go_function *function)
{
	struct dwarf_reader in = seek_reader(table->bytes, table->size,
					     table->index + index * 2 * table->field_size);
	__u64 start = read_fixed(&in, table->field_size);
	__u64 descriptor = table->descriptors + read_fixed(&in, table->field_size);
	__u64 end = read_fixed(&in, table->field_size), name, sp_table;

	/* struct _func: entry, nameOff, args, deferreturn, pcsp. */
	in = seek_reader(table->bytes, table->size, descriptor + table->field_size);
	name = table->names + read_fixed(&in, 4);
	read_bytes(&in, 8);
	sp_table = read_fixed(&in, 4);
	if (in.failed || end <= start || name >= table->size)
		return false;
	*function = (struct go_function){ table->text + start, end - start,
					  (const char *)table->bytes + name, table->size - name,
					  sp_table ? table->pc_tables + sp_table : 0 };
	return true;
}

/* A table is pairs of varints: the zigzag-encoded change of the value, and the length of code. */
void add_go_frameless_ranges(struct rule_ranges *ranges, const struct go_table *table,
			     const struct code_layout *layout, union unwind_rule rule)
{
	size_t budget = table->size; /* functions can share a table */
	struct go_function function;
	__u32 offset;

	for (size_t i = 0; i < table->nr_functions; i++) {
		struct dwarf_reader in;
		__u64 frame_size = -1, change;

		if (!get_go_function(table, i, &function) || !function.sp_table)
			continue;
		in = seek_reader(table->bytes, table->size, function.sp_table);
		for (__u64 address = function.address; budget && (change = read_uleb128(&in));
		     budget--) {
			__u64 length = read_uleb128(&in) * table->pc_quantum;

			frame_size += -(change & 1) ^ change >> 1;
			if (!frame_size && address_to_file_offset(layout, address, length, &offset))
				add_rule_range(ranges, offset, offset + length, rule);
			address += length;
		}
	}
}
