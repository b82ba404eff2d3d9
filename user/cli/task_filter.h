/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Task filters: --pid, --comm and the like. */
#pragma once

#include "cli/options.h"

option_setter set_pid, set_no_children, set_tid, set_comm, set_uid, set_user;
option_setter set_cgroup;
option_setter set_exe, set_unit, set_container, set_pod;

/* Appends a copy of @filter to those of @tally. */
void append_task_filter(struct tally *tally, struct task_filter filter);

/* Returns the rest of @path, as "" or "/a/b", if it is @ancestor or below it. Otherwise NULL. */
const char *get_relative_path(const char *path, const char *ancestor);
