// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"

/* The message is sanitised, since it may quote a name that contains terminal escape sequences. */
int report_errno(int error, const char *format, ...)
{
	g_autoptr(GString) line = g_string_new(NULL);
	g_autofree char *limit = describe_resource_limit(-error);
	g_autofree char *message = NULL;
	va_list args;

	va_start(args, format);
	message = g_strdup_vprintf(format, args);
	va_end(args);
	append_sanitized_message(line, message);
	if (error)
		g_string_append_printf(line, ": %s", strerror(-error));
	if (limit)
		g_string_append_printf(line, " (%s)", limit);
	fprintf(stderr, "%s: %s\n", g_get_prgname() ?: "systally", line->str);
	return error;
}
