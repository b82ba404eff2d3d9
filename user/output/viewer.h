/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* --live: runs "systally-report --live" on the terminal, and sends it every summary as JSON. */
#pragma once

#include "output/format.h"
#include "output/write_queue.h"

struct viewer {
	pid_t pid; /* or 0 */
	int pidfd;
	int pipe[2]; /* the read end stays open too, so that a write never fails with EPIPE */
	struct write_queue queue;
	char *messages; /* stderr's buffer, while the viewer has the screen */
};

/* When the viewer quits, this process gets SIGTERM, so that a COMMAND ends too. */
int viewer_start(struct viewer *viewer, struct loop *loop, int terminal_fd);

/* Never waits. A viewer that is behind misses @report, and shows that as a gap. */
int viewer_write(struct viewer *viewer, const struct report *report);

/* Returns once the terminal has been restored. */
void viewer_stop(struct viewer *viewer);
