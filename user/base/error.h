/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Messages on stderr. A function that can fail reports the cause, once, and returns -errno. */
#pragma once

#include "base/common.h"

#define EXIT_USAGE 2

/* Prints one line: the program's name, the message, and strerror(-@error). Returns @error. */
int report_errno(int error, const char *format, ...) __printf(2, 3);

#define print_message(...) ((void)report_errno(0, __VA_ARGS__))

/* For a failure that no errno describes. Returns -EINVAL. */
#define report_error(...)                   \
	({                                  \
		print_message(__VA_ARGS__); \
		-EINVAL;                    \
	})
