/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The parts of the "counting" line that say how the command line was understood. */
#pragma once

#include "cli/option_set.h"

/* Sets plan->task_description and plan->interval_description. @file has the run's settings. */
void describe_plan(struct plan *plan, const struct option_set *command_line,
		   const struct option_set *file);

/* Returns the name of a process or thread in a new string, or NULL if /proc does not show it. */
char *read_task_name(pid_t task);
