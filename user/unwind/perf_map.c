// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <stdckdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "unwind/perf_map.h"
#include "unwind/symbols.h"

/* These bound the entries that one lookup visits. */
#define MAX_FUNCTION_SIZE (64 << 20)
#define MAX_OVERLAPS	  16384

/* Parses a number and the blanks after it. @text is not empty, and ends with NUL. */
static const char *parse_hex(const char *text, __u64 *number)
{
	char *end;

	if (!text || !g_ascii_isxdigit(*text))
		return NULL;
	*number = strtoull(text, &end, 16);
	return *end == ' ' || *end == '\t' ? end + strspn(end, " \t") : NULL;
}

static void add_line(struct perf_map *map, GString *names, char *line, __u64 file_offset)
{
	struct perf_map_entry entry = { .file_offset = file_offset, .name = names->len };
	__u64 size = 0;
	const char *name = parse_hex(parse_hex(g_strstrip(line), &entry.start), &size);

	if (!name || size > MAX_FUNCTION_SIZE || ckd_add(&entry.end, entry.start, size) ||
	    map->nr_entries == MAX_PERF_MAP_ENTRIES)
		return;
	g_string_append_len(names, name, (gssize)strnlen(name, MAX_SYMBOL_NAME));
	g_string_append_c(names, '\0');
	APPEND(map->entries, map->nr_entries) = entry;
}

static int compare_entries(const void *left, const void *right)
{
	const struct perf_map_entry *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static void index_entries(struct perf_map *map)
{
	__u64 max_end = 0;

	if (map->nr_entries)
		qsort(map->entries, map->nr_entries, sizeof(*map->entries), compare_entries);
	for (size_t i = 0; i < map->nr_entries; i++)
		map->entries[i].max_end = max_end = MAX(max_end, map->entries[i].end);
}

void read_perf_map(struct perf_map *map, int fd)
{
	GString *names = g_string_new(NULL);
	struct stat status;
	off_t file_size = fstat(fd, &status) ? 0 : status.st_size;
	off_t start = MAX(file_size - MAX_PERF_MAP_SIZE, 0);
	g_autofree char *text = g_malloc(file_size - start + 1);
	ssize_t size = pread(fd, text, file_size - start, start);

	*map = (struct perf_map){};
	for (ssize_t offset = 0, end; offset < size; offset = end + 1) {
		const char *newline = memchr(text + offset, '\n', size - offset);

		end = newline ? newline - text : size;
		text[end] = '\0'; /* NOLINT(*ArrayBound): @end is at most @size */
		/* If the file is not read from its start, the first line is partial. */
		if (offset || !start)
			add_line(map, names, text + offset, start + offset);
	}
	map->names_size = names->len;
	map->names = g_string_free(names, false);
	index_entries(map);
}

void free_perf_map(struct perf_map *map)
{
	free(map->entries);
	free(map->names);
	*map = (struct perf_map){};
}

/* How many entries start at or below @address. */
static size_t count_entries_up_to(const struct perf_map *map, __u64 address)
{
	size_t low = 0, high = map->nr_entries;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (map->entries[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The last line that had been written wins. A runtime that names code later has none such. */
const char *find_perf_map_name(const struct perf_map *map, __u64 address, __u64 file_size,
			       bool is_upper_bound)
{
	const struct perf_map_entry *last_before = NULL, *first_after = NULL;
	size_t index = count_entries_up_to(map, address);

	for (size_t visited = 0; index && map->entries[index - 1].max_end > address; visited++) {
		const struct perf_map_entry *entry = &map->entries[--index];

		if (visited == MAX_OVERLAPS)
			return NULL;
		if (entry->end <= address)
			continue;
		if (entry->file_offset >= file_size) {
			if (!first_after || entry->file_offset < first_after->file_offset)
				first_after = entry;
		} else if (is_upper_bound && last_before &&
			   strcmp(map->names + entry->name, map->names + last_before->name) != 0) {
			return NULL;
		} else if (!last_before || entry->file_offset > last_before->file_offset) {
			last_before = entry;
		}
	}
	last_before = last_before ?: first_after;
	return last_before ? map->names + last_before->name : NULL;
}
