/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Kernel types: the state of a path lookup in fs/namei.c. */
#pragma once

#include "kernel/vfs.h"

#define MAXSYMLINKS 40

#define ND_ROOT_PRESET 1 /* the kernel looks up a path of its own, from a root that it chose */

enum { LAST_NORM, LAST_ROOT };

enum last_type { LAST_TYPE_PLACEHOLDER };

struct filename {
	const char *name;
} __kernel_type;

struct saved {
	const char *name;
} __kernel_type;

struct nameidata {
	struct path path;
	struct qstr last;

	unsigned int state;
	struct saved *stack;
	struct filename *name;
	struct nameidata *saved;
	int total_link_count;
	int dfd;
} __kernel_type;

struct task_struct___walking {
	struct nameidata *nameidata;
} __kernel_type;

/* last_type has been an int and an enum. */
struct nameidata___typed {
	int last_type;
} __kernel_type;

struct nameidata___enumerated {
	enum last_type last_type;
} __kernel_type;

struct renamedata {
	struct dentry *new_dentry;
} __kernel_type;

static __always_inline int get_last_type(const struct nameidata *nd)
{
	if (bpf_core_field_exists(struct nameidata___typed, last_type))
		return kread((struct nameidata___typed *)nd, last_type);
	return read_kernel(int, &((struct nameidata___enumerated *)nd)->last_type);
}

static __always_inline const struct nameidata *get_current_nameidata(void)
{
	return kread((struct task_struct___walking *)bpf_get_current_task_btf(), nameidata);
}
