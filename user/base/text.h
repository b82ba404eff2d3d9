/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Formatting of names, numbers and times. */
#pragma once

#include "base/common.h"
#include "counters.h"

/*
 * The one sanitiser. Control characters and invalid UTF-8 become \xNN and a backslash is doubled,
 * so distinct names stay distinct and none can move a cursor or break a parser.
 */
void append_sanitized_name(GString *out, const char *bytes, size_t size);

/* The same, but leaves backslashes alone, since part of a message may be sanitised already. */
void append_sanitized_message(GString *out, const char *message);

struct flag_name {
	__u64 mask;
	const char *name;
};

/* "A|B", in the order of @names, which ends with a NULL name. Bits without a name are in hex. */
void append_flag_names(GString *out, __u64 flags, const struct flag_name *names);

struct short_text {
	char text[56];
};

/* "1,234,567", "1.23ms" and "4.00KiB". */
struct short_text format_with_unit(sum_t value, enum unit unit);

/* Likewise, but a count below 100 keeps three digits, as in "0.25". NAN is "-". */
struct short_text format_rate(double value, enum unit unit);

/* "2027-01-02T15:00:00.000Z" */
struct short_text format_utc(struct timespec time);

/* Returns this machine's name, sanitised. The caller frees it. */
char *format_host_name(void);

/* "ENOENT", or NULL. The kernel's restart codes have names too. */
const char *get_errno_name(unsigned int error);

/* In decimal. A large summary is mostly numbers, and fprintf() would take most of its time. */
void write_number(FILE *out, sum_t value);

void append_number(GString *out, sum_t value);

/* Likewise, to the nanosecond. */
void write_seconds(FILE *out, sum_t ns);
