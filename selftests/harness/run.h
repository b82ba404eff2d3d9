/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Running systally and other programs. Every format here makes a line for sh, in which workloads
 * are on the PATH, $SYSTALLY is the binary under test, $BUILD the build directory and $SOURCE the
 * top of the tree. setenv() passes on anything else, such as SYSTALLY_DISABLE.
 *
 * Nothing here returns an error or has a timeout of its own: it fails the test.
 */
#pragma once

#include <sys/types.h>

#define __shell_line(at) __attribute__((format(printf, at, (at) + 1), returns_nonnull))

struct run {
	pid_t pid;
	bool ended;
	int status;	 /* once it has: the exit status, or minus the signal that killed it */
	char *out, *err; /* as of the last wait of any kind */
	struct json_object *summaries; /* likewise: an array, for the queries in summaries.h */

	char *files;   /* the path prefix of its output files */
	size_t parsed; /* bytes of its JSON output that have been parsed */
};

/* Runs a command: requiring status 0, accepting any status, or in the background. */
struct run *run_shell(const char *format, ...) __shell_line(1);
struct run *try_shell(const char *format, ...) __shell_line(1);
struct run *start_shell(const char *format, ...) __shell_line(1);

/* Runs systally with only these arguments, and accepts any status. */
struct run *run_systally(const char *format, ...) __shell_line(1);

/*
 * The count_...() functions add "-f json -o FILE" to the arguments, and parse the summaries. For
 * that under a wrapper, use $JSON: run_shell("unshare -pf $SYSTALLY $JSON -- true").
 */

/* Requires status 0: count_command("-b comm -- find %s", dir). */
struct run *count_command(const char *format, ...) __shell_line(1);

/* With -p, around a child that makes no calls but @function's and then exit_group. */
struct run *count_function(void (*function)(void *), void *argument, const char *format, ...)
	__shell_line(3);

/* In the background. It is counting when this returns. */
struct run *count_start(const char *format, ...) __shell_line(1);

/* Closes an interval with SIGUSR1, and waits for one more summary. */
void count_flush(struct run *run);

/* Ends it with SIGTERM, and expects status 0. */
void count_stop(struct run *run);

/* Both wait for it to exit, and return the status. */
int run_wait(struct run *run);
int run_kill(struct run *run, int signal);

/* Waits until @text is on its stdout or stderr, or until it has written @number summaries. */
void run_wait_for_text(struct run *run, const char *text);
void run_wait_for_summaries(struct run *run, size_t number);

/* Forks a child, which stops before it calls @function. */
pid_t child_start(void (*function)(void *), void *argument);

/* Resumes the child until it exits, which must be with status 0, or calls child_pause(). */
void child_resume(pid_t child);

/* The second half of that, after a kill(child, SIGCONT) of one's own. */
void child_wait(pid_t child);

/* In a child: stops it again, at the cost of one getpid and one kill. */
void child_pause(void);

/* Waits until thread @tid is blocked in syscall @number. */
void wait_for_syscall(pid_t tid, long number);

long long read_monotonic_ns(void);
