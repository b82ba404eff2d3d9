// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/memory.h"
#include "output/viewer.h"

#define VIEWER_NAME	"systally-report"
#define MESSAGES_SIZE	(64 * 1024UL)
#define STOP_POLL_US	10000
#define STOP_POLL_COUNT 100

/* It is installed beside this program. PATH is not searched, since the caller may be root. */
static int open_viewer_program(void)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *directory = g_path_get_dirname(self ?: "");
	g_autofree char *path = g_build_filename(directory, VIEWER_NAME, NULL);
	int fd = self ? open(path, O_PATH | O_CLOEXEC) : -1;

	return fd < 0 ? report_errno(-ENOENT, "--live needs %s", self ? path : "/proc") : fd;
}

/* In the child. It needs no capability, and leaves Ctrl-C to systally. */
[[noreturn]] static void execute_viewer(int program, int input, int terminal, cap_t no_capabilities)
{
	char *arguments[] = { VIEWER_NAME, "--live", NULL };
	sigset_t none;

	signal(SIGINT, SIG_IGN);
	signal(SIGQUIT, SIG_IGN);
	signal(SIGTERM, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (dup2(input, STDIN_FILENO) >= 0 && dup2(terminal, STDOUT_FILENO) >= 0 &&
	    !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !cap_set_proc(no_capabilities) &&
	    !prctl(PR_SET_PDEATHSIG, SIGTERM))
		fexecve(program, arguments, environ);
	report_errno(-errno, "cannot run " VIEWER_NAME);
	_exit(EXIT_FAILURE);
}

static int handle_viewer_exit(void *context)
{
	struct viewer *viewer = context;
	siginfo_t info = {};

	loop_unwatch(viewer->queue.loop, viewer->pidfd);
	waitid(P_PID, viewer->pid, &info, WEXITED | WNOWAIT);
	if (info.si_status)
		return report_error("the live view failed");
	kill(getpid(), SIGTERM);
	return 0;
}

/* The shell takes the terminal once this process stops, so the viewer must restore it first. */
static int handle_suspension(void *context)
{
	struct viewer *viewer = context;
	siginfo_t info = {};

	kill(viewer->pid, SIGTSTP);
	for (int i = 0; i < STOP_POLL_COUNT && !info.si_pid; i++) {
		usleep(STOP_POLL_US);
		waitid(P_PID, viewer->pid, &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT);
	}
	raise(SIGSTOP);
	kill(viewer->pid, SIGCONT);
	return 0;
}

int viewer_start(struct viewer *viewer, struct loop *loop, int terminal_fd)
{
	__autoclose int program = open_viewer_program();
	cap_t no_capabilities;
	pid_t pid;

	if (program < 0)
		return program;
	if (pipe2(viewer->pipe, O_CLOEXEC))
		return report_errno(-errno, "cannot create a pipe for --live");
	no_capabilities = check_allocation(cap_init());
	pid = fork();
	if (!pid)
		execute_viewer(program, viewer->pipe[0], terminal_fd, no_capabilities);
	cap_free(no_capabilities);
	if (pid < 0)
		return report_errno(-errno, "cannot start " VIEWER_NAME);
	viewer->pid = pid;
	write_queue_init(&viewer->queue, loop, "the live view");
	viewer->pidfd = pidfd_open(pid, 0);
	if (viewer->pidfd < 0)
		return report_errno(-errno, "cannot watch " VIEWER_NAME);
	loop_watch(loop, viewer->pidfd, POLLIN, handle_viewer_exit, viewer);
	return loop_add_signal(loop, SIGTSTP, handle_suspension, viewer);
}

int viewer_write(struct viewer *viewer, const struct report *report)
{
	g_autofree char *text = NULL;
	size_t size;
	FILE *out;
	int error;

	if (!write_queue_is_empty(&viewer->queue))
		return 0;
	/* The viewer takes the screen at its first summary, and would overwrite a message. */
	if (!viewer->messages) {
		viewer->messages = g_malloc(MESSAGES_SIZE);
		setvbuf(stderr, viewer->messages, _IOFBF, MESSAGES_SIZE);
	}
	out = check_allocation(open_memstream(&text, &size));
	format_json.write(out, report);
	fclose(out);
	error = write_queue_write(&viewer->queue, viewer->pipe[1], text, size, 0);
	return error ? report_errno(error, "cannot write to the live view") : 0;
}

void viewer_stop(struct viewer *viewer)
{
	if (!viewer->pid)
		return;
	kill(viewer->pid, SIGTERM);
	kill(viewer->pid, SIGCONT);
	TEMP_FAILURE_RETRY(waitpid(viewer->pid, NULL, 0));
	close_fd(&viewer->pidfd);
	close(viewer->pipe[0]);
	close(viewer->pipe[1]);
	fflush(stderr);
	setvbuf(stderr, NULL, _IONBF, 0);
	free(viewer->messages);
}
