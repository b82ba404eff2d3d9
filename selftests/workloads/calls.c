// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * calls SCENARIO COUNT [ARG...]: makes a known number of calls that are hard to count. Which calls
 * it makes does not depend on timing, unless the scenario has threads.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/filter.h>
#include <linux/seccomp.h>

#define THREADS_AT_ONCE 50
#define STORM_THREADS	4

static long count;
static char **arguments;

static void repeat_syscall(long times, long number)
{
	while (times--)
		syscall(number);
}

static void run_getpids(void)
{
	repeat_syscall(count, SYS_getpid);
}

static void run_getppids(void)
{
	repeat_syscall(count, SYS_getppid);
}

static void run_unknown_numbers(void)
{
	repeat_syscall(count, 500);
	repeat_syscall(2 * count, 9999);
	repeat_syscall(3 * count, -1);
}

static void *call_getppid(void *times)
{
	repeat_syscall((long)times, SYS_getppid);
	return NULL;
}

static void spawn_threads(long number, void *(*function)(void *), long argument)
{
	pthread_t threads[THREADS_AT_ONCE];
	pthread_attr_t small_stack;

	pthread_attr_init(&small_stack);
	pthread_attr_setstacksize(&small_stack, 256 << 10);
	for (long i = 0; i < number; i++)
		if (pthread_create(&threads[i], &small_stack, function, (void *)argument))
			errx(1, "cannot make a thread");
	for (long i = 0; i < number; i++)
		pthread_join(threads[i], NULL);
}

static void run_threads(void)
{
	for (long remaining = count; remaining > 0; remaining -= THREADS_AT_ONCE)
		spawn_threads(remaining < THREADS_AT_ONCE ? remaining : THREADS_AT_ONCE,
			      call_getppid, 1);
}

static void run_storm(void)
{
	spawn_threads(STORM_THREADS, call_getppid, count);
}

/* Each child's first call is getppid. One in ten comes from vfork. */
static void run_forks(void)
{
	for (volatile long i = 0; i < count; i++) {
		pid_t child = i % 10 ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : vfork();

		if (!child)
			_exit(syscall(SYS_getppid) < 0);
		if (child < 0 || waitpid(child, NULL, 0) < 0)
			err(1, "fork");
	}
}

static void *exec_self(void *remaining)
{
	char text[32];

	snprintf(text, sizeof(text), "%ld", (long)remaining);
	execl("/proc/self/exe", "calls", "thread_execs", text, NULL);
	err(1, "execve");
}

static void run_thread_execs(void)
{
	if (count)
		spawn_threads(1, exec_self, count - 1);
}

/* Fails COUNT times, and then executes the program at ARG. */
static void run_exec_at(void)
{
	for (long i = 0; i < count; i++)
		syscall(SYS_execveat, AT_FDCWD, "/no/such/file", arguments, environ, 0);
	syscall(SYS_execveat, AT_FDCWD, arguments[0], arguments, environ, 0);
	err(1, "execveat");
}

static void do_nothing(int signal)
{
}

/* A 32-bit handler returns by rt_sigreturn if it has SA_SIGINFO, and otherwise by sigreturn. */
static void install_handler(int signal, void (*handler)(int), int flags)
{
	sigaction(signal, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
}

/* One in four has SA_SIGINFO. Each sigreturn restores the -EINTR of a sigsuspend. */
static void run_signals(void)
{
	sigset_t none, all;

	install_handler(SIGUSR1, do_nothing, 0);
	install_handler(SIGUSR2, do_nothing, SA_SIGINFO);
	sigemptyset(&none);
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	for (long i = 0; i < count; i++) {
		kill(getpid(), i % 4 ? SIGUSR1 : SIGUSR2);
		sigsuspend(&none);
	}
}

static void raise_two_more(int signal)
{
	kill(getpid(), SIGUSR2);
	kill(getpid(), SIGUSR2);
}

/* Two handlers with SA_SIGINFO run within each one without. */
static void run_nested_signals(void)
{
	install_handler(SIGUSR1, raise_two_more, 0);
	install_handler(SIGUSR2, do_nothing, SA_SIGINFO);
	for (long i = 0; i < count; i++)
		kill(getpid(), SIGUSR1);
}

static sigjmp_buf outer_handler;

static void jump_back(int signal)
{
	siglongjmp(outer_handler, 1);
}

static void raise_and_be_jumped_to(int signal)
{
	if (!sigsetjmp(outer_handler, 1))
		kill(getpid(), SIGUSR2);
}

/* Only the handler without SA_SIGINFO ever returns. */
static void run_jumps(void)
{
	install_handler(SIGUSR1, raise_and_be_jumped_to, 0);
	install_handler(SIGUSR2, jump_back, SA_SIGINFO);
	for (long i = 0; i < count; i++)
		kill(getpid(), SIGUSR1);
}

static void install_seccomp_filter(__u32 number, __u32 action)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, number, 0, 1),
		BPF_STMT(BPF_RET, action),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, code }))
		err(1, "seccomp");
}

/* One getppid is allowed first, to leave a start time that the denied ones could inherit. */
static void run_denied(void)
{
	repeat_syscall(1, SYS_getppid);
	install_seccomp_filter(SYS_getppid, SECCOMP_RET_ERRNO | EPERM);
	run_getppids();
}

static void run_trapped(void)
{
	install_handler(SIGSYS, do_nothing, SA_SIGINFO);
	install_seccomp_filter(SYS_write, SECCOMP_RET_TRAP);
	for (long i = 0; i < count; i++)
		syscall(SYS_write, STDERR_FILENO, "text", 4);
}

/* Calls getppid once under each of COUNT names, and then as often again under the name "late". */
static void run_names(void)
{
	for (long i = 0; i < count; i++) {
		char name[32];

		snprintf(name, sizeof(name), "n%ld", i);
		prctl(PR_SET_NAME, name);
		repeat_syscall(1, SYS_getppid);
	}
	prctl(PR_SET_NAME, "late");
	run_getppids();
}

/* Calls getppid COUNT times under the first name in ARG, twice as often under the next... */
static void run_named(void)
{
	for (long i = 0; arguments[i]; i++) {
		prctl(PR_SET_NAME, arguments[i]);
		repeat_syscall(count * (i + 1), SYS_getppid);
	}
}

/* Prints its PID as ps would, in the namespace of /proc. */
static void run_own_pid(void)
{
	char pid[32] = "";

	if (readlink("/proc/self", pid, sizeof(pid) - 1) < 0)
		err(1, "/proc/self");
	fputs(pid, stdout);
	run_getppids();
}

#define SCENARIO(name) { #name, run_##name }

static const struct {
	const char *name;
	void (*run)(void);
} scenarios[] = {
	SCENARIO(getpids), SCENARIO(getppids),	     SCENARIO(unknown_numbers), SCENARIO(threads),
	SCENARIO(storm),   SCENARIO(forks),	     SCENARIO(thread_execs),	SCENARIO(exec_at),
	SCENARIO(signals), SCENARIO(nested_signals), SCENARIO(denied),		SCENARIO(trapped),
	SCENARIO(names),   SCENARIO(named),	     SCENARIO(own_pid),		SCENARIO(jumps),
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc > 2 && i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (strcmp(argv[1], scenarios[i].name) != 0)
			continue;
		count = strtol(argv[2], NULL, 10);
		arguments = argv + 3;
		scenarios[i].run();
		return 0;
	}
	errx(2, "usage: calls SCENARIO COUNT [ARG...]");
}
