/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Combines the task filters of a tally with those of the command line. */
#pragma once

#include "plan/plan.h"

/* Leaves @tally only the tasks that @filter accepts too. Returns false if there can be none. */
bool intersect_task_filters(struct tally *tally, const struct tally *filter);

/* Returns why no task can pass all of @tally's filters, or NULL. */
const char *find_task_filter_conflict(const struct tally *tally, bool has_command);
