/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The bytes of a log: a file or standard input, plain, gzip or zstd. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include <zlib.h>
#include <zstd.h>

#include "base/common.h"

enum compression { COMPRESSION_UNKNOWN, COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD };

struct input {
	const char *name; /* for messages */
	int fd;
	off_t size;   /* of a regular file when it was opened; otherwise -1 */
	off_t offset; /* of the next read(2) */

	enum compression
		compression; /* known after the first read, or at once for a regular file */
	z_stream gzip;
	ZSTD_DStream *zstd;
	bool in_frame;	  /* the compressed stream may not end here */
	bool output_full; /* the decompressor may have more without further input */

	__u8 buffer[64 * 1024];
	size_t buffer_start, buffer_end;
};

/* The @path "-" is standard input. */
int input_open(struct input *input, const char *path);
void input_close(struct input *input);

/* Returns the number of bytes, 0 at the end, or -errno. Blocks only if it has none to return. */
ssize_t input_read(struct input *input, char *out, size_t capacity);

/* For a plain regular file. */
void input_seek(struct input *input, off_t offset);
