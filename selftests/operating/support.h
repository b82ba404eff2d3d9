/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the tests of long runs share. */
#pragma once

#include "harness.h"

#define CALLS_PER_ROUND 1000

/* For child_start(). Each child_resume() is then CALLS_PER_ROUND calls of getppid. */
void run_getppid_rounds(void *unused);

/* In the background, with just these arguments. It is counting when this returns. */
struct run *start_systally(const char *arguments);

/* A private network namespace, in which loopback has IPv4 and IPv6 addresses. */
void enter_private_network(void);

/* The port that --listen 0 was given. */
int get_listen_port(const struct run *run);

/* The text of /metrics, fetched with curl. */
char *scrape_metrics(int port);

/* Over the lines of @text that start with @prefix: how many, and the sum of their last words. */
long long count_lines(const char *text, const char *prefix);
long long sum_samples(const char *text, const char *prefix);

/* The number that follows @label in a file such as /proc/PID/status, or -1. */
long long read_labelled_number(const char *path, const char *label, int base);

/* Waits until @path exists and contains @text, and returns its content. */
char *wait_for_file_text(const char *path, const char *text);

/* The summaries in the files that the shell @pattern matches, for the queries of summaries.h. */
struct run *read_logs(const char *pattern);

/* Fills the filesystem of @path with that file. */
void fill_filesystem(const char *path);
