/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Counts one segment of a completion: its keys, its values and its blocks in the working set. */
#pragma once

#include "aggregate.h"
#include "block/inflight.h"

/* Some or all of the bytes of an in-flight I/O. */
struct io_segment {
	struct inflight_io io;
	__u64 sector;
	__u32 bytes;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 2); /* by tally, then generation */
	__type(key, __u32);
	__type(value, struct working_set_sketch);
} block_sketches __shared_map;

int add_range_to_sketch(struct event *event, __u32 tally, __u64 disk, __u64 start, __u32 bytes);

static __always_inline struct working_set_sketch *get_sketch(const struct event *event, __u32 tally)
{
	__u32 index = tally * 2 + event->generation;

	return bpf_map_lookup_elem(&block_sketches, &index);
}

static __always_inline void update_working_set(struct event *event,
					       const struct io_segment *segment, __u32 tally)
{
	struct working_set_sketch *sketch;
	__u64 start = segment->sector * SECTOR_SIZE;
	__u8 *seen;

	if (!(config.by_source[SOURCE_BLOCK] & BIT(tally)) ||
	    !(READ_ONCE(event->tallies) & BIT(tally)))
		return;
	sketch = get_sketch(event, tally);
	if (!sketch)
		return;
	/* Writing only on a change keeps the line shared between CPUs. */
	seen = &sketch->disks[mask_index(segment->io.disk, MAX_DISKS)];
	if (unlikely(!*seen))
		*seen = true;

	if (!segment->bytes || event->error || !has_data(segment->io.opf))
		return;
	if (start % SKETCH_BLOCK_SIZE + segment->bytes <= SKETCH_BLOCK_SIZE)
		add_to_sketch(sketch, config.seed, segment->io.disk, start / SKETCH_BLOCK_SIZE);
	else
		add_range_to_sketch(event, tally, segment->io.disk, start, segment->bytes);
}

static __always_inline void set_segment_values(struct event *event,
					       const struct io_segment *segment)
{
	const struct inflight_io *io = &segment->io;
	__u64 transferred = event->error ? 0 : segment->bytes;

	clear_event_values(event);
	if (io->op == BLOCK_READ)
		EVENT_VALUE(event, BYTES_READ) = transferred;
	else if (io->op == BLOCK_WRITE)
		EVENT_VALUE(event, BYTES_WRITTEN) = transferred;
	else
		EVENT_VALUE(event, BYTES_DISCARDED) = transferred;

	if (config.distinct) {
		__u64 first = segment->sector * SECTOR_SIZE / SKETCH_BLOCK_SIZE;
		__u64 last = (segment->sector * SECTOR_SIZE + transferred - 1) / SKETCH_BLOCK_SIZE;

		event->first_block = (__u64)io->disk << 48 | first;
		event->block_count = transferred && has_data(io->opf) ? last - first + 1 : 0;
	}

	if (!event->calls)
		return;
	if (config.breakdown)
		event->breakdown.queue_ns = io->queue_ns;
	event->size = io->bytes ?: NO_SIZE;
	EVENT_VALUE(event, SEQUENTIAL) = io->sequential;
	EVENT_VALUE(event, DEPTH_SUM) = io->depth;
	EVENT_VALUE(event, DEPTH_MAX) = io->depth;
}

static __always_inline void set_disk_keys(struct event *event, const struct disk *disk,
					  const struct io_segment *segment)
{
	event->key[WORD_OP] = segment->io.op;
	if (config.keyed[KEY_DEVICE]) {
		event->key[WORD_DEVICE] = disk->key;
		if (unlikely(disk->key == KEY_NULL))
			set_health_flag(event, config.keyed[KEY_DEVICE], HEALTH_TRUNCATED);
	}
	if (config.keyed[KEY_LBA]) {
		__u64 region = segment->sector * SECTOR_SIZE & -get_region_size(disk->bytes);

		event->key[WORD_LBA] = segment->io.bytes ? region : KEY_NULL;
	}
}

/* Adds @segment to the rows of event->tallies, and clears the tallies whose scope excludes it. */
static __always_inline void count_segment_inline(struct event *event, const struct disk *disk,
						 const struct io_segment *segment)
{
	set_disk_keys(event, disk, segment);
	set_segment_values(event, segment);
	count_event(event, SOURCE_BLOCK);
	for_each_index(tally, config.nr_tallies, update_working_set(event, segment, tally));
}
