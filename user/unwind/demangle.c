// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A mangled name can refer back to its own parts, so a short one may expand to gigabytes. The
 * callback forms of libiberty's demanglers allocate nothing, so longjmp() can abort them.
 */
#include <setjmp.h>
#include <string.h>

#include <libiberty/demangle.h>

#undef ARRAY_SIZE /* libiberty's */

#include "unwind/symbols.h"

struct demangler_output {
	jmp_buf too_long;
	size_t size;
	char text[MAX_SYMBOL_NAME];
};

static void append_output(const char *text, size_t size, void *context)
{
	struct demangler_output *output = context;

	if (size > sizeof(output->text) - output->size)
		longjmp(output->too_long, 1);
	memcpy(output->text + output->size, text, size);
	output->size += size;
}

static bool run_demanglers(struct demangler_output *output, const char *symbol)
{
	if (setjmp(output->too_long))
		return false;

	/* Rust's legacy names are valid C++ names too. */
	output->size = 0;
	if (rust_demangle_callback(symbol, 0, append_output, output))
		return output->size;
	output->size = 0;
	return cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI, append_output, output) &&
	       output->size;
}

char *demangle_symbol(const char *symbol)
{
	struct demangler_output output;

	return run_demanglers(&output, symbol) ? g_strndup(output.text, output.size) :
						 g_strdup(symbol);
}
