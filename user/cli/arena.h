/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tokens and definitions point at each other, so all are freed together, after parsing. */
#pragma once

#include "base/common.h"

struct arena {
	GPtrArray *allocations;
};

static inline struct arena arena_new(void)
{
	return (struct arena){ g_ptr_array_new_with_free_func(g_free) };
}

/* Makes @arena the owner of @allocation, and returns that. */
static inline void *arena_add(struct arena *arena, void *allocation)
{
	g_ptr_array_add(arena->allocations, allocation);
	return allocation;
}

/* Returns zeroed memory. */
static inline void *arena_alloc(struct arena *arena, size_t size)
{
	return arena_add(arena, g_malloc0(size));
}

static inline void arena_free(struct arena *arena)
{
	g_ptr_array_unref(arena->allocations);
}
