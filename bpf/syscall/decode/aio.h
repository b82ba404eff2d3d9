/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Linux AIO. An io_submit counts the bytes of its requests, each for its own file.
 *
 * AIO has no tracepoints, and an application may reap its completions without a syscall. So the
 * bytes are decided when io_submit returns. A request that has completed by then, as all buffered
 * I/O has, has its result in the context's ring. One that is in flight counts the bytes that it
 * will move if it succeeds, and is flagged in health if it is later seen to end otherwise.
 */
#pragma once

#include "core/byte_counts.h"

/* Call this first. It reads the results that are in the ring of an io_submit's context. */
int read_aio_ring(struct event *event);

/* Sets event->aio from request @index of an io_submit. */
int read_aio_request(struct event *event, __u32 index);

/* Sets the bytes of a successful io_submit, to the sum of its requests'. */
int decode_aio_submit(struct event *event);

/* Compares the results that an io_getevents returned with the bytes that were counted. */
int check_aio_events(struct event *event);
