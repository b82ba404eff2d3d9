// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A binary search would assume that the whole file is in order, and logs are concatenated and
 * clocks are set back. So the file is sampled at regular offsets, and the segment between two
 * samples is skipped only if the samples on both sides of it are in order and outside the window.
 */
#include <string.h>
#include <unistd.h>

#include "report/seek.h"

#define MIN_SAMPLED_SIZE (32L << 20) /* below this, every line's timestamps are read */
#define MAX_SAMPLES	 512
#define SAMPLING_COST	 16 /* the samples take at most about 1/16 of the file's bytes */
#define HEAD_SIZE	 1024
#define CHUNK_SIZE	 8192
/* With more changes of run than this, writers are interleaved rather than concatenated. */
#define MAX_RUN_CHANGES 32

struct sample {
	off_t offset;
	bool has_time;
	struct time_range time;
	__u32 run_hash; /* of its host and run */
};

/* Copies the string after the first @name, which includes its quotes and colon. Sets "" if none. */
static struct short_text peek_string(const char *head, size_t size, const char *name)
{
	const char *cursor = memmem(head, size, name, strlen(name)), *end = head + size;
	struct short_text out = {};
	size_t length = 0;

	if (!cursor)
		return out;
	for (cursor += strlen(name); cursor < end && *cursor == ' ';)
		cursor++;
	if (cursor == end || *cursor != '"')
		return out;
	cursor++;
	while (cursor < end && *cursor != '"' && length < sizeof(out.text) - 1)
		out.text[length++] = *cursor++;
	return out;
}

/* The size of the members that precede the first nested object, whose own may have equal names. */
static size_t get_head_size(const char *line, size_t size)
{
	size_t length = 1;

	if (!size || *line != '{')
		return 0;
	while (length < MIN(size, HEAD_SIZE) && line[length] != '{' && line[length] != '\n')
		length++;
	return length;
}

bool peek_time_range(const char *line, size_t size, struct time_range *range)
{
	size = get_head_size(line, size);
	return parse_timestamp(peek_string(line, size, "\"start\":").text, &range->start) &&
	       parse_timestamp(peek_string(line, size, "\"end\":").text, &range->end);
}

static struct sample read_sample(int fd, off_t offset)
{
	struct sample sample = { .offset = offset };
	char head[HEAD_SIZE];
	ssize_t size = pread(fd, head, sizeof(head), offset);
	size_t head_size = get_head_size(head, MAX(size, 0));

	sample.has_time = peek_time_range(head, head_size, &sample.time);
	sample.run_hash = g_str_hash(peek_string(head, head_size, "\"host\":").text) ^
			  g_str_hash(peek_string(head, head_size, "\"run\":").text);
	return sample;
}

/* Returns @size if no line starts after @offset. */
static off_t find_next_line(int fd, off_t offset, off_t size)
{
	char chunk[CHUNK_SIZE];

	for (ssize_t length; (length = pread(fd, chunk, sizeof(chunk), offset)) > 0;
	     offset += length) {
		const char *newline = memchr(chunk, '\n', length);

		if (newline)
			return offset + (newline - chunk) + 1;
	}
	return size;
}

static GArray *read_samples(int fd, off_t size)
{
	GArray *samples = g_array_new(false, false, sizeof(struct sample));
	off_t bytes_read = 0;

	for (off_t offset = 0, target; offset < size; bytes_read += offset - target) {
		struct sample sample = read_sample(fd, offset);

		g_array_append_val(samples, sample);
		target =
			offset + MAX(size / MAX_SAMPLES, SAMPLING_COST * bytes_read / samples->len);
		offset = find_next_line(fd, target, size);
	}
	return samples;
}

/* Whether the segment from samples[0] to samples[1] can be skipped. Reads samples[-1..2]. */
static bool can_skip_segment(const struct sample *samples, const struct time_filter *filter)
{
	struct time_range covered = NO_TIME;

	for (int i = -1; i <= 2; i++) {
		if (!samples[i].has_time ||
		    (i >= 0 && samples[i].time.end < samples[i - 1].time.end))
			return false;
		extend_range(&covered, samples[i].time);
	}
	return !time_filter_accepts(filter, covered);
}

GArray *select_byte_ranges(int fd, off_t size, const struct time_filter *filter)
{
	g_autoptr(GArray) array = read_samples(fd, size < MIN_SAMPLED_SIZE ? 1 : size);
	GArray *ranges = g_array_new(false, false, sizeof(struct byte_range));
	const struct sample *samples = (const void *)array->data;
	struct byte_range range = {};
	size_t run_changes = 0;

	for (size_t i = 1; i < array->len; i++)
		run_changes += samples[i].run_hash != samples[i - 1].run_hash;
	for (size_t i = 1; i + 2 < array->len; i++) {
		bool run_changed = samples[i].run_hash != samples[i + 1].run_hash;

		if ((run_changed && run_changes <= MAX_RUN_CHANGES) ||
		    !can_skip_segment(&samples[i], filter))
			continue;
		range.end = samples[i].offset;
		if (range.end > range.start)
			g_array_append_val(ranges, range);
		range.start = samples[i + 1].offset;
	}
	range.end = INT64_MAX; /* the file may grow */
	return g_array_append_val(ranges, range);
}
