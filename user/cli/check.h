/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* --check: what this kernel and these privileges allow. */
#pragma once

/* Prints a line for each requirement. Returns the exit status. */
int run_checks(void);
