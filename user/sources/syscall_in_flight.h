/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The user-space side of bpf/syscall/in_flight.bpf.c. */
#pragma once

#include "reader/session.h"

void configure_in_flight_scan(struct session *session);

/* Fills session->state->in_flight. */
int scan_in_flight_calls(struct session *session);

/* Sets the calls in flight of each syscall tally in @summaries. */
int report_in_flight_calls(struct session *session, struct summary *summaries);
