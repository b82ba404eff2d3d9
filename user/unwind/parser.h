/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Any user can supply the files that stacks are named from, so the reader never parses them.
 *
 * It runs its own executable once more, as a fork server with no capabilities. For each file, the
 * server forks a parser, which a seccomp filter confines to the descriptors that it is handed. The
 * reader checks every result as it would the file. If a parser crashes or exceeds its limits, only
 * that file is lost.
 */
#pragma once

#include <sys/types.h>

#include "unwind/debug_file.h"
#include "unwind/perf_map.h"
#include "unwind/rule_table.h"
#include "unwind/source.h"

/* The server's argv[0] and comm. */
#define PARSER_NAME "systally-parser"

struct parser_server {
	pid_t pid; /* or 0 */
	int channel;
};

/* What main() calls if argv[0] is PARSER_NAME. Returns an exit status. */
int run_parser_server(void);

/* Starts the server, unless it is running. Other threads may be using it. Returns -errno. */
int ensure_parser_server(struct parser_server *server);

/* Ends it and its parsers. The caller closes @server->channel once no thread uses it. */
void stop_parser_server(struct parser_server *server);

struct parsed_module {
	struct code_layout layout;
	struct symbol_table symbols;
	struct rule_table table;
	/* If the module has DWARF: its size, and a channel for query_source(). Otherwise 0 and -1.
	 */
	size_t source_size;
	int source_channel;
};

/* Parses the ELF file @fd, which may be -1. Call free_parsed_module() even if it fails. */
bool parse_module(const struct parser_server *server, struct parsed_module *module, int fd,
		  const struct debug_file_opener *opener, bool with_source);
void free_parsed_module(struct parsed_module *module);

/* As read_perf_map(). Call free_perf_map() even if it fails. */
bool parse_perf_map(const struct parser_server *server, struct perf_map *map, int fd);

/* As find_source_frames(). If the parser fails, sets *@channel to -1 and returns NULL. */
GBytes *query_source(int *channel, __u64 address);

/*
 * As demangle_symbol(), in the parser at *@channel, which is started if that is -1. If the parser
 * fails, sets *@channel to -1 and returns NULL.
 */
char *query_demangler(const struct parser_server *server, int *channel, const char *symbol);
