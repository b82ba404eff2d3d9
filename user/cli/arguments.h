/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "plan/plan.h"

/* Fills @plan from the command line and its config file. A failure is a reported usage error. */
int parse_arguments(struct plan *plan, int argc, char **argv);
