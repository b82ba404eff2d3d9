// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The reader's side of the block source: which hooks it enables, and what it adds to a summary. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <bpf/btf.h>

#include "base/error.h"
#include "base/memory.h"
#include "sources/async_io.h"
#include "sources/block/block.h"
#include "sources/components.h"

/* --max-threads sizes the tables here too. */
#define THREADS_PER_SLOT      8
#define THREADS_PER_BIO_OWNER 2

/* Its value until it became an enumerator, in 6.11. */
#define OLD_RQF_FLUSH_SEQ BIT(4)

struct block_state {
	struct session *session;
	const struct disk *disks;
	struct working_set_sketch *in_kernel; /* by tally, then generation */
	struct working_set_sketch *drained;   /* by consumer, then tally */
};

static bool has_attribute(dev_t device, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/dev/block/%u:%u/%s", major(device), minor(device), name);
	return !access(path, F_OK);
}

/* @argument is a device node, or its name under /dev. */
static int find_disk(const char *argument, dev_t *number)
{
	char path[PATH_MAX];
	struct stat status;

	snprintf(path, sizeof(path), "%s%s", *argument == '/' ? "" : "/dev/", argument);
	if (stat(path, &status))
		return report_errno(-errno, "cannot find --device %s", path);
	if (!S_ISBLK(status.st_mode))
		return report_error("--device %s is not a block device", path);
	*number = status.st_rdev;
	if (has_attribute(*number, "partition"))
		return report_error("--device %s is a partition; name its disk, or use --fs",
				    argument);
	return 0;
}

static int add_named_disks(struct block_config *config, const struct tally *tally)
{
	if (tally->source == SOURCE_BLOCK && !tally->nr_devices)
		config->any_disk |= BIT(tally->index);
	for (size_t i = 0; i < tally->nr_devices; i++) {
		dev_t number = 0;
		int error = find_disk(tally->devices[i], &number);

		if (error)
			return error;
		if (config->nr_named == MAX_NAMED_DISKS)
			return report_error("more than %d uses of --device", MAX_NAMED_DISKS);
		config->named[config->nr_named++] =
			(struct named_disk){ major(number), minor(number), BIT(tally->index) };
	}
	return 0;
}

/* A request-based device-mapper disk's number can be reused by a bio-based one. */
static bool may_select_bio_based_disk(const struct block_config *config)
{
	for (__u32 i = 0; i < config->nr_named; i++) {
		dev_t device = makedev(config->named[i].major, config->named[i].minor);

		if (!has_attribute(device, "mq") || has_attribute(device, "dm"))
			return true;
	}
	return config->any_disk;
}

static void enable_bio_owners(struct session *session)
{
	struct systally_bpf *bpf = session->bpf;

	enable_program(bpf->progs.handle_block_split);
	enable_program(bpf->progs.handle_block_task_free);
	enable_map(bpf->maps.bio_submitters);
	bpf_map__set_max_entries(bpf->maps.bio_submitters, session->plan->max_threads);
	enable_map(bpf->maps.block_completions);
	enable_map(bpf->maps.bio_owner_slots);
	enable_map(bpf->maps.stacked_bios);
	enable_map(bpf->maps.bio_owner_overflow);
	bpf_map__set_max_entries(bpf->maps.bio_owner_overflow,
				 MAX(session->plan->max_threads / THREADS_PER_BIO_OWNER, 1));
	if (!session->config->block.needs_files)
		return;
	enable_map(bpf->maps.bdev_supers);
	session->config->block.tracks_dirtiers =
		session->config->task_filtered & session->config->by_source[SOURCE_BLOCK];
	if (session->config->block.tracks_dirtiers) {
		enable_map(bpf->maps.file_dirtiers);
		enable_program(bpf->progs.handle_writeback_dirty_folio);
	}
	if (session->config->keyed[KEY_FILE] & session->config->by_source[SOURCE_BLOCK])
		enable_map(bpf->maps.file_positions);
	if (kernel_has_type(&session->kernel, "btf_trace_iomap_iter_dstmap", BTF_KIND_TYPEDEF))
		enable_program(bpf->progs.handle_iomap_iter_dstmap);
}

static int configure_block(void *state)
{
	const struct block_state *block = state;
	struct session *session = block->session;
	const struct config *all = session->config;
	struct block_config *config = &session->config->block;
	tallies_t tallies = all->by_source[SOURCE_BLOCK], with_files;
	struct systally_bpf *bpf = session->bpf;

	if (!kernel_has_type(&session->kernel, "btf_trace_block_rq_issue", BTF_KIND_TYPEDEF))
		return report_error("this kernel has no block tracepoints");
	for_each_tally(tally, session->plan) {
		int error = add_named_disks(config, tally);

		if (error)
			return error;
	}
	config->rqf_flush_seq = find_kernel_flag(session, "__RQF_FLUSH_SEQ") ?: OLD_RQF_FLUSH_SEQ;
	config->bio_trace_completion = find_kernel_flag(session, "BIO_TRACE_COMPLETION");
	for (enum block_op op = 0; op < NR_BLOCK_OPS; op++)
		select_probe_point(&config->ops[op], session->plan, FIRST_BLOCK_POINT + op);

	with_files = tallies & (all->needs_path | all->keyed[KEY_OFFSET] | all->keyed[KEY_IOFLAGS]);
	config->needs_files = with_files;
	config->needs_owner =
		with_files | (tallies & (all->task_filtered | all->task_keyed |
					 all->keyed[KEY_HINT] | all->keyed[KEY_KSTACK]));
	if (config->needs_owner)
		enable_bio_owners(session);

	config->nr_slots = BIT(floor_log2(MAX(session->plan->max_threads / THREADS_PER_SLOT, 1)));
	bpf_map__set_max_entries(bpf->maps.block_inflight_slots, config->nr_slots);
	bpf_map__set_max_entries(bpf->maps.block_sketches, 2 * all->nr_tallies);
	enable_map(bpf->maps.block_inflight_slots);
	enable_map(bpf->maps.block_sketches);
	enable_map(bpf->maps.block_disks);

	enable_program(bpf->progs.handle_block_rq_issue);
	enable_program(bpf->progs.handle_block_rq_requeue);
	enable_program(config->needs_owner ? bpf->progs.handle_block_rq_complete_by_bio :
					     bpf->progs.handle_block_rq_complete);
	enable_program(bpf->progs.scan_block_in_flight);
	if (config->needs_owner || may_select_bio_based_disk(config)) {
		enable_program(bpf->progs.handle_block_bio_queue);
		enable_program(bpf->progs.handle_block_bio_complete);
	}
	return 0;
}

/* The hooks that delete entries are attached before those that insert them. */
static int start_block(void *state)
{
	struct block_state *block = state;
	struct session *session = block->session;
	const struct systally_bpf *bpf = session->bpf;
	const struct bpf_program *const programs[] = {
		bpf->progs.handle_block_rq_complete_by_bio,
		bpf->progs.handle_block_rq_complete,
		bpf->progs.handle_block_bio_complete,
		bpf->progs.handle_block_task_free,
		bpf->progs.handle_block_rq_requeue,
		bpf->progs.handle_block_split,
		bpf->progs.handle_iomap_iter_dstmap,
		bpf->progs.handle_block_rq_issue,
		bpf->progs.handle_writeback_dirty_folio,
		bpf->progs.handle_block_bio_queue,
		NULL,
	};

	block->disks = mmap_array(bpf->maps.block_disks);
	block->in_kernel = mmap_array(bpf->maps.block_sketches);
	block->drained =
		g_new0(struct working_set_sketch, MAX_CONSUMERS * session->plan->nr_tallies);
	register_block_formatters(session, block->disks);
	return session_attach_each(session, programs, session->config->by_source[SOURCE_BLOCK]);
}

static struct working_set_sketch *get_sketch(const struct block_state *block, size_t consumer,
					     const struct tally *tally)
{
	return &block->drained[consumer * block->session->plan->nr_tallies + tally->index];
}

static void merge_sketch(struct working_set_sketch *sum, const struct working_set_sketch *more)
{
	const __u8 *from = (const __u8 *)more;
	__u8 *to = (__u8 *)sum;

	for (size_t i = 0; i < sizeof(*sum); i++)
		to[i] = MAX(to[i], from[i]);
}

static int drain_block(void *state, __u32 generation)
{
	const struct block_state *block = state;
	struct session *session = block->session;

	for_each_tally(tally, session->plan) {
		size_t index = tally->index * 2 + generation;

		if (tally->source != SOURCE_BLOCK)
			continue;
		for (size_t i = 0; i < session->consumer_count; i++)
			merge_sketch(get_sketch(block, i, tally), &block->in_kernel[index]);
		memset(&block->in_kernel[index], 0, sizeof(*block->in_kernel));
	}
	return scan_in_flight_io(session, SOURCE_BLOCK, session->bpf->progs.scan_block_in_flight,
				 generation);
}

static int report_block(void *state, struct summary *summaries)
{
	const struct block_state *block = state;
	struct session *session = block->session;
	size_t consumer = 0;

	/* NOLINTNEXTLINE(*ArrayBound): @summaries is one of the consumers */
	while (session->consumers[consumer] != summaries)
		consumer++;
	for_each_tally(tally, session->plan) {
		struct summary *summary = &summaries[tally->index];
		struct working_set_sketch *sketch;

		if (tally->source != SOURCE_BLOCK)
			continue;
		sketch = get_sketch(block, consumer, tally);
		summary->in_flight = session->state->in_flight[tally->index];
		summary->working_set_bytes = estimate_working_set(sketch);
		report_disks(summary, block->disks, sketch);
		if (summary_ends_interval(summary))
			memset(sketch, 0, sizeof(*sketch));
	}
	return 0;
}

static void destroy_block(void *state)
{
	struct block_state *block = state;
	const struct session *session = block->session;

	if (block->drained) {
		munmap_array(session->bpf->maps.block_disks, (void *)block->disks);
		munmap_array(session->bpf->maps.block_sketches, block->in_kernel);
	}
	g_free(block->drained);
	g_free(block);
}

static void *create_block(struct session *session)
{
	struct block_state *block;

	if (!session->config->by_source[SOURCE_BLOCK])
		return NULL;
	block = g_new0(struct block_state, 1);
	block->session = session;
	return block;
}

const struct component_ops block_component = {
	.create = create_block,
	.configure = configure_block,
	.start = start_block,
	.drain = drain_block,
	.report = report_block,
	.destroy = destroy_block,
};
