/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Kernel types: loaded BPF programs. */
#pragma once

#include "kernel/common.h"

typedef struct {
	char bytes[8];
} u64_stats_t;

struct bpf_prog_stats {
	u64_stats_t misses;
} __kernel_type;

struct bpf_prog {
	struct bpf_prog_stats *stats;
} __kernel_type;

struct bpf_array {
	char value[0]; /* in a per-CPU array: the per-CPU address of each element */
} __kernel_type;

struct file___program {
	void *private_data;
} __kernel_type;
