// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "report/input.h"

#define MAGIC_SIZE  4
#define GZIP_WINDOW (16 + MAX_WBITS) /* zlib's way to ask for the gzip format */

static void detect_compression(struct input *input, const __u8 *magic, size_t size)
{
	/* pzstd starts with a skippable frame. */
	bool is_zstd = size >= MAGIC_SIZE && (!memcmp(magic, "\x28\xb5\x2f\xfd", MAGIC_SIZE) ||
					      !memcmp(magic, "\x50\x2a\x4d\x18", MAGIC_SIZE));

	if (is_zstd) {
		input->compression = COMPRESSION_ZSTD;
		input->zstd = check_allocation(ZSTD_createDStream());
	} else if (size >= 2 && !memcmp(magic, "\x1f\x8b", 2)) {
		input->compression = COMPRESSION_GZIP;
		check_allocation(inflateInit2(&input->gzip, GZIP_WINDOW) == Z_OK ? input : NULL);
	} else {
		input->compression = COMPRESSION_NONE;
	}
}

int input_open(struct input *input, const char *path)
{
	bool is_stdin = !strcmp(path, "-");
	__u8 magic[MAGIC_SIZE];
	struct stat status;

	*input = (struct input){ .name = is_stdin ? "standard input" : path, .size = -1 };
	input->fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (input->fd < 0 || fstat(input->fd, &status))
		return report_errno(-errno, "cannot open %s", input->name);
	if (S_ISREG(status.st_mode) && !lseek(input->fd, 0, SEEK_CUR)) {
		ssize_t size = pread(input->fd, magic, sizeof(magic), 0);

		input->size = status.st_size;
		detect_compression(input, magic, MAX(size, 0));
	}
	return 0;
}

void input_close(struct input *input)
{
	if (input->compression == COMPRESSION_GZIP)
		inflateEnd(&input->gzip);
	ZSTD_freeDStream(input->zstd);
	if (input->fd >= 0)
		close(input->fd);
}

void input_seek(struct input *input, off_t offset)
{
	input->offset = lseek(input->fd, offset, SEEK_SET);
}

static ssize_t read_bytes(struct input *input, void *out, size_t capacity)
{
	ssize_t size = TEMP_FAILURE_RETRY(read(input->fd, out, capacity));

	if (size < 0)
		return report_errno(-errno, "cannot read %s", input->name);
	input->offset += size;
	return size;
}

static int read_magic(struct input *input)
{
	ssize_t size;

	do {
		size = read_bytes(input, input->buffer + input->buffer_end,
				  MAGIC_SIZE - input->buffer_end);
		if (size < 0)
			return (int)size;
		input->buffer_end += size;
	} while (size && input->buffer_end < MAGIC_SIZE);
	detect_compression(input, input->buffer, input->buffer_end);
	return 0;
}

static ssize_t decompress_gzip(struct input *input, char *out, size_t capacity)
{
	z_stream *stream = &input->gzip;
	int status;

	stream->next_in = input->buffer + input->buffer_start;
	stream->avail_in = input->buffer_end - input->buffer_start;
	stream->next_out = (__u8 *)out;
	stream->avail_out = capacity;
	status = inflate(stream, Z_NO_FLUSH);
	input->buffer_start = input->buffer_end - stream->avail_in;
	input->in_frame = stream->total_in && status != Z_STREAM_END;
	if (status == Z_STREAM_END)
		inflateReset(stream); /* another member may follow */
	else if (status != Z_OK && status != Z_BUF_ERROR && stream->avail_out == capacity)
		return report_error("%s: damaged gzip data: %s", input->name,
				    stream->msg ?: zError(status));
	return (ssize_t)(capacity - stream->avail_out);
}

static ssize_t decompress_zstd(struct input *input, char *out, size_t capacity)
{
	ZSTD_inBuffer source = { input->buffer, input->buffer_end, input->buffer_start };
	ZSTD_outBuffer target = { .size = capacity };
	size_t result;

	target.dst = out;
	result = ZSTD_decompressStream(input->zstd, &target, &source);
	if (ZSTD_isError(result))
		return report_error("%s: damaged zstd data: %s", input->name,
				    ZSTD_getErrorName(result));
	if (target.pos || source.pos > input->buffer_start)
		input->in_frame = result;
	input->buffer_start = source.pos;
	return (ssize_t)target.pos;
}

static ssize_t read_compressed(struct input *input, char *out, size_t capacity)
{
	ssize_t size = 0;

	while (!size) {
		if (input->buffer_start == input->buffer_end && !input->output_full) {
			size = read_bytes(input, input->buffer, sizeof(input->buffer));
			if (!size && input->in_frame)
				return report_error("%s: the compressed data is truncated",
						    input->name);
			if (size <= 0)
				return size;
			input->buffer_start = 0;
			input->buffer_end = size;
		}
		size = (input->compression == COMPRESSION_GZIP ? decompress_gzip : decompress_zstd)(
			input, out, capacity);
		input->output_full = size == (ssize_t)capacity;
	}
	return size;
}

ssize_t input_read(struct input *input, char *out, size_t capacity)
{
	int error = input->compression == COMPRESSION_UNKNOWN ? read_magic(input) : 0;
	size_t size = MIN(input->buffer_end - input->buffer_start, capacity);

	if (error)
		return error;
	if (input->compression != COMPRESSION_NONE)
		return read_compressed(input, out, capacity);
	if (!size)
		return read_bytes(input, out, capacity);
	memcpy(out, input->buffer + input->buffer_start, size);
	input->buffer_start += size;
	return (ssize_t)size;
}
