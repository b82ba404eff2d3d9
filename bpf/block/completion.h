/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The state of one completion while its bios are counted. */
#pragma once

#include "block/segment.h"
#include "block/stacked.h"

enum block_context {
	CONTEXT_REQUEST_DONE = CONTEXT_BLOCK,
	CONTEXT_BIO_DONE,
	CONTEXT_BIO_QUEUE,
	CONTEXT_KPROBE_DONE,
	NR_BLOCK_CONTEXTS = CONTEXT_KPROBE_DONE - CONTEXT_BLOCK + 1,
	CONTEXT_DIRTY_FOLIO = CONTEXT_BLOCK + NR_BLOCK_CONTEXTS, /* it counts nothing */
};

/* A request's bios may belong to different files and processes, so each is its own segment. */
struct block_completion {
	bool is_final;	  /* the request has ended: count a call, not only bytes */
	bool keeps_owner; /* the bios will complete again, or are another request's */
	tallies_t selected;
	tallies_t counted;	    /* those that have counted the call */
	tallies_t reported_unowned; /* those that have counted HEALTH_UNOWNED */
	__u32 bytes_left;

	/* The current segment. */
	__u64 bio;
	struct io_segment segment;
	struct bio_owner owner; /* scratch for a bio with no slot */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, NR_BLOCK_CONTEXTS);
	__type(key, __u32);
	__type(value, struct block_completion);
} block_completions __shared_map;

static __always_inline struct block_completion *get_completion(__u32 context_id)
{
	__u32 index = context_id - CONTEXT_BLOCK;

	return bpf_map_lookup_elem(&block_completions, &index);
}

/* count_segment_inline(), out of line. */
int count_segment(struct event *event, struct io_segment *segment);

/* Counts the current segment for those of completion->selected that accept @owner. */
int count_segment_for_owner(struct event *event, struct block_completion *completion,
			    struct bio_owner *owner);

/* Inline, because resolving a path takes nearly all the call depth that the verifier allows. */
static __always_inline void count_bio_segment(struct event *event,
					      struct block_completion *completion)
{
	struct bio_owner *owner = lookup_bio_owner(completion->bio);

	if (unlikely(!owner))
		owner = lookup_bio_owner(get_clone_source_bio((const void *)completion->bio));
	if (unlikely(!owner))
		infer_bio_owner(event, &completion->owner, completion->bio);
	count_segment_for_owner(event, completion, owner ?: &completion->owner);
	if (!completion->keeps_owner)
		delete_bio_owner(completion->bio);
}
