/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The state of reading one thread's CPython frames. */
#pragma once

#include "unwind/state.h"

#define PYTHON_WINDOW_SIZE  2048
#define PYTHON_OBJECT_LIMIT 256 /* the fields of a frame, thread, code or str lie below this */

struct python_process {
	__u64 runtime; /* the address of _PyRuntime */
	__u8 minor;    /* 0 if the version is not supported */
	bool is_free_threaded;
	__u16 offsets[NR_PYTHON_FIELDS];
};

/* A copy of the start of an object. The excess lets words be loaded at any offset below the limit.
 */
struct python_object {
	__u64 address;
	__u8 bytes[PYTHON_OBJECT_LIMIT + 8 * WORD_SIZE];
};

/* The search of a module's dynamic symbols, in the process's memory. */
struct dynamic_symbols {
	__u64 header; /* the address of the ELF header */
	__u64 bias;   /* address - p_vaddr */
	__u64 dynamic, hash_table, symbols;
	__u64 program_headers;
	__u64 chain_address; /* of the element of the hash chain to read next */
	__u32 hash;	     /* of the symbol that is searched for */
	bool has_bias, is_found, is_unreadable;
};

/* The decoder of a code object's co_linetable. */
struct line_decoder {
	__u64 table, size;
	__u64 end;    /* the index of the instruction after those that have been decoded */
	__s64 target; /* the index of the instruction to find */
	__u64 budget; /* the bytes that may still be decoded for this stack */
	__u32 line;
	__u32 varint, shift;
	bool in_varint, has_line;
};

struct python_state {
	__u64 process_id;
	struct python_process process;
	struct python_module module;
	struct dynamic_symbols dynamic;

	/* The search for the thread's PyThreadState. */
	__u64 tls_base;
	__u64 newest_interpreter;
	__u64 interpreter, thread;

	/* The walk of its frames. */
	__u64 sp;
	__u64 frame, cframe;
	__u64 hash;	   /* of the locations */
	__u64 anchor_hash; /* of the stack offsets */
	struct python_object code;
	__u64 code_id;
	__u64 filename, filename_hash; /* the last one hashed */
	struct python_object object;   /* a thread state or a str */
	struct address_range window;
	__u8 window_bytes[PYTHON_WINDOW_SIZE + PYTHON_OBJECT_LIMIT + WORD_SIZE];

	struct runtime_stack stack;
	struct python_instruction {
		__u64 code;
		__s64 index;
	} instructions[MAX_PYTHON_FRAMES];

	struct line_decoder decoder;
	struct python_location location;
};

static __always_inline __u64 get_offset(const struct python_state *python, enum python_field field)
{
	return python->process.offsets[field];
}

static __always_inline __u64 load_word(const __u8 *bytes, __u64 offset)
{
	return *(const __u64 *)(bytes + mask_index(offset, PYTHON_OBJECT_LIMIT));
}

/* The word at @field of the object that was copied to @bytes. */
static __always_inline __u64 load_field(const struct python_state *python, const __u8 *bytes,
					enum python_field field)
{
	return load_word(bytes, get_offset(python, field));
}

static __always_inline bool read_python_object(struct python_object *object, __u64 address,
					       __u64 size)
{
	barrier_var(size);
	object->address = address;
	return size <= PYTHON_OBJECT_LIMIT &&
	       !bpf_probe_read_user(object->bytes, size, (void *)address);
}

static __always_inline bool read_code_object(struct python_state *python, __u64 address)
{
	return read_python_object(&python->code, address,
				  get_offset(python, PYTHON_CODE_INSTRUCTIONS));
}

/* python_process.bpf.c: sets python->process if a module of @unwind is an interpreter. */
bool detect_python(struct python_state *python, struct unwind_state *unwind);

/* python.bpf.c: fills in the frames of python->stack. Returns an enum stack_status. */
int read_python_frames(struct python_state *python);

/* python_location.bpf.c */
int intern_python_locations(struct python_state *python, struct event *event);

#define STR_WIDTH_MASK 0x7
#define STR_IS_COMPACT 0x8
#define STR_IS_ASCII   0x10

static __always_inline bool is_compact_ascii(__u32 flags)
{
	return !(~flags & (STR_IS_COMPACT | STR_IS_ASCII));
}

/* The state of the str in python->object, from its kind on: that is the width of a code point. */
static __always_inline __u32 get_str_state(const struct python_state *python)
{
	/* Free-threaded builds from 3.14 give state.interned a whole byte. */
	bool is_padded = python->process.is_free_threaded && python->process.minor >= 14;

	return load_field(python, python->object.bytes, PYTHON_STR_STATE) >> (is_padded ? 8 : 2);
}

/* PyCompactUnicodeObject is larger than PyASCIIObject by this much; in 3.11, by a word more. */
#define COMPACT_STR_EXTRA_SIZE 16

/* Copies the header of the str at @address to python->object. Returns its data's address, or 0. */
static __always_inline __u64 find_str_data(struct python_state *python, __u64 address)
{
	__u64 data, flags;

	data = address + get_offset(python, PYTHON_STR_ASCII_DATA);
	if (!read_python_object(&python->object, address, data - address))
		return 0;
	flags = get_str_state(python);
	if (is_compact_ascii(flags))
		return data;
	data += COMPACT_STR_EXTRA_SIZE + (python->process.minor == 11 ? WORD_SIZE : 0);
	/* An instance of a subclass of str has a pointer there. */
	return flags & STR_IS_COMPACT ? data : read_user_word(data);
}
