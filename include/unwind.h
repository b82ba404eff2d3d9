/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The ABI of stack unwinding.
 *
 * A module is an executable or a shared library, identified by a hash of its inode. BPF finds the
 * module of an address in the process's VMA tree, so no process is tracked. For a new module BPF
 * sends a struct module_request, and the reader installs a table of unwind rules.
 *
 * Until then, unwinding through that module is deferred: the row's key is a struct stack_snapshot.
 * When the row is drained, the reader runs the same BPF unwinder on the snapshot.
 *
 * The key of a stack that involves a language runtime is a struct runtime_stack, which refers to
 * the native one.
 */
#pragma once

#include "store.h"
#include "unwind_config.h"

/* clang-format off */
#define STACK_STATUSES(X) \
	X(COMPLETE,       "complete") \
	X(TRUNCATED,      "truncated") \
	X(NO_INFORMATION, "no unwind information") \
	X(UNSUPPORTED,    "unsupported rule") \
	X(UNKNOWN_MODULE, "module not known yet") \
	X(UNREADABLE,     "unreadable memory") \
	X(INVALID,        "invalid frame") \
	X(UNSUPPORTED_PYTHON, "unsupported Python version")

enum stack_status {
#define X(id, text) STACK_##id,
	STACK_STATUSES(X)
#undef X
	STACK_DEFERRED, /* the interned string is a struct stack_snapshot */
	STACK_HAS_RUNTIME, /* it is a struct runtime_stack */
};
/* clang-format on */

#define MAX_MODULES 4096

/* Module ids that are not hashes. */
enum {
	MODULE_NONE,	    /* generated code, whose offsets are addresses */
	MODULE_TRAMPOLINES, /* the same, of "python -X perf" where that keeps no frame pointer */
	MODULE_VDSO,
	MODULE_VDSO32,
	MODULE_NOT_CODE,
};

ALWAYS_INLINE bool is_generated_code(__u64 module)
{
	return module == MODULE_NONE || module == MODULE_TRAMPOLINES;
}

struct frame_address {
	__u64 module;
	__u64 offset; /* in the file */
	__u64 sp; /* in the first such stack of the generation; only differences mean anything */
};

/* In frame_address.offset: the address of the instruction itself, and not a return address. */
#define FRAME_IS_EXACT (1ULL << 63)

/* A user stack, interned up to its last frame. A kernel stack is an array of addresses. */
struct stack_trace {
	__u32 status;
	__u16 nr_frames;
	bool has_python_frame; /* set only for a snapshot that has been unwound */
	struct frame_address frames[MAX_FRAMES];
};

/* It is interned up to its last Python frame. */
struct runtime_stack {
	__u32 status;
	__u8 python_status;
	bool is_python; /* the interpreter was found, even if it has no frames */
	__u16 nr_python_frames;
	__u64 native; /* the id of a struct stack_trace or a struct stack_snapshot */
	/* If that has generated code: the process's id, and the size of its perf map if known. */
	__u64 process, perf_map_size;
	struct python_frame python_frames[MAX_PYTHON_FRAMES]; /* innermost first */
};

/* How to find the canonical frame address (CFA), which is the caller's stack pointer. */
enum rule_kind {
	RULE_NONE,
	RULE_UNSUPPORTED,
	RULE_OUTERMOST,
	RULE_SP, /* that register plus .cfa */
	RULE_FP,
	RULE_BASE,
	RULE_REALIGNED,	   /* it is stored at fp + .cfa, and the caller's fp at fp */
	RULE_PLT,	   /* x86: a word has been pushed, from byte .cfa of each entry on */
	RULE_FRAME_RECORD, /* fp points at the caller's fp and the return address */
	RULE_SIGNAL,	   /* the kernel saved every register */
	RULE_PENDING,	   /* in no table: the table has been requested */
	RULE_UNAVAILABLE,  /* in no table: the reader could not provide it */
};

/*
 * A rule's offsets are in words. Those of saved registers are negative and relative to the CFA, or
 * one of these values. An unchanged return address is in the link register.
 */
#define SAVED_UNCHANGED 0
#define SAVED_LOST	1

union unwind_rule {
	struct {
		__u64 kind : 4;
		__s64 cfa : 20;
		__u64 is_python : 1; /* the module is a CPython interpreter */
		__s64 return_address : 15;
		__s64 fp : 16;
		__s64 base : 8;
	};
	__u64 word;
};

/*
 * A table is an array map: a header, rows in order of offset, each distinct rule, and for an
 * interpreter a struct python_module.
 */
union rule_table_entry {
	struct {
		__u32 nr_rows;
		__u32 python_index; /* or 0 */
	};
	struct {
		__u32 offset; /* in the file; the row applies up to the next row's offset */
		__u32 rule;   /* index of an entry */
	};
	__u64 rule_word;
};

#define MAX_TABLE_BITS 23

/* A value of the module_requests map. REQUEST_NONE stands for no entry. */
enum request_state { REQUEST_NONE, REQUEST_SENT, REQUEST_FAILED };

#define REQUEST_PATH_SIZE 4096

/* The first member of each message in request_ring. */
enum request_kind : __u64 { REQUEST_MODULE, REQUEST_PERF_MAP };

/* What the reader needs to find a module's file, even if the process has gone. */
struct module_request {
	enum request_kind kind;
	__u64 module;
	__u64 unlinked_id; /* identifies the file once it has been unlinked */
	__u64 start, end;  /* of a mapping */
	__u32 tid, parent;
	__u32 size_below_root; /* the bytes of @path that lie below the process's root */
	__u32 path_size;
	char path[REQUEST_PATH_SIZE + 256]; /* NUL-terminated components, the last one first */
};

#define PERF_MAP_FORMAT "perf-%u.map"

/* It is sent for a process's first stack that has generated code. */
struct perf_map_request {
	enum request_kind kind;
	__u64 process;
	__u64 start_ns; /* of the process, on CLOCK_BOOTTIME */
	__u32 pid;	/* in the reader's namespace */
	__u32 ancestor; /* the oldest that has the same root directory, or 0 */
	__u32 namespace_pid;
	__u32 uid;
	bool is_open; /* the process has a file of that name open */
};

union stack_request {
	enum request_kind kind;
	struct module_request module;
	struct perf_map_request perf_map;
};

/* The registers that rules can refer to. */
struct unwind_registers {
	__u64 pc, sp, fp, base, link;
};

#define SNAPSHOT_MODULES     32
#define SNAPSHOT_WORDS	     960
#define SNAPSHOT_STACK_WORDS (1 << 15)

/*
 * The words of a stack that point to code or into the stack. Their values are translated (see
 * bpf/unwind/snapshot.bpf.c) so that equal stacks have equal snapshots.
 */
struct stack_snapshot {
	__u32 status;
	__u16 nr_modules;
	__u16 nr_words;
	struct unwind_registers registers;
	__u64 initial_sp; /* of the process */
	__u64 end;	  /* the first address that was not scanned, or 0 if all were */
	__u64 modules[SNAPSHOT_MODULES];
	__u64 words[SNAPSHOT_WORDS];
};

#define KERNEL_SYMBOL_SIZE 640

/* The argument and result of the programs that the reader runs itself. */
union prog_run_buffer {
	struct stack_snapshot snapshot;
	struct stack_trace trace;
	char symbol[KERNEL_SYMBOL_SIZE];
};

static_assert(sizeof(union unwind_rule) == 8 && sizeof(union rule_table_entry) == 8,
	      "one word each");
static_assert(sizeof(struct stack_snapshot) < MAX_STRING_SIZE, "a snapshot is interned");
static_assert(sizeof(struct runtime_stack) < MAX_STRING_SIZE, "so is this");
static_assert(sizeof(struct python_location) < MAX_STRING_SIZE, "and this");
