// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Function names come from the file's own .symtab, or else from that of its debug file, or else
 * from all that survives stripping: dynamic symbols, MiniDebugInfo and Go's function table.
 */
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "unwind/go_table.h"
#include "unwind/symbols.h"

/* Labels in assembly have no size. One covers the code up to the next symbol, or this much. */
#define MAX_LABEL_SIZE 256

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->offset != b->offset)
		return a->offset < b->offset ? -1 : 1;
	if (a->rank != b->rank)
		return a->rank < b->rank ? -1 : 1;
	return (a->name > b->name) - (a->name < b->name);
}

/* Prefers the name that a programmer wrote: "stat" to "__stat64" or "__GI___stat64". */
static __u32 compute_symbol_rank(const GElf_Sym *symbol, const char *name, size_t length)
{
	return !symbol->st_size << 30 | (GELF_ST_BIND(symbol->st_info) == STB_LOCAL) << 29 |
	       (name[0] == '_') << 28 | length;
}

static void add_symbol(struct symbol_table *symbols, FILE *names, const struct code_layout *layout,
		       const GElf_Sym *symbol, const char *name, size_t max_length)
{
	size_t length = strnlen(name, MIN(max_length, MAX_SYMBOL_NAME));
	const char *version = memchr(name, '@', length);
	__u32 offset;

	if (version)
		length = version - name;
	/* On Arm, "$x" and "$d" only say where code and data begin. */
	if (!length || name[0] == '$' || symbols->names_size + length >= MAX_SECTION_SIZE ||
	    symbols->count == MAX_SYMBOLS ||
	    !address_to_file_offset(layout, symbol->st_value, symbol->st_size, &offset))
		return;
	APPEND(symbols->all, symbols->count) =
		(struct symbol){ offset, symbol->st_size, symbols->names_size,
				 compute_symbol_rank(symbol, name, length) };
	fwrite(name, 1, length, names);
	fputc(0, names);
	symbols->names_size += length + 1;
}

/* Adds the code symbols of @source, which may be the debug file of a module with @layout. */
static bool add_symbol_section(struct symbol_table *symbols, FILE *names,
			       const struct code_layout *layout, const struct elf_file *source,
			       const char *table)
{
	GElf_Shdr header;
	Elf_Data *data = get_section_data(find_section(source, table, &header));
	Elf_Data *strings = data ? get_section_data(elf_getscn(source->elf, header.sh_link)) : NULL;
	GElf_Sym symbol;

	for (int i = 0; strings && gelf_getsym(data, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);

		if ((type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
		    symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS &&
		    (symbol.st_size || header.sh_type == SHT_SYMTAB))
			add_symbol(symbols, names, layout, &symbol,
				   get_table_string(strings, symbol.st_name), SIZE_MAX);
	}
	return strings;
}

/* PLT stubs have no symbols, so each section of them becomes one. */
static void add_plt_symbols(struct symbol_table *symbols, FILE *names, const struct elf_file *file)
{
	Elf_Scn *section = NULL;
	const char *name;
	GElf_Shdr header;

	while ((section = get_next_section(file, section, &header, &name))) {
		GElf_Sym symbol = { .st_value = header.sh_addr, .st_size = header.sh_size };

		if (!strncmp(name, ".plt", strlen(".plt")))
			add_symbol(symbols, names, &file->layout, &symbol, name, SIZE_MAX);
	}
}

static void add_go_symbols(struct symbol_table *symbols, FILE *names, const struct elf_file *file)
{
	const struct go_table table = find_go_table(file);
	struct go_function function;

	for (size_t i = 0; i < table.nr_functions; i++)
		if (get_go_function(&table, i, &function))
			add_symbol(symbols, names, &file->layout,
				   &(GElf_Sym){ .st_value = function.address,
						.st_size = function.size },
				   function.name, function.max_name_length);
}

static void add_stripped_symbols(struct symbol_table *symbols, FILE *names,
				 const struct elf_file *file)
{
	struct elf_file mini_debug_info;

	add_symbol_section(symbols, names, &file->layout, file, ".dynsym");
	open_embedded_elf_file(&mini_debug_info, file, ".gnu_debugdata");
	add_symbol_section(symbols, names, &file->layout, &mini_debug_info, ".symtab");
	close_elf_file(&mini_debug_info);
	add_go_symbols(symbols, names, file);
}

/* Keeps one symbol for each range of code. */
static void drop_aliases(struct symbol_table *symbols)
{
	struct symbol *all = symbols->all;
	size_t kept = 0;

	qsort(all, symbols->count, sizeof(*all), compare_symbols);
	for (size_t i = 0; i < symbols->count; i++)
		if (!kept || all[i].offset - all[kept - 1].offset >= (all[kept - 1].size ?: 1))
			all[kept++] = all[i];
	for (size_t i = 0; i < kept; i++) {
		__u32 gap = i + 1 < kept ? all[i + 1].offset - all[i].offset : 0;

		if (!all[i].size)
			all[i].size = MIN(gap, MAX_LABEL_SIZE);
	}
	symbols->count = kept;
	symbols->all = check_allocation(reallocarray(all, kept, sizeof(*all)));
}

void read_symbols(struct symbol_table *symbols, const struct elf_file *file,
		  const struct elf_file *debug)
{
	size_t written;
	FILE *names;

	*symbols = (struct symbol_table){};
	names = check_allocation(open_memstream(&symbols->names, &written));
	if (!add_symbol_section(symbols, names, &file->layout, file, ".symtab") &&
	    !add_symbol_section(symbols, names, &file->layout, debug, ".symtab"))
		add_stripped_symbols(symbols, names, file);
	add_plt_symbols(symbols, names, file);
	fclose(names);
	if (written != symbols->names_size)
		symbols->count = 0;
	if (symbols->count)
		drop_aliases(symbols);
}

static int compare_offset_with_symbol(const void *key, const void *element)
{
	const struct symbol *symbol = element;
	__u64 offset = *(const __u64 *)key;

	return offset < symbol->offset ? -1 : offset - symbol->offset >= symbol->size;
}

const char *find_symbol_name(const struct symbol_table *symbols, __u64 offset)
{
	const struct symbol *symbol = NULL;

	if (symbols->count)
		symbol = bsearch(&offset, symbols->all, symbols->count, sizeof(*symbol),
				 compare_offset_with_symbol);
	return symbol ? symbols->names + symbol->name : NULL;
}

void free_symbols(struct symbol_table *symbols)
{
	free(symbols->all);
	free(symbols->names);
	*symbols = (struct symbol_table){};
}
