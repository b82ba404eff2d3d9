/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Opens and parses one process's perf map. It may block. */
#pragma once

#include <sys/stat.h>

#include "sources/stack/loader.h"

struct perf_map_file {
	/*
	 * The process's /tmp until the map has been found, and then the map. Either stays readable
	 * after the process and its mount namespace have gone.
	 */
	int directory, fd;
	struct stat parsed; /* the status of @fd when it was last parsed */
};

/* Opens whatever is not open yet. */
void open_perf_map_file(struct perf_map_file *file, const struct perf_map_request *request);
void close_perf_map_file(struct perf_map_file *file);

/* Returns whether the file has changed and has been parsed. Call free_perf_map() in any case. */
bool parse_changed_perf_map(struct perf_map *map, struct perf_map_file *file,
			    struct loader *loader);
