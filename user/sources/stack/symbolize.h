/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Converts the stacks that BPF interns to frames with names. */
#pragma once

#include "sources/stack/modules.h"
#include "sources/stack/perf_maps.h"

struct symbolizer {
	const struct session *session;
	union prog_run_buffer *run_buffer; /* mapped from BPF */

	/* These exist only with KEY_STACK. */
	struct loader *loader;
	struct module_table *modules;
	struct perf_map_table *perf_maps;
	GHashTable *unnamed_code; /* see late_names.c */
};

/* Each appends the frames of the stack in @string to @frames, packed, and returns its status. */
typedef enum stack_status symbolize_fn(struct symbolizer *symbolizer, GString *frames,
				       const struct interned_string *string);

symbolize_fn symbolize_user_stack, symbolize_user_stack_with_source, symbolize_kernel_stack;

/* Appends the Python frame whose struct python_location has the id @location. */
void append_python_frame(const struct symbolizer *symbolizer, GString *frames, __u64 location_id);

/* Records that a row will have a frame at @address, which the perf map of @process does not name.
 */
void add_unnamed_code(struct symbolizer *symbolizer, __u64 process, __u64 address);

/* Before a drain: names such frames in the summaries, where their perf map now does. */
void apply_late_names(struct symbolizer *symbolizer);
