/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads DWARF's encodings from untrusted bytes. */
#pragma once

#include <dwarf.h>
#include <string.h>

#include "base/common.h"

/* Reading past the end gives zeros and sets @failed. */
struct dwarf_reader {
	const __u8 *at, *end;
	bool failed;
};

static inline const __u8 *read_bytes(struct dwarf_reader *in, __u64 size)
{
	if (size > (size_t)(in->end - in->at)) {
		in->failed = true;
		return NULL;
	}
	in->at += size;
	return in->at - size;
}

static inline __u64 read_fixed(struct dwarf_reader *in, size_t size)
{
	const __u8 *bytes = read_bytes(in, size);
	__u64 value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

static inline __u64 read_leb128(struct dwarf_reader *in, bool is_signed)
{
	__u64 value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		__u64 byte = read_fixed(in, 1);

		value |= (byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		return is_signed && (byte & 0x40) ? value | ~0x7fULL << shift : value;
	}
	in->failed = true;
	return 0;
}

static inline __u64 read_uleb128(struct dwarf_reader *in)
{
	return read_leb128(in, false);
}

static inline __u64 read_sleb128(struct dwarf_reader *in)
{
	return read_leb128(in, true);
}

static inline struct dwarf_reader read_block(struct dwarf_reader *in)
{
	__u64 size = read_uleb128(in);
	const __u8 *bytes = read_bytes(in, size);

	return (struct dwarf_reader){ bytes ?: in->at, in->at, false };
}

static inline __u64 read_encoded_pointer(struct dwarf_reader *in, __u8 encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return read_fixed(in, 8);
	case DW_EH_PE_udata4:
		return read_fixed(in, 4);
	case DW_EH_PE_sdata4:
		return (__s32)read_fixed(in, 4);
	default:
		in->failed = true;
		return 0;
	}
}

static inline bool match_bytes(struct dwarf_reader *in, const __u8 *expected, size_t size)
{
	const __u8 *bytes = read_bytes(in, size);

	return bytes && !memcmp(bytes, expected, size);
}

#define MATCH_OPS(in, ...) match_bytes(in, (__u8[]){ __VA_ARGS__ }, sizeof((__u8[]){ __VA_ARGS__ }))
