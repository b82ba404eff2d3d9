/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The struct file behind each operand of an operation. Each of these may return NULL. */
#pragma once

#include "uring/operation.h"

static __always_inline const struct file *lookup_uring_file(const struct uring_operation *op,
							    __u32 fd, bool fixed)
{
	return fixed ? fixed_file((const void *)op->ring, fd) :
		       lookup_fd(bpf_get_current_task_btf(), fd);
}

static __always_inline const struct file *get_submitted_file(const struct uring_operation *op)
{
	const struct io_close *close = (const void *)op->request;
	__u32 slot;

	if (get_uring_traits(op)->target == TARGET_EPOLL_CTL)
		return lookup_uring_file(op, get_epoll_fd(op->request), false);
	if (get_uring_traits(op)->target != TARGET_CLOSE)
		return lookup_uring_file(op, op->submitted_fd,
					 request_flags((const void *)op->request) &
						 REQ_F_FIXED_FILE);
	slot = kread(close, file_slot);
	return lookup_uring_file(op, slot ? slot - 1 : (__u32)kread(close, fd), slot);
}

static __always_inline const struct file *get_splice_source(const struct uring_operation *op)
{
	const struct io_splice *splice = (const void *)op->request;

	return lookup_uring_file(op, kread(splice, splice_fd_in),
				 kread(splice, flags) & SPLICE_F_FD_IN_FIXED);
}

/* The file that a successful open, accept or socket installed. @slot is its file_slot. */
static __always_inline const struct file *get_installed_file(const struct uring_operation *op,
							     __u32 slot, __u32 result)
{
	return lookup_uring_file(op, slot && slot != IORING_FILE_INDEX_ALLOC ? slot - 1 : result,
				 slot);
}
