// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "output/write_queue.h"

#define FLUSH_TIMEOUT_MS 2000

void write_queue_init(struct write_queue *queue, struct loop *loop, const char *name)
{
	*queue = (struct write_queue){ .loop = loop, .name = name, .memfd = -1 };
}

bool write_queue_is_empty(const struct write_queue *queue)
{
	return queue->memfd < 0;
}

static bool wait_until_writable(int fd, __u64 timeout_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, (int)timeout_ms) > 0;
}

/* Returns the number of bytes written, or -errno. */
static ssize_t write_until_deadline(int fd, const char *text, size_t size, __u64 deadline_ns)
{
	size_t written = 0;

	while (written < size) {
		__u64 now_ns = get_monotonic_ns();
		ssize_t length;

		if (!wait_until_writable(fd, (MAX(deadline_ns, now_ns) - now_ns) / NS_PER_MS))
			break;
		/* A writable pipe accepts this much without blocking. */
		length = write(fd, text + written, MIN(size - written, PIPE_BUF));
		if (length < 0 && errno != EINTR && errno != EAGAIN)
			return -errno;
		written += MAX(length, 0);
	}
	return (ssize_t)written;
}

static int send_chunk(struct write_queue *queue)
{
	char chunk[16 * PIPE_BUF];
	ssize_t size = pread(queue->memfd, chunk, sizeof(chunk), queue->sent);

	size = size < 0 ? -errno : write_until_deadline(queue->fd, chunk, size, 0);
	if (size < 0)
		return report_errno((int)size, "cannot write to %s", queue->name);
	queue->sent += size;
	if (queue->sent == lseek(queue->memfd, 0, SEEK_CUR)) {
		loop_unwatch(queue->loop, queue->fd);
		close(queue->fd);
		close(queue->memfd);
		queue->memfd = -1;
	}
	return 0;
}

static int handle_writable(void *context)
{
	struct write_queue *queue = context;
	int error = send_chunk(queue);

	if (error || !queue->empty_handler)
		return error;
	return write_queue_call_when_empty(queue, queue->empty_handler, queue->empty_context);
}

static int start_queueing(struct write_queue *queue, int fd)
{
	queue->sent = 0;
	queue->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	queue->memfd = queue->fd < 0 ? -1 : memfd_create("write_queue", MFD_CLOEXEC);
	if (queue->memfd < 0)
		return -errno;
	loop_watch(queue->loop, queue->fd, POLLOUT, handle_writable, queue);
	return 0;
}

int write_queue_write(struct write_queue *queue, int fd, const char *text, size_t size,
		      __u64 deadline_ns)
{
	bool was_empty = write_queue_is_empty(queue);
	ssize_t written = was_empty ? write_until_deadline(fd, text, size, deadline_ns) : 0;
	int error;

	if (written < 0 || (size_t)written == size)
		return (int)MIN(written, 0);
	error = was_empty ? start_queueing(queue, fd) : 0;
	return error ?: write_all(queue->memfd, text + written, size - written, &(size_t){ 0 });
}

int write_queue_call_when_empty(struct write_queue *queue, loop_handler handler, void *context)
{
	queue->empty_handler = write_queue_is_empty(queue) ? NULL : handler;
	queue->empty_context = context;
	return queue->empty_handler ? 0 : handler(context);
}

int write_queue_flush(struct write_queue *queue, unsigned int signal_baseline)
{
	int error = 0;

	while (!write_queue_is_empty(queue) && !error) {
		if (wait_until_writable(queue->fd, FLUSH_TIMEOUT_MS))
			error = send_chunk(queue);
		else if (loop_count_termination_signals(queue->loop) > signal_baseline)
			error = report_errno(-EINTR, "cannot write to %s", queue->name);
	}
	return error;
}
