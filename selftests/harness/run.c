// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Commands write to files, which the test polls. Unlike pipes, those never make a command wait
 * for the test, or the test for a command's stray descendant.
 */
#include <sys/wait.h>
#include <time.h>

#include "internal.h"

#define POLL_US		 (is_in_guest() ? 20000 : 2000)
#define MAX_LOGGED_BYTES 6000

long long read_monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static char *get_stream_path(const struct run *run, const char *stream)
{
	return textf("%s.%s", run->files, stream);
}

static void __attribute__((noreturn)) exec_command(const struct run *run, const char *line)
{
	OK(dup2(OK(open(get_stream_path(run, "out"), O_WRONLY | O_APPEND | O_CLOEXEC)),
		STDOUT_FILENO));
	OK(dup2(OK(open(get_stream_path(run, "err"), O_WRONLY | O_APPEND | O_CLOEXEC)),
		STDERR_FILENO));
	OK(setenv("JSON", textf("-f json -o %s", get_stream_path(run, "json")), true));
	execl("/bin/sh", "sh", "-c", line, NULL);
	FAIL("cannot run sh: %s", strerror(errno));
}

struct run *start_shell(const char *format, ...)
{
	static const char *const streams[] = { "out", "err", "json" };
	static unsigned int serial;
	const char *line = FORMATTED(format);
	struct run *run = calloc(1, sizeof(*run));

	ASSERT_TRUE(run);
	printf("$ %s\n", line);
	run->files = get_private_path(textf("%d.%u", getpid(), serial++));
	run->summaries = json_object_new_array();
	for (size_t i = 0; i < sizeof(streams) / sizeof(*streams); i++) {
		write_text(get_stream_path(run, streams[i]), "");
		OK(chmod(get_stream_path(run, streams[i]), 0666));
	}
	run->pid = OK(fork());
	if (!run->pid)
		exec_command(run, line);
	return run;
}

static void log_text(const char *text)
{
	if (*text)
		printf("%.*s%s\n", MAX_LOGGED_BYTES, text,
		       strlen(text) > MAX_LOGGED_BYTES ? "..." : "");
}

static void refresh_run(struct run *run, int wait_flags)
{
	int status;

	if (run->ended)
		return;
	run->ended = OK(waitpid(run->pid, &status, wait_flags));

	char *json = read_text(get_stream_path(run, "json"));

	run->out = read_text(get_stream_path(run, "out"));
	run->err = read_text(get_stream_path(run, "err"));
	log_text(json + run->parsed);
	if (run->ended) {
		run->status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
		log_text(run->out);
		log_text(run->err);
		/* A test that expects a failure would not notice this from the status. */
		EXPECT_FALSE(strstr(run->err, "Sanitizer: ") ||
			     strstr(run->err, ": runtime error: "));
	}
	parse_summaries(run, json);
	if (run->ended && run->status >= 0)
		EXPECT_STREQ("", json + run->parsed);
	free(json);
}

int run_wait(struct run *run)
{
	refresh_run(run, 0);
	return run->status;
}

int run_kill(struct run *run, int signal)
{
	ASSERT_FALSE(run->ended);
	OK(kill(run->pid, signal));
	return run_wait(run);
}

static void sleep_before_poll(const struct run *run, const char *expected_text)
{
	if (run->ended)
		FAIL("the command exited with status %d, before \"%s\"", run->status,
		     expected_text);
	usleep(POLL_US);
}

void run_wait_for_text(struct run *run, const char *text)
{
	while (refresh_run(run, WNOHANG), !strstr(run->out, text) && !strstr(run->err, text))
		sleep_before_poll(run, text);
}

void run_wait_for_summaries(struct run *run, size_t number)
{
	while (refresh_run(run, WNOHANG), json_object_array_length(run->summaries) < number)
		sleep_before_poll(run, "enough summaries");
}

struct run *try_shell(const char *format, ...)
{
	struct run *run = start_shell("%s", FORMATTED(format));

	run_wait(run);
	return run;
}

struct run *run_shell(const char *format, ...)
{
	struct run *run = try_shell("%s", FORMATTED(format));

	ASSERT_EQ(0, run->status);
	return run;
}

struct run *run_systally(const char *format, ...)
{
	return try_shell("exec \"$SYSTALLY\" %s", FORMATTED(format));
}

struct run *count_command(const char *format, ...)
{
	return run_shell("exec \"$SYSTALLY\" $JSON %s", FORMATTED(format));
}

struct run *count_start(const char *format, ...)
{
	struct run *run = start_shell("exec \"$SYSTALLY\" $JSON %s", FORMATTED(format));

	run_wait_for_text(run, "counting");
	return run;
}

void count_flush(struct run *run)
{
	refresh_run(run, WNOHANG);
	OK(kill(run->pid, SIGUSR1));
	run_wait_for_summaries(run, json_object_array_length(run->summaries) + 1);
}

void count_stop(struct run *run)
{
	ASSERT_EQ(0, run_kill(run, SIGTERM));
}

struct run *count_function(void (*function)(void *), void *argument, const char *format, ...)
{
	pid_t child = child_start(function, argument);
	struct run *run = count_start("-p %d %s", child, FORMATTED(format));

	child_resume(child);
	ASSERT_EQ(0, run_wait(run));
	return run;
}

/* A signal acts after its syscall's exit tracepoint, so nothing of this is seen on resuming. */
void child_pause(void)
{
	kill(getpid(), SIGSTOP);
}

pid_t child_start(void (*function)(void *), void *argument)
{
	pid_t child = OK(fork());

	if (!child) {
		child_pause();
		function(argument);
		_exit(EXIT_SUCCESS);
	}
	child_wait(child);
	return child;
}

void child_wait(pid_t child)
{
	int status;

	OK(waitpid(child, &status, WUNTRACED));
	if (status && !WIFSTOPPED(status))
		FAIL("child %d ended with wait status %#x", child, status);
}

void child_resume(pid_t child)
{
	OK(kill(child, SIGCONT));
	child_wait(child);
}

void wait_for_syscall(pid_t tid, long number)
{
	const char *pattern = textf("^%ld ", number);

	while (!text_matches(read_text(textf("/proc/%d/syscall", tid)), pattern))
		usleep(POLL_US);
}
