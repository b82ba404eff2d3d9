// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Runs one test in isolation, and cleans up after it. The runner is a subreaper, so whatever a test
 * starts becomes the runner's child in the end. Mounts and loop devices go with the last process
 * in the test's mount namespace.
 */
#include <dirent.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mount.h>
#include <sys/pidfd.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "internal.h"

#define DEFAULT_TIMEOUT_SECONDS 30
#define GUEST_TIMEOUT_FACTOR	10

static char *test_directory;

bool is_in_guest(void)
{
	return getenv("SELFTEST_GUEST");
}

char *get_private_path(const char *name)
{
	return textf("%s/%s", test_directory, name);
}

const char *get_scratch_directory(void)
{
	return get_private_path("scratch");
}

void add_cleanup_command(const char *format, ...)
{
	ASSERT_LT(test_result->nr_cleanups, MAX_CLEANUPS);
	ASSERT_LT(snprintf(test_result->cleanups[test_result->nr_cleanups++],
			   sizeof(test_result->cleanups[0]), "%s", FORMATTED(format)),
		  sizeof(test_result->cleanups[0]));
}

static void __attribute__((noreturn)) run_test_body(const struct test *test, const void *variant,
						    int log)
{
	sigset_t empty_set;

	OK(dup2(OK(open("/dev/null", O_RDONLY)), STDIN_FILENO));
	OK(dup2(log, STDOUT_FILENO));
	OK(dup2(log, STDERR_FILENO));
	closefrom(STDERR_FILENO + 1);
	OK(setsid());

	/* A shell starts background jobs with some signals ignored, and exec() keeps that. */
	for (int number = 1; number < SIGRTMIN; number++)
		signal(number, SIG_DFL);
	sigemptyset(&empty_set);
	OK(sigprocmask(SIG_SETMASK, &empty_set, NULL));

	if (test->options.where != NO_BPF) {
		OK(unshare(CLONE_NEWNS));
		OK(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	}
	OK(chdir(make_directory(get_scratch_directory())));
	test->body(variant);
	test_result->returned = true;
	_exit(EXIT_SUCCESS);
}

/* Waits for the test's end, its timeout, or a signal that asks the runner to stop. */
static void supervise_test(pid_t pid, const struct test *test, int log, const sigset_t *interrupts)
{
	unsigned int seconds = test->options.timeout_seconds ?: DEFAULT_TIMEOUT_SECONDS;
	struct pollfd events[] = {
		{ .fd = OK(pidfd_open(pid, 0)), .events = POLLIN },
		{ .fd = OK(signalfd(-1, interrupts, 0)), .events = POLLIN },
	};
	int status;

	if (is_in_guest())
		seconds *= GUEST_TIMEOUT_FACTOR;
	OK(poll(events, 2, (int)seconds * 1000));
	if (!events[0].revents)
		dprintf(log, "FAILED: interrupted, or not finished within %u s\n", seconds);
	else if (OK(waitpid(pid, &status, 0)) && WIFSIGNALED(status))
		dprintf(log, "FAILED: %s\n", strsignal(WTERMSIG(status)));
	close(events[0].fd);
	close(events[1].fd);
}

/* Not every kernel has /proc/PID/task/TID/children, but only a parent can wait. */
static void kill_children(void)
{
	DIR *proc = opendir("/proc");
	siginfo_t unused;

	ASSERT_TRUE(proc);
	for (struct dirent *entry; (entry = readdir(proc));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && !waitid(P_PID, pid, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL))
			kill(pid, SIGKILL);
	}
	closedir(proc);
}

static void kill_descendants(void)
{
	for (pid_t reaped; (reaped = waitpid(-1, NULL, WNOHANG | __WALL)) >= 0;) {
		if (reaped)
			continue;
		kill_children();
		usleep(1000);
	}
}

static void run_cleanup_command(char *command, int log)
{
	posix_spawn_file_actions_t actions;
	int status;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
	ASSERT_EQ(0, posix_spawn(&pid, "/bin/sh", &actions, NULL,
				 (char *[]){ "sh", "-c", command, NULL }, environ));
	posix_spawn_file_actions_destroy(&actions);
	OK(waitpid(pid, &status, 0));
	if (status) {
		dprintf(log, "FAILED to clean up: %s\n", command);
		test_result->failed = true;
	}
}

char *test_execute(const struct test *test, const void *variant)
{
	sigset_t interrupts;

	/* Left pending until all is clean again, and then they end the runner. */
	sigemptyset(&interrupts);
	sigaddset(&interrupts, SIGHUP);
	sigaddset(&interrupts, SIGINT);
	sigaddset(&interrupts, SIGTERM);
	OK(sigprocmask(SIG_BLOCK, &interrupts, NULL));

	memset(test_result, 0, sizeof(*test_result));
	test_directory = textf("/tmp/systally-test.XXXXXX");
	ASSERT_TRUE(mkdtemp(test_directory));
	OK(chmod(test_directory, 0755));

	int log =
		OK(open(get_private_path("log"), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
	pid_t pid = OK(fork());

	if (!pid)
		run_test_body(test, variant, log);
	supervise_test(pid, test, log, &interrupts);
	kill_descendants();
	if (!test_result->returned)
		test_result->failed = true;
	while (test_result->nr_cleanups)
		run_cleanup_command(test_result->cleanups[--test_result->nr_cleanups], log);
	close(log);

	char *output = read_text(get_private_path("log"));

	run_cleanup_command(textf("rm -rf %s", test_directory), STDERR_FILENO);
	OK(sigprocmask(SIG_UNBLOCK, &interrupts, NULL));
	return output;
}
