// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include <yajl/yajl_parse.h>

#include "base/memory.h"
#include "base/text.h"
#include "output/json.h"
#include "report/json_tree.h"

#define MAX_DEPTH  32
#define MAX_NODES  (1U << 20)
#define MAX_DIGITS 38 /* so many always fit in a sum_t */
#define ROW_DEPTH  2  /* below the summary and its "rows" */

struct json_parser {
	yajl_handle handle;
	json_row_fn *on_row;
	void *context;

	struct json_node *nodes;
	size_t node_count, capacity;
	size_t open_nodes[MAX_DEPTH], depth; /* the indexes of the unfinished containers */
	const char *name;		     /* of the next node */
	bool in_rows;
	GStringChunk *strings, *row_strings;
	GString *buffer;
	const char *error;
};

const struct json_node *find_member(const struct json_node *object, const char *name,
				    enum json_type type)
{
	for_each_child(member, object)
		if (member->type == type && !strcmp(member->name, name))
			return member;
	return NULL;
}

const char *get_string_member(const struct json_node *object, const char *name)
{
	const struct json_node *member = find_member(object, name, JSON_STRING);

	return member ? member->string : NULL;
}

__u64 get_number_member(const struct json_node *object, const char *name)
{
	const struct json_node *member = find_member(object, name, JSON_NUMBER);

	return member && !member->negative ? member->number : 0;
}

bool is_member_true(const struct json_node *object, const char *name)
{
	const struct json_node *member = find_member(object, name, JSON_BOOL);

	return member && member->number;
}

/* NOLINTNEXTLINE(misc-no-recursion): to MAX_DEPTH */
void write_json_node(FILE *out, const struct json_node *node)
{
	if (node->type == JSON_NULL || node->type == JSON_STRING) {
		write_json_string(out, node->string);
	} else if (node->type == JSON_BOOL) {
		fputs(node->number ? "true" : "false", out);
	} else if (node->type == JSON_NUMBER) {
		fputs(node->negative ? "-" : "", out);
		write_number(out, node->number);
	} else {
		fputc(node->type == JSON_ARRAY ? '[' : '{', out);
		for_each_child(child, node) {
			fputs(child == node + 1 ? "" : ",", out);
			if (node->type == JSON_OBJECT) {
				write_json_string(out, child->name);
				fputc(':', out);
			}
			write_json_node(out, child);
		}
		fputc(node->type == JSON_ARRAY ? ']' : '}', out);
	}
}

/* systally writes sanitised text, which this leaves as it is. Another writer may not have. */
static const char *copy_text(struct json_parser *parser, const __u8 *bytes, size_t size)
{
	GStringChunk *chunk = parser->in_rows ? parser->row_strings : parser->strings;
	char *copy = g_string_chunk_insert_len(chunk, (const char *)bytes, (gssize)size);
	size_t printable = 0;

	while (printable < size && bytes[printable] >= ' ' && bytes[printable] <= '~')
		printable++;
	if (printable == size)
		return copy;
	g_string_truncate(parser->buffer, 0);
	for (const char *part = copy; part <= copy + size; part += strlen(part) + 1) {
		g_string_append(parser->buffer, part == copy ? "" : "\\x00");
		append_sanitized_message(parser->buffer, part);
	}
	return g_string_chunk_insert(chunk, parser->buffer->str);
}

/* The callbacks return false to make yajl stop. */
static bool fail_parse(struct json_parser *parser, const char *error)
{
	parser->error = error;
	return false;
}

static bool add_node(struct json_parser *parser, struct json_node node)
{
	if (parser->node_count == parser->capacity) {
		if (parser->capacity == MAX_NODES)
			return fail_parse(parser, "it is too large to be a summary");
		parser->capacity = parser->capacity ? 2 * parser->capacity : 256;
		parser->nodes = g_renew(struct json_node, parser->nodes, parser->capacity);
	}
	if (parser->in_rows && parser->depth == ROW_DEPTH && node.type != JSON_OBJECT)
		return fail_parse(parser, "a row is not an object");
	node.name = parser->name;
	node.node_count = 1;
	parser->nodes[parser->node_count++] = node;
	parser->name = "";
	return true;
}

static int handle_null(void *parser)
{
	return add_node(parser, (struct json_node){ .type = JSON_NULL });
}

static int handle_boolean(void *parser, int value)
{
	return add_node(parser, (struct json_node){ .type = JSON_BOOL, .number = !!value });
}

static int handle_number(void *parser, const char *text, size_t size)
{
	struct json_node node = { .type = JSON_NUMBER, .negative = *text == '-' };
	size_t index = node.negative;

	for (; index < size && index < MAX_DIGITS && g_ascii_isdigit(text[index]); index++)
		node.number = node.number * 10 + (text[index] - '0');
	if (index < size) {
		/* jq rewrites a large integer with an exponent. */
		g_autofree char *copy = g_strndup(text + node.negative, size - node.negative);
		double value = g_ascii_strtod(copy, NULL);

		if (value >= 0x1p127)
			return fail_parse(parser, "a number is too large");
		node.number = (sum_t)value;
	}
	return add_node(parser, node);
}

static int handle_string(void *parser, const __u8 *bytes, size_t size)
{
	return add_node(parser, (struct json_node){ .type = JSON_STRING,
						    .string = copy_text(parser, bytes, size) });
}

static int handle_name(void *context, const __u8 *bytes, size_t size)
{
	struct json_parser *parser = context;

	parser->name = copy_text(parser, bytes, size);
	return true;
}

static bool open_container(struct json_parser *parser, enum json_type type)
{
	bool is_rows = parser->depth == ROW_DEPTH - 1 && type == JSON_ARRAY &&
		       !strcmp(parser->name, "rows");

	if (parser->depth == MAX_DEPTH)
		return fail_parse(parser, "it is nested too deeply to be a summary");
	if (!add_node(parser, (struct json_node){ .type = type }))
		return false;
	parser->open_nodes[parser->depth++] = parser->node_count - 1;
	parser->in_rows |= is_rows;
	return true;
}

static int handle_object_start(void *parser)
{
	return open_container(parser, JSON_OBJECT);
}

static int handle_array_start(void *parser)
{
	return open_container(parser, JSON_ARRAY);
}

static int handle_container_end(void *context)
{
	struct json_parser *parser = context;
	size_t index = parser->open_nodes[--parser->depth];

	parser->nodes[index].node_count = parser->node_count - index;
	parser->in_rows &= parser->depth >= ROW_DEPTH;
	if (parser->in_rows && parser->depth == ROW_DEPTH) {
		parser->error = parser->on_row(parser->context, &parser->nodes[index]);
		parser->node_count = index;
		g_string_chunk_clear(parser->row_strings);
	}
	return parser->depth && !parser->error;
}

struct json_parser *json_parser_new(json_row_fn *on_row, void *context)
{
	struct json_parser *parser = g_new(struct json_parser, 1);

	*parser = (struct json_parser){
		.on_row = on_row,
		.context = context,
		.strings = g_string_chunk_new(1024),
		.row_strings = g_string_chunk_new(512),
		.buffer = g_string_new(NULL),
	};
	return parser;
}

void json_parser_free(struct json_parser *parser)
{
	g_clear_pointer(&parser->handle, yajl_free);
	g_string_chunk_free(parser->strings);
	g_string_chunk_free(parser->row_strings);
	g_string_free(parser->buffer, true);
	free(parser->nodes);
	free(parser);
}

void json_parser_reset(struct json_parser *parser)
{
	static const yajl_callbacks callbacks = {
		.yajl_null = handle_null,
		.yajl_boolean = handle_boolean,
		.yajl_number = handle_number,
		.yajl_string = handle_string,
		.yajl_start_map = handle_object_start,
		.yajl_map_key = handle_name,
		.yajl_end_map = handle_container_end,
		.yajl_start_array = handle_array_start,
		.yajl_end_array = handle_container_end,
	};

	g_clear_pointer(&parser->handle, yajl_free);
	parser->handle = check_allocation(yajl_alloc(&callbacks, NULL, parser));
	yajl_config(parser->handle, yajl_dont_validate_strings, 1); /* copy_text() does */
	g_string_chunk_clear(parser->strings);
	g_string_chunk_clear(parser->row_strings);
	parser->node_count = parser->depth = 0;
	parser->in_rows = false;
	parser->name = "";
	parser->error = NULL;
}

struct json_progress json_parser_feed(struct json_parser *parser, const char *text, size_t size)
{
	yajl_status status = yajl_parse(parser->handle, (const __u8 *)text, size);

	if (status == yajl_status_ok)
		return (struct json_progress){};
	if (status == yajl_status_error || parser->error)
		return (struct json_progress){ .error = parser->error ?:
								"it is torn, or is not JSON" };
	return (struct json_progress){ parser->nodes, yajl_get_bytes_consumed(parser->handle),
				       NULL };
}
