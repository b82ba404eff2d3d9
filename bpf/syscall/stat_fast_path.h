/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the kernel reports of a stat without fentry. From Linux 6.13 the fill_mg_cmtime tracepoint
 * gives the inode on ext4, XFS, btrfs and tmpfs, and its hook saves the dentry by which the call
 * holds that inode. That is exact whatever the path traversed, and often saves the dcache lookup.
 *
 * sys_exit consumes the entry. One left by a call that is not selected has another syscall number
 * in its checksum.
 */
#pragma once

#include "core/thread.h"
#include "path/stat_dentry.h"
#include "syscall/decode/decode.h"

#define NR_STAT_DENTRIES 8192

struct stat_dentry_entry {
	__u64 checksum;
	__u64 stat_dentry;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, NR_STAT_DENTRIES);
	__type(key, __u32);
	__type(value, struct stat_dentry_entry);
} stat_dentries __shared_map;

/* The multiplier keeps consecutive TIDs in different cache lines. */
static __always_inline struct stat_dentry_entry *get_stat_dentry_entry(
	const struct task_struct *task)
{
	__u32 index = (__u32)task->pid * 9 % NR_STAT_DENTRIES;

	return bpf_map_lookup_elem(&stat_dentries, &index);
}

/*
 * Two threads may share an entry and tear it, and the dentry may be another file's by the exit. If
 * the exit's kprobe is skipped, the task is switched out before any later one runs: see
 * core/hook.h.
 */
static __always_inline __u64 compute_stat_checksum(const struct task_struct *task, __u32 number,
						   __u64 stat_dentry, __u64 inode)
{
	if (config.uses_kprobes)
		number += count_switches(task) * SYSCALLS_PER_ABI;
	return ((__u64)task->pid << 32 | number) * 0x9e3779b97f4a7c15ULL + stat_dentry + inode;
}

/* The dentry of the stat that @task is returning from, or 0. */
static __always_inline __u64 read_stat_dentry(const struct stat_dentry_entry *entry,
					      const struct task_struct *task, __u32 syscall_index)
{
	__u64 stat_dentry = READ_ONCE(entry->stat_dentry);
	__u64 inode = (__u64)kread(get_any_stat_dentry(stat_dentry), d_inode);
	__u64 expected =
		compute_stat_checksum(task, syscall_index % SYSCALLS_PER_ABI, stat_dentry, inode);

	return READ_ONCE(entry->checksum) == expected ? stat_dentry : 0;
}

static __always_inline __u64 consume_stat_dentry(const struct task_struct *task,
						 __u32 syscall_index)
{
	struct stat_dentry_entry *entry = get_stat_dentry_entry(task);
	__u64 stat_dentry = entry ? read_stat_dentry(entry, task, syscall_index) : 0;

	/* Even one that is not valid now, since its dentry could be given the inode again. */
	if (entry)
		entry->checksum = 0;
	return stat_dentry;
}

#define STATX_DEVICE_OFFSET 136

/* The device in the result of a stat, in the kernel's encoding; 0 if it cannot be read. */
static __always_inline __u32 read_stat_device(const __u64 *args, enum path_class path_class)
{
	__u32 words[2];

	if (unlikely(path_class == PATH_CLASS_STATX)) {
		bpf_probe_read_user(words, sizeof(words), (void *)args[4] + STATX_DEVICE_OFFSET);
		return words[0] << 20 | words[1];
	}
	/* Every struct stat begins with it. */
	bpf_probe_read_user(words, sizeof(words[0]),
			    (void *)(path_class == PATH_CLASS_STAT ? args[1] : args[2]));
	return (words[0] & 0xfff00) << 12 | (words[0] & 0xff) | (words[0] >> 12 & 0xfff00);
}
