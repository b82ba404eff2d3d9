// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>
#include <unistd.h>

#include "unwind/python_module.h"

/*
 * For 3.11 and 3.12, offsets on 64-bit Linux, from their internal headers. For later versions, the
 * index of the word of _Py_DebugOffsets that the comment names, or 0 if there is none. To add a
 * version, add a column.
 */
/* clang-format off */
static const __u16 field_layouts[NR_PYTHON_FIELDS][NR_PYTHON_VERSIONS] = {
	/*                               3.11 3.12 3.13 3.14 3.15 */
	[PYTHON_RUNTIME_INTERPRETERS] = {  40,  40,   5,   5,   5 }, /* runtime_state.interpreters_head */
	[PYTHON_INTERPRETER_NEXT]     = {   0,   0,   8,   8,   8 }, /* interpreter_state.next */
	[PYTHON_INTERPRETER_THREADS]  = {  16,  72,   9,   9,   9 }, /* interpreter_state.threads_head */
	[PYTHON_THREAD_NEXT]          = {   8,   8,  21,  24,  24 }, /* thread_state.next */
	[PYTHON_THREAD_ID]            = { 152, 136,  24,  27,  30 }, /* thread_state.thread_id */
	[PYTHON_THREAD_FRAME]         = {  56,  56,  23,  26,  26 }, /* thread_state.current_frame */
	[PYTHON_FRAME_PREVIOUS]       = {  48,   8,  29,  32,  40 }, /* interpreter_frame.previous */
	[PYTHON_FRAME_CODE]           = {  32,   0,  30,  33,  41 }, /* interpreter_frame.executable */
	[PYTHON_FRAME_INSTRUCTION]    = {  56,  56,  31,  34,  42 }, /* interpreter_frame.instr_ptr */
	[PYTHON_FRAME_OWNER]          = {  69,  70,  33,  36,  44 }, /* interpreter_frame.owner */
	[PYTHON_FRAME_TLBC_INDEX]     = {   0,   0,   0,  38,  46 }, /* interpreter_frame.tlbc_index */
	[PYTHON_CODE_FILENAME]        = { 112, 112,  35,  40,  48 }, /* code_object.filename */
	[PYTHON_CODE_NAME]            = { 120, 120,  36,  41,  49 }, /* code_object.name */
	[PYTHON_CODE_LINETABLE]       = { 136, 136,  38,  43,  51 }, /* code_object.linetable */
	[PYTHON_CODE_FIRST_LINE]      = {  72,  68,  39,  44,  52 }, /* code_object.firstlineno */
	[PYTHON_CODE_LOCAL_NAMES]     = {  96,  96,  41,  46,  54 }, /* code_object.localsplusnames */
	[PYTHON_CODE_INSTRUCTIONS]    = { 184, 192,  43,  48,  56 }, /* code_object.co_code_adaptive */
	[PYTHON_CODE_TLBC]            = {   0,   0,   0,  49,  57 }, /* code_object.co_tlbc */
	[PYTHON_OBJECT_SIZE]          = {  16,  16,  65,  75,  87 }, /* bytes_object.ob_size */
	[PYTHON_BYTES_DATA]           = {  32,  32,  66,  76,  88 }, /* bytes_object.ob_sval */
	[PYTHON_STR_LENGTH]           = {  16,  16,  69,  79,  91 }, /* unicode_object.length */
	[PYTHON_STR_STATE]            = {  32,  32,  68,  78,  90 }, /* unicode_object.state */
	[PYTHON_STR_ASCII_DATA]       = {  48,  40,  70,  80,  92 }, /* unicode_object.asciiobject_size */
};
/* clang-format on */

void init_python_config(struct python_config *config)
{
	static const char *const symbols[NR_PYTHON_SYMBOLS] = { "_PyRuntime", "Py_Version",
								"PyErr_GetRaisedException",
								"Py_GetConstant" };

	for (size_t version = 0; version < NR_PYTHON_VERSIONS; version++)
		for (enum python_field field = 0; field < NR_PYTHON_FIELDS; field++)
			config->layouts[version][field] = field_layouts[field][version];
	for (size_t i = 0; i < NR_PYTHON_SYMBOLS; i++)
		config->symbol_hashes[i] = elf_gnu_hash(symbols[i]);
}

/* Searches the symbol table @section for a definition of @name. */
static bool find_symbol(const struct elf_file *file, const char *section, const char *name,
			GElf_Sym *symbol)
{
	GElf_Shdr header;
	Elf_Data *data = get_section_data(find_section(file, section, &header));
	Elf_Data *strings = data ? get_section_data(elf_getscn(file->elf, header.sh_link)) : NULL;

	for (int i = 0; strings && gelf_getsym(data, i, symbol); i++)
		if (symbol->st_shndx != SHN_UNDEF &&
		    !strcmp(get_table_string(strings, symbol->st_name), name))
			return true;
	return false;
}

/* Py_Version exists from 3.11. */
static __u32 read_minor_version(const struct elf_file *file, const char *section)
{
	GElf_Shdr header;
	GElf_Sym symbol;
	__u32 version;

	if (!find_symbol(file, section, "Py_Version", &symbol) ||
	    !gelf_getshdr(elf_getscn(file->elf, symbol.st_shndx), &header) ||
	    pread(file->fd, &version, sizeof(version),
		  (off_t)(symbol.st_value - header.sh_addr + header.sh_offset)) != sizeof(version))
		return 0;
	return version >> 24 == 3 ? version >> 16 & 0xff : 0;
}

bool read_python_module(struct python_module *python, const struct elf_file *file)
{
	GElf_Sym eval, runtime;
	const char *section = ".dynsym";

	*python = (struct python_module){};
	if (!find_symbol(file, section, PYTHON_EVAL_SYMBOL, &eval) &&
	    !find_symbol(file, section = ".symtab", PYTHON_EVAL_SYMBOL, &eval))
		return false;
	if (find_symbol(file, section, "_PyRuntime", &runtime)) {
		python->runtime_distance = runtime.st_value - eval.st_value;
		python->minor = read_minor_version(file, section);
	}
	return address_to_file_offset(&file->layout, eval.st_value, 1, &python->eval_offset);
}
