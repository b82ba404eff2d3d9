// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <dwarf.h>
#include <string.h>

#include "unwind/source.h"

/* libdw reads and decompresses every DWARF section at once. Returns 0 if they are too large. */
static size_t get_dwarf_size(const struct elf_file *file)
{
	Elf_Scn *section = NULL;
	GElf_Chdr compression;
	GElf_Shdr header;
	const char *name;
	sum_t size = 0;

	while ((section = get_next_section(file, section, &header, &name))) {
		if (!g_str_has_prefix(name, ".debug_") && !g_str_has_prefix(name, ".zdebug_"))
			continue;
		size += header.sh_size;
		if (size <= MAX_SOURCE_SIZE && (header.sh_flags & SHF_COMPRESSED) &&
		    gelf_getchdr(section, &compression))
			size += compression.ch_size;
	}
	return size <= MAX_SOURCE_SIZE ? size : 0;
}

static Dwarf *open_dwarf(struct source_reader *source, const struct elf_file *file)
{
	size_t size = get_dwarf_size(file);
	Dwarf *dwarf = NULL;
	Dwarf_CU *unit;

	if (size && source->size + size <= MAX_SOURCE_SIZE)
		dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	/* A file may have .debug_frame alone. The shared file may have strings alone. */
	if (!dwarf ||
	    (!source->dwarf && dwarf_get_units(dwarf, NULL, &unit, NULL, NULL, NULL, NULL))) {
		dwarf_end(dwarf);
		return NULL;
	}
	source->size += size;
	return dwarf;
}

void open_source_reader(struct source_reader *source, const struct elf_file *file,
			const struct elf_file *debug, const struct debug_file_opener *opener)
{
	*source = (struct source_reader){};
	source->dwarf = open_dwarf(source, file) ?: open_dwarf(source, debug);
	open_shared_debug_file(&source->shared_file, source->dwarf, opener);
	source->shared_dwarf = open_dwarf(source, &source->shared_file);
	if (source->shared_dwarf)
		dwarf_setalt(source->dwarf, source->shared_dwarf);
	detach_elf_file(&source->shared_file);
}

void close_source_reader(struct source_reader *source)
{
	dwarf_end(source->dwarf);
	dwarf_end(source->shared_dwarf);
	close_elf_file(&source->shared_file);
}

/* dwarf_addrdie() needs .debug_aranges, which clang and Go do not emit. */
static bool find_unit(Dwarf *dwarf, __u64 address, Dwarf_Die *unit_die)
{
	if (dwarf_addrdie(dwarf, address, unit_die))
		return true;
	for (Dwarf_CU *unit = NULL;
	     !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, unit_die, NULL);)
		if (dwarf_haspc(unit_die, address) > 0)
			return true;
	return false;
}

static const char *get_string_attribute(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word get_number_attribute(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? 0 : value;
}

static void pack_string(GString *frames, const char *string, size_t max_length)
{
	g_string_append_len(frames, string, (gssize)strnlen(string, max_length));
	g_string_append_c(frames, '\0');
}

static void pack_frame(GString *frames, Dwarf_Die *unit, const struct source_frame *frame)
{
	const char *directory = get_string_attribute(unit, DW_AT_comp_dir);
	const char *file = frame->file ?: "";
	g_autofree char *path = directory && file[0] && file[0] != '/' ?
					g_strjoin("/", directory, file, NULL) :
					NULL;
	g_autofree char *function = demangle_symbol(frame->function ?: "");

	g_string_append_len(frames, (const char *)&frame->line, sizeof(frame->line));
	pack_string(frames, function, MAX_SYMBOL_NAME);
	pack_string(frames, path ?: file, PATH_MAX);
}

/* Returns the scopes that physically contain @address, innermost first, and sets @count. */
static Dwarf_Die *find_scopes(Dwarf_Die *unit, __u64 address, int *count)
{
	g_autofree Dwarf_Die *source_scopes = NULL;
	Dwarf_Die *scopes = NULL;

	/* Beyond an inlined function, this gives the scopes of its definition. */
	*count = dwarf_getscopes(unit, address, &source_scopes);
	if (*count > 0)
		*count = dwarf_getscopes_die(&source_scopes[0], &scopes);
	return scopes;
}

void find_source_frames(const struct source_reader *source, __u64 address, GString *frames)
{
	g_autofree Dwarf_Die *scopes = NULL;
	struct source_frame frame = {};
	int scope_count, depth = 0, line = 0;
	Dwarf_Files *files = NULL;
	Dwarf_Line *row;
	Dwarf_Die unit;

	if (!find_unit(source->dwarf, address, &unit) || !(row = dwarf_getsrc_die(&unit, address)))
		return;
	dwarf_lineno(row, &line);
	frame.line = line;
	frame.file = dwarf_linesrc(row, NULL, NULL);
	dwarf_getsrcfiles(&unit, &files, NULL);

	scopes = find_scopes(&unit, address, &scope_count);
	for (int i = 0; i < scope_count && depth < MAX_INLINE_DEPTH; i++) {
		Dwarf_Die *scope = &scopes[i];

		if (dwarf_tag(scope) != DW_TAG_inlined_subroutine)
			continue;
		frame.function = get_string_attribute(scope, DW_AT_linkage_name) ?:
					 get_string_attribute(scope, DW_AT_name);
		pack_frame(frames, &unit, &frame);
		depth++;
		frame = (struct source_frame){
			.line = get_number_attribute(scope, DW_AT_call_line),
			.file = dwarf_filesrc(files, get_number_attribute(scope, DW_AT_call_file),
					      NULL, NULL),
		};
	}
	pack_frame(frames, &unit, &frame);
}

static const char *unpack_string(const char *bytes, size_t size, size_t *offset)
{
	const char *string = bytes + *offset, *end = memchr(string, '\0', size - *offset);

	if (!end)
		return NULL;
	*offset = end + 1 - bytes;
	return string;
}

bool unpack_source_frame(GBytes *frames, size_t *offset, struct source_frame *frame)
{
	size_t size;
	const char *bytes = g_bytes_get_data(frames, &size);

	if (size - *offset < sizeof(frame->line))
		return false;
	memcpy(&frame->line, bytes + *offset, sizeof(frame->line));
	*offset += sizeof(frame->line);
	frame->function = unpack_string(bytes, size, offset);
	frame->file = unpack_string(bytes, size, offset);
	return frame->function && frame->file;
}
