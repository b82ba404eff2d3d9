/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Runs the programs of bpf/path/query.bpf.c, which read the kernel's state without any I/O. */
#pragma once

#include "reader/session.h"

/* Before the load: enables what query_file() and query_child() need. */
void enable_dentry_queries(struct session *session);

/* Runs @program on @argument. Its outputs are in session->state->path.query. */
int run_path_query(struct session *session, const struct bpf_program *program, __u64 argument);

/* Describes the open file @fd. The namespace is that of a mountinfo file, and may be NULL. */
int query_file(struct session *session, int fd, struct dentry_info *dentry,
	       struct namespace_info *namespace);

/*
 * Looks up @path below the dentry @start, in the dcache, and stops at a symlink. On entry *@dentry
 * is the last result for this path, or zeros; on return, the deepest dentry that was found. Returns
 * an enum dentry_status, or a negative errno.
 */
int query_path(struct session *session, __u64 start, const char *path, struct dentry_info *dentry);

/* Sets state->path.dentry_table, or leaves its address 0 if it cannot be verified. */
int locate_dentry_table(struct session *session);

/* For --check: loads just enough to try that. */
bool can_locate_dentry_table(const struct kernel_features *kernel);
