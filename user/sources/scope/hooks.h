/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The methods of path resolution, and the programs that each needs. */
#pragma once

#include "reader/session.h"

/* Whether fentry can observe the kernel's own lookups. */
bool can_use_namei_hooks(struct kernel_features *kernel);

/* Without those, these make the dcache lookup exact in more cases. */
bool has_stat_tracepoint(const struct kernel_features *kernel);
bool can_read_page_cache(const struct kernel_features *kernel);

/* Chooses how each selected call is resolved. With @has_device_scopes, st_dev can decide a stat. */
void configure_path_hooks(struct session *session, bool has_device_scopes);

/* Call it once sys_exit is attached: a result that no exit consumed would pass for a later one. */
int attach_path_hooks(struct session *session);
