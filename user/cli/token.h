/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tokens of the command line and the config file, with their positions for error messages. */
#pragma once

#include <sys/queue.h>

#include "cli/arena.h"

#define MAX_TOKEN_SIZE 4096

struct source_file {
	const char *name;
	const char *text;
};

struct token {
	char *text;
	const struct source_file *file; /* NULL on the command line */
	const char *at;			/* its position in file->text */
	const char *option;		/* the name of the option whose value it is, or NULL */
	STAILQ_ENTRY(token) link;
};

STAILQ_HEAD(token_list, token);

#define for_each_token(each, list) \
	for (const struct token *each = STAILQ_FIRST(list); each; each = STAILQ_NEXT(each, link))

/* Returns a token with a copy of the @length bytes at @text. */
struct token *token_new(struct arena *arena, const char *text, size_t length);

/* Returns "FILE:LINE:COLUMN", or "the command line". The caller frees it. */
char *format_token_position(const struct token *token);

/* Prints a message, after the position and the option of @token. Returns -EINVAL. */
int report_token_error(const struct token *token, const char *format, ...) __printf(2, 3);

int parse_number(const struct token *token, __u64 min, __u64 max, __u64 *number);
int parse_duration(const struct token *token, __u64 *ns);

/* A number of bytes, with an optional suffix for a power of 1024: 4096, 64k, 1.5G or 100MiB. */
int parse_size(const struct token *token, __u64 *bytes);
