// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The metrics, and the files shipped for them, against Prometheus itself in a private network. */
#include <math.h>
#include <time.h>

#include "base/common.h"
#include "operating/support.h"

#define NATIVE_PORT  9090
#define CLASSIC_PORT 9091

static void start_prometheus(int port, const char *targets)
{
	write_text(
		textf("%d.yml", port),
		textf("global: {scrape_interval: 250ms, evaluation_interval: 250ms}\n"
		      "rule_files: [" SOURCE_DIR "/tools/package/rules.yml]\n"
		      "scrape_configs: [{job_name: systally, static_configs: [{targets: [%s]}]}]\n",
		      targets));
	start_shell("exec prometheus --config.file=%1$d.yml --storage.tsdb.path=%1$d "
		    "--web.listen-address=127.0.0.1:%1$d %2$s",
		    port, port == NATIVE_PORT ? "--enable-feature=native-histograms" : "");
}

/* Waits until @query has a result that is a number, and returns the first. */
static double wait_for_query(int port, const char *query)
{
	write_text("query", query);
	for (;; usleep(200000)) {
		struct json_object *value,
			*response = json_tokener_parse(
				try_shell("curl -s --noproxy '*' --data-urlencode query@query "
					  "http://127.0.0.1:%d/api/v1/query",
					  port)
					->out);

		if (!response)
			continue;
		ASSERT_STREQ("success", get_json_text(response, "status"));
		if (!json_pointer_get(response, "/data/result/0/value/1", &value) &&
		    !isnan(json_object_get_double(value)))
			return json_object_get_double(value);
	}
}

static void sleep_us(long number, long us)
{
	struct timespec time = { .tv_nsec = us * 1000 };

	if (number == SYS_nanosleep)
		syscall(number, &time, NULL);
	else
		syscall(number, CLOCK_MONOTONIC, 0, &time, NULL);
}

/* Durations that are constant, bimodal, and log-uniform over three decades. */
static void make_three_distributions(void *unused)
{
	for (int i = 0; i < 100; i++)
		sleep_us(SYS_nanosleep, 4700);
	for (int i = 0; i < 2000; i++)
		syscall(SYS_getppid);
	for (int i = 0; i < 100; i++)
		syscall(SYS_ppoll, NULL, 0, &(struct timespec){ .tv_nsec = 1000000 }, NULL, 0);
	for (int i = 0; i < 200; i++)
		sleep_us(SYS_clock_nanosleep, (long)pow(10, 1 + 3 * i / 200.0));
	child_pause();
}

static void expect_percentile(const struct run *run, const char *tally, int percent)
{
	double expected = (double)get_json_number(SUMMARY(run, textf("tally=%s", tally)),
						  textf("total.p%d_ns", percent));
	const char *query = "1e9 * histogram_quantile(0.%d, systally_%s{tally='%s'}) > 0";
	double native =
		wait_for_query(NATIVE_PORT, textf(query, percent, "duration_seconds", tally));
	double classic = wait_for_query(
		CLASSIC_PORT, textf(query, percent, "tally_duration_seconds_bucket", tally));

	printf("%s p%d: JSON %.0f, native %.0f, classic %.0f\n", tally, percent, expected, native,
	       classic);
	EXPECT_TRUE(fabs(native / expected - 1) < 0.15);
	/* Below the first bound, classic buckets say nothing. */
	EXPECT_TRUE(fabs(classic / expected - 1) < 0.22 || expected <= 256);
}

TEST(percentiles_match_those_of_json_and_instances_add_up, .where = HOST_ONLY,
     .timeout_seconds = 90)
{
	static const char *const tallies[] = { "constant", "bimodal", "spread" };
	pid_t child = child_start(make_three_distributions, NULL);

	enter_private_network();
	write_text("conf", "tally constant = syscall.nanosleep\n"
			   "tally bimodal = getppid, ppoll { by = comm }\n"
			   "tally spread = syscall.clock_nanosleep\n");
	start_prometheus(NATIVE_PORT, "'127.0.0.1:9750'");
	start_prometheus(CLASSIC_PORT, "'127.0.0.1:9750', '127.0.0.1:9751'");

	struct run *run = count_start("-c conf -p %d --listen 9750 1h", child);

	start_systally(textf("-e getppid --count-only -p %d --listen 9751", child));
	child_resume(child);
	count_flush(run);
	run_wait_for_summaries(run, ARRAY_SIZE(tallies));
	wait_for_query(NATIVE_PORT, "sum(histogram_count(systally_duration_seconds)) == 2400");
	wait_for_query(CLASSIC_PORT, "sum(systally_calls_total) == 2400 + 2000");
	wait_for_query(CLASSIC_PORT,
		       "sum(systally_duration_seconds_bucket{le='68.719476736'}) == 2400");
	EXPECT_EQ(llround(wait_for_query(NATIVE_PORT,
					 "1e9 * sum(histogram_sum(systally_duration_seconds))")),
		  TOTAL(run, "time_ns"));
	for (size_t i = 0; i < ARRAY_SIZE(tallies); i++) {
		expect_percentile(run, tallies[i], 50);
		expect_percentile(run, tallies[i], 99);
	}
}

static void read_disk_and_stat_new_names(void *device)
{
	static char block[4096] __attribute__((aligned(4096)));
	int fd = OK(open(device, O_RDONLY | O_DIRECT));

	for (int i = 0;; i++, usleep(10000)) {
		OK(pread(fd, block, sizeof(block), 0));
		EXPECT_EQ(-1, access(textf("%d", i), F_OK));
	}
}

static const char *substitute_variables(const char *expression)
{
	GString *query = g_string_new(expression);

	g_string_replace(query, "$instance", ".*", 0);
	g_string_replace(query, "$tally", "files", 0);
	g_string_replace(query, "$__rate_interval", "1m", 0);
	return query->str;
}

TEST(every_dashboard_query_and_recording_rule_has_data, .where = HOST_ONLY, .timeout_seconds = 90)
{
	const char *device = create_loop_device(1 << 20);
	pid_t child = child_start(read_disk_and_stat_new_names, (void *)device);
	struct json_object *dashboard =
		json_object_from_file(SOURCE_DIR "/tools/package/dashboard.json");

	ASSERT_TRUE(dashboard);
	enter_private_network();
	write_text("conf", textf("tally files = file { path = .; by = file; max-rows = 2 }\n"
				 "tally disks = block { device = %s }\n",
				 device));
	start_prometheus(NATIVE_PORT, "'127.0.0.1:9750'");
	start_prometheus(CLASSIC_PORT, "'127.0.0.1:9750'");
	start_systally(textf("-c conf -p %d --listen 9750 --public", child));
	OK(kill(child, SIGCONT));

	for (int port = NATIVE_PORT; port <= CLASSIC_PORT; port++) {
		wait_for_query(
			port, "instance_device_op:systally_duration_seconds:p99_5m{op='read'} < 1");
		wait_for_query(
			port,
			"instance_device_op:systally_requests_over_1s:ratio_rate5m{op='read'} == 0");
		wait_for_query(port, "tally:systally_calls:rate5m > 0");
		wait_for_query(port,
			       "tally:systally_errors_per_call:ratio_rate5m{tally='files'} == 1");
		for_each_json(panel, get_json_member(dashboard, "panels"))
			for_each_json(target, get_json_member(panel, "targets"))
				wait_for_query(port, textf("(%s) >= 0",
							   substitute_variables(
								   get_json_text(target, "expr"))));
	}
}

TEST(each_alert_fires_when_it_should_and_only_then, .where = NO_BPF)
{
	run_shell("promtool test rules $SOURCE/selftests/operating/rules_test.yml");
	EXPECT_STREQ(
		run_shell("sed -n 's/.*- alert: //p' $SOURCE/tools/package/rules.yml | sort")->out,
		run_shell(
			"grep -o 'Systally[A-Za-z]*' $SOURCE/selftests/operating/rules_test.yml | sort -u")
			->out);
}

/* The filter keeps the run to this test's own calls. */
TEST(the_daemonset_is_valid_and_its_container_serves_metrics, .where = HOST_ONLY)
{
	const char *command = run_shell("$SOURCE/selftests/operating/check_manifest.py "
					"$SOURCE/tools/package/daemonset.yml")
				      ->out;

	enter_private_network();
	run_wait_for_text(start_shell("exec %s --tid %d", command, getpid()), "counting");
	syscall(SYS_getppid);
	EXPECT_CONTAINS(scrape_metrics(9750),
			"systally_calls_total{tally=\"syscalls\",syscall=\"getppid\"} 1\n");
}
