// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The one loop that byte_counts.h needs. */
#include "core/byte_counts.h"

#define IOVEC_LEN   1
#define IOVEC_LONGS 2
#define UIO_MAXIOV  1024

static long add_iovec_length(__u32 i, const struct user_array *iov)
{
	struct event *event = iov->event;

	event->iovec_bytes +=
		read_long(event, get_long_address(event, iov->base, i * IOVEC_LONGS + IOVEC_LEN));
	return 0;
}

__noinline __u64 sum_iovec_lengths(struct event *event, __u64 base, __u32 count)
{
	struct user_array iov = { event, base };

	if (!event)
		return 0;
	event->iovec_bytes = 0;
	bpf_loop(min_u64(count, UIO_MAXIOV), add_iovec_length, &iov, 0);
	return event->iovec_bytes;
}
