/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What --breakdown, --slowest and --distinct add to the store. */
#pragma once

#include "counters.h"
#include "histogram.h"

/* The reader derives cpu_ns, as the rest of time_ns. */
struct breakdown {
	__u64 blocked_ns;
	__u64 runqueue_ns;
	__u64 blocked_calls;
	__u64 disk_read_bytes;
	__u64 queue_ns; /* the only member for block requests */
};

struct slowest_record {
	__u64 duration_ns;
	__u64 end_ns;		  /* 0 if the row has no timed call */
	__u64 pid, comm[2], file; /* as the words of those keys */
};

/* It follows the key of a per-CPU row, if the tally has --breakdown or --slowest. */
struct row_extension {
	struct breakdown breakdown;
	struct slowest_record slowest;
};

/*
 * --distinct keeps HyperLogLog sketches for each row, with a standard error of 1.3%. A sketch is
 * cut into chunks, so that a row with few items takes little memory. In the store a chunk is a
 * per-CPU row whose bucket_group identifies it, and whose registers replace the counters after
 * COUNT_CALLS.
 */
enum row_sketch_kind { ROW_SKETCH_FILES, ROW_SKETCH_BLOCKS, NR_ROW_SKETCHES };

#define CHUNK_INDEX_BITS    6
#define CHUNKS_PER_SKETCH   (1 << CHUNK_INDEX_BITS)
#define REGISTERS_PER_CHUNK 96
#define FIRST_CHUNK_GROUP   NR_BUCKET_GROUPS

static_assert(REGISTERS_PER_CHUNK <= (FIRST_BLOCK_COUNTER - 1) * sizeof(__u64), "fits in any row");
