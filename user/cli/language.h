/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The config language. parse.c reads text into definitions, probe_match.c finds the points and
 * aliases that a pattern matches, expand.c expands the aliases, and tally.c builds the tallies.
 */
#pragma once

#include "cli/option_set.h"

#define MAX_CONFIG_SIZE (1 << 20)
#define MAX_NAME_LENGTH 63
#define MAX_NESTING	32
#define MAX_EXPANSIONS	1024 /* of the braces in one pattern */

enum definition_kind { PROLOGUE, EPILOGUE, TALLY };

/* Where the value of one setting comes from. */
struct setting_origin {
	const struct definition *from;
	const struct definition *conflicting; /* an alias in the same list with another value */
};

/* A definition, with every alias in it expanded. */
struct expansion {
	selection_t selections[NR_POINTS];
	struct setting_origin settings[NR_OPTIONS];
	unsigned int nesting;
	unsigned int sources; /* OF_..., of all that was named, even if it was then removed */
};

struct definition {
	enum definition_kind kind;
	struct token name;
	struct token_list patterns;
	struct option_set *body; /* or NULL */
	bool is_builtin;
	bool expanding;
	struct expansion *expansion; /* made once, however many others use it */
	STAILQ_ENTRY(definition) link;
};

/* A point or an alias. */
struct probe {
	const char *name;
	struct definition *alias; /* or NULL */
	int serial;		  /* of an alias, in the order of definition */
	enum probe_point point;
	bool is_bare; /* a syscall, without "syscall." */
};

struct language {
	struct arena *arena;
	STAILQ_HEAD(, definition) definitions;
	struct option_set *settings; /* those outside any braces */
	struct probe *probes;	     /* sorted by name */
	size_t nr_probes;
	size_t steps; /* of pattern matching so far; limited to MAX_STEPS */
};

#define for_each_definition(each, language)                                          \
	for (struct definition *each = STAILQ_FIRST(&(language)->definitions); each; \
	     each = STAILQ_NEXT(each, link))

/* Reads the built-in aliases, and then the file that @path names, if it is not NULL. */
int read_language(struct language *language, struct arena *arena, const struct token *path);

/* Makes language->probes, once everything is read. */
int index_probes(struct language *language);

struct probe_query {
	struct language *language;
	const struct token *token;
	const struct definition *within; /* the alias being expanded, which wildcards skip */
	int (*on_match)(struct probe_query *query, const struct probe *probe,
			selection_t selection);
};

/* Calls query->on_match() for each probe that @pattern matches. */
int match_probes(struct probe_query *query, const char *pattern);

/* Sets definition->expansion. */
int expand_definition(struct language *language, struct definition *definition);

/* The values of a setting, or NULL. */
const struct token *get_expanded_values(const struct expansion *expansion, enum option_id id);

/* Adds the file's tallies to @plan, or the one that @command_line describes. */
int build_tallies(struct plan *plan, struct language *language, struct option_set *command_line);

int list_probes(struct language *language, const struct token_list *patterns, bool verbose);
void list_keys(void);
