/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* From a plan to the constants that BPF is loaded with. Each component then adds its own. */
#pragma once

#include "plan/plan.h"

int build_bpf_config(struct config *config, const struct plan *plan);

/* Adds the tallies that selected @point to @selection. */
void select_probe_point(struct selection *selection, const struct plan *plan,
			enum probe_point point);
