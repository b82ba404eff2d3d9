/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Kernel types: what language runtimes know of their own process and threads. */
#pragma once

#include "kernel/task.h"

struct cred___effective {
	kuid_t euid;
} __kernel_type;

struct task_struct___boot_time {
	__u64 start_boottime;
} __kernel_type;

struct thread_struct___x86 {
	unsigned long fsbase;
} __kernel_type;

struct task_struct___x86_tls {
	struct thread_struct___x86 thread;
} __kernel_type;

struct thread_struct___arm64 {
	struct {
		unsigned long tp_value;
	} __kernel_type uw;
} __kernel_type;

struct task_struct___arm64_tls {
	struct thread_struct___arm64 thread;
} __kernel_type;

/* On arm64, a first thread sets its own, so this is 0 until its first context switch after that. */
static __always_inline __u64 get_tls_base(const struct task_struct *task)
{
#ifdef __TARGET_ARCH_x86
	return ((const struct task_struct___x86_tls *)task)->thread.fsbase;
#else
	return ((const struct task_struct___arm64_tls *)task)->thread.uw.tp_value;
#endif
}
