/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Kernel types: the credentials that a permission check uses. */
#pragma once

#include "kernel/vfs.h"

/* The type of a set has changed, but not where its first 32 capabilities lie. */
struct capabilities {
	__u32 first;
};

struct group_info {
	int ngroups;
	kgid_t gid[1];
} __kernel_type;

struct user_namespace {
	int level;
} __kernel_type;

struct cred___access {
	struct capabilities cap_effective;
	kuid_t fsuid;
	kgid_t fsgid;
	struct user_namespace *user_ns;
	struct group_info *group_info;
} __kernel_type;

struct task_struct___acting {
	const struct cred *cred;
} __kernel_type;
