/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Messages over a Unix stream socket. Each function returns false if the peer is gone or too slow.
 */
#pragma once

#include "base/common.h"

bool send_bytes(int channel, const void *bytes, size_t size);
bool receive_bytes(int channel, void *bytes, size_t size);

/* Passes a duplicate of @fd. If that is -1, so is the one received. */
bool send_fd(int channel, int fd);
bool receive_fd(int channel, int *fd);

bool send_array(int channel, const void *elements, size_t count, size_t element_size);

/*
 * Returns a new array of at most @max_count elements, followed by a NUL byte, and sets @count.
 * Returns NULL on failure.
 */
void *receive_array(int channel, size_t *count, size_t max_count, size_t element_size);

void set_channel_timeout(int channel, unsigned int seconds);
