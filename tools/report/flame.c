// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "output/folded.h"
#include "output/json.h"
#include "report/flame.h"

#define MIN_SHARE 0.00005 /* of the total, by any weight */
#define MAX_DEPTH 512

enum weight { WEIGHT_CALLS, WEIGHT_TIME, WEIGHT_BYTES, NR_WEIGHTS };

struct node {
	double weights[NR_WEIGHTS];
	GHashTable *children; /* by name, or NULL */
};

static void free_node(void *pointer)
{
	struct node *node = pointer;

	g_clear_pointer(&node->children, g_hash_table_unref);
	free(node);
}

static struct node *get_child(struct node *node, const char *name)
{
	struct node *child;

	if (!node->children)
		node->children = g_hash_table_new_full(g_str_hash, g_str_equal, free, free_node);
	child = g_hash_table_lookup(node->children, name);
	if (!child) {
		child = g_new0(struct node, 1);
		g_hash_table_insert(node->children, g_strdup(name), child);
	}
	return child;
}

static void add_weights(struct node *node, const struct counts *counts)
{
	node->weights[WEIGHT_CALLS] += (double)counts->count[COUNT_CALLS];
	node->weights[WEIGHT_TIME] += (double)counts->count[COUNT_TIME];
	node->weights[WEIGHT_BYTES] +=
		(double)(counts->count[COUNT_BYTES_READ] + counts->count[COUNT_BYTES_WRITTEN]);
}

static void add_row(struct node *node, const struct tally *tally, const struct row *row)
{
	struct key_value values[MAX_ROW_WORDS];
	g_autoptr(GPtrArray) levels = NULL;
	struct counts counts;

	row_get_values(row, values);
	row_get_counts(row, &counts);
	levels = build_flame_levels(tally, values);
	add_weights(node, &counts);
	for (size_t i = 0; i < MIN(levels->len, MAX_DEPTH); i++) {
		node = get_child(node, levels->pdata[i]);
		add_weights(node, &counts);
	}
}

static bool is_visible(const struct node *node, const struct node *root)
{
	for (enum weight weight = 0; weight < NR_WEIGHTS; weight++)
		if (node->weights[weight] > MIN_SHARE * root->weights[weight])
			return true;
	return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): to MAX_DEPTH */
static void write_node(FILE *out, const char *name, const struct node *node,
		       const struct node *root)
{
	g_autoptr(GList) names = node->children ? g_hash_table_get_keys(node->children) : NULL;

	fputc('[', out);
	write_json_string(out, name);
	fprintf(out, ",[%.0f,%.0f,%.0f]", node->weights[WEIGHT_CALLS], node->weights[WEIGHT_TIME],
		node->weights[WEIGHT_BYTES]);
	names = g_list_sort(names, (GCompareFunc)strcmp);
	for (const GList *item = names; item; item = item->next) {
		const struct node *child = g_hash_table_lookup(node->children, item->data);

		if (!is_visible(child, root))
			continue;
		fputc(',', out);
		write_node(out, item->data, child, root);
	}
	fputc(']', out);
}

void write_flame_tree(FILE *out, const struct summary *summary)
{
	struct node *root = g_new0(struct node, 1);

	for_each_stored_row(row, summary)
		add_row(root, summary->tally, row);

	/* summary->other includes the rows past --top, which the tree has already. */
	struct node whole = {};

	add_weights(&whole, &summary->total);
	for (enum weight weight = 0; weight < NR_WEIGHTS; weight++) {
		if (whole.weights[weight] > root->weights[weight])
			get_child(root, "[other]")->weights[weight] +=
				whole.weights[weight] - root->weights[weight];
		root->weights[weight] = whole.weights[weight];
	}
	write_node(out, "total", root, root);
	free_node(root);
}
