// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* baseline one|two|clocks: keeps that many empty hooks attached until it is killed. */
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "baseline.skel.h"

int main(int argc, char **argv)
{
	struct baseline_bpf *bpf = baseline_bpf__open();

	if (argc != 2)
		errx(2, "usage: baseline one|two|clocks");
	if (!bpf)
		err(1, "cannot open the BPF object");
	bpf->rodata->reads_clock = !strcmp(argv[1], "clocks");
	bpf_program__set_autoload(bpf->progs.on_enter, strcmp(argv[1], "one") != 0);
	if (baseline_bpf__load(bpf) || baseline_bpf__attach(bpf))
		err(1, "cannot attach");
	fputs("counting nothing\n", stderr);
	return pause();
}
