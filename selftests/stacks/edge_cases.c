// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * awkward: calls getppid, or another call, once from each kind of place that is hard to unwind.
 * awkward PLUGIN...: calls it from each library in turn. "-" waits for standard input to end.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "callers.h"

FRAME int mark(void)
{
	return getppid();
}

FRAME void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		mark();
}

/* Makes the call under a false description of this frame. */
#define MISDESCRIBED(name, directive)                           \
	FRAME void name(void)                                   \
	{                                                       \
		asm volatile(".cfi_remember_state;" directive); \
		mark();                                         \
		asm volatile(".cfi_restore_state");             \
	}

MISDESCRIBED(odd_register, ".cfi_def_cfa_register 12")
MISDESCRIBED(off_the_stack, ".cfi_def_cfa_offset 3000000")

FRAME void smashed(void)
{
	static char data;
	void *volatile *record = __builtin_frame_address(0);
	void *caller = record[1];

	record[1] = &data;
	mark();
	record[1] = caller;
}

/* The generated code sets up a frame record and calls its argument. */
FRAME void generated(void)
{
	FORCE_FRAME_POINTER();
#ifdef __x86_64__
	static const unsigned char code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#else
	static const unsigned int code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd,
					     0xd65f03c0 };
#endif
	char *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	((int (*)(int (*)(void)))page)(mark);
}

FRAME void mangled(void) asm("_ZN5space6mangleEi");

static void mangled(void)
{
	mark();
}

/* The vDSO has no answer for this clock, and makes the call itself. */
FRAME void in_vdso(void)
{
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &(struct timespec){});
}

FRAME void spawning(void)
{
	if (!vfork()) { /* NOLINT: it keeps its return address in a register */
		execl("/proc/self/exe", "awkward", "-", NULL);
		_exit(1);
	}
	wait(NULL);
}

static volatile int steps, churning = 1;

FRAME void on_step(int signal)
{
	steps++;
	getpgid(0);
}

/* Traps at every instruction of a first call: the stub, the lazy binder, the function, the vDSO. */
FRAME void stepped(void)
{
	FORCE_FRAME_POINTER();
	sigaction(SIGTRAP, &(struct sigaction){ .sa_handler = on_step }, NULL);
	on_step(0);
	steps = 0;
#ifdef __x86_64__
	__builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | 0x100);
	clock_getres(CLOCK_MONOTONIC, &(struct timespec){});
	__builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~0x100ULL);
#endif
}

FRAME void *churn(void *unused)
{
	void *pages[64] = {};

	for (unsigned int i = 0; churning; i++) {
		munmap(pages[i % 64], 1);
		pages[i % 64] = mmap(NULL, 1, i % 2 ? PROT_READ : PROT_NONE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	}
	return NULL;
}

/* Another thread keeps changing the mappings. */
FRAME void contended(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, churn, NULL);
	for (int i = 0; i < 2000; i++)
		mark();
	churning = 0;
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "-") != 0)
			through_library(argv[i], mark);
		else if (fputs("waiting\n", stderr) >= 0)
			getchar();
	}
	if (argc > 1)
		return 0;

	recurse(200);
	odd_register();
	off_the_stack();
	smashed();
	generated();
	mangled();
	in_vdso();
	spawning();
	stepped();
	contended();
	printf("%d\n", steps);
	return 0;
}
