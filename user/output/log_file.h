/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A log that is a regular file: appending, rotation and the checkpoint. These calls may block. */
#pragma once

#include "base/common.h"

struct log_file {
	const char *path; /* as given, for messages */
	int fd;
	/* Where @path leads. The directory is -1 if another process has locked the file. */
	int directory;
	char *name;
	char *header; /* starts each file; "" if the format has none */

	__u64 rotate_bytes, keep_ns; /* 0 for no limit */
	__u64 created_ns, pruned_ns; /* on the wall clock */
	bool needs_sync;
	bool has_durable_checkpoint;
};

/* Opens @path for appending. Returns a descriptor, or -errno after reporting it. */
int open_for_appending(const char *path, int flags);

/* Makes @fd, which is file->path, the log. It replaces the previous one, unless that is -1. */
void log_file_adopt(struct log_file *file, int fd);
void log_file_close(struct log_file *file);

/* The rest return -errno without reporting it. */

/* Appends all of @text or none of it. */
int log_file_append(struct log_file *file, const GString *text);
int log_file_sync(struct log_file *file);

/* Starts a new file if @more bytes would pass a limit, and deletes those older than keep_ns. */
void log_file_rotate(struct log_file *file, size_t more);

/*
 * Replaces the checkpoint by one that says: @first and @second, of which either may be NULL, belong
 * at the present end of the log. Only a @durable one survives a power failure.
 */
int checkpoint_write(struct log_file *file, const GString *first, const GString *second,
		     bool durable);
void checkpoint_remove(struct log_file *file);

/* Follows the log to @directory and @name. */
void checkpoint_move(struct log_file *file, int directory, const char *name);

/*
 * Returns the lines of a checkpoint that are not in the log, or NULL if there is no checkpoint, and
 * sets file->header to the one that they need. Removes the start of a line that it completes.
 */
GString *checkpoint_recover(struct log_file *file);
