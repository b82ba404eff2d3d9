/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The keys that rows can be grouped and filtered by: those of the log, and those derived from them.
 */
#pragma once

#include "report/record.h"

struct key_spec {
	enum key key;
	int depth; /* the N of dir:N or cgroup:N, or -1 */
};

/* Parses "comm" or "dir:2". @option is for the message. */
int parse_key_spec(const char *option, const char *text, struct key_spec *spec);

bool record_provides_key(const struct log_record *record, enum key key);

/* @values are those of a row of @record, which provides the key. The result may be in @buffer. */
struct key_value derive_value(const struct log_record *record, const struct key_value *values,
			      struct key_spec spec, GString *buffer);

/* One --where. */
struct row_filter {
	struct key_spec spec;
	GPatternSpec *pattern;
	bool negated;
};

int parse_row_filter(const char *text, struct row_filter *filter);

/* For each key, a row must match one of the patterns, if there are any, and no negated one. */
bool row_matches_filters(const struct row_filter *filters, size_t count,
			 const struct log_record *record, const struct key_value *values,
			 GString *buffer);
