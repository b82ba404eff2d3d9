/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The function names of an ELF file, copied out so that the file can be closed. */
#pragma once

#include "unwind/elf_file.h"

#define MAX_SYMBOL_NAME 4096
#define MAX_SYMBOLS	(1 << 23)

struct symbol {
	__u32 offset, size;
	__u32 name; /* an offset in symbol_table.names */
	__u32 rank; /* the lowest wins among aliases */
};

struct symbol_table {
	struct symbol *all; /* sorted, and not overlapping */
	size_t count;
	char *names;
	size_t names_size;
};

/* @debug is the separate debug file of @file, which may be empty. */
void read_symbols(struct symbol_table *symbols, const struct elf_file *file,
		  const struct elf_file *debug);
const char *find_symbol_name(const struct symbol_table *symbols, __u64 offset);
void free_symbols(struct symbol_table *symbols);

/* Returns a C++ or Rust @symbol demangled, or else a copy of it. The caller frees the result. */
char *demangle_symbol(const char *symbol);
