/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Small workloads that the tests of the syscall source share. */
#pragma once

#include <sys/mman.h>

#include "harness.h"

#define MS 1000000LL

/* Zeroed, and shared with the children that are forked later. */
static inline void *allocate_shared_memory(size_t size)
{
	return OK(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
}

static inline void repeat_getppid(long times)
{
	while (times--)
		syscall(SYS_getppid);
}

/* For child_start() and count_function(). */
static inline void call_getppid(void *times)
{
	repeat_getppid((long)times);
}

/* The same in an endless loop, with child_pause() after each round. */
static inline void call_getppid_in_rounds(void *times)
{
	for (;;) {
		repeat_getppid((long)times);
		child_pause();
	}
}

/* For child_start(): executes a shell command. */
static inline void exec_shell_command(void *line)
{
	OK(execl("/bin/sh", "sh", "-c", line, NULL));
}

/* For child_start(): reads one byte from a pipe. */
static inline void read_one_byte(void *pipe_ends)
{
	char byte;

	EXPECT_EQ(1, read(*(int *)pipe_ends, &byte, 1));
}

/* Lets a stopped child run until it blocks in read(). */
static inline void resume_into_read(pid_t child)
{
	OK(kill(child, SIGCONT));
	wait_for_syscall(child, SYS_read);
}
