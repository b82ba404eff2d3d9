/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Formatters, which convert the words that BPF stores for a key to a typed value. */
#pragma once

#include "plan/plan.h"
#include "store.h"
#include "summary/key.h"

/* One key of one per-CPU row. It is never KEY_NULL. */
struct raw_key {
	const struct tally *tally;
	const __u64 *words;
	const struct interned_string *string; /* if the key IS_INTERNED */
	bool *truncated; /* a formatter sets it if the value exceeded a limit */
};

/* @buffer is empty, and can hold the text of the result, which is copied at once. */
typedef struct key_value key_format_fn(void *state, const struct raw_key *raw, GString *buffer);

struct key_formatter {
	key_format_fn *format;
	void *state;
};

/* The key's word as a number, and its interned string as a name. Neither uses @state. */
key_format_fn format_number_key, format_interned_key;

/* Sets the elements of @formatters for the keys that need no component. */
void register_builtin_formatters(struct key_formatter formatters[NR_KEYS]);
