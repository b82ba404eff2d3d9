// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Operands that reach the resolver by an unusual way: execveat, io_uring and socketcall. */
#include <sys/epoll.h>
#include <sys/wait.h>

#include "scopes.h"
#include "uring.h"

#define AT_EXECVE_CHECK 0x10000

static void execute_at(int dirfd, const char *path, int flags)
{
	int status;

	if (!OK(fork()))
		_exit(syscall(SYS_execveat, dirfd, path, (char *[]){ "program", NULL }, environ,
			      flags));
	OK(wait(&status));
	EXPECT_EQ(0, status);
}

static void execute_programs(void *unused)
{
	execute_at(OK(open("S/binary", O_PATH | O_CLOEXEC)), "", AT_EMPTY_PATH);
	execute_at(OK(open("S", O_PATH | O_CLOEXEC)), "binary", 0);
	execute_at(OK(open("S/script", O_PATH)), "", AT_EMPTY_PATH);
	execute_at(OK(open("S", O_PATH)), "script", 0);
	/* Before Linux 6.14 this fails, at the same file. */
	syscall(SYS_execveat, AT_FDCWD, "S/checked", (char *[]){ "program", NULL }, environ,
		AT_EXECVE_CHECK);
}

TEST(execveat_resolves_to_the_file_that_it_names, .where = HOST_ONLY)
{
	const char *scope = make_directory("S");
	struct run *run;

	run_shell(
		"cp /bin/true S/binary; echo '#!/bin/true' | tee S/script > S/checked; chmod +x S/*");
	run = count_function(execute_programs, NULL, "-e execveat --count-only --path S -b file");
	EXPECT_EQ(2, CALLS(run, textf("file=%s/binary", scope)));
	EXPECT_EQ(2, CALLS(run, textf("file=%s/script", scope)));
	EXPECT_EQ(1, CALLS(run, textf("file=%s/checked", scope)));
	EXPECT_TRUE(IS_COMPLETE(run));
}

static void use_ring_and_syscalls(void *unused)
{
	struct open_how how = { .resolve = RESOLVE_IN_ROOT };
	struct epoll_event event = { .events = EPOLLIN };
	int scope = OK(open("S", O_PATH)), epoll = OK(epoll_create1(0)), ends[2];

	open_ring(4, 0);
	EXPECT_EQ(-ENOENT, PERFORM(openat2, 0, scope, "/missing", &how));
	syscall(SYS_openat2, scope, "/missing", &how, sizeof(how));
	OK(pipe(ends));
	EXPECT_EQ(0, PERFORM(epoll_ctl, 0, epoll, ends[0], EPOLL_CTL_ADD, &event));
	OK(epoll_ctl(epoll, EPOLL_CTL_DEL, ends[0], NULL));
}

TEST(io_uring_resolves_operands_as_syscalls_do, .where = HOST_ONLY)
{
	const char *missing = textf("file=%s/missing", make_directory("S"));
	struct run *run;

	write_text("conf", "tally ring = io_uring.{openat2,epoll_ctl} { by = file }\n"
			   "tally calls = syscall.{openat2,epoll_ctl} { by = file }\n"
			   "tally scoped = io_uring.openat2 { path = S }\n");
	run = count_function(use_ring_and_syscalls, NULL, "-c conf");
	EXPECT_EQ(1, CALLS(run, "tally=ring", missing));
	EXPECT_EQ(1, CALLS(run, "tally=calls", missing));
	EXPECT_EQ(1, TOTAL(run, "calls", "tally=scoped"));
	EXPECT_EQ(1, CALLS(run, "tally=ring", "file=[eventpoll]"));
	EXPECT_EQ(1, CALLS(run, "tally=calls", "file=[eventpoll]"));
	EXPECT_TRUE(IS_COMPLETE(run));
}

#ifdef __x86_64__
TEST(socketcall_resolves_to_its_socket, .where = HOST_ONLY)
{
	struct run *run = count_command("-e syscall.socketcall -b file -- file_calls32 socketcall");

	EXPECT_EQ(1, CALLS(run, "file=null"));
	EXPECT_EQ(2, CALLS(run, "file=[socket]"));
	EXPECT_TRUE(IS_COMPLETE(run));
}
#endif
