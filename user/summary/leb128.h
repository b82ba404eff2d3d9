/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Unsigned LEB128, in which rows pack their numbers: 7 bits a byte, least significant first. */
#pragma once

#include "base/common.h"

#define LEB128_CONTINUATION 0x80
#define MAX_LEB128_SIZE	    19 /* of a sum_t */

/* Returns the address after the last byte written. */
static inline __u8 *write_leb128(__u8 *cursor, sum_t number)
{
	for (; number >= LEB128_CONTINUATION; number >>= 7)
		*cursor++ = number | LEB128_CONTINUATION;
	*cursor++ = number;
	return cursor;
}

static inline sum_t read_leb128(const __u8 **cursor)
{
	sum_t number = *(*cursor)++;

	if (number < LEB128_CONTINUATION)
		return number;
	number %= LEB128_CONTINUATION;
	for (unsigned int shift = 7;; shift += 7) {
		number |= (sum_t)(**cursor % LEB128_CONTINUATION) << shift;
		if (*(*cursor)++ < LEB128_CONTINUATION)
			return number;
	}
}

static inline void append_leb128(GString *out, sum_t number)
{
	__u8 bytes[MAX_LEB128_SIZE];

	g_string_append_len(out, (const char *)bytes, write_leb128(bytes, number) - bytes);
}
