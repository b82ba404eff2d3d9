/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The stack keys' members of BPF's two globals. include/unwind.h has the rest of the ABI. */
#pragma once

#include "python.h"

#define MAX_FRAMES 127

struct stack_config {
	__u64 address_mask;	  /* strips the signature from an arm64 return address */
	char symbol_format[8];	  /* the bpf_snprintf() format that symbolizes a return address */
	char perf_map_format[16]; /* the one that makes a perf map's name from a pid */
	struct python_config python;
};

struct stack_state {
	__u64 epoch;	  /* incremented when a table is evicted, which invalidates rule_cache */
	__u64 parser_pid; /* of the parsers' parent, in the reader's PID namespace; or 0 */
};
