/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Recursion protection for the programs that the per-syscall stubs tail-call. */
#pragma once

#include "core/event.h"

/* Returns false, and counts the call as lost, if @context_id is in use on this CPU. */
int claim_context(__u32 context_id);

int release_context(__u32 context_id);
