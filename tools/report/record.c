// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "base/memory.h"
#include "output/json.h"
#include "report/record.h"

#define MAX_BUCKET_COUNT (BIT(54) - 1)

void record_init(struct log_record *record)
{
	*record = (struct log_record){
		.rows = g_ptr_array_new_with_free_func(free),
		.scopes = g_ptr_array_new(),
		.key_buffer = g_string_new(NULL),
		.frame_buffer = g_string_new(NULL),
	};
}

void record_free(struct log_record *record)
{
	g_ptr_array_unref(record->rows);
	g_ptr_array_unref(record->scopes);
	g_string_free(record->key_buffer, true);
	g_string_free(record->frame_buffer, true);
}

void record_reset(struct log_record *record)
{
	g_ptr_array_set_size(record->rows, 0);
	g_ptr_array_set_size(record->scopes, 0);
	record->key_mask = record->key_count = 0;
	record->columns = record->histograms = 0;
}

enum key find_key_by_name(const char *name)
{
	enum key key = 0;

	while (key < NR_LOGGED_KEYS &&
	       (*keys[key].name != *name || strcmp(keys[key].name, name) != 0))
		key++;
	return key;
}

static void read_frame(GString *frames, const struct json_node *object)
{
	struct frame frame = {};

	for_each_frame_member(member) {
		if (member->type == FRAME_STRING)
			FRAME_MEMBER(&frame, member, const char *) =
				get_string_member(object, member->name);
		else if (member->type == FRAME_NUMBER)
			FRAME_MEMBER(&frame, member, __u64) =
				get_number_member(object, member->name);
		else
			FRAME_MEMBER(&frame, member, bool) = is_member_true(object, member->name);
	}
	stack_append_sanitized_frame(frames, &frame);
}

/* Appends the value of @key to record->key_buffer. Returns false if its type is wrong. */
static bool read_value(struct log_record *record, enum key key, const struct json_node *node)
{
	unsigned int traits = keys[key].traits;
	struct key_value value = make_null_value();

	if (node->type == JSON_STRING && !(traits & IS_STACK)) {
		value = make_string_value(node->string);
	} else if (node->type == JSON_NUMBER && !(traits & IS_STACK) && node->number <= INT64_MAX) {
		value = make_number_value(node->negative ? -(__s64)node->number :
							   (__s64)node->number);
	} else if (node->type == JSON_OBJECT && traits & IS_STACK) {
		const struct json_node *frames = find_member(node, "frames", JSON_ARRAY);
		const char *status = get_string_member(node, "status");

		if (!frames || !status)
			return false;
		g_string_truncate(record->frame_buffer, 0);
		for_each_child(frame, frames)
			read_frame(record->frame_buffer, frame);
		value = make_stack_value(status, record->frame_buffer);
	} else if (node->type != JSON_NULL) {
		return false;
	}
	key_append_value(record->key_buffer, value);
	return true;
}

/* A key that a later version added is ignored, so its rows merge. */
static const char *read_key(struct log_record *record, const struct json_node *object)
{
	const struct json_node *values[NR_LOGGED_KEYS];
	__u64 mask = 0;

	for_each_child(member, object) {
		enum key key = find_key_by_name(member->name);

		if (key < NR_LOGGED_KEYS) {
			values[key] = member;
			mask |= BIT(key);
		}
	}
	if (record->rows->len && mask != record->key_mask)
		return "its rows have different keys";
	record->key_mask = mask;
	g_string_truncate(record->key_buffer, 0);
	for (; mask; mask &= mask - 1) {
		enum key key = __builtin_ctzll(mask);

		if (!read_value(record, key, values[key]))
			return "a key has the wrong type";
	}
	return NULL;
}

static bool read_histogram(struct counts *counts, enum histogram histogram,
			   const struct json_node *array)
{
	for_each_child(pair, array) {
		const struct json_node *bound = pair + 1, *count = pair + 2;
		struct bucket *last =
			counts->nr_buckets ? &counts->buckets[counts->nr_buckets - 1] : NULL;
		__u32 index;

		if (pair->node_count != 3 || bound->type != JSON_NUMBER ||
		    count->type != JSON_NUMBER || bound->number > UINT64_MAX || count->negative ||
		    count->number > MAX_BUCKET_COUNT)
			return false;
		index = histogram == HIST_TIME ? get_time_bucket(bound->number) :
						 get_log2_bucket(bound->number);
		if (last && last->histogram == histogram && last->index > index)
			return false;
		if (last && last->histogram == histogram && last->index == index)
			last->count += count->number;
		else if (count->number)
			counts->buckets[counts->nr_buckets++] =
				(struct bucket){ histogram, index, count->number };
	}
	return true;
}

/* Members are usually in the order of columns[], so the search starts at @hint. */
static const struct column *find_logged_column(const char *name, const struct column *hint)
{
	for (const struct column *column = hint; column < columns + nr_columns; column++)
		if (!strcmp(column->name, name))
			return column;
	for (const struct column *column = columns; column < hint; column++)
		if (!strcmp(column->name, name))
			return column;
	return NULL;
}

static const char *read_counts(struct log_record *record, const struct json_node *object,
			       struct counts *counts)
{
	const struct json_node *histograms[NR_HISTOGRAMS] = {};
	const struct column *hint = columns;

	memset(counts, 0, offsetof(struct counts, buckets));
	for_each_child(member, object) {
		const struct column *column = NULL;

		for (enum histogram i = 0; member->type == JSON_ARRAY && i < NR_HISTOGRAMS; i++)
			if (!strcmp(member->name, histogram_names[i]))
				histograms[i] = member;
		if (member->type < JSON_ARRAY)
			column = find_logged_column(member->name, hint);
		if (!column)
			continue;
		if (member->negative || (member->type != JSON_NUMBER && member->type != JSON_NULL))
			return "a counter is negative, or is not a number";
		hint = column + 1;
		record->columns |= BIT(column - columns);
		if (member->type == JSON_NUMBER && !is_computed_column(column))
			counts->count[column->counter] = column->counter == COUNT_MIN ?
								 ~(__u64)member->number :
								 member->number;
	}
	for (enum histogram i = 0; i < NR_HISTOGRAMS; i++) {
		if (histograms[i] && !read_histogram(counts, i, histograms[i]))
			return "a histogram is not an ascending list of [bound, count]";
		record->histograms |= histograms[i] ? BIT(i) : 0;
	}
	return NULL;
}

const char *record_add_row(void *context, const struct json_node *row)
{
	const struct json_node *key = find_member(row, "key", JSON_OBJECT);
	struct log_record *record = context;
	struct counts counts;
	const char *error = key ? read_key(record, key) ?: read_counts(record, row, &counts) :
				  "a row has no key";

	if (!error)
		g_ptr_array_add(record->rows,
				row_add(NULL, get_packed_key(record->key_buffer), &counts));
	return error;
}

static const char *read_key_list(struct log_record *record, const struct json_node *by)
{
	__u64 mask = 0;

	for_each_child(name, by) {
		enum key key = find_key_by_name(name->string ?: "");

		if (key == NR_LOGGED_KEYS || mask & BIT(key))
			continue;
		if (record->key_count == MAX_ROW_WORDS)
			return "it has too many keys";
		record->by[record->key_count++] = key;
		mask |= BIT(key);
	}
	if (record->rows->len && mask != record->key_mask)
		return "the keys of its rows are not those of \"by\"";
	record->key_mask = mask;
	return NULL;
}

static void read_definition(struct log_record *record, const struct json_node *definition)
{
	g_autofree char *text = NULL;
	size_t size;
	FILE *out = check_allocation(open_memstream(&text, &size));

	write_json_node(out, definition);
	fclose(out);
	record->definition = g_intern_string(text);
	for (const struct json_node *node = definition; node < definition + definition->node_count;
	     node++)
		if (!strcmp(node->name, "path") || !strcmp(node->name, "fs"))
			for_each_child(path, node)
				if (path->string)
					g_ptr_array_add(record->scopes, (char *)path->string);
}

static void read_health(struct log_record *record, const struct json_node *health)
{
	record->partial = health && !g_strcmp0(get_string_member(health, "status"), "partial");
	for (enum health reason = 0; reason < NR_HEALTH; reason++)
		record->health[reason] =
			health ? get_number_member(health, health_names[reason]) : 0;
}

/* A summary does not name its source, but only that source has all of its columns. */
static enum source infer_source(const struct log_record *record)
{
	unsigned int sources = FROM_ANY;

	for (unsigned int i = 0; i < nr_columns; i++)
		if (record->columns & BIT(i))
			sources &= columns[i].sources;
	if (sources == FROM_SYSCALL)
		return SOURCE_SYSCALL;
	return sources == FROM_BLOCK ? SOURCE_BLOCK : SOURCE_URING;
}

static const char *read_members(struct log_record *record, const struct json_node *root)
{
	const struct json_node *definition = find_member(root, "definition", JSON_OBJECT);

	if (!parse_timestamp(get_string_member(root, "start"), &record->time.start) ||
	    !parse_timestamp(get_string_member(root, "end"), &record->time.end))
		return "its \"start\" or \"end\" is not a timestamp";
	record->root = root;
	record->name = g_intern_string(get_string_member(root, "tally"));
	record->host = g_intern_string(get_string_member(root, "host") ?: "");
	record->run = g_intern_string(get_string_member(root, "run"));
	record->definition = NULL;
	if (definition)
		read_definition(record, definition);
	record->elapsed_ns = get_number_member(root, "elapsed_ns");
	record->seq = get_number_member(root, "seq");
	record->slower_ns = get_number_member(root, "slower_ns");
	record->final = is_member_true(root, "final");
	record->recovered = is_member_true(root, "recovered");
	record->in_flight.calls = get_number_member(root, "in_flight");
	record->in_flight.oldest_ns = get_number_member(root, "oldest_ns");
	record->source = infer_source(record);
	read_health(record, find_member(root, "health", JSON_OBJECT));
	return NULL;
}

const char *record_complete(struct log_record *record, const struct json_node *root)
{
	const struct json_node *by = find_member(root, "by", JSON_ARRAY);
	const struct json_node *other = find_member(root, "other", JSON_OBJECT);
	const struct json_node *total = find_member(root, "total", JSON_OBJECT);
	const char *error;

	if (get_number_member(root, "schema") > JSON_SCHEMA)
		return "its schema is newer than this program";
	if (!get_number_member(root, "schema") || !get_string_member(root, "tally") || !by ||
	    !other || !total || !find_member(root, "rows", JSON_ARRAY) ||
	    !find_member(total, "calls", JSON_NUMBER))
		return "it is not a systally summary";
	error = read_counts(record, other, &record->other) ?:
			read_counts(record, total, &record->total);
	return error ?: read_key_list(record, by) ?: read_members(record, root);
}
