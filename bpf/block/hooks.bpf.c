// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The block source. A request-based disk is traced from block_rq_issue to block_rq_complete, and a
 * bio-based one (device mapper, md, zram) from block_bio_queue to block_bio_complete. Bytes are
 * counted as the kernel completes them, so merges, splits and requeues cannot count one twice.
 */
#include "block/completion.h"
#include "core/outcome_filter.h"
#include "unwind/stack.h"

/* A request of 32 MiB, merged from single sectors. */
#define MAX_BIOS 65536

/* A backup runs nested in a kprobe. Kprobes never nest in each other, so they share a context. */
static __always_inline __u32 get_completion_context(struct hook hook, __u32 tracepoint_context)
{
	return hook.is_kprobe ? CONTEXT_KPROBE_DONE : tracepoint_context;
}

/* Returns NULL for a passthrough command, whose queue may have no disk. */
static __always_inline struct disk *get_request_disk(const struct request *request)
{
	return unlikely(is_passthrough(request->cmd_flags)) ? NULL : get_queue_disk(request->q);
}

static __always_inline void init_io_from_request(struct inflight_io *io,
						 const struct request *request)
{
	io->opf = request->cmd_flags;
	io->op = block_op_of(io->opf);
	io->sector = request->__sector;
	io->bytes = request->__data_len;
	io->disk = get_disk_index(request->q);
	io->flags = 0;
}

/* A bio-based disk has no flush requests: it is sent an empty write with REQ_PREFLUSH. */
static __always_inline void init_io_from_bio(struct inflight_io *io, const struct bio *bio,
					     const struct request_queue *queue)
{
	io->opf = bio->bi_opf;
	io->sector = bio->bi_iter.bi_sector;
	io->bytes = bio->bi_iter.bi_size;
	if (!io->bytes && io->opf & REQ_FLAG(PREFLUSH))
		io->op = BLOCK_FLUSH;
	else
		io->op = block_op_of(io->opf);
	io->disk = get_disk_index(queue);
	io->flags = INFLIGHT_IS_BIO;
	io->queue_ns = 0;
}

static __always_inline void start_io(struct inflight_io *io, struct disk *disk, __u64 now_ns)
{
	__u64 *next_sector = &disk->next_sector[mask_index(io->op, NR_BLOCK_OPS)];
	__u32 depth = __sync_fetch_and_add(&disk->depth, 1) + 1;

	io->issued_ns = now_ns;
	io->depth = depth < 0xffff ? depth : 0xffff;
	io->status = 0;
	io->sequential = io->bytes && io->sector == *next_sector;
	if (io->bytes)
		*next_sector = io->sector + io->bytes / SECTOR_SIZE;
}

/* Copies the I/O in @slot to @copy, and releases @slot if @is_final. */
static __always_inline void complete_io(struct inflight_io *copy, struct inflight_slot *slot,
					struct disk *disk, bool is_final, __u8 status)
{
	if (unlikely(status))
		slot->io.status = status;
	*copy = slot->io;
	if (likely(is_final))
		release_slot(slot, disk);
}

/* Sets the result and duration of @event, and the tallies that select it. */
static __always_inline void set_io_result(struct event *event, const struct disk *disk,
					  const struct inflight_io *io, __u8 status, __u64 now_ns)
{
	if (unlikely(status))
		set_event_result(event, -errno_of_status(status, has_zone_resource_status()));
	if (likely(now_ns && io->issued_ns))
		set_event_duration(event, io->issued_ns, now_ns);
	event->tallies = get_selecting_tallies(disk, io->op);
	filter_by_outcome(event, &config.block.ops[mask_index(io->op, NR_BLOCK_OPS)]);
}

static __always_inline struct block_completion *begin_completion(__u32 context_id,
								 const struct event *event,
								 const struct io_segment *segment,
								 bool keeps_owner)
{
	struct block_completion *completion = get_completion(context_id);

	if (!completion)
		return NULL;
	completion->segment = *segment;
	completion->bytes_left = segment->bytes;
	completion->is_final = event->calls;
	completion->keeps_owner = keeps_owner;
	completion->selected = event->tallies;
	completion->counted = 0;
	completion->reported_unowned = 0;
	return completion;
}

/* Resets issued_ns and returns true if @slot holds a requeued request. */
static __always_inline bool restart_requeued_io(struct inflight_slot *slot, struct disk *disk,
						__u64 now_ns)
{
	if (!slot || !(slot->io.flags & INFLIGHT_REQUEUED))
		return false;
	slot->io.flags = 0;
	slot->io.issued_ns = now_ns;
	__sync_fetch_and_add(&disk->requeued, -1);
	return true;
}

DEFINE_INTERRUPT_HOOK(handle_block_rq_issue, block_rq_issue)
{
	const struct request *request = get_hook_pointer(hook, 0, struct request);
	__u64 address = get_hook_address(hook, 0), now_ns;
	struct disk *disk = get_request_disk(request);
	struct inflight_slot *slot = get_first_slot(address);

	if (!disk || !disk->tallies || !slot)
		return;
	now_ns = prefetch_and_read_clock(disk, slot);
	refresh_disk(disk, request->q);
	if (unlikely(disk->requeued) && restart_requeued_io(find_slot(slot, address), disk, now_ns))
		return;

	slot = claim_slot(slot, address);
	if (unlikely(!slot)) {
		record_untracked_io(get_selecting_tallies(disk, block_op_of(request->cmd_flags)));
		return;
	}
	init_io_from_request(&slot->io, request);
	start_io(&slot->io, disk, now_ns);
	if (config.breakdown) {
		__u64 allocated_ns = request->start_time_ns;

		slot->io.queue_ns =
			allocated_ns && allocated_ns < now_ns ? now_ns - allocated_ns : 0;
	}
}

DEFINE_INTERRUPT_HOOK(handle_block_rq_requeue, block_rq_requeue)
{
	struct inflight_slot *slot = get_slot(search_slot(get_hook_address(hook, 0)));
	struct disk *disk = slot ? get_disk(slot->io.disk) : NULL;

	if (!disk || slot->io.flags & INFLIGHT_REQUEUED)
		return;
	slot->io.flags |= INFLIGHT_REQUEUED;
	__sync_fetch_and_add(&disk->requeued, 1);
}

static long count_next_bio(__u32 iteration, const __u32 *context_id)
{
	struct block_completion *completion = get_completion(*context_id);
	struct event *event = bpf_map_lookup_elem(&events, context_id);
	const struct bio *bio;
	__u32 size;

	if (!event || !completion)
		return 1;
	bio = (const void *)completion->bio;
	size = kread(bio, bi_iter.bi_size);
	completion->segment.sector = kread(bio, bi_iter.bi_sector);
	completion->segment.bytes = size < completion->bytes_left ? size : completion->bytes_left;
	completion->bytes_left -= completion->segment.bytes;
	if (completion->segment.bytes < size)
		completion->keeps_owner = true;
	count_bio_segment(event, completion);

	completion->bio = (__u64)kread(bio, bi_next);
	return !completion->bytes_left || !completion->bio;
}

static __always_inline bool is_in_flush_sequence(const struct request *request)
{
	return request->rq_flags & config.block.rqf_flush_seq;
}

/*
 * A driver may complete a request in parts. A write with a flush before or after it completes
 * twice: once with its data, and once more, empty, when the whole sequence is over. An fsync's
 * empty write has only the second, and is never issued.
 */
static __always_inline struct event *complete_request(struct hook hook, struct disk *disk,
						      struct io_segment *segment)
{
	const struct request *request = get_hook_pointer(hook, 0, struct request);
	__u64 address = get_hook_address(hook, 0), now_ns;
	struct inflight_slot *slot = get_first_slot(address);
	struct event *event = begin_event(get_completion_context(hook, CONTEXT_REQUEST_DONE), 0);
	__u8 status = get_hook_scalar(hook, 1);
	bool is_final;

	if (!slot || !event)
		return NULL;
	now_ns = prefetch_and_read_clock(disk, slot);
	*segment = (struct io_segment){ .sector = request->__sector,
					.bytes = get_hook_scalar(hook, 2) };
	is_final = likely(segment->bytes >= request->__data_len) &&
		   (likely(!is_in_flush_sequence(request)) ||
		    block_op_of(request->cmd_flags) == BLOCK_FLUSH);
	slot = find_slot(slot, address);
	if (likely(slot)) {
		complete_io(&segment->io, slot, disk, is_final, status);
	} else {
		refresh_disk(disk, request->q);
		init_io_from_request(&segment->io, request);
		segment->io.status = status;
	}
	event->calls = is_final;
	set_io_result(event, disk, &segment->io, is_final ? segment->io.status : status, now_ns);
	return event;
}

DEFINE_INTERRUPT_HOOK(handle_block_rq_complete, block_rq_complete)
{
	const struct request *request = get_hook_pointer(hook, 0, struct request);
	struct disk *disk = get_request_disk(request);
	struct event *event;
	struct io_segment segment;

	if (!disk || !disk->tallies)
		return;
	event = complete_request(hook, disk, &segment);
	if (event && READ_ONCE(event->tallies))
		count_segment_inline(event, disk, &segment);
}

/* Replaces the above if bios have owners. One program for both would exceed the stack limit. */
DEFINE_INTERRUPT_HOOK(handle_block_rq_complete_by_bio, block_rq_complete)
{
	const struct request *request = get_hook_pointer(hook, 0, struct request);
	__u32 context_id = get_completion_context(hook, CONTEXT_REQUEST_DONE);
	struct disk *disk = get_request_disk(request);
	struct io_segment segment;
	struct event *event = disk ? complete_request(hook, disk, &segment) : NULL;
	struct block_completion *completion = NULL;

	if (event)
		completion = begin_completion(context_id, event, &segment,
					      is_in_flush_sequence(request));
	if (!completion)
		return;
	if (segment.io.op == BLOCK_FLUSH)
		completion->bio = get_flush_bio(get_hook_address(hook, 0));
	else
		completion->bio = (__u64)kread(request, bio);
	bpf_loop(MAX_BIOS, count_next_bio, &context_id, 0);
}

static __always_inline void count_whole_bio(struct event *event, __u32 context_id,
					    struct io_segment *segment, __u64 bio, bool keeps_owner)
{
	struct block_completion *completion;

	segment->sector = segment->io.sector;
	segment->bytes = segment->io.bytes;
	if (!config.block.needs_owner) {
		count_segment(event, segment);
		return;
	}
	completion = begin_completion(context_id, event, segment, keeps_owner);
	if (!completion)
		return;
	completion->bio = bio;
	count_bio_segment(event, completion);
}

static __always_inline void record_queued_bio(struct hook hook)
{
	struct event *event = begin_event(CONTEXT_BIO_QUEUE, config.by_source[SOURCE_BLOCK]);

	if (event)
		record_bio_owner(event, get_hook_address(hook, 0),
				 config.keyed[KEY_KSTACK] ? compute_kstack_key(hook.ctx, event) :
							    KEY_NULL);
}

/* A bio's size is gone by the time it completes, so one that cannot be tracked counts at once. */
static __always_inline void count_untracked_bio(const struct bio *bio, __u64 address,
						const struct request_queue *queue,
						const struct disk *disk)
{
	struct event *event = begin_event(CONTEXT_BIO_QUEUE, 0);
	struct io_segment segment = { 0 };

	if (!event)
		return;
	init_io_from_bio(&segment.io, bio, queue);
	event->health_flags = BIT(HEALTH_UNTRACKED);
	set_health_flag(event, ~config.timed, HEALTH_UNREADABLE);
	set_io_result(event, disk, &segment.io, 0, 0);
	count_whole_bio(event, CONTEXT_BIO_QUEUE, &segment, address, true);
}

DEFINE_TYPED_HOOK(handle_block_bio_queue, block_bio_queue)
{
	const struct bio *bio = get_hook_pointer(hook, 0, struct bio);
	const struct request_queue *queue = bio->bi_bdev->bd_disk->queue;
	__u64 address = get_hook_address(hook, 0), now_ns;
	struct inflight_slot *slot;
	struct disk *disk;

	if (config.block.needs_owner)
		record_queued_bio(hook);
	if (queue->mq_ops)
		return;
	record_stacked_bio(address);
	disk = get_queue_disk(queue);
	slot = get_first_slot(address);
	if (!disk || !disk->tallies || !slot)
		return;

	now_ns = prefetch_and_read_clock(disk, slot);
	refresh_disk(disk, queue);
	slot = claim_slot(slot, address);
	if (unlikely(!slot)) {
		count_untracked_bio(bio, address, queue, disk);
		return;
	}
	init_io_from_bio(&slot->io, bio, queue);
	start_io(&slot->io, disk, now_ns);
}

/* This also runs for the pieces of a split bio, and for one that failed before it had a request. */
DEFINE_INTERRUPT_HOOK(handle_block_bio_complete, block_bio_complete)
{
	const struct request_queue *queue = get_hook_pointer(hook, 0, struct request_queue);
	const struct bio *bio = get_hook_pointer(hook, 1, struct bio);
	__u32 context_id = get_completion_context(hook, CONTEXT_BIO_DONE);
	struct event *event = begin_event(context_id, 0);
	__u64 address = get_hook_address(hook, 1), now_ns;
	struct inflight_slot *slot = get_slot(search_slot(address));
	struct disk *disk = slot ? get_disk(slot->io.disk) : NULL;
	struct io_segment segment;

	if (!event || !disk) {
		if (config.block.needs_owner)
			delete_bio_owner(address);
		return;
	}
	now_ns = prefetch_and_read_clock(disk, slot);
	complete_io(&segment.io, slot, disk, true, bio->bi_status);
	set_io_result(event, disk, &segment.io, segment.io.status, now_ns);
	/* NVMe multipath passes the bio itself to a path, whose request completes next. */
	count_whole_bio(event, context_id, &segment, address,
			bio->bi_bdev->bd_disk->queue->id != queue->id);
}
