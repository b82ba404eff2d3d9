/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Draining a generation of the store into the summaries. */
#pragma once

#include "reader/session.h"

/* Switches BPF to the other generation, and waits until no program is writing to @previous. */
int flip_generation(struct session *session, __u32 *previous);

/* Adds the rows and health of @generation to every consumer, and clears it. */
int drain_generation(struct session *session, __u32 generation);
