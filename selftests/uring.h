/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One ring for each test process, and shorthands to submit to it. */
#pragma once

#include <sys/socket.h>

#include <liburing.h>

#include "harness.h"

static struct io_uring ring;
static char buffer[4096];

static inline void open_ring(unsigned int entries, unsigned int flags)
{
	ASSERT_EQ(0, io_uring_queue_init(entries, &ring, flags));
}

static inline int reap_completion(void)
{
	struct io_uring_cqe *cqe;
	int result;

	ASSERT_EQ(0, io_uring_wait_cqe(&ring, &cqe));
	result = cqe->res;
	io_uring_cqe_seen(&ring, cqe);
	return result;
}

#define QUEUE(op, with, data, ...)                                  \
	do {                                                        \
		struct io_uring_sqe *sqe = io_uring_get_sqe(&ring); \
		io_uring_prep_##op(sqe, __VA_ARGS__);               \
		sqe->flags |= (with);                               \
		sqe->user_data = (data);                            \
	} while (0)

#define SUBMIT(...)                         \
	do {                                \
		QUEUE(__VA_ARGS__);         \
		OK(io_uring_submit(&ring)); \
	} while (0)

#define PERFORM(op, with, ...)                    \
	({                                        \
		SUBMIT(op, with, 0, __VA_ARGS__); \
		reap_completion();                \
	})

/* A file of ten bytes. */
static inline int create_file(const char *path)
{
	int fd = OK(open(path, O_RDWR | O_CREAT, 0600));

	OK(write(fd, buffer, 10));
	return fd;
}
