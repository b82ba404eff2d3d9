/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the block and io_uring components share. */
#pragma once

#include "reader/session.h"

/* Runs @program, the scan of @source, which fills in session->state->in_flight. */
int scan_in_flight_io(struct session *session, enum source source,
		      const struct bpf_program *program, __u64 generation);

/* Returns BIT() of the enumerator @name, which CO-RE cannot find in an anonymous enum; or 0. */
__u64 find_kernel_flag(const struct session *session, const char *name);
