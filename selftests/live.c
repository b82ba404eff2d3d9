// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* --live, in a terminal of a private tmux server. */
#include "operating/support.h"

#define TMUX "tmux -u -f /dev/null -S tmux.socket "

static const char *capture_screen(void)
{
	return run_shell(TMUX "capture-pane -p")->out;
}

static const char *wait_for_screen(const char *pattern)
{
	const char *text;

	while (!text_matches(text = capture_screen(), pattern))
		usleep(50000);
	return text;
}

static const char *get_terminal_modes(void)
{
	return run_shell(TMUX "display -p '#{alternate_on} #{cursor_flag} #{wrap_flag}'")->out;
}

static void type_line(const char *line)
{
	run_shell(TMUX "send-keys '%s' Enter", line);
}

/* Many calls that succeed, and few that fail. */
static void make_two_kinds_of_call(void *unused)
{
	for (;; usleep(10000)) {
		for (int i = 0; i < 10; i++)
			syscall(SYS_getppid);
		syscall(SYS_dup, -1);
	}
}

FIXTURE(terminal)
{
	const char *command;
};

FIXTURE_SETUP(terminal)
{
	pid_t child = child_start(make_two_kinds_of_call, NULL);

	OK(kill(child, SIGCONT));
	write_text("conf",
		   "tally first = getppid, dup\ntally second = dup { by = errno; count-only }\n");
	self->command = textf("$SYSTALLY --live -o log -c conf -p %d 200ms", child);
	unsetenv("NO_COLOR");
	run_shell(TMUX
		  "new-session -d -x 120 -y 20 'LC_ALL=C.UTF-8 HISTFILE= PS1=prompt: bash --norc'");
	wait_for_screen("^prompt:");
}

TEST_F(terminal, redraws_sorts_resizes_and_restores, .where = HOST_ONLY)
{
	/* Not a shell with line editing, which would restore the terminal modes itself. */
	write_text("script",
		   textf("stty -g > before; %s; echo status $?; stty -g > after\n", self->command));
	type_line("sh script; echo ended");

	const char *text = wait_for_screen("^[> ] getppid +[0-9,]+ .*(▁|█).*\n[> ] dup ");

	EXPECT_MATCHES(text,
		       "^  syscall +>CALLS/s +ERRORS/s +P50 +P99 +1us  1ms  1s .*WRITE/s +MEAN$");
	EXPECT_EQ(1, count_lines(text, "  total"));
	EXPECT_STREQ("1 0 1\n", get_terminal_modes());
	EXPECT_CONTAINS(run_shell(TMUX "capture-pane -ep")->out, "\033[36m");

	run_shell(TMUX "send-keys e");
	wait_for_screen(">ERRORS/s.*\n[> ] dup .*\n  getppid ");
	run_shell(TMUX "resize-window -x 50 -y 6");
	wait_for_screen(
		"^  syscall +CALLS/s +>ERRORS/s.*\n[> ] dup [^\n]*\n  total [^\n]*\n\nq quit");
	run_shell(TMUX "resize-window -x 120 -y 20 ';' send-keys Tab");
	EXPECT_NOT_CONTAINS(wait_for_screen("^second .*\n.*WRITE/s\n> EBADF "), "P99");

	run_shell(TMUX "send-keys q");
	EXPECT_MATCHES(wait_for_screen("^ended"), "counting.*\nstatus 0");
	EXPECT_STREQ("0 1 1\n", get_terminal_modes());
	EXPECT_STREQ(read_text("before"), read_text("after"));
	EXPECT_MATCHES(read_text("log"), "\"tally\":\"second\".*\"final\":true");
}

TEST_F(terminal, follows_no_color_and_job_control, .where = HOST_ONLY)
{
	type_line(textf("NO_COLOR=1 LC_ALL=C %s", self->command));
	wait_for_screen("^[> ] getppid .*#");
	EXPECT_NOT_CONTAINS(run_shell(TMUX "capture-pane -ep")->out, "\033");

	run_shell(TMUX "send-keys C-z");
	wait_for_screen("Stopped");
	EXPECT_STREQ("0 1 1\n", get_terminal_modes());
	type_line("fg; echo status $?");
	wait_for_screen("^[> ] getppid ");
	run_shell(TMUX "send-keys C-c");
	wait_for_screen("^status 0");
	EXPECT_STREQ("0 1 1\n", get_terminal_modes());
}

TEST(a_terminal_is_needed, .where = HOST_ONLY)
{
	struct run *run = run_systally("--live -- true");

	EXPECT_NE(0, run->status);
	EXPECT_CONTAINS(run->err, "--live needs a terminal");
}
