// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * blocked PLUGIN: each thread takes another way to readv(), and stays there until standard input
 * ends, so that a debugger can see the very stacks that systally does.
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/uio.h>

#include "callers.h"

static const char *plugin;

FRAME int block(void)
{
	char byte;

	return (int)readv(0, &(struct iovec){ &byte, 1 }, 1);
}

FRAME int compare(const void *left, const void *right)
{
	return block();
}

FRAME void sorting(void)
{
	int pair[2] = {};

	qsort(pair, 2, sizeof(*pair), compare);
}

FRAME void loading(void)
{
	through_library(plugin, block);
}

FRAME void handler(int signal)
{
	block();
}

FRAME void signalled(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	raise(SIGUSR1);
}

FRAME void other_stack(void)
{
	static char memory[1 << 17];

	sigaltstack(&(stack_t){ .ss_sp = memory, .ss_size = sizeof(memory) }, NULL);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR2);
}

FRAME void use(void *one, void *another)
{
	block();
}

/* gcc finds such a frame through a pointer that it saves in it. */
FRAME void realigned(void)
{
	char aligned[64] __attribute__((aligned(64)));
	volatile size_t size = 100;

	use(aligned, alloca(size));
}

FRAME void large(void)
{
	char untouched[100000];

	use(untouched, NULL);
}

static const struct way {
	const char *name;
	void (*take)(void);
} ways[] = {
	{ "sorting", sorting },	    { "signalled", signalled }, { "other_stack", other_stack },
	{ "realigned", realigned }, { "large", large },		{ "loading", loading },
};

FRAME void *start(void *argument)
{
	const struct way *way = argument;

	prctl(PR_SET_NAME, way->name);
	way->take();
	return NULL;
}

int main(int argc, char **argv)
{
	size_t count = sizeof(ways) / sizeof(*ways) - (argc < 2);
	pthread_t threads[sizeof(ways) / sizeof(*ways)];

	plugin = argv[1];
	for (size_t i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, start, (void *)&ways[i]);
	fputs("started\n", stderr);
	block();
	for (size_t i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
