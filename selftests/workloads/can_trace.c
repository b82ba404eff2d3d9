// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Succeeds if the tests can run on this kernel with these privileges. It does not use systally, so
 * that a bug there fails the tests rather than skipping them.
 */
#include <sched.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/bpf.h>

int main(void)
{
	const struct bpf_insn return_zero[] = {
		{ .code = BPF_ALU64 | BPF_MOV },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	static union bpf_attr load;

	load.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
	load.insns = (uintptr_t)return_zero;
	load.insn_cnt = 2;
	load.license = (uintptr_t)"Dual BSD/GPL";
	return access("/sys/kernel/btf/vmlinux", R_OK) || unshare(CLONE_NEWNS) ||
	       syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load)) < 0;
}
