/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The file stage of the syscall source. */
#pragma once

#include "file/file.h"
#include "kernel/arch.h"

/* For a close: fills @entry_state->closed. */
int save_closed_file(struct event *event, struct file_entry_state *entry_state);

/* Runs the stage, after the paths are resolved. @entry_state is NULL if the entry saved nothing. */
int inspect_syscall_files(struct event *event, const struct file_entry_state *entry_state);

/*
 * While a call waits, another thread may close its descriptor and reuse the number. Returns whether
 * save_closed_file() must follow.
 */
static __always_inline bool save_descriptor_files(struct file_entry_state *entry_state,
						  __u64 syscall_index, const struct pt_regs *regs)
{
	const volatile struct syscall_traits *traits = &config.traits[syscall_index];
	const struct task_struct *task = bpf_get_current_task_btf();
	__u64 args[8] = {};

	if (traits->file.lookup_mode != LOOKUP_MODE_FD)
		return false;
	load_args(args, regs, syscall_index >= SYSCALLS_PER_ABI);
	entry_state->files[OPERAND_FILE] =
		(__u64)lookup_fd(task, args[mask_index(traits->file.fd, 8)]);
	if (unlikely(traits->from.lookup_mode == LOOKUP_MODE_FD))
		entry_state->files[OPERAND_FROM] =
			(__u64)lookup_fd(task, args[mask_index(traits->from.fd, 8)]);
	return traits->path_class == PATH_CLASS_CLOSE;
}
