// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "output/heat_map.h"
#include "plan/keys.h"

#define MAX_HEAT_MAPS 8 /* for each region key */

struct heat_map_builder {
	const struct summary *summary;
	enum key region_key;
	int region_index, name_index; /* among the tally's keys, or -1 */
	GHashTable *maps;	      /* by name */
};

/* The size of the disk called @name, or of the largest if @name is empty. */
static __u64 get_disk_size(const struct summary *summary, const char *name)
{
	__u64 largest = 0;

	for (size_t i = 0; i < summary->nr_devices; i++)
		if (!*name || !strcmp(name, summary->devices[i].name))
			largest = MAX(largest, summary->devices[i].size_bytes);
	return largest;
}

/* Returns the heat map of @row and sets @start to its region's, or NULL if a key is null. */
static struct heat_map *find_heat_map(struct heat_map_builder *builder, const struct row *row,
				      __u64 *start)
{
	struct key_value values[MAX_ROW_WORDS], name, region;
	struct heat_map *map;

	row_get_values(row, values);
	name = builder->name_index < 0 ? make_string_value("") : values[builder->name_index];
	region = values[builder->region_index];
	if (region.type != VALUE_NUMBER || region.number < 0 || name.type != VALUE_STRING)
		return NULL;
	*start = region.number;
	map = g_hash_table_lookup(builder->maps, name.string);
	if (map)
		return map;

	map = g_new0(struct heat_map, 1);
	map->region_key = builder->region_key;
	map->name = name.string;
	if (map->region_key == KEY_LBA)
		map->extent_bytes = get_disk_size(builder->summary, map->name);
	g_hash_table_insert(builder->maps, (char *)map->name, map);
	return map;
}

static void extend_heat_map(struct heat_map_builder *builder, const struct row *row)
{
	__u64 start, size;
	struct heat_map *map = find_heat_map(builder, row, &start);

	if (!map)
		return;
	size = map->region_key == KEY_OFFSET ? get_file_region_size(start) : 1;
	map->extent_bytes = MAX(map->extent_bytes, start + size);
}

/* A cell is no narrower than any region of @map, so each region falls in one cell. */
static __u64 get_cell_size(const struct heat_map *map)
{
	return map->region_key == KEY_OFFSET ? get_file_region_size(map->extent_bytes - 1) :
					       get_region_size(map->extent_bytes);
}

static void add_row_calls(struct heat_map_builder *builder, const struct row *row)
{
	__u64 start, calls;
	struct heat_map *map = find_heat_map(builder, row, &start);
	struct counts counts;

	if (!map)
		return;
	calls = row_get_counts(row, &counts)->count[COUNT_CALLS];
	map->nr_cells = (map->extent_bytes - 1) / get_cell_size(map) + 1;
	map->cells[start / get_cell_size(map)] += calls;
	map->calls += calls;
}

static int compare_calls_descending(const void *left, const void *right)
{
	const struct heat_map *a = left, *b = right;

	return (a->calls < b->calls) - (a->calls > b->calls) ?: strcmp(a->name, b->name);
}

static void add_heat_maps(GPtrArray *result, const struct summary *summary, enum key region_key,
			  enum key name_key)
{
	g_autoptr(GHashTable) maps = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	struct heat_map_builder builder = {
		.summary = summary,
		.region_key = region_key,
		.region_index = find_key_index(summary->tally, region_key),
		.name_index = find_key_index(summary->tally, name_key),
		.maps = maps,
	};
	g_autoptr(GList) sorted = NULL;
	int count = 0;

	if (builder.region_index < 0)
		return;
	for_each_stored_row(row, summary)
		extend_heat_map(&builder, row);
	for_each_stored_row(row, summary)
		add_row_calls(&builder, row);
	sorted = g_list_sort(g_hash_table_get_values(maps), compare_calls_descending);
	for (const GList *item = sorted; item && count++ < MAX_HEAT_MAPS; item = item->next)
		g_ptr_array_add(result, g_memdup2(item->data, sizeof(struct heat_map)));
}

GPtrArray *build_heat_maps(const struct summary *summary)
{
	GPtrArray *maps = g_ptr_array_new_with_free_func(g_free);

	add_heat_maps(maps, summary, KEY_LBA, KEY_DEVICE);
	add_heat_maps(maps, summary, KEY_OFFSET, KEY_FILE);
	return maps;
}

static void write_heat_map(FILE *out, const struct heat_map *map)
{
	static const char shades[] = " .:-=+*#%@";
	const size_t darkest = sizeof(shades) - 2;
	__u64 max_calls = 1;

	for (size_t i = 0; i < map->nr_cells; i++)
		max_calls = MAX(max_calls, map->cells[i]);
	fprintf(out, "%s 0 |", keys[map->region_key].name);
	for (size_t i = 0; i < map->nr_cells; i++)
		fputc(shades[howmany((sum_t)map->cells[i] * darkest, max_calls)], out);
	fprintf(out, "| %s%s%s\n", format_with_unit(map->extent_bytes, UNIT_BYTES).text,
		*map->name ? " " : "", map->name);
}

void write_heat_maps(FILE *out, const struct summary *summary)
{
	g_autoptr(GPtrArray) maps = build_heat_maps(summary);

	for (size_t i = 0; i < maps->len; i++)
		write_heat_map(out, maps->pdata[i]);
}
