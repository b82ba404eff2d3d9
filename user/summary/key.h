/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A row's key is an array of typed values, one for each key of its tally. They stay typed until an
 * output format writes them. A value owns no memory, and its text is always sanitised.
 */
#pragma once

#include "summary/stack.h"

enum value_type { VALUE_NULL, VALUE_NUMBER, VALUE_STRING, VALUE_STACK };

struct key_value {
	enum value_type type;
	union {
		__s64 number;
		const char *string;
		struct stack stack;
	};
};

static inline struct key_value make_null_value(void)
{
	return (struct key_value){ .type = VALUE_NULL };
}

static inline struct key_value make_number_value(__s64 number)
{
	return (struct key_value){ .type = VALUE_NUMBER, .number = number };
}

/* @string is a constant, or has been sanitised. */
static inline struct key_value make_string_value(const char *string)
{
	return (struct key_value){ .type = VALUE_STRING, .string = string };
}

/* @frames was filled by stack_append_frame(). */
static inline struct key_value make_stack_value(const char *status, const GString *frames)
{
	return (struct key_value){ .type = VALUE_STACK,
				   .stack = { status, frames->str, frames->len } };
}

/* Appends a name from the system to @buffer, sanitised, and returns all of @buffer. */
struct key_value make_name_value(GString *buffer, const char *bytes, size_t size);

/* Likewise, for text that needs no sanitising. */
struct key_value make_formatted_value(GString *buffer, const char *format, ...) __printf(2, 3);

/*
 * The form in which rows store a key. Equal keys have equal bytes, and memcmp() orders numbers by
 * value and strings by their bytes.
 */
struct packed_key {
	const void *bytes;
	size_t size;
};

/* Packs @value after the others in @key. */
void key_append_value(GString *key, struct key_value value);

static inline struct packed_key get_packed_key(const GString *key)
{
	return (struct packed_key){ key->str, key->len };
}

/* Fills @values, which then point into @key. */
void key_unpack(struct packed_key key, struct key_value *values);

int key_compare(struct packed_key left, struct packed_key right);
