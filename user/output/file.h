/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The destination of summaries: stdout, stderr or a file. */
#pragma once

#include "output/log.h"
#include "output/viewer.h"
#include "output/write_queue.h"
#include "summary/summary.h"

struct output {
	const struct plan *plan;
	const char *name; /* for messages */
	int fd;
	bool is_named;	     /* fd was opened by name */
	struct log *log;     /* instead of fd, for a log that is a regular file */
	char *replaced_path; /* the file that each report replaces, or NULL */
	mode_t umask;
	bool has_written;
	bool omits_added_columns; /* see struct report */
	sum_t checkpointed_calls; /* of the open interval */
	struct write_queue queue;
	struct viewer viewer;
	loop_handler ready_handler; /* waits for the log */
	void *ready_context;
};

int output_open(struct output *output, const struct plan *plan, struct loop *loop);
void output_close(struct output *output);

/* Writes one closed summary of each tally, whole, in the plan's format. */
int output_write(struct output *output, const struct summary *summaries);

/* Opens a log again by its name, after it has been rotated. */
void output_reopen(struct output *output);

/* After a reload. @plan has the same output and format. */
void output_set_plan(struct output *output, const struct plan *plan);

/* Makes output->log durable, and saves @summaries, the open interval. */
void output_checkpoint(struct output *output, const struct summary *summaries);

/* Whether it can take another report without holding more in memory than it should. */
bool output_is_ready(const struct output *output);

/* Calls @handler as soon as it is ready, which may be now. Replaces a handler that waits. */
int output_call_when_ready(struct output *output, loop_handler handler, void *context);

/* After the loop: writes what is waiting. See write_queue_flush() for @signal_baseline. */
int output_flush(struct output *output, unsigned int signal_baseline);
