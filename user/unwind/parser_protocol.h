/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The reader passes one end of a new channel to the server, and sends an enum parser_task on the
 * other. What follows is in parser_client.c and parser_server.c, in the same order.
 */
#pragma once

#include "unwind/channel.h"
#include "unwind/parser.h"

/* For one file, and for one query, which the main thread waits for. */
#define PARSE_TIMEOUT_SECONDS 30
#define QUERY_TIMEOUT_SECONDS 5

enum parser_task : __u8 {
	TASK_MODULE,
	TASK_MODULE_WITH_SOURCE,
	TASK_PERF_MAP,
	TASK_DEMANGLE,
};

#define NO_MORE_DEBUG_FILES UINT32_MAX

/* The reader replies with a descriptor, unless @index is NO_MORE_DEBUG_FILES. */
struct debug_file_request {
	struct debug_link link;
	__u32 index;
};
