// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * scatter COMMAND [ARG...]: runs a tracer with its BPF code at new addresses. The kernel would put
 * it in the same place every round, and how that place shares the CPU's caches with the kernel's
 * own code moves a stat by 15 ns either way. The padding is never attached, and ends with COMMAND.
 */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include <bpf/bpf.h>

#define PADS	  3
#define MAX_INSNS 1500

static void load_padding(size_t count)
{
	static struct bpf_insn insns[MAX_INSNS + 1];
	int fd;

	for (size_t i = 0; i < count; i++)
		insns[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 };
	insns[count] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };
	fd = bpf_prog_load(BPF_PROG_TYPE_SOCKET_FILTER, "padding", "", insns, count + 1, NULL);
	if (fd < 0 || fcntl(fd, F_SETFD, 0))
		err(1, "cannot load the padding");
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: scatter COMMAND [ARG...]");
	for (int i = 0; i < PADS; i++)
		load_padding(1 + arc4random_uniform(MAX_INSNS));
	execvp(argv[1], argv + 1);
	err(1, "%s", argv[1]);
}
