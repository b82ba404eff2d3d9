// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * jit [-]: a JIT compiler that puts three functions at one address in turn, and calls getppid from
 * them once, twice and three times. With an argument, it closes its perf map after each line, and
 * waits for its input to end after the first function.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "frame.h"

/* Each sets up a frame record, and calls its argument. */
#ifdef __x86_64__
static const char code[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
#else
static const unsigned int code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#endif

FRAME void run_generated(void (*function)(pid_t (*)(void)))
{
	FORCE_FRAME_POINTER();
	function(getppid);
}

int main(int argc, char **argv)
{
	char *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];
	int map = -1;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	for (int version = 1; version <= 3; version++) {
		if (map < 0 && (map = open(path, O_WRONLY | O_CREAT | O_APPEND, 0644)) < 0)
			err(1, "%s", path);
		dprintf(map, "%lx %zx version %d\n", (unsigned long)page, sizeof(code), version);
		if (argc > 1 && !close(map))
			map = -1;
		for (int i = 0; i < version; i++)
			run_generated((void *)page);
		if (argc > 1 && version == 1 && puts("waiting") && !fflush(stdout))
			getchar();
	}
	return 0;
}
