/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Hooking only the selected syscalls' entry functions, so that other calls cost nothing. */
#pragma once

#include "reader/session.h"

#define MAX_ENTRY_FUNCTIONS 40

struct entry_functions {
	__s32 ids[MAX_ENTRY_FUNCTIONS]; /* in vmlinux's BTF */
	size_t count;
};

/* Whether this kernel has the hooks, and whether its preemption mode allows them too. */
bool syscall_fentry_is_supported(struct kernel_features *kernel);
bool syscall_fentry_is_usable(struct kernel_features *kernel);

/*
 * Enables the fentry programs too, if they can give the counts that the tracepoints would.
 * Returns whether they can, and then @functions are the ones to hook.
 */
bool syscall_fentry_configure(struct session *session, struct entry_functions *functions);

int syscall_fentry_attach(struct session *session, const struct entry_functions *functions);
