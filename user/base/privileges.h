/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Capabilities. The user id never changes, so the reader can still reopen the files it made. */
#pragma once

#include <sys/capability.h>

#include "base/common.h"

/* The effective set, as BIT(CAP_...). */
__u64 get_effective_capabilities(void);
bool has_tracing_capabilities(void);

/* Drops every capability but BPF's own and @keep, a set of BIT(CAP_...). */
int drop_privileges(__u64 keep);
