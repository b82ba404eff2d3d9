/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What arithmetic.bpf.c is given, and what it fills in. */
#pragma once

#include <linux/types.h>

struct calculation {
	__u64 start_ns, end_ns;
	__s64 result;
	__u8 block_status, has_zone_resource;

	__u64 duration_ns;
	__u32 time_bucket, log2_bucket;
	__u32 health_flags, outcome, error, block_errno;
};
