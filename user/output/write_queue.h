/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Writing to a pipe, socket or terminal, whose peer may stop reading. What it does not accept soon
 * is queued, and sent from the loop, so that drains, scrapes and signals do not wait for it.
 */
#pragma once

#include "base/loop.h"

struct write_queue {
	struct loop *loop;
	const char *name; /* of the destination, for messages */

	int memfd; /* the queued bytes, or -1 if there are none */
	off_t sent;
	int fd; /* a duplicate of the destination, since SIGHUP may close the original */
	loop_handler empty_handler;
	void *empty_context;
};

void write_queue_init(struct write_queue *queue, struct loop *loop, const char *name);
bool write_queue_is_empty(const struct write_queue *queue);

/* Writes @text to @fd until @deadline_ns, and queues the rest. Does not report its error. */
int write_queue_write(struct write_queue *queue, int fd, const char *text, size_t size,
		      __u64 deadline_ns);

/* Calls @handler as soon as @queue is empty, which may be now. Replaces a handler that waits. */
int write_queue_call_when_empty(struct write_queue *queue, loop_handler handler, void *context);

/*
 * After the loop: writes all queued output. Returns -EINTR if the destination stays full for
 * FLUSH_TIMEOUT_MS after more than @signal_baseline SIGINT or SIGTERM signals.
 */
int write_queue_flush(struct write_queue *queue, unsigned int signal_baseline);
