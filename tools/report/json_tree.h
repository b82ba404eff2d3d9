/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Parses one summary at a time into a flat tree. Each element of its "rows" is passed to a callback
 * and then dropped, so the tree stays small. yajl does the parsing, because json-c is several times
 * slower and cannot hold a sum above 2^64.
 */
#pragma once

#include "base/common.h"

enum json_type { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

/* The children of a node follow it in memory. All text is sanitised. */
struct json_node {
	sum_t number;	    /* the magnitude of a number, or a boolean */
	const char *name;   /* of an object's member; otherwise "" */
	const char *string; /* or NULL */
	__u32 node_count;   /* of the subtree, including this node */
	enum json_type type;
	bool negative;
};

#define for_each_child(child, parent)                      \
	for (const struct json_node *child = (parent) + 1; \
	     (child) < (parent) + (parent)->node_count; (child) += (child)->node_count)

/* Returns the member @name of @object if it has @type, or else NULL. */
const struct json_node *find_member(const struct json_node *object, const char *name,
				    enum json_type type);

/* Returns NULL if there is no such string. */
const char *get_string_member(const struct json_node *object, const char *name);

/* Returns 0 if there is no such number. */
__u64 get_number_member(const struct json_node *object, const char *name);

bool is_member_true(const struct json_node *object, const char *name);

/* Writes @node as compact JSON. */
void write_json_node(FILE *out, const struct json_node *node);

/* Returns NULL, or why @row is invalid. */
typedef const char *json_row_fn(void *context, const struct json_node *row);

struct json_parser;

struct json_parser *json_parser_new(json_row_fn *on_row, void *context);
void json_parser_free(struct json_parser *parser);

/* Starts a new top-level value. */
void json_parser_reset(struct json_parser *parser);

struct json_progress {
	const struct json_node *root; /* once the value is complete; valid until the next reset */
	size_t consumed;	      /* bytes, if it is */
	const char *error;	      /* or NULL */
};

struct json_progress json_parser_feed(struct json_parser *parser, const char *text, size_t size);
