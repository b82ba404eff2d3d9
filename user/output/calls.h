/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Individual calls, in tables and JSON. */
#pragma once

#include "summary/summary.h"

/* Writes the member in_flight_calls, after a comma. */
void write_json_in_flight_calls(FILE *out, const struct summary *summary);

/* Writes the member slowest, after a comma, if the tally has it. @call may be NULL. */
void write_json_slowest(FILE *out, const struct summary *summary, const struct slowest_call *call);

/* Returns a new string: "12:00:01.234 cp[812] /srv/a". */
char *format_slowest(const struct slowest_call *call);

void write_in_flight_lines(FILE *out, const struct summary *summary);
