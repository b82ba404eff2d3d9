/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Histogram buckets. Every bucket includes its upper bound.
 *
 * Durations have four buckets to a doubling, cut at 19, 23, 27 and 32 sixteenths. No bucket is
 * wider than 23/19, so one value in each is within 10% of all the others, and that is what a
 * percentile reports. Gaps and sizes are only drawn, and have one bucket to a doubling.
 */
#pragma once

#include "compiler.h"

/* A per-CPU row holds one group of duration buckets, since most use few. The last is 2 years. */
#define BUCKETS_PER_GROUP 32
#define NR_BUCKET_GROUPS  7
#define TIME_BUCKETS	  (NR_BUCKET_GROUPS * BUCKETS_PER_GROUP)
#define MAX_EXACT_NS	  16 /* 0 to 16 ns have a bucket each */
#define LOG2_BUCKETS	  52

/* One step of a binary search for the top bit, with no branch to predict or to verify. */
#define LOG2_STEP(value, log, bits)                                   \
	do {                                                          \
		__u64 borrow = ((value) >> (bits)) - 1;               \
		__asm__("" : "+r"(borrow));                           \
		__u64 shift = ~(__u64)((__s64)borrow >> 63) & (bits); \
		(value) >>= shift;                                    \
		(log) |= shift;                                       \
	} while (0)

ALWAYS_INLINE __u64 floor_log2(__u64 value)
{
	__u64 log = 0;

	if (value >> 16) {
		LOG2_STEP(value, log, 32);
		LOG2_STEP(value, log, 16);
	}
	LOG2_STEP(value, log, 8);
	LOG2_STEP(value, log, 4);
	/* The top bit of each of 0..15, four bits apiece. */
	return log | (0x3333333322221100ULL >> (value * 4) & 3);
}

ALWAYS_INLINE __u32 get_time_bucket(__u64 ns)
{
	if (ns <= MAX_EXACT_NS)
		return ns;

	__u64 doublings = floor_log2(ns - 1) - 4;
	__u64 sixteenths = (ns - 1) >> doublings & 15;
	__u64 quarter = 0x3333322221111000ULL >> (sixteenths * 4) & 3;
	__u64 bucket = MAX_EXACT_NS + 1 + doublings * 4 + quarter;

	return bucket < TIME_BUCKETS ? bucket : TIME_BUCKETS - 1;
}

static inline __u64 get_time_bucket_bound(__u32 bucket)
{
	if (bucket <= MAX_EXACT_NS)
		return bucket;
	bucket -= MAX_EXACT_NS + 1;
	return (__u64[]){ 19, 23, 27, 32 }[bucket % 4] << bucket / 4;
}

ALWAYS_INLINE __u32 get_log2_bucket(__u64 value)
{
	__u64 bucket = value < 2 ? value : floor_log2(value - 1) + 2;

	return bucket < LOG2_BUCKETS ? bucket : LOG2_BUCKETS - 1;
}

static inline __u64 get_log2_bucket_bound(__u32 bucket)
{
	return bucket ? 1ULL << (bucket - 1) : 0;
}
