/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* From an inode to its enum file_type. */
#pragma once

#include "kernel/vfs.h"

/* Indexed by the S_IFMT bits, four bits to an element. eventfd, epoll and the like have none. */
#define TYPE_FOR_MODE(mode, id) ((__u64)FILE_TYPE_##id << ((mode) >> 10))
#define TYPES_BY_MODE                                                         \
	(TYPE_FOR_MODE(0, ANONYMOUS) | TYPE_FOR_MODE(0010000, PIPE) |         \
	 TYPE_FOR_MODE(0020000, DEVICE) | TYPE_FOR_MODE(0040000, DIRECTORY) | \
	 TYPE_FOR_MODE(0060000, DEVICE) | TYPE_FOR_MODE(0100000, FILE) |      \
	 TYPE_FOR_MODE(0120000, SYMLINK) | TYPE_FOR_MODE(0140000, SOCKET))

static __always_inline enum file_type get_inode_type(const struct inode *inode)
{
	return inode ? TYPES_BY_MODE >> (get_file_type(inode) >> 10) & 0xf : FILE_TYPE_NONE;
}
