// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The least that any tool on the syscall tracepoints can cost. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

const volatile int reads_clock;

char LICENSE[] SEC("license") = "Dual BSD/GPL";

SEC("tp_btf/sys_enter")
int on_enter(void *ctx)
{
	return reads_clock && !bpf_ktime_get_ns();
}

SEC("tp_btf/sys_exit")
int on_exit(void *ctx)
{
	return reads_clock && !bpf_ktime_get_ns();
}
