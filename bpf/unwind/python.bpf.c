// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Walks the current thread's CPython frames.
 *
 * _PyRuntime lists the interpreters, and each lists its thread states. This thread's is the one
 * whose thread_id, a pthread_t, lies at the thread's TLS base. Unlike a tid, that holds across
 * fork() and in any PID namespace.
 *
 * One call of the evaluation loop runs a chain of frames, and keeps a marker on the native stack:
 * an entry frame, or in 3.11 a _PyCFrame. The marker's address tells the reader where the chain
 * belongs among the native frames.
 *
 * A frame is identified by its code object and instruction. Its name, file and line are decoded
 * only when a stack is new to the generation: see python_location.bpf.c.
 */
#include "unwind/python.h"
#include "core/task.h"
#include "kernel/process.h"

#define THREAD_CACHE_SIZE 4096
#define MAX_THREAD_STATES 4096 /* that one search visits */

/* On arm64, a pthread_t points to a structure that ends at the TLS base. */
#define MAX_PTHREAD_SIZE 4096

/* The values of _PyInterpreterFrame.owner from this one on mark entry frames. */
#define FRAME_OWNED_BY_INTERPRETER 3

/* From 3.14, the low bits of a frame's reference to its code are a tag. */
#define STACK_REF_TAG 3ULL

/* Offsets that only 3.11 needs. */
#define PY311_CFRAME_CURRENT  8
#define PY311_CFRAME_PREVIOUS 16
#define PY311_FRAME_IS_ENTRY  68
#define PY311_CODE_FLAGS      48
#define PY311_STR_DATA	      48

#define CO_NEWLOCALS	0x2
#define CODE_UNIT_SHIFT 1
#define HASHED_SIZE	PY311_STR_DATA

/* Lockless and shared by all CPUs: a torn entry fails @check, and reads as a miss. */
struct cached_thread_state {
	__u64 check; /* the hash of the thread and the newest interpreter, XOR @address */
	__u64 address;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, THREAD_CACHE_SIZE);
	__type(key, __u32);
	__type(value, struct cached_thread_state);
} python_thread_cache SEC(".maps");

static __always_inline __u64 hash_object_bytes(const struct python_state *python, __u64 offset,
					       __u64 hash)
{
	const __u8 *bytes = python->object.bytes + mask_index(offset, PYTHON_OBJECT_LIMIT);

	for (__u64 i = 0; i < HASHED_SIZE; i += WORD_SIZE)
		hash = hash_word(hash, *(const __u64 *)(bytes + i));
	return hash;
}

/* Hashes @size, and the last HASHED_SIZE of the @size bytes at @address. */
static __always_inline __u64 hash_user_bytes(struct python_state *python, __u64 address, __u64 size)
{
	__u64 skipped = size > HASHED_SIZE ? size - HASHED_SIZE : 0;

	__builtin_memset((__u64 *)python->object.bytes, 0, HASHED_SIZE);
	read_python_object(&python->object, address + skipped, size - skipped);
	return hash_object_bytes(python, 0, size);
}

/*
 * The same for a str of 3.11, with one read if it is short and ASCII. The lowest bit of the result
 * is set if it is such a str, and starts with a slash.
 */
__noinline __u64 hash_str(struct python_state *python, __u64 address)
{
	__u64 size = MIN_PAGE_SIZE - address % MIN_PAGE_SIZE, length, data;

	if (!can_unwind(python))
		return 0;
	if (size > PYTHON_OBJECT_LIMIT)
		size = PYTHON_OBJECT_LIMIT;
	read_python_object(&python->object, address, size);
	length = load_field(python, python->object.bytes, PYTHON_STR_LENGTH);
	if (likely(PY311_STR_DATA + length <= size && is_compact_ascii(get_str_state(python)))) {
		/* The header precedes a short text, and has a reference count. */
		__builtin_memset((__u64 *)python->object.bytes, 0, PY311_STR_DATA);
		return hash_object_bytes(python, length, length) << 1 |
		       (python->object.bytes[PY311_STR_DATA] == '/');
	}
	data = find_str_data(python, address);
	length = load_field(python, python->object.bytes, PYTHON_STR_LENGTH);
	return hash_user_bytes(python, data, length * (get_str_state(python) & STR_WIDTH_MASK))
	       << 1;
}

/*
 * A freed code object's address is soon reused, often with those of its members. From 3.12,
 * co_version tells such objects apart. In 3.11 only their contents do, and each read is costly. A
 * function of a real file is told by the file and its first line.
 */
static __always_inline __u64 hash_code_contents(struct python_state *python)
{
	const __u8 *code = python->code.bytes;
	__u64 filename = load_field(python, code, PYTHON_CODE_FILENAME), table, hash = 0;

	if (filename != python->filename) {
		python->filename = filename;
		python->filename_hash = hash_str(python, filename);
	}
	/* The code of modules and of exec() strings has one name, and starts at line 1. */
	if (!(load_word(code, PY311_CODE_FLAGS) & CO_NEWLOCALS)) {
		table = load_field(python, code, PYTHON_CODE_LINETABLE);
		hash = read_user_word(table + get_offset(python, PYTHON_OBJECT_SIZE));
		hash = hash_user_bytes(python, table + get_offset(python, PYTHON_BYTES_DATA), hash);
	} else if (!(python->filename_hash & 1) || !python->stack.nr_python_frames) {
		hash = hash_str(python, load_field(python, code, PYTHON_CODE_NAME));
	}
	return python->filename_hash + hash;
}

/* Sets python->code and python->code_id. */
static __always_inline bool load_code(struct python_state *python, __u64 address)
{
	const __u8 *code = python->code.bytes;
	__u64 id;

	if (!read_code_object(python, address))
		return false;
	id = hash_word(python->process_id + address,
		       load_field(python, code, PYTHON_CODE_LINETABLE));
	id = hash_word(id + load_field(python, code, PYTHON_CODE_NAME),
		       load_field(python, code, PYTHON_CODE_FILENAME));
	id = hash_word(id + load_field(python, code, PYTHON_OBJECT_SIZE),
		       load_field(python, code, PYTHON_CODE_FIRST_LINE));
	/* co_version lies just before co_localsplusnames. */
	python->code_id =
		hash_word(id, python->process.minor == 11 ?
				      hash_code_contents(python) :
				      load_word(code, get_offset(python, PYTHON_CODE_LOCAL_NAMES) -
							      WORD_SIZE));
	return true;
}

/* A copy of the frame at @address, or NULL. Its callers lie below it, and are copied with it. */
static __always_inline const __u8 *load_frame(struct python_state *python, __u64 address)
{
	__u64 frame_size = get_offset(python, PYTHON_FRAME_OWNER) % PYTHON_OBJECT_LIMIT + 1;
	__u64 distance = address - python->window.start;

	if (distance >= python->window.size) {
		distance = address % MIN_PAGE_SIZE;
		if (distance >= PYTHON_WINDOW_SIZE)
			distance = PYTHON_WINDOW_SIZE - WORD_SIZE;
		python->window = (struct address_range){ address - distance, distance + 1 };
		if (bpf_probe_read_user(python->window_bytes,
					mask_index(distance, PYTHON_WINDOW_SIZE) + frame_size,
					(void *)python->window.start))
			return NULL;
	}
	return python->window_bytes + mask_index(distance, PYTHON_WINDOW_SIZE);
}

/* The index of @frame's instruction in python->code. It is -1 before the first, until 3.12. */
static __always_inline __s64 get_instruction_index(struct python_state *python, const __u8 *frame)
{
	__u64 first = python->code.address + get_offset(python, PYTHON_CODE_INSTRUCTIONS);

	/* co_tlbc points to a size, and then to each thread's copy of the bytecode. */
	if (unlikely(get_offset(python, PYTHON_FRAME_TLBC_INDEX)))
		first = read_user_word(
			load_field(python, python->code.bytes, PYTHON_CODE_TLBC) + WORD_SIZE +
			(__u32)load_field(python, frame, PYTHON_FRAME_TLBC_INDEX) * WORD_SIZE);
	return (__s64)(load_field(python, frame, PYTHON_FRAME_INSTRUCTION) - first) >>
	       CODE_UNIT_SHIFT;
}

/* From 3.13, a specialized call of a class runs __init__() above a frame that tracebacks omit. */
static __always_inline bool is_shim_code(const struct python_state *python)
{
	const __u8 *code = python->code.bytes;

	return !(__u32)load_field(python, code, PYTHON_CODE_FIRST_LINE) &&
	       load_field(python, code, PYTHON_CODE_NAME) ==
		       load_field(python, code, PYTHON_CODE_FILENAME);
}

static __always_inline int append_frame(struct python_state *python, const __u8 *frame)
{
	__u64 code = load_field(python, frame, PYTHON_FRAME_CODE) & ~STACK_REF_TAG;
	__u64 depth, location;
	__s64 index;

	if (code != python->code.address && !load_code(python, code))
		return STACK_UNREADABLE;
	if (unlikely(is_shim_code(python)))
		return UNWIND_CONTINUE;
	index = get_instruction_index(python, frame);
	if ((__u64)index + 1 > load_field(python, python->code.bytes, PYTHON_OBJECT_SIZE))
		return STACK_INVALID;
	depth = READ_ONCE(python->stack.nr_python_frames);
	barrier_var(depth);
	if (depth >= MAX_PYTHON_FRAMES)
		return STACK_TRUNCATED;

	location = hash_word(python->code_id, index);
	python->stack.python_frames[depth] = (struct python_frame){ location, 0 };
	python->instructions[depth] = (struct python_instruction){ code, index };
	python->stack.nr_python_frames = depth + 1;
	python->hash = hash_word(python->hash, location);
	return UNWIND_CONTINUE;
}

/* Ends the chain of frames whose marker is at @address. */
static __always_inline void end_frame_chain(struct python_state *python, __u64 address)
{
	__u64 last = (__u64)READ_ONCE(python->stack.nr_python_frames) - 1;

	barrier_var(last);
	if (last >= MAX_PYTHON_FRAMES || python->stack.python_frames[last].stack_offset)
		return;
	python->stack.python_frames[last].stack_offset = address - python->sp;
	python->anchor_hash = hash_word(python->anchor_hash + last, address - python->sp);
}

static __always_inline int walk_frame(struct python_state *python)
{
	__u64 address = python->frame;
	const __u8 *frame;
	int status;

	if (!address)
		return STACK_COMPLETE;
	frame = load_frame(python, address);
	if (!frame)
		return STACK_UNREADABLE;
	python->frame = load_field(python, frame, PYTHON_FRAME_PREVIOUS);
	if ((__u8)load_field(python, frame, PYTHON_FRAME_OWNER) >= FRAME_OWNED_BY_INTERPRETER) {
		end_frame_chain(python, address);
		return UNWIND_CONTINUE;
	}

	status = append_frame(python, frame);
	if (python->process.minor == 11 && frame[PY311_FRAME_IS_ENTRY]) {
		end_frame_chain(python, python->cframe);
		if (python->frame)
			python->cframe = read_user_word(python->cframe + PY311_CFRAME_PREVIOUS);
	}
	return status;
}

static long walk_frame_callback(__u64 index, struct python_state **context)
{
	int status = walk_frame(*context);

	if (likely(status == UNWIND_CONTINUE))
		return 0;
	(*context)->stack.python_status = status;
	return 1;
}

/* Whether the thread state in python->object is the current thread's. */
static __always_inline bool is_current_thread(const struct python_state *python)
{
	__u64 offset = get_offset(python, PYTHON_THREAD_ID);

	if (python->tls_base)
		return python->tls_base - load_word(python->object.bytes, offset) <
		       MAX_PTHREAD_SIZE;
	/* native_thread_id follows thread_id. */
	return load_word(python->object.bytes, offset + WORD_SIZE) ==
	       get_namespace_tid(bpf_get_current_task_btf());
}

/* Walks the frames of the thread state at @address, if it is this thread's. True if it has any. */
__noinline bool walk_thread_state(struct python_state *python, __u64 address)
{
	if (!can_unwind(python) ||
	    !read_python_object(&python->object, address,
				get_offset(python, PYTHON_THREAD_ID) + 2 * WORD_SIZE))
		return false;
	python->thread = load_field(python, python->object.bytes, PYTHON_THREAD_NEXT);
	if (!is_current_thread(python))
		return false;

	python->frame = load_field(python, python->object.bytes, PYTHON_THREAD_FRAME);
	if (python->process.minor < PYTHON_DEBUG_OFFSETS_MINOR) {
		python->cframe = python->frame;
		python->frame = read_user_word(
			python->cframe + (python->process.minor == 11 ? PY311_CFRAME_CURRENT : 0));
	}
	python->window.size = 0;
	python->code.address = ~0ULL;
	python->filename = 0;
	python->stack.python_status = STACK_TRUNCATED;
	/* Each frame may have an entry frame and a shim. */
	bpf_loop(3 * MAX_PYTHON_FRAMES + 2, walk_frame_callback, &python, 0);
	return python->stack.nr_python_frames;
}

/* Tries python->thread, and advances it. On success, leaves it at the state that has the frames. */
static long search_thread_states(__u64 index, struct python_state **context)
{
	struct python_state *python = *context;
	__u64 address = python->thread, interpreter = python->interpreter;

	if (!address) {
		if (!interpreter)
			return 1;
		python->thread = read_user_word(interpreter +
						get_offset(python, PYTHON_INTERPRETER_THREADS));
		python->interpreter =
			read_user_word(interpreter + get_offset(python, PYTHON_INTERPRETER_NEXT));
		return 0;
	}
	python->thread = 0;
	if (!walk_thread_state(python, address))
		return 0;
	python->thread = address;
	return 1;
}

__noinline int read_python_frames(struct python_state *python)
{
	struct cached_thread_state *cached;
	__u64 hash, address;
	__u32 index;

	if (!can_unwind(python))
		return 0;
	if (!python->process.minor)
		return STACK_UNSUPPORTED_PYTHON;
	python->tls_base = get_tls_base(bpf_get_current_task_btf());
	python->newest_interpreter = read_user_word(
		python->process.runtime + get_offset(python, PYTHON_RUNTIME_INTERPRETERS));
	hash = hash_word(python->process_id + python->newest_interpreter,
			 bpf_get_current_pid_tgid());
	index = hash % THREAD_CACHE_SIZE;
	cached = bpf_map_lookup_elem(&python_thread_cache, &index);
	if (!cached)
		return STACK_UNREADABLE;
	address = READ_ONCE(cached->address);
	if ((READ_ONCE(cached->check) ^ address) == hash && walk_thread_state(python, address))
		return python->stack.python_status;

	python->interpreter = python->newest_interpreter;
	python->thread = 0;
	python->stack.python_status = STACK_COMPLETE;
	if (bpf_loop(MAX_THREAD_STATES, search_thread_states, &python, 0) == MAX_THREAD_STATES &&
	    !python->stack.nr_python_frames)
		return STACK_TRUNCATED;
	if (python->stack.nr_python_frames) {
		WRITE_ONCE(cached->address, python->thread);
		WRITE_ONCE(cached->check, hash ^ python->thread);
	}
	return python->stack.python_status;
}
