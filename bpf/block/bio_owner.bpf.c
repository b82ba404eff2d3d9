// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Records the owner of each bio, and copies it to the bios that are split from that one. */
#include "block/completion.h"
#include "block/submitter.h"

/* The tallies with a filter that only a process can match. */
static __always_inline tallies_t get_process_filtered_tallies(void)
{
	tallies_t tallies = 0;

#pragma unroll
	for (__u32 filter = 0; filter < NR_TASK_FILTERS; filter++)
		if (filter != FILTER_CGROUP && !is_owner_filter(filter))
			tallies |= config.filtered[filter];
	return tallies;
}

/*
 * bi_blkg is the owner's cgroup, or its nearest ancestor that has the io controller. So the cgroup
 * of @task is more precise if it is a descendant of that one.
 */
static __always_inline const struct cgroup *get_bio_cgroup(const struct bio *bio,
							   const struct task_struct *task)
{
	const struct cgroup *own = (const void *)get_cgroup(task);
	const struct cgroup *charged;
	__u32 level;

	if (!bpf_core_field_exists(bio->bi_blkg))
		return own;
	charged = kread(kread(kread(bio, bi_blkg), blkcg), css.cgroup);
	if (get_cgroup_ancestor(charged, 0) != get_cgroup_ancestor(own, 0))
		return own; /* cgroup v1 */
	level = kread(charged, level);
	return level <= (__u32)kread(own, level) && get_cgroup_ancestor(own, level) == charged ?
		       own :
		       charged;
}

static __always_inline void init_owner_from_task(struct event *event, struct bio_owner *owner,
						 const struct bio *bio)
{
	tallies_t accepted = config.by_source[SOURCE_BLOCK], unknown = 0, rejected = 0;
	const struct task_struct *task = bpf_get_current_task_btf();
	bool is_on_behalf = is_kernel_thread();
	const struct cgroup *cgroup = NULL;

	if (config.keyed[KEY_CGROUP] || config.cgroup_filtered)
		cgroup = get_bio_cgroup(bio, task);
	if (get_process_filtered_tallies()) {
		accepted &= match_process_filters(event->context_id);
		if (is_on_behalf)
			unknown = ~accepted;
		else
			rejected = ~accepted;
	}
	if (config.cgroup_filtered) {
		tallies_t in_cgroup = match_cgroup_filter(event, (__u64)cgroup);

		accepted &= in_cgroup;
		if (is_on_behalf && !kread(cgroup, level))
			unknown |= ~in_cgroup;
		else
			rejected |= ~in_cgroup;
	}
	owner->accepted = is_self(task) ? accepted & ~config.block.needs_owner : accepted;
	owner->unowned = config.by_source[SOURCE_BLOCK] & unknown & ~rejected;

	if (owner->accepted)
		save_task_keys(event, &owner->task_keys, task, (__u64)cgroup);
}

/* Returns NULL if another bio holds the slot. A bio whose completion was missed still holds it. */
static __always_inline struct bio_owner *claim_owner_slot(__u64 bio)
{
	struct bio_owner_slot *slot = get_owner_slot(bio);
	__u64 holder;

	if (!slot)
		return NULL;
	holder = __sync_val_compare_and_swap(&slot->bio, 0, bio);
	return likely(!holder) || holder == bio ? &slot->owner : NULL;
}

static __always_inline void store_overflow_owner(__u64 bio, const struct bio_owner *owner)
{
	if (bpf_map_update_elem(&bio_owner_overflow, &bio, owner, BPF_ANY))
		record_untracked_io(owner->accepted & config.block.needs_owner);
}

__noinline int record_bio_owner(struct event *event, __u64 bio, __u64 kstack)
{
	struct block_completion *scratch;
	struct bio_owner *owner;
	bool has_slot;

	if (!config.block.needs_owner || !event)
		return 0;
	scratch = get_completion(CONTEXT_BIO_QUEUE);
	if (!scratch)
		return 0;
	owner = claim_owner_slot(bio);
	has_slot = owner;
	if (unlikely(!has_slot))
		owner = &scratch->owner;

	if (!may_be_stacked_driver() || !inherit_stacked_owner(owner, bio)) {
		__builtin_memset(owner, 0, sizeof(*owner));
		init_owner_from_task(event, owner, (const void *)bio);
		if (owner->accepted | owner->unowned)
			resolve_bio_file(event, owner, bio, true);
		if (unlikely(event->health_flags))
			record_health(owner->accepted, event->health_flags);
	}
	owner->submitter = bpf_get_current_pid_tgid();
	owner->kstack = kstack;
	if (unlikely(!has_slot))
		store_overflow_owner(bio, owner);
	return 0;
}

/* The first part of a split bio is never queued itself. It is chained to the rest. */
DEFINE_HOOK(handle_block_split, block_split)
{
	const struct bio *part = (const void *)get_hook_address(hook, 0);
	const struct bio_owner *owner = lookup_bio_owner((__u64)kread(part, bi_private));
	struct bio_owner *scratch = owner ? claim_owner_slot(get_hook_address(hook, 0)) : NULL;

	if (scratch)
		*scratch = *owner;
	else if (owner)
		store_overflow_owner(get_hook_address(hook, 0), owner);
}
