/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Splits a log into summaries, and reports the lines that are not one. */
#pragma once

#include "report/input.h"
#include "report/record.h"
#include "report/seek.h"

/* What the logs of one side of a query share. */
struct log_consumer {
	struct time_filter filter; /* other summaries may be skipped without being parsed */
	void (*add_record)(void *context, const struct log_record *record);
	void *context;

	/* Updated by the logs. */
	struct time_range time_seen; /* including skipped summaries */
	__u64 bad_line_count;
};

struct log_reader;

/* Returns NULL after an error. */
struct log_reader *log_reader_open(const char *path, struct log_consumer *consumer);
void log_reader_free(struct log_reader *log);

/* Reads and passes on one buffer's worth. Returns 1, or 0 at the end, or -errno. */
int log_reader_read(struct log_reader *log);

/* After the end, unless the log is to be followed: handles a last line without a newline. */
void log_reader_finish(struct log_reader *log);

const struct input *log_reader_get_input(const struct log_reader *log);
