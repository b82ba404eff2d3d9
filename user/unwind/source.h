/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Source lines and inlined functions, from DWARF through libdw. */
#pragma once

#include <elfutils/libdw.h>

#include "unwind/debug_file.h"
#include "unwind/symbols.h"

#define MAX_SOURCE_SIZE	       (1UL << 30) /* of one module's DWARF, decompressed */
#define MAX_INLINE_DEPTH       64
#define MAX_SOURCE_FRAMES_SIZE ((MAX_INLINE_DEPTH + 1UL) * (MAX_SYMBOL_NAME + PATH_MAX + 8))

struct source_reader {
	Dwarf *dwarf;
	size_t size; /* of the DWARF in memory; 0 if there is none */
	/* What dwz has moved out of it. */
	struct elf_file shared_file;
	Dwarf *shared_dwarf;
};

struct source_frame {
	__u32 line;	      /* or 0 */
	const char *function; /* that was inlined; empty in the last frame */
	const char *file;     /* may be empty */
};

/* Reads the DWARF of @file, or else that of @debug, into memory. They must outlive @source. */
void open_source_reader(struct source_reader *source, const struct elf_file *file,
			const struct elf_file *debug, const struct debug_file_opener *opener);
void close_source_reader(struct source_reader *source);

/* Packs into @frames the functions inlined at @address, innermost first, and then their caller. */
void find_source_frames(const struct source_reader *source, __u64 address, GString *frames);

/* Unpacks the frame at *@offset of @frames, which need not be trusted. False if there is none. */
bool unpack_source_frame(GBytes *frames, size_t *offset, struct source_frame *frame);
