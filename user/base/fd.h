/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* File descriptors. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

/* Closes *@fd, unless it is negative. */
void close_fd(const int *fd);

#define __autoclose __attribute__((cleanup(close_fd)))

/* Adds to @written after each write(). Returns -errno without reporting it. */
int write_all(int fd, const char *bytes, size_t size, size_t *written);

/* -1 unless @fd is a regular file. */
off_t get_file_size(int fd);

/* Removes the last @size bytes, unless @fd is no file or another writer has followed them. */
void truncate_partial_write(int fd, size_t size);
