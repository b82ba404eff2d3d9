/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Memory. Allocate with GLib, which ends the program on failure; free() and g_free() are equal. */
#pragma once

#include "base/common.h"

/* Returns @allocation, which another library made, or ends the program if it is NULL. */
void *check_allocation(void *allocation) __attribute__((returns_nonnull));

/* Returns @array with capacity for @count + 1 elements. The capacity is implied by @count. */
void *grow_array(void *array, size_t count, size_t element_size);

/* An lvalue for a new last element. Unlike a GArray, @array keeps its element type. */
#define APPEND(array, count) \
	(*((array) = grow_array(array, count, sizeof(*(array))), &(array)[(count)++]))

/* Releases what only start-up needed: freed heap, and pages of code and constants. */
void release_startup_memory(void);
