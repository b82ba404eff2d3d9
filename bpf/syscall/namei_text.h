/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The text that a lookup in fs/namei.c has not consumed yet, for the path keys of a failure. */
#pragma once

#include "kernel/namei.h"
#include "path/lookup.h"

static __always_inline __u64 get_last_name(const struct nameidata *nd)
{
	return (__u64)kread(nd, last.name);
}

static __always_inline bool is_last_name_freed(const struct nameidata *nd,
					       const struct namei_state *namei)
{
	return namei->link_count && namei->freed_name == (__u32)get_last_name(nd);
}

/* Whether the current lookup has moved past nameidata.last. */
int has_passed_last_name(void);

/*
 * Makes the remaining text of what follows each symlink in progress, and sets
 * namei->open_link_count to the number of those.
 */
int prepend_open_links(struct path_context *context, struct namei_state *namei);

/* Prepends what is left of the string that the current lookup is in. */
int prepend_remaining_path(struct path_context *context, const struct namei_state *namei,
			   bool has_passed_last);
