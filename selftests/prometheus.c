// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* --listen and -f prom, as text. Every server here is on loopback. */
#include <arpa/inet.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "operating/support.h"

#define TALLY_CALLS "systally_tally_calls_total{"

static int open_loopback_socket(struct sockaddr_in *address, int port)
{
	*address = (struct sockaddr_in){ AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
	return OK(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
}

/* Sends @request, and never reads. */
static void open_stalled_client(int port, const char *request)
{
	struct sockaddr_in address;
	int fd = open_loopback_socket(&address, port);

	OK(setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){ 1024 }, sizeof(int)));
	OK(connect(fd, &address, sizeof(address)));
	OK(send(fd, request, strlen(request), MSG_NOSIGNAL));
}

TEST(two_scrapers_and_a_log_each_see_every_call, .where = HOST_ONLY)
{
	pid_t child = child_start(run_getppid_rounds, NULL);
	struct run *run = count_start("-e getppid -p %d --listen 0 50ms", child);
	const char *url = textf("http://127.0.0.1:%d/metrics", get_listen_port(run));

	EXPECT_CONTAINS(scrape_metrics(get_listen_port(run)), TALLY_CALLS "tally=\"default\"} 0\n");
	for (int round = 1; round <= 3; round++) {
		child_resume(child);
		run_shell(
			"curl -s --noproxy '*' -o plain %s & "
			"curl -s --noproxy '*' -H 'Accept-Encoding: gzip' %s | gzip -d > packed; wait",
			url, url);
		EXPECT_EQ(round * CALLS_PER_ROUND, sum_samples(read_text("plain"), TALLY_CALLS));
		EXPECT_STREQ(read_text("plain"), read_text("packed"));
	}
	count_stop(run);
	EXPECT_EQ(3 * CALLS_PER_ROUND, TOTAL(run, "calls"));
}

static const char *const special_names[][2] = {
	{ "a\"b", "a\\\"b" },		{ "a\nb", "a\\\\x0ab" },
	{ "a\\x0ab", "a\\\\\\\\x0ab" }, { "\033[2J", "\\\\x1b[2J" },
	{ "\xff", "\\\\xff" },		{ "\xfe", "\\\\xfe" },
	{ "caf\xc3", "caf\\\\xc3" },	{ "caf\xc3\xa9", "caf\xc3\xa9" },
	{ "} 1 # {", "} 1 # {" },
};

#define NR_SPECIAL_NAMES (sizeof(special_names) / sizeof(*special_names))

static void use_special_names(void *unused)
{
	prctl(PR_SET_NAME, "[other]");
	for (size_t i = 0; i < NR_SPECIAL_NAMES; i++)
		mkdir(special_names[i][0], 0700);
	prctl(PR_SET_NAME, "");
	mkdir("plain", 0700);
	child_pause();
}

TEST(promtool_accepts_names_with_special_bytes, .where = HOST_ONLY)
{
	pid_t child = child_start(use_special_names, NULL);
	struct run *run = start_systally(
		textf("-e mkdir,mkdirat -b comm,file,errno -p %d --listen 0 --public", child));
	const char *series = "systally_calls_total{tally=\"default\",comm=";

	child_resume(child);

	const char *metrics = scrape_metrics(get_listen_port(run));

	run_shell("promtool check metrics < scraped");
	for (size_t i = 0; i < NR_SPECIAL_NAMES; i++)
		EXPECT_CONTAINS(metrics,
				textf("%s\"\\\\x5bother]\",file=\"%s/%s\",errno=\"\"} 1\n", series,
				      get_scratch_directory(), special_names[i][1]));
	EXPECT_EQ(1, sum_samples(metrics, textf("%s\"[empty]\"", series)));
	EXPECT_CONTAINS(metrics,
			textf("%s\"[other]\",file=\"[other]\",errno=\"[other]\"} 0\n", series));
	count_stop(run);
	EXPECT_STREQ("", run->out);
}

static void sleep_20ms(void *unused)
{
	usleep(20000);
}

TEST(textfile_is_replaced_and_cumulative)
{
	pid_t child = child_start(run_getppid_rounds, NULL);
	struct run *run = start_systally(textf("-e getppid -p %d -f prom -o a.prom 50ms", child));
	struct stat file;

	for (int round = 1; round <= 2; round++) {
		child_resume(child);
		while (access("a.prom", F_OK) ||
		       sum_samples(read_text("a.prom"), TALLY_CALLS) < round * CALLS_PER_ROUND)
			usleep(20000);
	}
	count_stop(run);
	EXPECT_EQ(1, count_lines(read_text("a.prom"), TALLY_CALLS));
	EXPECT_EQ(2 * CALLS_PER_ROUND, sum_samples(read_text("a.prom"), "systally_calls_total{"));
	OK(stat("a.prom", &file));
	EXPECT_EQ(0644, file.st_mode & 0777);
	EXPECT_STREQ("a.prom\n", run_shell("ls -A")->out);
}

TEST(a_duration_is_in_the_buckets_above_it, .where = HOST_ONLY)
{
	pid_t child = child_start(sleep_20ms, NULL);
	struct run *run = start_systally(textf("-e sleep -b none -p %d -f prom", child));
	const char *bucket = "systally_duration_seconds_bucket{tally=\"default\",";

	child_resume(child);
	ASSERT_EQ(0, run_wait(run));
	EXPECT_EQ(57 + 1, count_lines(run->out, bucket));
	EXPECT_EQ(113 + 1, count_lines(run->out, "systally_tally_duration_seconds_bucket{"));
	/* The bounds of version 0.1.0. */
	for (long long ns = 256; ns <= 1LL << 36; ns *= 4)
		EXPECT_CONTAINS(run->out, textf("%sle=\"%.11g\"} ", bucket, (double)ns / 1e9));
	EXPECT_CONTAINS(run->out, textf("%sle=\"0.016777216\"} 0\n", bucket));
	EXPECT_CONTAINS(run->out, textf("%sle=\"68.719476736\"} 1\n", bucket));
	EXPECT_CONTAINS(run->out,
			"systally_sleep_requested_seconds_total{tally=\"default\"} 0.020000000\n");
}

#define NR_PROCESSES 50000

static void spawn_short_processes(void *unused)
{
	for (volatile int i = 0; i < NR_PROCESSES; i++) {
		pid_t pid = vfork(); /* NOLINT: the child only exits */

		if (!pid)
			_exit(EXIT_SUCCESS);
		OK(waitpid(pid, NULL, 0));
	}
	child_pause();
}

static const char *get_http_status(int port, const char *options, const char *path)
{
	return try_shell("curl -s --noproxy '*' -o /dev/null -w '%%{http_code}' %s "
			 "http://127.0.0.1:%d%s",
			 options, port, path)
		->out;
}

/* The metrics are far larger than a socket's buffers, so a client that does not read stalls. */
TEST(many_processes_and_stalled_clients, .where = HOST_ONLY, .timeout_seconds = 120)
{
	pid_t child = child_start(spawn_short_processes, NULL);
	struct run *run = start_systally(textf(
		"-e exit_group -b pid --count-only --max-rows 16384 -p %d --listen 0", child));
	int port = get_listen_port(run);

	child_resume(child);
	for (int i = 0; i < 100; i++)
		open_stalled_client(port, i % 2 ? "GET /met" : "");
	open_stalled_client(port, "GET /metrics HTTP/1.0\r\n\r\n");

	/* Sooner than the server would time those out. */
	run_shell("curl -fsS --noproxy '*' -m 25 -o scraped http://127.0.0.1:%d/metrics", port);

	const char *metrics = read_text("scraped");

	EXPECT_EQ(16384 + 1, count_lines(metrics, "systally_calls_total{"));
	EXPECT_EQ(NR_PROCESSES, sum_samples(metrics, "systally_calls_total{"));
	EXPECT_EQ(NR_PROCESSES, sum_samples(metrics, TALLY_CALLS));
	EXPECT_EQ(sum_samples(metrics, "systally_calls_total{tally=\"default\",pid=\"[other]\""),
		  sum_samples(metrics,
			      "systally_health_total{tally=\"default\",reason=\"overflowed"));
	EXPECT_LT(strtol(run_shell("ls /proc/%d/fd | grep -c ''", run->pid)->out, NULL, 10), 90);

	EXPECT_STREQ("404", get_http_status(port, "", "/"));
	EXPECT_STREQ("405", get_http_status(port, "-d x", "/metrics"));
	EXPECT_STREQ("431", get_http_status(port, textf("-H 'X: %0*d'", 40000, 0), "/metrics"));
	EXPECT_CONTAINS(run_systally("-p %d --listen %d", child, port)->err,
			"Address already in use");
	EXPECT_CONTAINS(read_text("/proc/net/tcp"), textf("0100007F:%04X 00000000:0000 0A", port));
	count_stop(run);
}

static void ignore_signal(int signal)
{
}

/* Each round asks for 24,000,000,000 s, which is past 2^64 ns already. */
static void interrupt_long_sleeps(void *unused)
{
	signal(SIGALRM, ignore_signal);
	for (;; child_pause()) {
		ualarm(500, 500);
		for (int i = 0; i < 400; i++)
			nanosleep(&(struct timespec){ .tv_sec = 60000000 }, NULL);
		ualarm(0, 0);
	}
}

TEST(sums_go_past_64_bits, .where = HOST_ONLY)
{
	pid_t child = child_start(interrupt_long_sleeps, NULL);
	struct run *run =
		start_systally(textf("-e sleep -b comm -p %d --listen 0 -f csv -o csv 1d", child));
	const char *text = NULL;

	for (int round = 0; round < 2; round++) {
		child_resume(child);
		text = scrape_metrics(get_listen_port(run));
	}
	count_stop(run);
	EXPECT_MATCHES(text, "^systally_sleep_requested_seconds_total.*} 48000000000\\.0{9}$");
	EXPECT_MATCHES(text, "^systally_tally_sleep_requested_.*} 48000000000\\.0{9}$");
	EXPECT_MATCHES(read_text("csv"), ",row,.*,48000000000000000000,");
}

TEST(it_listens_only_where_it_is_told, .where = HOST_ONLY)
{
	static const char *const cases[][2] = {
		{ "0", "127.0.0.1" },
		{ "localhost:0", "127.0.0.1" },
		{ "127.0.0.2:0", "127.0.0.2" },
		{ "[::1]:0", "[::1]" },
	};

	enter_private_network();
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct run *run = start_systally(
			textf("-e getppid --tid %d --listen '%s'", getpid(), cases[i][0]));
		const char *curl = "curl -gfs --noproxy '*' http://%s:%d/metrics";

		EXPECT_CONTAINS(run_shell(curl, cases[i][1], get_listen_port(run))->out,
				TALLY_CALLS);
		EXPECT_NE(0, try_shell(curl, "127.0.0.3", get_listen_port(run))->status);
		count_stop(run);
	}
}

#define LIGHT_NAMES 17000
#define HEAVY_CALLS 50000

static void access_light_names_then_a_heavy_one(void *unused)
{
	for (int i = 0; i < LIGHT_NAMES; i++)
		syscall(SYS_faccessat, AT_FDCWD, textf("%0*d\"", i % 200, i), F_OK);
	child_pause();
	for (int i = 0; i < HEAVY_CALLS; i++)
		syscall(SYS_faccessat, AT_FDCWD, "heavy", F_OK);
	child_pause();
}

TEST(a_heavy_key_gets_a_series_and_a_scrape_stays_under_4_mb, .where = HOST_ONLY)
{
	pid_t child = child_start(access_light_names_then_a_heavy_one, NULL);
	const char *heavy = textf("systally_calls_total{tally=\"timed\",file=\"%s/heavy\"}",
				  get_scratch_directory());

	write_text("conf", "tally timed = faccessat { by = file }\n"
			   "tally untimed = faccessat { by = file,stack; count-only }\n"
			   "tally small = faccessat { by = errno }\n");

	struct run *run = start_systally(textf("-c conf -p %d --listen 0 --public", child));
	const char *metrics;

	for (int round = 0; round < 2; round++) {
		child_resume(child);
		metrics = scrape_metrics(get_listen_port(run));
		EXPECT_LT(strlen(metrics), 4000000);
		EXPECT_GT(strlen(metrics), 1500000);
	}
	EXPECT_EQ(HEAVY_CALLS, sum_samples(metrics, heavy));
	EXPECT_EQ(LIGHT_NAMES + HEAVY_CALLS,
		  sum_samples(metrics, "systally_calls_total{tally=\"small\",errno=\"ENOENT"));
}

TEST(a_missing_scope_is_a_gauge, .where = HOST_ONLY)
{
	const char *gauge = "systally_scope_missing{tally=\"default\",option=\"path\",scope=\"";
	int port;

	make_directory("kept");
	make_directory("removed/below");
	port = get_listen_port(start_systally(
		textf("-e stat --tid %d --path kept --path removed/below --listen 0", getpid())));
	EXPECT_EQ(0, sum_samples(scrape_metrics(port), gauge));
	OK(rmdir("removed/below"));
	for (int i = 0; i < 2; i++) {
		EXPECT_CONTAINS(scrape_metrics(port), textf("%sremoved/below\"} 1\n", gauge));
		EXPECT_CONTAINS(read_text("scraped"), textf("%skept\"} 0\n", gauge));
	}
	make_directory("removed/below");
	EXPECT_EQ(0, sum_samples(scrape_metrics(port), gauge));
}

TEST(protobuf_is_served_only_if_it_is_preferred, .where = HOST_ONLY)
{
#define PROTOBUF \
	"application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited"
	static const char *const cases[][2] = {
		{ "*/*", "text/plain" },
		{ PROTOBUF ",text/plain;version=0.0.4;q=0.5", "application/vnd.google.protobuf" },
		{ PROTOBUF ";q=0.3,text/plain;version=0.0.4;q=0.5", "text/plain" },
		{ PROTOBUF ";q=0", "text/plain" },
	};
	int port =
		get_listen_port(start_systally(textf("-e getppid --tid %d --listen 0", getpid())));

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		EXPECT_CONTAINS(
			run_shell("curl -fs --noproxy '*' -o /dev/null -w '%%{content_type}' "
				  "-H 'Accept: %s' http://127.0.0.1:%d/metrics",
				  cases[i][0], port)
				->out,
			cases[i][1]);
}
