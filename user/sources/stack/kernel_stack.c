// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "sources/stack/symbolize.h"

static bool is_tracer_symbol(const char *symbol)
{
	static const char *const prefixes[] = { "bpf_",		 "__bpf_",  "__traceiter_",
						"kprobe_multi_", "fprobe_", "ftrace_" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(symbol, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

/*
 * Offsets are from the symbol, since any other would disclose the kernel's address. For the same
 * reason, an address that the kernel cannot name becomes an empty frame.
 */
enum stack_status symbolize_kernel_stack(struct symbolizer *symbolizer, GString *frames,
					 const struct interned_string *string)
{
	int program = bpf_program__fd(symbolizer->session->bpf->progs.symbolize_kernel_address);
	char *symbol = symbolizer->run_buffer->symbol;
	const __u64 *addresses = (const void *)string->bytes;
	size_t count = string->size / sizeof(*addresses);
	bool in_tracer = true;

	for (size_t i = 0; i < count; i++) {
		bool resolved = run_reader_program(program, addresses[i]);
		char *offset = resolved ? strstr(symbol, "+0x") : NULL;
		char *module = offset ? strchr(offset, '[') : NULL;

		in_tracer = in_tracer && (!offset || is_tracer_symbol(symbol));
		if (in_tracer)
			continue;
		if (!offset) {
			stack_append_frame(frames, &(struct frame){});
			continue;
		}
		*offset++ = '\0';
		if (module)
			module[strcspn(module, " ]")] = '\0';
		stack_append_frame(frames,
				   &(struct frame){ .symbol = symbol,
						    .module = module ? module + 1 : "kernel",
						    .offset = strtoull(offset, NULL, 16) });
	}
	if (!count)
		return STACK_UNREADABLE;
	return count == MAX_FRAMES ? STACK_TRUNCATED : STACK_COMPLETE;
}
