/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Per-task state across submit_bio() calls. This is a hash map for the reason that
 * core/task_state.h gives. If it is full, the bios that needed it count as unreadable.
 */
#pragma once

#include "kernel/block.h"

struct bio_submitter {
	__u64 outer_bio; /* the last that it sent to a stacked disk */
	__u64 iterator;	 /* of direct I/O on btrfs: a struct iomap_iter *, and its inode */
	__u64 inode;
	__u64 first_sector; /* of the iterator's extent; 0 until its first bio */
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, __u64); /* the task's address */
	__type(value, struct bio_submitter);
} bio_submitters __shared_map;

static __always_inline struct bio_submitter *lookup_submitter(void)
{
	__u64 task = bpf_get_current_task();

	return bpf_map_lookup_elem(&bio_submitters, &task);
}

static __always_inline struct bio_submitter *get_or_create_submitter(void)
{
	struct bio_submitter *submitter = lookup_submitter();
	__u64 task = bpf_get_current_task();

	if (likely(submitter))
		return submitter;
	bpf_map_update_elem(&bio_submitters, &task, &(struct bio_submitter){ 0 }, BPF_NOEXIST);
	return lookup_submitter();
}

static __always_inline bool is_kernel_thread(void)
{
	return bpf_get_current_task_btf()->flags & PF_KTHREAD;
}

/* A task has a bio_list only while it is inside a driver's function for submitting bios. */
static __always_inline bool is_inside_driver(void)
{
	return ((const struct task_struct___block *)bpf_get_current_task_btf())->bio_list;
}

/* Whether the bio that the current task is submitting could be a stacked driver's. */
static __always_inline bool may_be_stacked_driver(void)
{
	return is_kernel_thread() || is_inside_driver();
}
