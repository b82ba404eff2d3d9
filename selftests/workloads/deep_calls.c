// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * deep_calls CALLS: calls getppid from a stack of 16 frames in two modules, and prints the time
 * of a call in nanoseconds, for the best of several rounds.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS 7

/* Each level is a function of its own, with a frame of an ordinary size. */
#define LEVEL(name, callee)                             \
	__attribute__((noinline)) static int name(void) \
	{                                               \
		volatile char locals[100];              \
                                                        \
		locals[0] = 0;                          \
		return callee() + locals[0];            \
	}

/* With getppid, main and the C library's three start-up functions, these make 16. */
LEVEL(level11, getppid)
LEVEL(level10, level11)
LEVEL(level9, level10)
LEVEL(level8, level9)
LEVEL(level7, level8)
LEVEL(level6, level7)
LEVEL(level5, level6)
LEVEL(level4, level5)
LEVEL(level3, level4)
LEVEL(level2, level3)
LEVEL(level1, level2)

static double get_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
	long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	double best = 0;

	for (int round = 0; round < ROUNDS; round++) {
		double start = get_time_ns(), each;

		for (long i = 0; i < calls; i++)
			level1();
		each = (get_time_ns() - start) / (double)calls;
		if (!round || each < best)
			best = each;
	}
	printf("%.0f\n", best);
	return 0;
}
