/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Separate debug files. The search has two halves, because the code that reads a link out of an
 * ELF file may have no right to open files.
 */
#pragma once

#include <limits.h>

#include <elfutils/libdw.h>

#include "unwind/elf_file.h"

#define MAX_BUILD_ID_SIZE   64
#define NR_DEBUG_CANDIDATES 9

/* What a file says of its debug file. Either string may be empty. */
struct debug_link {
	char build_id[2 * MAX_BUILD_ID_SIZE + 1]; /* in hexadecimal */
	char name[NAME_MAX + 1];
	__u32 crc; /* of the debug file's contents */
};

struct debug_file_opener {
	/* Returns a descriptor of candidate @index for @link, or -1. */
	int (*open)(void *context, const struct debug_link *link, __u32 index);
	void *context;
};

/* Opens the debug file of @file. If there is none, @debug is empty, but must still be closed. */
void open_debug_file(struct elf_file *debug, const struct elf_file *file,
		     const struct debug_file_opener *opener);

/* The same for the file that dwz has moved parts of @dwarf to. @dwarf may be NULL. */
void open_shared_debug_file(struct elf_file *shared, Dwarf *dwarf,
			    const struct debug_file_opener *opener);

/*
 * Opens candidate @index for @link, which need not be trusted. @path is the module's path below
 * @root, the process's root directory. Returns -1 unless the candidate is an ELF file.
 */
int open_debug_candidate(const struct debug_link *link, __u32 index, const char *root,
			 const char *path);
