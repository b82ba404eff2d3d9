/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Logs with contents known by construction, and running systally-report on them. */
#pragma once

#include <stdio.h>

#include "harness.h"
#include "plan/keys.h"
#include "summary/summary.h"

/* In a shell line. It is beside the systally under test. */
#define REPORT "TZ=UTC ${SYSTALLY%%/*}/systally-report "

/* 2027-01-02 00:00:00 UTC */
#define LOG_EPOCH_MS 1798848000000ULL

/* Writes summaries as systally does, with its code. Its keys are comm and file by default. */
struct log_writer {
	FILE *out;
	struct tally tally;
	struct summary summary;
};

/* Appends to @path. The first interval starts @start_ms after LOG_EPOCH_MS. */
struct log_writer *start_run(const char *path, const char *host, __u64 start_ms);

/* Adds @count calls of @duration_ns each. */
void log_key_calls(struct log_writer *writer, const struct key_value *values, __u64 count,
		   __u64 duration_ns);
void log_calls(struct log_writer *writer, const char *comm, const char *file, __u64 count,
	       __u64 duration_ns);

/* Writes the interval, and starts the next. */
void end_interval(struct log_writer *writer, __u64 end_ms);

/* Runs it with -f json, expects status 0, and parses the output for the queries of summaries.h. */
struct run *run_report(const char *format, ...) __shell_line(1);
