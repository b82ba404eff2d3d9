// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "summary/leb128.h"
#include "summary/stack.h"

const struct frame_member frame_members[] = {
	{ "symbol", FRAME_STRING, offsetof(struct frame, symbol), false },
	{ "module", FRAME_STRING, offsetof(struct frame, module), false },
	{ "offset", FRAME_NUMBER, offsetof(struct frame, offset), false },
	{ "file", FRAME_STRING, offsetof(struct frame, file), true },
	{ "line", FRAME_NUMBER, offsetof(struct frame, line), true },
	{ "inlined", FRAME_BOOL, offsetof(struct frame, inlined), true },
};

const size_t nr_frame_members = ARRAY_SIZE(frame_members);

static void pack_frame(GString *frames, const struct frame *frame, bool is_sanitized)
{
	for_each_frame_member(member) {
		if (member->type == FRAME_STRING) {
			const char *name = FRAME_MEMBER(frame, member, const char *) ?: "";

			if (is_sanitized)
				g_string_append(frames, name);
			else
				append_sanitized_name(frames, name, strlen(name));
			g_string_append_c(frames, '\0');
		} else if (member->type == FRAME_NUMBER) {
			append_leb128(frames, FRAME_MEMBER(frame, member, __u64));
		} else {
			append_leb128(frames, FRAME_MEMBER(frame, member, bool));
		}
	}
}

void stack_append_frame(GString *frames, const struct frame *frame)
{
	pack_frame(frames, frame, false);
}

void stack_append_sanitized_frame(GString *frames, const struct frame *frame)
{
	pack_frame(frames, frame, true);
}

static struct frame unpack_frame(const __u8 **cursor)
{
	struct frame frame = {};

	for_each_frame_member(member) {
		if (member->type == FRAME_STRING) {
			const char *name = (const char *)*cursor;

			FRAME_MEMBER(&frame, member, const char *) = *name ? name : NULL;
			*cursor += strlen(name) + 1;
		} else if (member->type == FRAME_NUMBER) {
			FRAME_MEMBER(&frame, member, __u64) = read_leb128(cursor);
		} else {
			FRAME_MEMBER(&frame, member, bool) = read_leb128(cursor);
		}
	}
	return frame;
}

struct frame *stack_unpack_frames(const struct stack *stack, size_t *count)
{
	const __u8 *cursor = stack->frames, *end = cursor + stack->frames_size;
	struct frame *frames = NULL;

	for (*count = 0; cursor < end;)
		APPEND(frames, *count) = unpack_frame(&cursor);
	return frames;
}
