// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Makes 8, 16, 32 and 64 getppid calls, and overwrites its title in between, as servers do. */
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LONG_TITLE_SIZE 300

static void repeat_getppid(int count)
{
	while (count--)
		syscall(SYS_getppid);
}

int main(int argc, char **argv)
{
	char padding[LONG_TITLE_SIZE + 1] = {};

	/* A long title extends into the environment. */
	if (!getenv("PADDING")) {
		setenv("PADDING", memset(padding, ' ', LONG_TITLE_SIZE), true);
		return execv("/proc/self/exe", argv);
	}
	repeat_getppid(8);
	strncpy(argv[0], "short", LONG_TITLE_SIZE);
	repeat_getppid(16);
	strcpy(argv[0], "a title that is longer than the arguments");
	repeat_getppid(32);
	memset(argv[0], 'x', LONG_TITLE_SIZE);
	repeat_getppid(64);
	return 0;
}
