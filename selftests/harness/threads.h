/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Access to the per-thread BPF state of a running systally. */
#pragma once

#include <linux/types.h>

#include "run.h"

/* How many threads have state though they no longer exist. */
int count_stale_threads(const struct run *run);

/* Overwrites a 64-bit @member of the state of @tid, which must be blocked. */
void set_thread_state(const struct run *run, pid_t tid, const char *member, __u64 value);
