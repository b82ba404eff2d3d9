// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A packed value is a one-byte tag and a payload. */
#include <string.h>

#include "base/text.h"
#include "summary/key.h"
#include "summary/leb128.h"

/* The values are the sort order. */
enum tag {
	TAG_NULL = 0,
	TAG_NEGATIVE = 1, /* 8 bytes, big-endian */
	TAG_UNSIGNED = 2, /* plus N, from 0 to 8: N bytes, big-endian */
	TAG_STRING = 11,  /* NUL-terminated */
	TAG_STACK = 12,	  /* the status likewise, the size of the frames, and the frames */
};

struct key_value make_name_value(GString *buffer, const char *bytes, size_t size)
{
	append_sanitized_name(buffer, bytes, size);
	return make_string_value(buffer->str);
}

struct key_value make_formatted_value(GString *buffer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_string_append_vprintf(buffer, format, arguments);
	va_end(arguments);
	return make_string_value(buffer->str);
}

static void append_number_value(GString *key, __s64 number)
{
	int size = number ? 8 - __builtin_clzll(number) / 8 : 0;

	g_string_append_c(key, number < 0 ? TAG_NEGATIVE : TAG_UNSIGNED + size);
	while (size--)
		g_string_append_c(key, (char)((__u64)number >> 8 * size));
}

static void append_tagged_string(GString *key, enum tag tag, const char *string)
{
	g_string_append_c(key, tag);
	g_string_append_len(key, string, (gssize)strlen(string) + 1);
}

void key_append_value(GString *key, struct key_value value)
{
	switch (value.type) {
	case VALUE_NULL:
		g_string_append_c(key, TAG_NULL);
		break;
	case VALUE_NUMBER:
		append_number_value(key, value.number);
		break;
	case VALUE_STRING:
		append_tagged_string(key, TAG_STRING, value.string);
		break;
	case VALUE_STACK:
		append_tagged_string(key, TAG_STACK, value.stack.status);
		append_leb128(key, value.stack.frames_size);
		g_string_append_len(key, value.stack.frames, (gssize)value.stack.frames_size);
		break;
	}
}

static const char *read_string(const __u8 **cursor)
{
	const char *string = (const char *)*cursor;

	*cursor += strlen(string) + 1;
	return string;
}

static struct key_value read_value(const __u8 **cursor)
{
	__u8 tag = *(*cursor)++;
	__u64 number = 0;

	if (tag == TAG_NULL)
		return make_null_value();
	if (tag == TAG_STRING)
		return make_string_value(read_string(cursor));
	if (tag == TAG_STACK) {
		struct key_value value = { VALUE_STACK, .stack.status = read_string(cursor) };

		value.stack.frames_size = read_leb128(cursor);
		value.stack.frames = *cursor;
		*cursor += value.stack.frames_size;
		return value;
	}
	for (int size = tag == TAG_NEGATIVE ? 8 : tag - TAG_UNSIGNED; size; size--)
		number = number << 8 | *(*cursor)++;
	return make_number_value((__s64)number);
}

void key_unpack(struct packed_key key, struct key_value *values)
{
	for (const __u8 *cursor = key.bytes, *end = cursor + key.size; cursor < end;)
		*values++ = read_value(&cursor);
}

int key_compare(struct packed_key left, struct packed_key right)
{
	return memcmp(left.bytes, right.bytes, MIN(left.size, right.size)) ?:
		       (left.size > right.size) - (left.size < right.size);
}
