/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The ABI of CPython frames. bpf/unwind/python.bpf.c describes how they are found. */
#pragma once

#include <linux/types.h>

#define MAX_PYTHON_FRAMES 256

/* Minor versions of Python 3. From the second on, an interpreter publishes its own offsets. */
#define FIRST_PYTHON_MINOR	   11
#define PYTHON_DEBUG_OFFSETS_MINOR 13
#define NR_PYTHON_VERSIONS	   5

/* The members of CPython's structures that BPF reads. */
enum python_field {
	PYTHON_RUNTIME_INTERPRETERS,
	PYTHON_INTERPRETER_NEXT,
	PYTHON_INTERPRETER_THREADS,
	PYTHON_THREAD_NEXT,
	PYTHON_THREAD_ID,
	PYTHON_THREAD_FRAME, /* current_frame; before 3.13, cframe */
	PYTHON_FRAME_PREVIOUS,
	PYTHON_FRAME_CODE,
	PYTHON_FRAME_INSTRUCTION,
	PYTHON_FRAME_OWNER,
	PYTHON_FRAME_TLBC_INDEX, /* 0 unless the build has thread-local bytecode */
	PYTHON_CODE_FILENAME,
	PYTHON_CODE_NAME,
	PYTHON_CODE_LINETABLE,
	PYTHON_CODE_FIRST_LINE,
	PYTHON_CODE_LOCAL_NAMES,
	PYTHON_CODE_INSTRUCTIONS,
	PYTHON_CODE_TLBC,
	PYTHON_OBJECT_SIZE, /* ob_size */
	PYTHON_BYTES_DATA,
	PYTHON_STR_LENGTH,
	PYTHON_STR_STATE,
	PYTHON_STR_ASCII_DATA,
	NR_PYTHON_FIELDS
};

/* Dynamic symbols: _PyRuntime, then one that each minor version from 3.11 added to the stable ABI.
 */
#define NR_PYTHON_SYMBOLS (2 + PYTHON_DEBUG_OFFSETS_MINOR - FIRST_PYTHON_MINOR)

struct python_config {
	/* Each field's offset, or the index of the word of _Py_DebugOffsets that has it. */
	__u16 layouts[NR_PYTHON_VERSIONS][NR_PYTHON_FIELDS];
	__u32 symbol_hashes[NR_PYTHON_SYMBOLS]; /* as in DT_GNU_HASH */
};

/* What the rule table of an interpreter's module says of it. */
struct python_module {
	__u32 eval_offset;	/* of _PyEval_EvalFrameDefault(), in the file */
	__u32 minor;		/* 0 if it is too old to say */
	__u64 runtime_distance; /* the address of _PyRuntime, less that of the function */
};

struct python_frame {
	__u64 location; /* the id of an interned struct python_location */
	/*
	 * In the outermost frame that one call of the evaluation loop runs: an address in that
	 * call's native frame, less the thread's stack pointer. In other frames, 0.
	 */
	__u64 stack_offset;
};

#define MAX_PYTHON_NAME_SIZE 1024
#define MAX_PYTHON_PATH_SIZE 4096

/* The code points of a str. */
struct python_text {
	__u16 size;  /* in bytes */
	__u16 width; /* of each code point: 1, 2 or 4; or 0 if the str was unreadable */
};

struct python_location {
	__u32 line; /* 0 if there is none */
	struct python_text name, file;
	__u8 text[MAX_PYTHON_NAME_SIZE + MAX_PYTHON_PATH_SIZE]; /* @name, then @file */
};
