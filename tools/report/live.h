/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* --live: follows the input, or steps through logs, in the terminal. */
#pragma once

#include "report/query.h"

/* Reads the logs of @query, and returns when the user quits. */
int run_live_view(struct query *query);
