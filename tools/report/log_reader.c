// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A summary is one line, or several if it was pretty-printed. A line continues a summary if it
 * starts with whitespace, a quote or a closing bracket. Any other line starts anew, which is how a
 * torn summary is found to have ended.
 */
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "report/log_reader.h"

#define BUFFER_SIZE	(256 * 1024UL) /* a longer line is handled in pieces */
#define MAX_BAD_LINES	100	       /* that are reported one by one, for each log */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SUMMARY_PREFIX	"{\"schema\":"

enum log_state { BETWEEN_SUMMARIES, IN_SUMMARY, SKIPPING };

struct position {
	off_t offset;
	__u64 line; /* from 1; wrong once a byte range has been skipped */
};

struct log_reader {
	struct input input;
	struct log_consumer *consumer;
	struct json_parser *parser;
	struct log_record record;

	GArray *ranges; /* of struct byte_range, or NULL to read everything */
	size_t range_index;

	enum log_state state;
	bool in_line;		       /* the next byte does not start a line */
	struct position next, summary; /* of the next piece, and of the summary being read */
	struct position counted;       /* how far count_lines() has got */
	__u64 bad_line_count;

	size_t buffered;
	char buffer[BUFFER_SIZE];
};

struct log_reader *log_reader_open(const char *path, struct log_consumer *consumer)
{
	struct log_reader *log = g_new0(struct log_reader, 1);
	const struct input *input = &log->input;

	log->consumer = consumer;
	log->next.line = log->counted.line = 1;
	log->parser = json_parser_new(record_add_row, &log->record);
	record_init(&log->record);
	if (input_open(&log->input, path)) {
		log_reader_free(log);
		return NULL;
	}
	if (input->size > 0 && input->compression == COMPRESSION_NONE)
		log->ranges = select_byte_ranges(input->fd, input->size, &consumer->filter);
	return log;
}

void log_reader_free(struct log_reader *log)
{
	if (log->bad_line_count > MAX_BAD_LINES)
		print_message("%s: %llu more lines were ignored", log->input.name,
			      log->bad_line_count - MAX_BAD_LINES);
	input_close(&log->input);
	json_parser_free(log->parser);
	record_free(&log->record);
	g_clear_pointer(&log->ranges, g_array_unref);
	free(log);
}

const struct input *log_reader_get_input(const struct log_reader *log)
{
	return &log->input;
}

/* Returns the number of the line at @offset, by reading the file up to there. */
static __u64 count_lines(struct log_reader *log, off_t offset)
{
	struct position *counted = &log->counted;
	char chunk[64 * 1024];

	while (counted->offset < offset) {
		ssize_t size = pread(log->input.fd, chunk,
				     MIN(sizeof(chunk), (size_t)(offset - counted->offset)),
				     counted->offset);

		if (size <= 0)
			break;
		for (const char *cursor = chunk;
		     (cursor = memchr(cursor, '\n', chunk + size - cursor)); cursor++)
			counted->line++;
		counted->offset += size;
	}
	return counted->line;
}

static void reject_summary(struct log_reader *log, const char *reason)
{
	log->state = SKIPPING;
	log->consumer->bad_line_count++;
	if (log->bad_line_count++ < MAX_BAD_LINES)
		print_message("%s:%llu: ignored, because %s", log->input.name,
			      log->range_index ? count_lines(log, log->summary.offset) :
						 log->summary.line,
			      reason);
}

static const char *feed_summary(struct log_reader *log, const char *text, const char *end)
{
	struct json_progress progress = json_parser_feed(log->parser, text, end - text);
	const char *error =
		progress.root ? record_complete(&log->record, progress.root) : progress.error;

	if (error) {
		reject_summary(log, error);
		return text + 1;
	}
	if (!progress.root)
		return end;
	extend_range(&log->consumer->time_seen, log->record.time);
	log->consumer->add_record(log->consumer->context, &log->record);
	log->state = BETWEEN_SUMMARIES;
	return text + progress.consumed;
}

static const char *start_summary(struct log_reader *log, const char *text, const char *end)
{
	struct time_range time;

	if (end - text >= 3 && !memcmp(text, BYTE_ORDER_MARK, 3))
		return text + 3;
	/* The brackets and commas are those of summaries in an array, as "jq -s" writes them. */
	if (*text && strchr(" \t\r\n[],", *text))
		return text + 1;
	log->summary = log->next;
	if (*text != '{') {
		reject_summary(log, "it is not a systally summary in JSON");
		return text;
	}
	if (peek_time_range(text, end - text, &time) &&
	    !time_filter_accepts(&log->consumer->filter, time)) {
		extend_range(&log->consumer->time_seen, time);
		log->state = SKIPPING;
		return text + 1;
	}
	json_parser_reset(log->parser);
	record_reset(&log->record);
	log->state = IN_SUMMARY;
	return text;
}

/* A writer that was killed leaves no newline, so another summary may follow in the same line. */
static const char *skip_to_summary(struct log_reader *log, const char *text, const char *end)
{
	const char *next = memmem(text, end - text, SUMMARY_PREFIX, strlen(SUMMARY_PREFIX));

	if (next)
		log->state = BETWEEN_SUMMARIES;
	return next ?: end;
}

/* @text is a whole line, or a part of one. */
static void process_piece(struct log_reader *log, const char *text, size_t size)
{
	const char *end = text + size;

	if (!log->in_line && !(*text && strchr(" \t\r\n\"]}", *text))) {
		if (log->state == IN_SUMMARY)
			reject_summary(log, "it is torn");
		log->state = BETWEEN_SUMMARIES;
	}
	while (text < end) {
		if (log->state == BETWEEN_SUMMARIES)
			text = start_summary(log, text, end);
		else if (log->state == IN_SUMMARY)
			text = feed_summary(log, text, end);
		else
			text = skip_to_summary(log, text, end);
	}
	log->in_line = end[-1] != '\n';
	log->next.line += !log->in_line;
	log->next.offset += (off_t)size;
}

static void process_buffer(struct log_reader *log)
{
	const char *text = log->buffer, *end = text + log->buffered;

	for (const char *newline; (newline = memchr(text, '\n', end - text)); text = newline + 1)
		process_piece(log, text, newline + 1 - text);
	log->buffered = end - text;
	memmove(log->buffer, text, log->buffered);
	if (log->buffered == BUFFER_SIZE) {
		process_piece(log, log->buffer, BUFFER_SIZE);
		log->buffered = 0;
	}
}

/* Returns how many bytes may be read, after moving to the next byte range if this one has ended. */
static size_t enter_byte_range(struct log_reader *log)
{
	const struct byte_range *range =
		&g_array_index(log->ranges, struct byte_range, log->range_index);

	if (log->input.offset == range->end) {
		log_reader_finish(log);
		log->range_index++;
		input_seek(&log->input, (++range)->start);
		log->next.offset = range->start;
	}
	return range->end - log->input.offset;
}

int log_reader_read(struct log_reader *log)
{
	size_t limit = log->ranges ? enter_byte_range(log) : SIZE_MAX;
	ssize_t size = input_read(&log->input, log->buffer + log->buffered,
				  MIN(BUFFER_SIZE - log->buffered, limit));

	if (size <= 0)
		return (int)size;
	log->buffered += size;
	process_buffer(log);
	return 1;
}

void log_reader_finish(struct log_reader *log)
{
	if (log->buffered)
		process_piece(log, log->buffer, log->buffered);
	log->buffered = 0;
	if (log->state == IN_SUMMARY)
		reject_summary(log, "it is torn");
}
