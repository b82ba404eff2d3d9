// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A log through kills, fatal signals, a full disk and rotation. */
#include <sys/mount.h>
#include <sys/resource.h>

#include "operating/support.h"

#define CHECKPOINT ".log.checkpoint"
#define ONE_ROUND  "\"calls\":1000,"

static struct run *start_logging(pid_t child, const char *arguments)
{
	return start_systally(textf("-e getppid -p %d -f json -o log %s", child, arguments));
}

/* A run that adds one empty summary, after whatever it recovers. */
static void restart(const char *format)
{
	run_shell("$SYSTALLY -e getppid -f %s -o log -- true", format);
}

TEST(a_killed_run_is_recovered_once_by_default, .where = HOST_ONLY)
{
	pid_t child = child_start(run_getppid_rounds, NULL);
	struct run *run = start_logging(child, "1h");

	child_resume(child);
	wait_for_file_text(CHECKPOINT, ONE_ROUND);
	run_kill(run, SIGKILL);
	EXPECT_STREQ("", read_text("log"));
	EXPECT_STREQ("600\n", run_shell("stat -c %%a " CHECKPOINT)->out);
	restart("json");
	restart("json");

	run = read_logs("log");
	EXPECT_EQ(3, json_object_array_length(run->summaries));
	EXPECT_EQ(CALLS_PER_ROUND, CALLS(run, "recovered=true", "final=false", "seq=1"));
	EXPECT_EQ(CALLS_PER_ROUND, TOTAL(run, "calls"));
	EXPECT_STREQ("log\n", run_shell("ls -A | grep log")->out);
}

/* --top moves rows to other when a summary is closed, which a checkpoint must undo. */
TEST(checkpoints_do_not_change_the_summary, .where = HOST_ONLY)
{
	struct run *run = count_command(
		"-e getppid -b comm --top 1 --checkpoint 50ms -- "
		"sh -c 'calls named 1 a b c; until [ -e ${0%%/*}/.${0##*/}.checkpoint ]; "
		"do sleep 0.05; done; sleep 0.2' ${JSON##* }");

	EXPECT_EQ(3, CALLS(run, "comm=c", "recovered=false"));
	EXPECT_EQ(TOTAL(run, "calls") - 3, OTHER(run, "calls"));
	EXPECT_TRUE(IS_COMPLETE(run));
}

static char *kill_with_checkpoint(const char *format, const char *expected)
{
	pid_t child = child_start(run_getppid_rounds, NULL);
	struct run *run;

	write_text("conf", "tally a = getppid\ntally b = getppid\n");
	run = start_systally(
		textf("-c conf -p %d -f %s -o log --checkpoint 50ms 1h", child, format));
	child_resume(child);
	wait_for_file_text(CHECKPOINT, expected);
	run_kill(run, SIGKILL);
	return read_text(CHECKPOINT);
}

TEST(recovery_completes_an_append_that_was_cut_short, .where = HOST_ONLY)
{
	const char *checkpoint = kill_with_checkpoint("json", ONE_ROUND);
	const char *text = strchr(checkpoint, '\n') + 1;
	const int first_line = (int)strcspn(text, "\n") + 1;
	const int written[] = { 100, first_line + 100, (int)strlen(text) };

	for (size_t i = 0; i < sizeof(written) / sizeof(*written); i++) {
		write_text(CHECKPOINT, checkpoint);
		write_text("log", textf("%.*s", written[i], text));
		restart("json");
		EXPECT_EQ(0, strncmp(read_text("log"), text, strlen(text)));
		EXPECT_EQ(3, json_object_array_length(read_logs("log")->summaries));
	}

	write_text(CHECKPOINT, checkpoint);
	write_text("log", "{\"cut");
	restart("json");
	EXPECT_CONTAINS(read_text("log"), textf("{\"cut\n%s{", text));

	write_text(CHECKPOINT, textf("%.*s", first_line, checkpoint));
	EXPECT_CONTAINS(run_systally("-f json -o log -- true")->err, "which is damaged");

	write_text(CHECKPOINT, checkpoint);
	write_text("log", "");
	OK(chown(CHECKPOINT, 65534, 65534));
	EXPECT_CONTAINS(run_systally("-f json -o log -- true")->err, "which is another user's");
	EXPECT_EQ(1, count_lines(read_text("log"), "{"));
}

TEST(a_recovered_csv_log_has_one_header, .where = HOST_ONLY)
{
	kill_with_checkpoint("csv", ",getppid,1000,");
	OK(unlink("log"));
	restart("csv");
	EXPECT_MATCHES(read_text("log"),
		       "\\`seq,[^\n]*\n1,[^\n]*,a,[^\n]*,getppid,1000,[^\n]*,true,complete,\n");
	EXPECT_EQ(1, count_lines(read_text("log"), "seq,"));
}

TEST(a_second_writer_leaves_the_checkpoint_alone, .where = HOST_ONLY)
{
	pid_t child = child_start(run_getppid_rounds, NULL);
	struct run *run = start_logging(child, "--checkpoint 50ms 1h");

	child_resume(child);
	wait_for_file_text(CHECKPOINT, ONE_ROUND);
	EXPECT_CONTAINS(run_systally("-e getppid -f json -o log -- true")->err, "has locked log");
	count_stop(run);
	EXPECT_EQ(CALLS_PER_ROUND, TOTAL(read_logs("log"), "calls"));
}

TEST(a_fatal_signal_writes_the_summary_first, .where = HOST_ONLY)
{
	const int signals[] = { SIGQUIT, SIGUSR2, SIGABRT, SIGXCPU, SIGRTMIN };
	pid_t child = child_start(run_getppid_rounds, NULL);

	OK(setrlimit(RLIMIT_CORE, &(struct rlimit){}));
	for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++) {
		signal(signals[i], SIG_DFL);

		struct run *run = count_start("-e getppid -p %d 1h", child);

		child_resume(child);
		EXPECT_EQ(-signals[i], run_kill(run, signals[i]));
		EXPECT_EQ(CALLS_PER_ROUND, CALLS(run, "final=true"));
	}
}

TEST(an_always_on_run_outlasts_a_full_disk, .where = HOST_ONLY)
{
	pid_t child = child_start(run_getppid_rounds, NULL);

	OK(mount("tmpfs", make_directory("small"), "tmpfs", 0, "size=2m"));

	struct run *run = start_systally(textf(
		"-e getppid -p %d --listen 0 -f json -o small/log --checkpoint 70ms 50ms", child));

	/* The checkpoint frees its block at times, so the filler may have to grow again. */
	fill_filesystem("small/filler");
	run_wait_for_text(run, "cannot write to small/log: No space left on device");
	for (int round = 1; round <= 3; round++) {
		child_resume(child);

		const char *metrics = scrape_metrics(get_listen_port(run));

		EXPECT_EQ(round * CALLS_PER_ROUND,
			  sum_samples(metrics, "systally_tally_calls_total"));
		EXPECT_GT(sum_samples(metrics, "systally_log_backlog_bytes"), 0);
	}
	OK(unlink("small/filler"));
	run_wait_for_text(run, "small/log has caught up");
	count_stop(run);
	run = read_logs("small/log");
	EXPECT_EQ(3 * CALLS_PER_ROUND, TOTAL(run, "calls"));
	EXPECT_EQ(json_object_array_length(run->summaries), get_json_number(SUMMARY(run), "seq"));
}

/* A thousand new rows in each round make a summary of a third of a megabyte. */
static void close_new_descriptors(void *unused)
{
	for (int fd = 1000;; child_pause())
		for (int i = 0; i < CALLS_PER_ROUND; i++)
			syscall(SYS_close, fd++);
}

TEST(the_backlog_is_bounded_and_loses_no_call, .where = HOST_ONLY)
{
	pid_t child = child_start(close_new_descriptors, NULL);
	long long backlog = 0;
	int rounds = 0;

	OK(mount("tmpfs", make_directory("small"), "tmpfs", 0, "size=64m"));
	OK(mount(NULL, "small", NULL, MS_REMOUNT, "size=4k"));

	struct run *run = start_systally(textf(
		"-e syscall.close -b fd --max-rows 2000 --count-only -p %d --listen 0 -f json -o small/log 50ms",
		child));

	for (int stalled = 0; stalled < 5 || backlog < 4 << 20; rounds++) {
		long long previous = backlog;

		for (int i = 0; i < 2; i++)
			child_resume(child);
		usleep(60000);
		backlog = sum_samples(scrape_metrics(get_listen_port(run)),
				      "systally_log_backlog_bytes");
		ASSERT_LT(backlog, 5 << 20);
		stalled = backlog == previous ? stalled + 1 : 0;
	}
	OK(mount(NULL, "small", NULL, MS_REMOUNT, "size=64m"));
	run_wait_for_text(run, "has caught up");
	count_stop(run);
	EXPECT_EQ(2LL * rounds * CALLS_PER_ROUND, TOTAL(read_logs("small/log"), "calls"));
}

TEST(rotation_bounds_each_file_and_keep_deletes_old_ones, .where = HOST_ONLY)
{
	pid_t child = child_start(run_getppid_rounds, NULL);

	run_shell(
		"touch -d '2 days ago' log.20200101T000000.000000Z log.20200101T000000.000001Z.gz log.1 "
		"&& touch log && chmod 640 log");

	struct run *run = start_systally(
		textf("-e getppid -p %d -f csv -o log --rotate 2K --keep 1d 50ms", child));

	for (int files = 2; files < 5; files++) {
		child_resume(child);
		run_shell("until [ $(ls log.2* | wc -l) -ge %d ]; do sleep 0.05; done", files + 1);
	}
	count_stop(run);
	EXPECT_STREQ("log.1\n", run_shell("find log* -mtime +0")->out);
	OK(unlink("log.1"));
	EXPECT_STREQ("", run_shell("find log* -size +2048c -o ! -perm 640")->out);
	EXPECT_STREQ("", run_shell("awk '(FNR == 1) != /^seq,/' log*")->out);
	EXPECT_STREQ("3000\n",
		     run_shell("awk -F, '$7 == \"total\" { n += $9 } END { print n }' log*")->out);

	/* --keep alone rotates by age. */
	run_shell("rm log*; $SYSTALLY -e getppid -p %d -f json -o log --keep 400ms 100ms 15",
		  child);
	run = read_logs("$(ls log.2* 2>&-) log");
	EXPECT_EQ(15, get_json_number(SUMMARY(run), "seq"));
	EXPECT_GT(get_json_number(json_object_array_get_idx(run->summaries, 0), "seq"), 1);
}

TEST(bad_log_settings_are_refused, .where = NO_BPF)
{
	EXPECT_CONTAINS(run_systally("--rotate 1M 1")->err, "--rotate: needs --output FILE");
	EXPECT_CONTAINS(run_systally("--keep 1d -f prom -o a 1")->err,
			"--keep: needs --output FILE");
	EXPECT_CONTAINS(run_systally("--rotate 1X -o a 1")->err, "'1X' is not a size");
	EXPECT_CONTAINS(run_systally("--rotate 1M -o /dev/null 1")->err, "need a regular file");
}
