// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "reader/string_table.h"
#include "sources/stack/symbolize.h"

/* Python decodes a byte of a file name that is not UTF-8 as this code point plus the byte. */
#define SURROGATE_ESCAPE 0xdc00

/* Returns a new string: the bytes that os.fsencode() would give for the code points at @data. */
static char *encode_text(const __u8 *data, struct python_text text)
{
	GString *out = g_string_new(NULL);
	size_t width = MIN(text.width, sizeof(gunichar));

	for (size_t offset = 0; width && offset + width <= text.size; offset += width) {
		gunichar code_point = 0;

		memcpy(&code_point, data + offset, width);
		if ((code_point & ~0x7fU) == (SURROGATE_ESCAPE | 0x80))
			g_string_append_c(out, (char)code_point);
		else
			g_string_append_unichar(out, code_point);
	}
	return g_string_free(out, false);
}

void append_python_frame(const struct symbolizer *symbolizer, GString *frames, __u64 location_id)
{
	const struct interned_string *string =
		string_table_find(symbolizer->session->strings, location_id);
	g_autofree char *name = NULL, *file = NULL;
	struct frame frame = { .module = "[python]" };

	if (string) {
		const struct python_location *location = (const void *)string->bytes;

		name = encode_text(location->text, location->name);
		file = encode_text(location->text + location->name.size, location->file);
		frame.symbol = name;
		frame.file = file;
		frame.line = location->line;
	}
	stack_append_frame(frames, &frame);
}
