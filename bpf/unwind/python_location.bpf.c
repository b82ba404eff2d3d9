// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Decodes the function, file and line of each Python frame, and interns them. This is done in BPF
 * because the code object, and the process, may be gone when the reader drains the row.
 */
#include "unwind/python.h"

/* For all the frames of one stack. It bounds the time for which a hook runs. */
#define MAX_LINE_TABLE_BYTES (256 << 10)

/* The forms of an entry of co_linetable. CPython's InternalDocs/code_objects.md has the format. */
#define ENTRY_START	0x80
#define VARINT_CONTINUE 0x40
enum { FORM_ONE_LINE = 10, FORM_NO_COLUMNS = 13, FORM_LONG, FORM_NO_LOCATION };

/* Copies the str that is @field of python->code to @buffer, cut to @capacity, a power of two. */
static __always_inline struct python_text copy_str(struct python_state *python,
						   enum python_field field, __u8 *buffer,
						   __u64 capacity)
{
	__u64 data = find_str_data(python, load_field(python, python->code.bytes, field));
	__u64 width = get_str_state(python) & STR_WIDTH_MASK;
	__u64 size = load_field(python, python->object.bytes, PYTHON_STR_LENGTH) * width;

	if (size >= capacity)
		size = capacity - sizeof(__u32);
	size = mask_index(size, capacity);
	if (!data || bpf_probe_read_user(buffer, size, (void *)data))
		return (struct python_text){};
	return (struct python_text){ size, width };
}

static __always_inline void start_entry(struct line_decoder *decoder, __u8 byte)
{
	__u32 form = byte >> 3 & 0xf;

	decoder->end += (byte & 7) + 1;
	decoder->has_line = form != FORM_NO_LOCATION;
	decoder->in_varint = form == FORM_NO_COLUMNS || form == FORM_LONG;
	decoder->varint = 0;
	decoder->shift = 0;
	if (form >= FORM_ONE_LINE && form < FORM_NO_COLUMNS)
		decoder->line += form - FORM_ONE_LINE;
}

/* The line's delta comes first, with its sign in the lowest bit. The columns are skipped. */
static __always_inline void continue_varint(struct line_decoder *decoder, __u8 byte)
{
	decoder->varint |= (byte & (VARINT_CONTINUE - 1U)) << (decoder->shift & 31);
	decoder->shift += 6;
	if (byte & VARINT_CONTINUE)
		return;
	decoder->line += decoder->varint & 1 ? -(decoder->varint >> 1) : decoder->varint >> 1;
	decoder->in_varint = false;
}

static long decode_line_table_byte(__u64 index, struct python_state **context)
{
	struct python_state *python = *context;
	struct line_decoder *decoder = &python->decoder;
	__u64 offset = mask_index(index, PYTHON_WINDOW_SIZE), size = decoder->size - index;
	__u8 byte;

	barrier_var(size);
	if (size > PYTHON_WINDOW_SIZE)
		size = PYTHON_WINDOW_SIZE;
	if (!offset &&
	    bpf_probe_read_user(python->window_bytes, size, (void *)(decoder->table + index)))
		return 1;
	byte = python->window_bytes[offset];
	if (!(byte & ENTRY_START)) {
		if (decoder->in_varint)
			continue_varint(decoder, byte);
		return 0;
	}
	if (decoder->end > (__u64)decoder->target)
		return 1;
	start_entry(decoder, byte);
	return 0;
}

/* The line of instruction @index of python->code, as PyCode_Addr2Line() gives it; or 0. */
__noinline __u32 decode_python_line(struct python_state *python, __s64 index)
{
	struct line_decoder *decoder;
	__u64 table;

	if (!can_unwind(python))
		return 0;
	decoder = &python->decoder;
	decoder->line = load_field(python, python->code.bytes, PYTHON_CODE_FIRST_LINE);
	if (index < 0)
		return decoder->line;
	table = load_field(python, python->code.bytes, PYTHON_CODE_LINETABLE);
	decoder->table = table + get_offset(python, PYTHON_BYTES_DATA);
	decoder->size = read_user_word(table + get_offset(python, PYTHON_OBJECT_SIZE));
	if (decoder->size > decoder->budget)
		decoder->size = decoder->budget;
	decoder->target = index;
	decoder->end = 0;
	decoder->in_varint = false;
	decoder->budget -= bpf_loop(decoder->size, decode_line_table_byte, &python, 0);
	return decoder->end > (__u64)index && decoder->has_line && !decoder->in_varint ?
		       decoder->line :
		       0;
}

/* Fills in python->location for frame @depth. Returns its size. */
__noinline __u64 decode_python_location(struct python_state *python, __u64 depth)
{
	const struct python_instruction *instruction;
	struct python_location *location;

	if (!can_unwind(python))
		return 0;
	instruction = &python->instructions[mask_index(depth, MAX_PYTHON_FRAMES)];
	location = &python->location;
	/* After a failure the copy is all zeros, and so is the location. */
	read_code_object(python, instruction->code);
	location->line = decode_python_line(python, instruction->index);
	location->name = copy_str(python, PYTHON_CODE_NAME, location->text, MAX_PYTHON_NAME_SIZE);
	location->file =
		copy_str(python, PYTHON_CODE_FILENAME,
			 location->text + mask_index(location->name.size, MAX_PYTHON_NAME_SIZE),
			 MAX_PYTHON_PATH_SIZE);
	return offsetof(struct python_location, text) + location->name.size + location->file.size;
}

struct location_loop {
	struct python_state *python;
	struct event *event;
};

static long intern_location(__u64 depth, struct location_loop *loop)
{
	struct python_state *python = loop->python;
	__u64 id = python->stack.python_frames[mask_index(depth, MAX_PYTHON_FRAMES)].location;
	bool persistent = is_entry_stack(loop->event);

	if (!is_string_interned(loop->event, id, persistent))
		intern_string(loop->event, id, &python->location,
			      decode_python_location(python, depth), persistent);
	return 0;
}

__noinline int intern_python_locations(struct python_state *python, struct event *event)
{
	struct location_loop loop;

	if (!can_unwind(python) || !event)
		return 0;
	loop = (struct location_loop){ python, event };
	python->decoder.budget = MAX_LINE_TABLE_BYTES;
	bpf_loop(python->stack.nr_python_frames, intern_location, &loop, 0);
	return 0;
}
