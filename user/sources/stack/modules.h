/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The modules that BPF has requested. include/unwind.h describes the exchange. */
#pragma once

#include "sources/stack/module_file.h"

enum module_state {
	MODULE_LOADING,
	MODULE_LOADED,
	MODULE_FAILED,	/* its file could not be opened or parsed, or exceeds the budget */
	MODULE_EVICTED, /* BPF no longer has it, but rows that are not yet drained may name it */
};

struct module {
	__u64 id;
	char *path; /* from the root of the process's mount namespace */
	enum module_state state;
	__u64 used_ns;
	__u64 evicted_at; /* a count of drains */
	struct parsed_module contents;
	size_t size; /* its share of MEMORY_BUDGET */

	/* The parsers' replies so far. */
	GHashTable *demangled_names; /* by pointer into the symbols' names */
	GHashTable *source_frames;   /* GBytes, by address */
};

struct module_table;

struct module_table *module_table_new(struct loader *loader);
void module_table_free(struct module_table *table);

void module_table_handle_request(struct module_table *table, const struct module_request *request);

/* Called at the start of each drain. */
void module_table_evict(struct module_table *table);

/* Waits for the module if it is loading, up to the drain's timeout. NULL if it is unknown. */
struct module *get_module(struct module_table *table, __u64 id);

/* The name of the function at the file offset @offset, demangled; or NULL. */
const char *get_function_name(struct module_table *table, struct module *module, __u64 offset);

/* What find_source_frames() gives for the file offset @offset; or NULL. */
GBytes *get_source_frames(struct module_table *table, struct module *module, __u64 offset);
