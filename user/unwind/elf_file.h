/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Bounded access to an ELF file. Any user can run any file, so time and memory are linear in sizes
 * that are checked first. Throughout user/unwind, code is addressed by file offset, as in BPF.
 */
#pragma once

#include <gelf.h>

#include "base/common.h"

#define MAX_SECTION_SIZE (128 << 20)
#define MAX_SEGMENTS	 8

/* The executable segments. */
struct code_layout {
	struct code_segment {
		__u64 address;
		__u32 offset, size;
	} segments[MAX_SEGMENTS];
	size_t nr_segments;
};

struct elf_file {
	int fd;
	Elf *elf; /* NULL if the file is not usable ELF, which then has no sections */
	GElf_Ehdr header;
	struct code_layout layout;
	void *memory; /* what @elf was opened from, if it has no @fd */
};

/* Opens @path for reading if it is a regular file, and not a device or a FIFO. Or returns -1. */
int open_regular_file(const char *path);

/* Opens the file of the O_PATH descriptor @handle. */
int reopen_for_reading(int handle);

/* Takes ownership of @fd, which may be -1. */
void open_elf_file(struct elf_file *file, int fd);
void close_elf_file(struct elf_file *file);

/* Opens the ELF file that is stored, xz-compressed, in the section @name of @outer. */
void open_embedded_elf_file(struct elf_file *file, const struct elf_file *outer, const char *name);

/* Closes its descriptor. The sections that have been read stay usable. */
void detach_elf_file(struct elf_file *file);

/* The section after @section, or the first. Sets @header, and @name to a string. */
Elf_Scn *get_next_section(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header,
			  const char **name);
Elf_Scn *find_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

/* The decompressed contents. NULL if they are empty or larger than MAX_SECTION_SIZE. */
Elf_Data *get_section_data(Elf_Scn *section);

/* The string at @offset in a string table, or "" if @offset is out of bounds. */
const char *get_table_string(const Elf_Data *strings, size_t offset);

/* False unless all @size bytes at @address are code. */
bool address_to_file_offset(const struct code_layout *layout, __u64 address, __u64 size,
			    __u32 *offset);

/* The link-time address of @offset, as addr2line takes it. */
__u64 file_offset_to_address(const struct code_layout *layout, __u64 offset);
