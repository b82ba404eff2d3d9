// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* SIGHUP applies a changed config, and the tallies that did not change stay exact. */
#include <sys/mman.h>
#include <sys/mount.h>

#include "operating/support.h"

struct load {
	volatile bool stop;
	long long calls;
};

static void call_until_stopped(void *argument)
{
	struct load *load = argument;

	for (; !load->stop; usleep(200)) {
		for (int i = 0; i < 20; i++, load->calls++) {
			syscall(SYS_getppid);
			syscall(SYS_faccessat, AT_FDCWD, "scope/file", F_OK);
		}
	}
}

static int count_occurrences(const char *text, const char *word)
{
	int count = 0;

	for (; (text = strstr(text, word)); text++)
		count++;
	return count;
}

/* Returns the messages that it caused. */
static const char *reload(struct run *run, const char *config)
{
	size_t seen = strlen(run->err);
	int reloads = count_occurrences(run->err, "reloaded: ");

	write_text("conf", config);
	OK(kill(run->pid, SIGHUP));
	while (count_occurrences(run->err, "reloaded: ") == reloads) {
		usleep(10000);
		run_wait_for_text(run, "counting");
	}
	return textf("%s", run->err + seen);
}

static long long count_descriptors(const struct run *run)
{
	return count_lines(run_shell("ls /proc/%d/fd", run->pid)->out, "");
}

#define KEPT "tally kept = getppid\ntally scoped = faccessat { path = scope; by = file }\n"

TEST(unchanged_tallies_count_every_call_once, .timeout_seconds = 120)
{
	struct load *load = OK(mmap(NULL, sizeof(*load), PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_ANONYMOUS, -1, 0));
	pid_t child = child_start(call_until_stopped, load);
	const char *file = textf("file=%s/file", make_directory("scope"));

	write_text("scope/file", "");
	write_text("conf", KEPT "tally changed = getppid { by = pid }\ntally removed = getppid\n");

	struct run *run = count_start("-c conf --tid %d,%d 1h", child, getpid());
	long long descriptors = count_descriptors(run);

	OK(kill(child, SIGCONT));
	EXPECT_CONTAINS(reload(run, "tally added = faccessat { path = . }\n" KEPT
				    "tally changed = getppid { by = tid }\n"),
			"unchanged 2, started 2, stopped 2");
	for (long long calls = load->calls; load->calls < calls + 100; usleep(1000))
		;
	EXPECT_CONTAINS(reload(run, KEPT), "unchanged 2, started 0, stopped 2");
	load->stop = true;
	child_wait(child);
	/* The second session has gone. A checkpoint in progress may hold one descriptor. */
	EXPECT_LE(count_descriptors(run), descriptors + 1);
	count_stop(run);

	EXPECT_EQ(load->calls, TOTAL(run, "calls", "tally=kept"));
	EXPECT_EQ(load->calls, TOTAL(run, "timed", "tally=kept"));
	EXPECT_EQ(load->calls, CALLS(run, "tally=scoped", file));
	EXPECT_TRUE(IS_COMPLETE(run));
	EXPECT_EQ(1, get_json_number(SUMMARY(run, "tally=removed"), "seq"));
	EXPECT_EQ(2, get_json_number(SUMMARY(run, "tally=added"), "seq"));
	EXPECT_GE(TOTAL(run, "calls", "tally=added"), 100);
	EXPECT_STREQ("pid", get_json_text(SUMMARY(run, "tally=changed", "seq=1"), "by.0"));
	EXPECT_STREQ("tid", get_json_text(SUMMARY(run, "tally=changed", "seq=2"), "by.0"));
}

TEST(a_bad_config_leaves_the_old_one_running, .where = HOST_ONLY)
{
	static const char *const cases[][2] = {
		{ "tally a = stta\n", "conf:1:11: unknown probe 'stta'" },
		{ "tally a = getppid\ntally b = block { device = no-such-disk }\n",
		  "no-such-disk" },
		{ "tally a = getppid\ntally b = stat { by = stack }\n", "need a restart" },
		{ "tally b = getppid\ntoken-file = none\n", "cannot open --token-file none" },
		{ "tally a = getppid\ninterval = 1\n",
		  "whether there is an interval needs a restart" },
	};
	pid_t child = child_start(run_getppid_rounds, NULL);
	long long rounds = 0;

	write_text("conf", "tally a = getppid\n");

	struct run *run = start_systally(textf("-c conf -p %d --listen 0", child));

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++, rounds++) {
		const char *messages = reload(run, cases[i][0]);

		EXPECT_CONTAINS(messages, cases[i][1]);
		EXPECT_CONTAINS(messages, "not reloaded: the old config is still running");
		child_resume(child);
	}
	/* Counters go on from where they were, and those of a new tally start at 0. */
	reload(run, "tally b = getppid\ntally a = getppid\n");
	child_resume(child);

	const char *metrics = scrape_metrics(get_listen_port(run));

	EXPECT_EQ((rounds + 1) * CALLS_PER_ROUND,
		  sum_samples(metrics, "systally_tally_calls_total{tally=\"a\""));
	EXPECT_EQ(CALLS_PER_ROUND, sum_samples(metrics, "systally_tally_calls_total{tally=\"b\""));

	/* The run still ends with its target. */
	OK(kill(child, SIGKILL));
	EXPECT_EQ(0, run_wait(run));
}

/* A tally by fd that went on counting would grow the reader by megabytes. */
static void close_many_descriptors(void *unused)
{
	for (int fd = 1000; fd < 200000; fd++)
		syscall(SYS_close, fd);
	child_pause();
}

TEST(a_removed_tally_stops_counting_in_the_kernel, .where = HOST_ONLY)
{
	pid_t child = child_start(close_many_descriptors, NULL);

	write_text(
		"conf",
		"tally many = syscall.close { by = fd }\ntally one = syscall.close { by = errno }\n");

	struct run *run = count_start("-c conf -p %d 1h", child);

	reload(run, "tally one = syscall.close { by = errno }\n");
	long long before = read_labelled_number(textf("/proc/%d/status", run->pid), "RssAnon:", 10);

	child_resume(child);
	usleep(200000);
	EXPECT_LT(read_labelled_number(textf("/proc/%d/status", run->pid), "RssAnon:", 10),
		  before + 512);
	count_stop(run);
	EXPECT_EQ(199000, CALLS(run, "tally=one", "errno=EBADF"));
}

TEST(the_interval_and_the_credentials_can_change, .where = HOST_ONLY)
{
	const char *create =
		"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
		"-addext subjectAltName=IP:127.0.0.1 -keyout key -out cert && openssl rand -hex 8 > token";

	run_shell("%s", create);
	write_text("conf", "tally a = getppid\ninterval = 1d\n");

	struct run *run = count_start(
		"-c conf --tid %d --listen 0 --token-file token --tls-cert cert --tls-key key",
		getpid());

	run_shell("%s", create);
	EXPECT_CONTAINS(reload(run, "tally a = getppid\ninterval = 50ms\n"),
			"unchanged 1, started 0");
	run_wait_for_summaries(run, 2);
	run_shell(
		"curl -fsS --noproxy '*' --cacert cert --oauth2-bearer $(cat token) https://127.0.0.1:%d/metrics",
		get_listen_port(run));
	count_stop(run);
}

TEST(a_config_from_a_pipe_is_not_read_again, .where = HOST_ONLY)
{
	OK(mkfifo("conf", 0600));
	start_shell("echo 'tally a = getppid' > conf");

	struct run *run = count_start("-c conf --tid %d 1h", getpid());

	OK(kill(run->pid, SIGHUP));
	count_flush(run);
	count_stop(run);
	EXPECT_STREQ("a", get_json_text(SUMMARY(run), "tally"));
}

/* The unit's own command lines, restricted to one process and moved to a free port. */
TEST(the_service_logs_and_reloads, .where = HOST_ONLY)
{
	pid_t child = child_start(run_getppid_rounds, NULL);

	OK(mount("tmpfs", "/var/log", "tmpfs", 0, NULL));
	make_directory("/var/log/systally");
	run_shell("cp $SOURCE/tools/package/systally.conf . && "
		  "sed 's|@PREFIX@/bin/systally|$SYSTALLY|; s|@SYSCONFDIR@|.|; s|:9750|:0 -p %d|' "
		  "$SOURCE/tools/package/systally.service > unit && "
		  "sed -n 's/^Environment=/export /p; s/^ExecStart=/exec /p' unit > start && "
		  "sed -n 's/^Environment=/export /p; s/^ExecReload=//p' unit > reload",
		  child);

	struct run *run = start_shell("exec sh start");

	run_wait_for_text(run, "counting");
	child_resume(child);
	run_shell("echo 'tally more = getppid' >> systally.conf && MAINPID=%d sh -e reload",
		  run->pid);
	run_wait_for_text(run, "reloaded: tallies unchanged 3, started 1, stopped 0");
	child_resume(child);
	EXPECT_EQ(2, try_shell("echo mistake >> systally.conf && MAINPID=%d sh -e reload", run->pid)
			     ->status);
	count_stop(run);

	run = read_logs("/var/log/systally/counts.json");
	EXPECT_EQ(2 * CALLS_PER_ROUND, CALLS(run, "tally=syscalls", "syscall=getppid"));
	EXPECT_EQ(CALLS_PER_ROUND, TOTAL(run, "calls", "tally=more"));
}
