// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* systally-report --live, on a log, in a terminal of a private tmux server. */
#include <unistd.h>

#include "report/support.h"

#define TMUX "tmux -u -f /dev/null -S tmux.socket "

/* Sends @key_names, and waits until the screen matches @pattern. */
static const char *press_keys(const char *key_names, const char *pattern)
{
	const char *text;

	run_shell(TMUX "send-keys %s", key_names);
	while (!text_matches(text = run_shell(TMUX "capture-pane -p")->out, pattern))
		usleep(50000);
	return text;
}

TEST(it_scrolls_filters_drills_steps_and_follows, .where = NO_BPF)
{
	struct log_writer *writer = start_run("log", "db1", 0);

	for (__u64 second = 1; second <= 3; second++) {
		log_calls(writer, "db", "/srv/a/long/path/to/the/日本語.db", 1000 * second, 1000);
		log_calls(writer, "db", "/srv/\\x1b[2J", 500, 2000000);
		for (int i = 1; i <= 30; i++)
			log_calls(writer, "cron", textf("/etc/job%02d", i), 100 - i, 1000);
		end_interval(writer, second * 1000);
	}
	write_text("script",
		   textf("LC_ALL=C.UTF-8 " REPORT "--live log; echo status $?; sleep 60"));
	run_shell(TMUX "new-session -d -x 120 -y 14 'sh script'");

	/* The whole path is shown, and the idle counters are not. */
	const char *text =
		press_keys("", "^> db +/srv/a/long/path/to/the/日本語.db +3,000 (.*\n)*q quit");

	EXPECT_MATCHES(text, "^  db +/srv/\\\\x1b\\[2J +500 ");
	EXPECT_NOT_CONTAINS(text, "ERRORS");
	press_keys("End", "^> cron +/etc/job30 +70.0 ");
	press_keys("Home p", "^> db +/srv/\\\\x1b");
	press_keys("c / JOB1 Enter", "/JOB1  rows: 10 .*\n.*\n> cron +/etc/job10 ");
	press_keys("Escape", "rows: 32 ");
	press_keys("b", "^> db +3,500 .*\n  cron +2,535 ");
	press_keys("Enter", "comm=db  rows: 2 .*\n  file ");
	press_keys("Enter", "calls 3,000 (.*\n)*  00:00:03 +3,000 .*\n  00:00:02 +2,000 ");
	press_keys("Escape", "comm=db  rows: 2 ");
	press_keys("Escape", "^  cron ");
	press_keys("Left Left", "00:00:01 .*paused at 1/3.*\n.*\n.*\n  db +1,500 ");

	log_calls(writer, "new", NULL, 7, 1000);
	end_interval(writer, 4000);
	press_keys("Right", "00:00:02 .*paused at 2/4");
	EXPECT_NOT_CONTAINS(press_keys("Space", "^> new +7.00 "), "paused");
	press_keys("?", "step through time");
	press_keys("q", "^status 0");
}

TEST(it_needs_a_terminal, .where = NO_BPF)
{
	EXPECT_CONTAINS(try_shell(REPORT "--live /dev/null")->err, "--live needs a terminal");
}
