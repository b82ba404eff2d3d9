/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The block source's ABI between BPF and the reader. */
#pragma once

#include "hash.h"
#include "histogram.h"
#include "tally.h"

/* X(ID, name): the probe points block.NAME. */
#define BLOCK_OPS(X) X(READ, read) X(WRITE, write) X(DISCARD, discard) X(FLUSH, flush)

/* X(ID, name): the ioflags key. */
#define IO_FLAGS(X) \
	X(FLUSH, flush) X(FUA, fua) X(META, meta) X(DIRECT, direct) X(READAHEAD, readahead)

/* clang-format off */
enum block_op {
#define X(id, name) BLOCK_##id,
	BLOCK_OPS(X)
#undef X
	NR_BLOCK_OPS
};

enum io_flag {
#define X(id, name) IO_##id,
	IO_FLAGS(X)
#undef X
};
/* clang-format on */

#define MAX_NAMED_DISKS 32

/* A disk that --device names. */
struct named_disk {
	__u32 major;
	__u32 minor;
	tallies_t tallies;
};

/* What every request reads comes first, to share cache lines. */
struct block_config {
	struct selection ops[NR_BLOCK_OPS];
	__u32 nr_slots;		   /* of in-flight I/O; a power of two */
	tallies_t needs_owner;	   /* those that need a bio's task, file or stack */
	tallies_t tracks_dirtiers; /* those with a task filter, if needs_files */
	bool needs_files;

	/* Kernel flags that move between versions, in enums that have no name for CO-RE to find. */
	__u32 rqf_flush_seq;
	__u32 bio_trace_completion;

	tallies_t any_disk; /* those with no --device */
	__u32 nr_named;
	struct named_disk named[MAX_NAMED_DISKS];
};

/* Disks are indexed by the id of their queue. All those past the limit share the last entry. */
#define MAX_DISKS      4096
#define DISK_NAME_SIZE 32

/* Its size and name are kept here because it may be gone by the time of the summary. */
struct disk {
	__u64 bytes;
	__u64 key;
	__u32 sequence;	   /* its diskseq */
	tallies_t tallies; /* those that select it */
	char name[DISK_NAME_SIZE];

	/* Every request writes these, so they have a cache line of their own. */
	__u32 depth __attribute__((aligned(64)));
	__u32 requeued;
	__u64 next_sector[NR_BLOCK_OPS]; /* where a sequential request would start */
	__u8 scratch;			 /* see prefetch_and_read_clock() */
};

static_assert(sizeof(struct disk) == 128, "two busy disks share no cache line");

/* The device key. The number tells a disk from an earlier one with the same index. */
#define DISK_KEY(index, major, minor) ((__u64)(major) << 44 | (__u64)(minor) << 16 | (index))
#define DISK_INDEX(key)		      ((key) & (MAX_DISKS - 1))
#define DISK_MAJOR(key)		      ((__u32)((key) >> 44))
#define DISK_MINOR(key)		      ((__u32)((key) >> 16 & 0xfffffff))

/* The working set is a HyperLogLog sketch of the blocks touched. Its standard error is 1.15%. */
#define SKETCH_BITS	  13
#define SKETCH_REGISTERS  (1 << SKETCH_BITS)
#define SKETCH_MAX_RANK	  (64 - SKETCH_BITS + 1)
#define SKETCH_BLOCK_SIZE 4096

/* What one tally touched in one generation. Two of these merge by the maximum of each byte. */
struct working_set_sketch {
	__u8 registers[SKETCH_REGISTERS];
	__u8 disks[MAX_DISKS];
};

static inline __attribute__((always_inline)) void add_to_sketch(struct working_set_sketch *sketch,
								__u64 seed, __u64 disk, __u64 block)
{
	__u64 hash = hash_word(hash_word(seed ^ disk << 48, block), 0);
	__u8 *highest = &sketch->registers[hash >> (64 - SKETCH_BITS)];
	__u64 bits = hash | 1ULL << (SKETCH_MAX_RANK - 1);

	/* The rank is the position of the lowest set bit. It seldom exceeds the register. */
	if (!(bits & ((1ULL << *highest) - 1)))
		*highest = floor_log2(bits & -bits) + 1;
}

/* The lba and offset keys are the first byte of a region. */
#define MAX_REGIONS	64
#define MIN_FILE_REGION (1ULL << 20)

/* The least power of two that cuts @bytes into at most MAX_REGIONS. */
static inline __attribute__((always_inline)) __u64 get_region_size(__u64 bytes)
{
	return bytes <= 512ULL * MAX_REGIONS ? 512 : 2ULL << floor_log2((bytes - 1) / MAX_REGIONS);
}

/* A file's size changes, so its regions depend on the offset alone, and widen as that grows. */
static inline __attribute__((always_inline)) __u64 get_file_region_size(__u64 offset)
{
	return offset < MIN_FILE_REGION * MAX_REGIONS ? MIN_FILE_REGION :
							get_region_size(offset + 1);
}
