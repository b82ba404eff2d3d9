/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Kernel types: tasks, their credentials and namespaces. */
#pragma once

#include "kernel/common.h"

#define PF_EXITING    0x00000004
#define PF_IO_WORKER  0x00000010
#define PF_FORKNOEXEC 0x00000040
#define PF_KTHREAD    0x00200000

struct files_struct;
struct fs_struct;
struct mm_struct;
struct mnt_namespace;
struct pid_namespace;

struct timespec64 {
	__s64 tv_sec;
	long tv_nsec;
} __kernel_type;

struct timens_offsets {
	struct timespec64 monotonic;
	struct timespec64 boottime;
} __kernel_type;

struct time_namespace {
	struct timens_offsets offsets;
} __kernel_type;

struct upid {
	int nr;
	struct pid_namespace *ns;
} __kernel_type;

struct pid {
	unsigned int level;
	struct upid numbers[1];
} __kernel_type;

struct kernfs_node {
	const char *name;
	__u64 id;
} __kernel_type;

struct cgroup {
	int level;
	struct kernfs_node *kn;
	struct cgroup *ancestors[1];
} __kernel_type;

struct css_set {
	struct cgroup *dfl_cgrp;
} __kernel_type;

struct cgroup_namespace {
	struct css_set *root_cset;
} __kernel_type;

struct nsproxy {
	struct mnt_namespace *mnt_ns;
	struct time_namespace *time_ns;
	struct cgroup_namespace *cgroup_ns;
} __kernel_type;

typedef struct {
	__u32 val;
} __kernel_type kuid_t;

struct cred {
	kuid_t uid;
} __kernel_type;

typedef struct {
	unsigned long sig[1];
} __kernel_type sigset_t;

struct sigpending {
	sigset_t signal;
} __kernel_type;

struct sigaction {
	void *sa_handler;
	unsigned long sa_flags;
} __kernel_type;

struct k_sigaction {
	struct sigaction sa;
} __kernel_type;

struct thread_info {
	unsigned long flags;
	__u32 status; /* x86 */
} __kernel_type;

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state;
	void *stack;
	unsigned int flags;
	unsigned long nvcsw, nivcsw;
	struct mm_struct *mm;
	int exit_state;
	int pid;
	int tgid;
	struct task_struct *real_parent;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	__u64 start_time;
	const struct cred *real_cred;
	char comm[TASK_NAME_SIZE];
	struct fs_struct *fs;
	struct files_struct *files;
	struct nsproxy *nsproxy;
	struct sigpending pending;
	__u64 self_exec_id;
	struct css_set *cgroups;
	void *journal_info;
} __kernel_type;

struct bpf_iter_meta {
	struct seq_file *seq;
} __kernel_type;

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
} __kernel_type;

static __always_inline const struct cgroup *get_cgroup_ancestor(const struct cgroup *cgroup,
								__u64 level)
{
	return read_kernel(void *, (const char *)cgroup->ancestors + level * sizeof(void *));
}
