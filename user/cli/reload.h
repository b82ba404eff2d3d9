/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reading the config file again, for a run that is under way. */
#pragma once

#include "plan/plan.h"

/* Returns a new plan, as from plan_new(), or NULL after reporting why it cannot replace @running.
 */
struct plan *reload_plan(const struct plan *running, int argc, char **argv);
