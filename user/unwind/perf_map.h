/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A perf map: lines of "START SIZE NAME", with the numbers in hexadecimal. Linux's
 * tools/perf/Documentation/jit-interface.txt has the format.
 */
#pragma once

#include "base/common.h"

#define MAX_PERF_MAP_SIZE    (128 << 20) /* of a larger file, only the end is read */
#define MAX_PERF_MAP_ENTRIES (1 << 22)

struct perf_map_entry {
	__u64 start, end;
	__u64 max_end;	   /* of this entry and all before it */
	__u64 file_offset; /* of its line */
	__u64 name;	   /* an offset in perf_map.names */
};

struct perf_map {
	struct perf_map_entry *entries; /* sorted by start; they may overlap */
	size_t nr_entries;
	char *names;
	size_t names_size;
};

/* Lines of any other form are skipped. */
void read_perf_map(struct perf_map *map, int fd);
void free_perf_map(struct perf_map *map);

/*
 * The name of the code that ran at @address when the file had @file_size bytes, or NULL. If that is
 * only an upper bound, and the address had been reused by then, the result is NULL too.
 */
const char *find_perf_map_name(const struct perf_map *map, __u64 address, __u64 file_size,
			       bool is_upper_bound);
