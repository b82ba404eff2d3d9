/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A log that is a regular file. Reports wait in a backlog, and a thread writes them and the
 * checkpoint, so that a disk that is slow or full delays neither drains nor scrapes.
 */
#pragma once

#include "base/loop.h"
#include "plan/plan.h"

struct log;

/*
 * Takes ownership of @fd, which is plan->output, and appends what a run that died left in its
 * checkpoint. @on_progress is called whenever the backlog has shrunk. Returns NULL after an error.
 */
struct log *log_open(int fd, const struct plan *plan, struct loop *loop, loop_handler on_progress,
		     void *context);
void log_close(struct log *log);

/* Takes ownership of @header, the text that starts each file. */
void log_set_header(struct log *log, char *header);

/* Applies the settings of @plan, which names the same file. */
void log_configure(struct log *log, const struct plan *plan);

/* Takes ownership of @report, which closes the interval of the last checkpoint. */
void log_append(struct log *log, GString *report);

/* Takes ownership of @report, the open interval, or NULL. Makes it and the log durable. */
void log_checkpoint(struct log *log, GString *report);

/* Whether further reports should wait. */
bool log_is_backlog_full(const struct log *log);

/* The bytes that a failed write has left in the backlog. */
size_t log_get_unwritten_size(const struct log *log);

/* Opens the file again by its name, or else keeps the old one. */
void log_reopen(struct log *log);

/* After the loop: writes the backlog. */
int log_flush(struct log *log);
