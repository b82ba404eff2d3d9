// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The child waits in read() on a socket until the hooks are attached. Stopping it with a signal
 * would not do, since any SIGCONT, such as a shell's "fg", would start the command uncounted. BPF
 * ignores the child's calls before its execve: see is_command_starting().
 */
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "sources/command.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND	127

static const int forwarded_signals[] = { SIGINT, SIGTERM, SIGQUIT };

static int switch_user(const char *name)
{
	const struct passwd *user = getpwnam(name);

	if (!user)
		return report_error("--user: no user named %s", name);
	if (initgroups(user->pw_name, user->pw_gid) || setgid(user->pw_gid) || setuid(user->pw_uid))
		return report_errno(-errno, "cannot become --user %s", name);
	setenv("HOME", user->pw_dir, true);
	setenv("USER", user->pw_name, true);
	setenv("LOGNAME", user->pw_name, true);
	return 0;
}

static bool is_executable(const char *path)
{
	struct stat file;

	return !stat(path, &file) && S_ISREG(file.st_mode) && !access(path, X_OK);
}

/* execvp() would try each directory with an execve, and those would be counted. */
static char *find_executable(const char *name)
{
	g_autofree char *list = g_strdup(getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin");
	char *rest = list, *path;

	if (strchr(name, '/'))
		return access(name, F_OK) ? NULL : g_strdup(name);
	for (const char *directory; (directory = strsep(&rest, ":")); free(path)) {
		path = g_strdup_printf("%s/%s", *directory ? directory : ".", name);
		if (is_executable(path))
			return path;
	}
	return NULL;
}

static int run_child(const struct plan *plan, int socket, const struct resource_limits *limits)
{
	g_autofree char *path = NULL;
	char byte = 0;

	if (plan->user && switch_user(plan->user))
		return EXIT_FAILURE;
	path = find_executable(plan->command[0]);
	if (!path) {
		print_message("%s: command not found", plan->command[0]);
		return EXIT_NOT_FOUND;
	}
	restore_resource_limits(limits);
	/* The read ends at command_resume(), or if the reader is killed. The command runs either
	 * way. */
	send(socket, &byte, sizeof(byte), MSG_NOSIGNAL);
	(void)!read(socket, &byte, sizeof(byte));
	execvp(path, plan->command);
	report_errno(-errno, "cannot run %s", path);
	return EXIT_CANNOT_RUN;
}

bool command_spawn(struct command *command, const struct plan *plan, struct loop *loop,
		   const struct resource_limits *limits)
{
	/* If SIGCHLD was inherited as ignored, there would be no status to wait for. */
	sighandler_t inherited_action = signal(SIGCHLD, SIG_DFL);
	int sockets[2] = { -1, -1 };
	pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) ?: fork();
	char byte;

	if (!pid) {
		close(sockets[0]);
		signal(SIGCHLD, inherited_action);
		_exit(run_child(plan, sockets[1], limits));
	}
	if (pid < 0)
		report_errno(-errno, "cannot create a process for the command");
	close_fd(&sockets[1]);
	*command = (struct command){ loop, .socket = sockets[0], .pidfd = -1,
				     .wait_status = W_EXITCODE(EXIT_FAILURE, 0) };
	if (pid > 0 && read(command->socket, &byte, sizeof(byte)) > 0)
		command->pid = pid;
	else if (pid > 0)
		waitpid(pid, &command->wait_status, 0);
	return command->pid;
}

/* The terminal (SI_KERNEL) signals a whole process group, which may include the command. */
static void forward_signal(const struct command *command, int signal, int code)
{
	if (code != SI_KERNEL || getpgid(command->pid) != getpgrp())
		kill(command->pid, signal);
}

static int handle_signal(void *context)
{
	const struct command *command = context;
	const struct signalfd_siginfo *info = loop_get_signal_info(command->loop);

	forward_signal(command, (int)info->ssi_signo, info->ssi_code);
	return 0;
}

int command_forward_signals(struct command *command)
{
	int error = 0;

	for (size_t i = 0; i < ARRAY_SIZE(forwarded_signals) && !error; i++)
		error = loop_add_signal(command->loop, forwarded_signals[i], handle_signal,
					command);
	return error;
}

/* The loop has ended, after COUNT intervals or an error, but the command may still run for long. */
static void wait_and_forward_signals(struct command *command)
{
	sigset_t signals;
	siginfo_t info;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(forwarded_signals); i++)
		sigaddset(&signals, forwarded_signals[i]);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	while (!waitpid(command->pid, &command->wait_status, WNOHANG))
		if (sigwaitinfo(&signals, &info) > 0 && info.si_signo != SIGCHLD)
			forward_signal(command, info.si_signo, info.si_code);
}

static int handle_exit(void *context)
{
	return LOOP_DONE;
}

int command_resume(struct command *command)
{
	command->pidfd = pidfd_open(command->pid, 0);
	if (command->pidfd < 0 || shutdown(command->socket, SHUT_WR))
		return report_errno(-errno, "cannot start the command");
	loop_watch(command->loop, command->pidfd, POLLIN, handle_exit, command);
	return 0;
}

int command_wait(struct command *command)
{
	if (command->pid && command->pidfd < 0)
		kill(command->pid, SIGKILL);
	if (command->pid)
		wait_and_forward_signals(command);
	close_fd(&command->pidfd);
	close_fd(&command->socket);
	if (WIFSIGNALED(command->wait_status))
		return 128 + WTERMSIG(command->wait_status);
	return WEXITSTATUS(command->wait_status);
}
