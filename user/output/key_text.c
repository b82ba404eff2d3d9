// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/key_text.h"
#include "base/text.h"

static void append_frame(GString *out, const struct frame *frame)
{
	/* An interpreter's frame has no address. */
	if (frame->file && !frame->offset) {
		g_string_append_printf(out, "%s (%s:%llu)", frame->symbol ?: "?", frame->file,
				       frame->line);
		return;
	}
	if (frame->symbol)
		g_string_append_printf(out, "%s (", frame->symbol);
	g_string_append_printf(out, "%s+%#llx%s", frame->module ?: "[unknown]", frame->offset,
			       frame->symbol ? ")" : "");
	if (frame->file)
		g_string_append_printf(out, " at %s:%llu", frame->file, frame->line);
	if (frame->inlined)
		g_string_append(out, " [inlined]");
}

static void append_stack(GString *out, const struct stack *stack, const char *separator)
{
	size_t nr_frames;
	g_autofree struct frame *frames = stack_unpack_frames(stack, &nr_frames);

	for (size_t i = 0; i < nr_frames; i++) {
		append_frame(out, &frames[i]);
		g_string_append(out, separator);
	}
	g_string_append_printf(out, "[%s]", stack->status);
}

const char *format_key_value(const struct key_value *value, const char *frame_separator,
			     GString *buffer)
{
	if (value->type == VALUE_NULL)
		return NULL;
	if (value->type == VALUE_STRING)
		return value->string;
	g_string_truncate(buffer, 0);
	if (value->type == VALUE_STACK) {
		append_stack(buffer, &value->stack, frame_separator);
	} else {
		if (value->number < 0)
			g_string_append_c(buffer, '-');
		append_number(buffer,
			      value->number < 0 ? -(__u64)value->number : (__u64)value->number);
	}
	return buffer->str;
}
