/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Copies of the interned strings that per-CPU rows refer to by id. */
#pragma once

#include "store.h"

struct string_table;

struct string_table *string_table_new(void);
void string_table_free(struct string_table *table);

void string_table_add(struct string_table *table, const struct interned_string *string);

/* Returns NULL if the string has expired. */
const struct interned_string *string_table_find(const struct string_table *table, __u64 id);

/* After a drain: removes the strings that no later row is likely to refer to. */
void string_table_expire(struct string_table *table);
