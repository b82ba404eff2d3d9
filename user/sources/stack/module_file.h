/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Loads one module: finds its file, parses it, and installs its rule table. It may block. */
#pragma once

#include "sources/stack/loader.h"

/* Returns its share of MEMORY_BUDGET, or 0 on failure. Call free_parsed_module() in any case. */
size_t load_module(struct parsed_module *module, struct loader *loader,
		   const struct module_request *request);

/* A new string: the path in @request, from the process's root directory if @below_root. */
char *build_request_path(const struct module_request *request, bool below_root);
