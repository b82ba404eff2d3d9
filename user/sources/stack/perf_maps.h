/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The perf maps of the processes whose stacks have had generated code. */
#pragma once

#include "sources/stack/loader.h"

struct perf_map_table;

struct perf_map_table *perf_map_table_new(struct loader *loader);
void perf_map_table_free(struct perf_map_table *table);

void perf_map_table_handle_request(struct perf_map_table *table,
				   const struct perf_map_request *request);
void perf_map_table_begin_drain(struct perf_map_table *table);

/*
 * The name of the code that process @id ran at @address, when its map had @map_size bytes, or 0 if
 * that is not known. Returns NULL if there is none. The name lasts until the next wait for a job.
 */
const char *find_generated_name(struct perf_map_table *table, __u64 id, __u64 address,
				__u64 map_size);
