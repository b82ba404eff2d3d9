/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* --listen: an HTTP server for /metrics. */
#pragma once

#include "base/loop.h"
#include "output/format.h"

struct http_server;

/* Where a scrape gets its cumulative summaries. */
struct metrics_source {
	/* Fills @report with closed summaries. An error ends the loop. */
	int (*acquire)(void *context, struct report *report);
	/* Called after each acquire() that succeeds, once the summaries have been read. */
	void (*release)(void *context);
	void *context;
};

/* Binds @plan's address, and serves while @loop runs. Returns NULL after reporting an error. */
struct http_server *http_open(const struct plan *plan, struct loop *loop,
			      struct metrics_source source);
void http_close(struct http_server *server);

/* Applies @plan's access settings, and reads its credentials again. An error changes nothing. */
int http_reload(struct http_server *server, const struct plan *plan);
