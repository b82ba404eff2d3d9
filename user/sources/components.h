/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The components in this directory. main.c gives their order. */
#pragma once

#include "reader/session.h"

extern const struct component_ops block_component;
extern const struct component_ops cgroup_component;
extern const struct component_ops container_mounts_component;
extern const struct component_ops file_component;
extern const struct component_ops program_component;
extern const struct component_ops fault_component;
extern const struct component_ops scope_component;
extern const struct component_ops stack_component;
extern const struct component_ops syscall_component;
extern const struct component_ops task_filter_component;
extern const struct component_ops uring_component;
