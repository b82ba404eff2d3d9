/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What operands.bpf.c calls in the files that know one kind of syscall. */
#pragma once

#include "path/lookup.h"
#include "syscall/path_fast_path.h"

/*
 * At sys_exit, after an inexact resolve_operand() of a stat that succeeded: clears the health flag
 * if st_dev confirms the filesystem, and no tally selects anything there.
 */
int clear_inexact_flag(struct event *event);

/* Before a rename takes effect: sets saved->replaces, if the dcache has saved->new_path. */
int check_rename_target(struct path_entry_state *saved);
