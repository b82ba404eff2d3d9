// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * block-load FILE COUNT: makes COUNT direct reads of 4 KiB, scattered over FILE. The kernel times
 * every BPF program for as long as this runs.
 */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include <bpf/bpf.h>

#define BLOCK 4096

int main(int argc, char **argv)
{
	static char buffer[BLOCK] __attribute__((aligned(BLOCK)));
	off_t blocks;
	int fd;

	if (argc != 3)
		errx(2, "usage: block-load FILE COUNT");
	fd = open(argv[1], O_RDONLY | O_DIRECT);
	if (fd < 0)
		err(1, "cannot open %s", argv[1]);
	blocks = lseek(fd, 0, SEEK_END) / BLOCK;
	if (blocks < 1)
		errx(1, "%s is too short", argv[1]);
	if (bpf_enable_stats(BPF_STATS_RUN_TIME) < 0)
		err(1, "cannot time BPF programs");

	for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
		if (pread(fd, buffer, BLOCK, random() % blocks * BLOCK) != BLOCK)
			err(1, "cannot read %s", argv[1]);
	return 0;
}
