// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Counts the bios of a completed request, each for its own owner. */
#include "block/completion.h"

struct block_range {
	struct working_set_sketch *sketch;
	__u64 disk;
	__u64 first_block;
};

static long add_next_block(__u32 iteration, const struct block_range *range)
{
	add_to_sketch(range->sketch, config.seed, range->disk, range->first_block + iteration);
	return 0;
}

__noinline int add_range_to_sketch(struct event *event, __u32 tally, __u64 disk, __u64 start,
				   __u32 bytes)
{
	struct block_range range = { .disk = disk, .first_block = start / SKETCH_BLOCK_SIZE };
	__u64 last_block = (start + bytes - 1) / SKETCH_BLOCK_SIZE;

	if (!config.by_source[SOURCE_BLOCK] || !event)
		return 0;
	range.sketch = get_sketch(event, tally);
	if (range.sketch)
		bpf_loop(last_block - range.first_block + 1, add_next_block, &range, 0);
	return 0;
}

__noinline int count_segment(struct event *event, struct io_segment *segment)
{
	const struct disk *disk;

	if (!config.by_source[SOURCE_BLOCK] || !event || !segment)
		return 0;
	disk = get_disk(segment->io.disk);
	if (disk)
		count_segment_inline(event, disk, segment);
	return 0;
}

/* A request that is served by a flush sequence loses its flush and FUA, but its bio does not. */
static __always_inline __u64 compute_ioflags_key(const struct block_completion *completion,
						 const struct bio_owner *owner)
{
	const struct bio *bio = (const void *)completion->bio;
	__u32 opf = completion->segment.io.opf;
	__u64 flags = (__u64)owner->direct << IO_DIRECT;

	if (completion->segment.io.op == BLOCK_FLUSH)
		return BIT(IO_FLUSH);
	if (!(completion->segment.io.flags & INFLIGHT_IS_BIO))
		opf |= kread(bio, bi_opf);
	flags |= !!(opf & REQ_FLAG(PREFLUSH)) << IO_FLUSH;
	flags |= !!(opf & REQ_FLAG(FUA)) << IO_FUA;
	flags |= !!(opf & REQ_FLAG(META)) << IO_META;
	flags |= !!(opf & REQ_FLAG(RAHEAD)) << IO_READAHEAD;
	return flags ?: KEY_NULL;
}

static __always_inline __u64 compute_hint_key(const struct block_completion *completion)
{
	const struct bio *bio = (const void *)completion->bio;

	if (!bpf_core_field_exists(bio->bi_write_hint) || completion->segment.io.op != BLOCK_WRITE)
		return KEY_NULL;
	return kread(bio, bi_write_hint) ?: KEY_NULL;
}

static __always_inline __u64 compute_offset_key(const struct block_completion *completion,
						const struct bio_owner *owner)
{
	__u64 offset = completion->segment.sector * SECTOR_SIZE + owner->offset_bias;

	if (!owner->has_offset || !completion->segment.io.bytes)
		return KEY_NULL;
	return offset & -get_file_region_size(offset);
}

__noinline int set_owner_keys(struct event *event, struct block_completion *completion,
			      struct bio_owner *owner)
{
	if (!config.block.needs_owner || !event || !completion || !owner)
		return 0;

	if (config.task_keyed)
		*get_task_keys(event) = owner->task_keys;
	if (config.keyed[KEY_IOFLAGS])
		event->key[WORD_IOFLAGS] = compute_ioflags_key(completion, owner);
	if (config.keyed[KEY_HINT])
		event->key[WORD_HINT] = compute_hint_key(completion);
	if (config.keyed[KEY_OFFSET])
		event->key[WORD_OFFSET] = compute_offset_key(completion, owner);
	event->key[WORD_KSTACK] = owner->kstack;
	clear_resolved_paths(event);
	event->resolved[OPERAND_FILE] = owner->resolved;
	return 0;
}

/* Increments HEALTH_UNOWNED for each of @tallies whose scope contains the current segment. */
__noinline int record_unowned_segment(struct event *event, struct block_completion *completion,
				      __u32 tallies)
{
	if (!config.block.needs_owner || !event || !completion)
		return 0;

	event->tallies = tallies;
	for (__u32 tally = 0; tally < config.nr_tallies; tally++)
		if (config.by_source[SOURCE_BLOCK] & config.task_filtered & config.needs_path &
			    READ_ONCE(event->tallies) & BIT(tally) &&
		    !match_tally_scope(event, tally))
			event->tallies &= ~BIT(tally);
	completion->reported_unowned |= event->tallies;
	record_health(event->tallies, BIT(HEALTH_UNOWNED));
	return 0;
}

/* Counts the request for @tallies, with the current segment. */
static __always_inline void count_request(struct event *event, struct block_completion *completion,
					  tallies_t tallies)
{
	if (!tallies)
		return;
	event->tallies = tallies;
	event->calls = 1;
	count_segment(event, &completion->segment);
	completion->counted |= event->tallies;
}

/* The same, but sequential describes the file and not the disk. The rest of a split bio always is.
 */
static __always_inline void count_file_request(struct event *event,
					       struct block_completion *completion,
					       const struct bio_owner *owner, tallies_t tallies)
{
	struct io_segment *segment = &completion->segment;
	bool continues_disk = segment->io.sequential;

	segment->io.sequential =
		owner->continues_file ||
		segment->sector * SECTOR_SIZE + owner->offset_bias != owner->first_offset;
	segment->io.sequential &= segment->bytes != 0;
	count_request(event, completion, tallies);
	segment->io.sequential = continues_disk;
}

__noinline int count_segment_for_owner(struct event *event, struct block_completion *completion,
				       struct bio_owner *owner)
{
	tallies_t accepting, uncounted, unowned, by_file;

	if (!config.block.needs_owner || !event || !completion || !owner)
		return 0;

	accepting = completion->selected & owner->accepted;
	unowned = completion->is_final ?
			  completion->selected & owner->unowned & ~completion->reported_unowned :
			  0;
	if (accepting | unowned)
		set_owner_keys(event, completion, owner);
	if (unowned)
		record_unowned_segment(event, completion, unowned);

	/* Each tally counts the request with the first segment that it accepts. */
	uncounted = completion->is_final ? accepting & ~completion->counted : 0;
	by_file = owner->has_offset ? uncounted & config.keyed[KEY_FILE] : 0;
	if (by_file)
		count_file_request(event, completion, owner, by_file);
	count_request(event, completion, uncounted & ~by_file);
	if (accepting & ~uncounted) {
		event->tallies = accepting & ~uncounted;
		event->calls = 0;
		event->health_flags = 0;
		count_segment(event, &completion->segment);
	}
	return 0;
}
