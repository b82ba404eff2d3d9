// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A string is usually needed only by the rows of its own generation. A persistent one belongs to a
 * call still in flight, so it is kept until at least PERSISTENT_BYTES of newer persistent strings
 * have been added. A call that outlasts its string is added to other, and counts as overflowed.
 */
#include "reader/string_table.h"
#include "base/common.h"

#define PERSISTENT_BYTES (512 * 1024UL)
#define ENTRY_OVERHEAD	 40 /* bytes for each string in malloc() and the hash table, roughly */

/* Each table is a set of pointers to the @id of a copy. */
struct string_table {
	GHashTable *transient, *persistent, *previous_persistent;
	size_t persistent_bytes;
};

static struct interned_string *get_string(void *id)
{
	return id ? (void *)((char *)id - offsetof(struct interned_string, id)) : NULL;
}

static void free_string(void *id)
{
	free(get_string(id));
}

static GHashTable *create_set(void)
{
	return g_hash_table_new_full(g_int64_hash, g_int64_equal, free_string, NULL);
}

struct string_table *string_table_new(void)
{
	struct string_table *table = g_new(struct string_table, 1);

	*table = (struct string_table){ create_set(), create_set(), create_set(), 0 };
	return table;
}

void string_table_free(struct string_table *table)
{
	if (!table)
		return;
	g_hash_table_unref(table->transient);
	g_hash_table_unref(table->persistent);
	g_hash_table_unref(table->previous_persistent);
	free(table);
}

void string_table_add(struct string_table *table, const struct interned_string *string)
{
	GHashTable *set = string->persistent ? table->persistent : table->transient;
	size_t size = sizeof(*string) + string->size;
	struct interned_string *copy;

	if (g_hash_table_contains(set, &string->id))
		return;
	copy = g_memdup2(string, size);
	g_hash_table_add(set, &copy->id);
	table->persistent_bytes += string->persistent ? size + ENTRY_OVERHEAD : 0;
}

const struct interned_string *string_table_find(const struct string_table *table, __u64 id)
{
	void *found = g_hash_table_lookup(table->transient, &id);

	found = found ?: g_hash_table_lookup(table->persistent, &id);
	return get_string(found ?: g_hash_table_lookup(table->previous_persistent, &id));
}

void string_table_expire(struct string_table *table)
{
	g_hash_table_remove_all(table->transient);
	if (table->persistent_bytes < PERSISTENT_BYTES)
		return;
	g_hash_table_remove_all(table->previous_persistent);
	SWAP(table->persistent, table->previous_persistent);
	table->persistent_bytes = 0;
}
