// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* systally-report: sums, windows, regrouping, series and comparisons. */
#include <fcntl.h>
#include <unistd.h>

#include "report/support.h"

#define MINUTE_MS 60000ULL
#define RELEASED  "$SOURCE/selftests/released/schema-1.json"

static void expect_same_counts(struct json_object *expected, struct json_object *actual)
{
	static const char *const members[] = { "rows",	     "other", "total",
					       "elapsed_ns", "start", "end" };

	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		ASSERT_STREQ(get_json_text(expected, members[i]),
			     get_json_text(actual, members[i]));
}

static struct json_object *read_summary(const char *path)
{
	return json_tokener_parse(read_text(path));
}

/* Every host counts for the same 100 seconds, in intervals and runs of its own. */
static void write_random_host(GRand *random, int index, struct log_writer *whole,
			      struct log_writer *by_directory)
{
	const char *host = textf("host%d", index);
	struct log_writer *writer =
		start_run(textf("log.%d", g_rand_int_range(random, 0, 3)), host, 0);

	for (__u64 now_ms = 0; now_ms < 100000;) {
		for (int i = g_rand_int_range(random, 0, 40); i; i--) {
			const char *comm = textf("p\"%d", g_rand_int_range(random, 0, 5));
			const char *directory = textf("/d%d", g_rand_int_range(random, 0, 3));
			const char *file =
				textf("%s/sub/f%d.log", directory, g_rand_int_range(random, 0, 9));
			__u64 duration_ns = g_rand_int(random) >> g_rand_int_range(random, 0, 32);
			__u64 count = g_rand_int_range(random, 1, 1000);
			struct key_value regrouped[] = { make_string_value(directory),
							 make_string_value(host) };

			log_calls(writer, comm, file, count, duration_ns);
			log_calls(whole, comm, file, count, duration_ns);
			log_key_calls(by_directory, regrouped, count, duration_ns);
		}
		now_ms += g_rand_int_range(random, 1, 20000);
		now_ms = MIN(now_ms, 100000);
		end_interval(writer, now_ms);
		if (!g_rand_int_range(random, 0, 4))
			writer = start_run(textf("log.%d", g_rand_int_range(random, 0, 3)), host,
					   now_ms);
	}
}

TEST(any_split_into_intervals_hosts_and_runs_equals_one_interval, .where = NO_BPF)
{
	for (unsigned int seed = 0; seed < 12; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		struct log_writer *whole, *by_directory;

		printf("seed %u\n", seed);
		run_shell("rm -f log.* whole by_directory; touch log.0 log.1 log.2");
		whole = start_run("whole", "all", 0);
		by_directory = start_run("by_directory", "all", 0);
		by_directory->tally.keys[0] = KEY_DIR;
		by_directory->tally.keys[1] = KEY_HOST;
		for (int host = g_rand_int_range(random, 1, 5); host; host--)
			write_random_host(random, host, whole, by_directory);
		end_interval(whole, 100000);
		end_interval(by_directory, 100000);

		run_shell("gzip log.1 && zstd -q --rm log.2");
		expect_same_counts(read_summary("whole"), SUMMARY(run_report("log.*")));
		expect_same_counts(read_summary("by_directory"),
				   SUMMARY(run_report("-b dir:1,host log.*")));
		/* Its own output is a log. */
		run_shell(REPORT "-f json -o series --every 7s -b host,comm,file log.*");
		EXPECT_STREQ(get_json_text(read_summary("whole"), "rows"),
			     get_json_text(SUMMARY(run_report("-b comm,file series")), "rows"));
	}
}

static void stat_awkward_names(void *unused)
{
	static const char *const names[] = { "a/b/wal0042.log", "a/.hidden",	"a/dot.",  "12",
					     "x.tar.gz",	"a/b/c/d\0011", "a/b\\3.7" };

	for (size_t round = 0; round < 4; round++, usleep(30000))
		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			close(open(textf("scope/%s", names[i]), O_CREAT | O_RDONLY, 0600));
}

TEST(derived_keys_equal_those_that_systally_computes, .where = HOST_ONLY)
{
	const char *scope = make_directory("scope");
	struct run *run;

	make_directory("scope/a/b/c");
	write_text("conf", textf("tally files = openat { path = %s; by = file }\n"
				 "tally parts = openat { path = %s; by = dir:1,ext,prefix }\n",
				 scope, scope));
	run = count_function(stat_awkward_names, NULL, "-c conf 50ms");
	for_each_json(summary, run->summaries)
		write_text(textf("log.%zu", summary_at), json_object_to_json_string(summary));
	run = run_report("--tally parts log.*");
	EXPECT_EQ(28, TOTAL(run, "calls"));
	expect_same_counts(SUMMARY(run),
			   SUMMARY(run_report("--tally files -b dir:1,ext,prefix log.*")));
}

TEST(the_log_of_the_first_release_reads_whole, .where = NO_BPF)
{
	struct run *run = run_report(RELEASED);

	EXPECT_STREQ("", run->err);
	EXPECT_STREQ(run_shell("jq -s 'map(.total.calls) | add' " RELEASED)->out,
		     textf("%lld\n", TOTAL(run, "calls")));
	EXPECT_EQ(12, CALLS(run, "tally=stats", "file=/srv/cache/b/é \"x\".db"));
	EXPECT_EQ(928, CALLS(run, "tally=counts", "syscall=openat"));
	/* Only the tally "slow" was logged with --hist. */
	EXPECT_STREQ("null", get_json_text(SUMMARY(run, "tally=stats"), "total.p99_ns"));
	EXPECT_GT(get_json_number(SUMMARY(run, "tally=slow"), "total.p99_ns"), 100000000);
	EXPECT_MATCHES(get_json_text(SUMMARY(run, "tally=slow"), "notes"), "gap.*720ms.*restart");

	run = run_report("--tally stats " RELEASED " " RELEASED);
	EXPECT_EQ(48, TOTAL(run, "calls"));
	EXPECT_CONTAINS(run->err, "6 summaries were in the logs twice");
}

/* From 02:00 to 03:20, by the minute. From 03:00 to 03:10, rsync runs and db is ten times slower.
 */
static void write_incident(const char *path, const char *host)
{
	struct log_writer *writer = start_run(path, host, 120 * MINUTE_MS + 1);

	for (__u64 minute = 120; minute < 200; minute++) {
		bool is_incident = minute >= 180 && minute < 190;

		log_calls(writer, "db", "/srv/db/data", 600, is_incident ? 10000 : 1000);
		log_calls(writer, "cron", NULL, 6000, 100);
		if (is_incident)
			log_calls(writer, "rsync", "/srv/www/a;b.html", 60, 1000);
		end_interval(writer, (minute + 1) * MINUTE_MS + 1);
	}
}

#define INCIDENT "--since '2027-01-02 03:00' --until '2027-01-02 03:10' "

TEST(a_window_holds_the_intervals_centred_in_it, .where = NO_BPF)
{
	static const char *const windows[] = {
		INCIDENT,
		"-S 2027-01-02T04:00:00+01:00 -U 'Sat 2027-01-02 03:10:00 UTC'",
		"-S @1798858800 -U '2027-01-02 12:10 Asia/Tokyo'",
	};
	struct run *run;

	write_incident("log", "db1");
	for (size_t i = 0; i < ARRAY_SIZE(windows); i++) {
		run = run_report("%s -b comm log", windows[i]);
		EXPECT_EQ(600, CALLS(run, "comm=rsync", "start=2027-01-02T03:00:00.001Z",
				     "elapsed_ns=600000000000"));
		EXPECT_EQ(6000, CALLS(run, "comm=db"));
	}
	EXPECT_EQ(6660, TOTAL(run_report("-S '2027-01-02 03:00:01' -U '2027-01-02 03:00:02' log"),
			      "calls"));
	EXPECT_MATCHES(
		run_shell(REPORT INCIDENT "-b comm log")->out,
		"\\`2027-01-02 03:00:00 to 2027-01-02 03:10:00 .*\nCOMM .* MEAN .* CALLS/s.*\ncron .*\ndb +6,000 +0 +60.0ms +10.0us .* 10.0 ");

	run = try_shell(REPORT "--until 1971-01-01 log");
	EXPECT_EQ(1, run->status);
	EXPECT_CONTAINS(run->err, "the log runs from 2027-01-02 02:00:00 to 03:20:00");
}

TEST(relative_times_count_from_now, .where = NO_BPF)
{
	__u64 now_ms = g_get_real_time() / 1000 - LOG_EPOCH_MS;
	struct log_writer *writer = start_run("log", "db1", now_ms - 180 * MINUTE_MS);

	for (__u64 hours_ago = 3; hours_ago--;) {
		log_calls(writer, "db", NULL, 1 << hours_ago, 1);
		end_interval(writer, now_ms - hours_ago * 60 * MINUTE_MS);
	}
	EXPECT_EQ(1, TOTAL(run_report("--since -1h log"), "calls"));
	EXPECT_EQ(2, TOTAL(run_report("--since '1h 59min ago' --until -60m log"), "calls"));
	EXPECT_EQ(7, TOTAL(run_report("--since yesterday --until now log"), "calls"));
	EXPECT_EQ(7, TOTAL(run_report("--since 'yesterday 0:00' --until tomorrow log"), "calls"));
}

TEST(where_selects_rows_and_every_makes_a_series, .where = NO_BPF)
{
	struct run *run;

	write_incident("log", "db1");
	write_incident("log", "db2");
	run = run_report("--every 10m --where comm=rs* --where host=db2 log");
	EXPECT_EQ(8, json_object_array_length(run->summaries));
	EXPECT_EQ(600, TOTAL(run, "calls", "seq=7", "host=db2"));
	EXPECT_EQ(600, TOTAL(run, "calls"));

	EXPECT_EQ(2 * 48600, TOTAL(run_report("--where comm=db --where comm=rsync log"), "calls"));
	EXPECT_EQ(2 * 600, TOTAL(run_report("--where comm!=db --where 'file=*' log"), "calls"));
	EXPECT_EQ(2 * 480000,
		  TOTAL(run_report("--where ext=null --where dir:2!=/srv/db log"), "calls"));
	EXPECT_MATCHES(run_shell(REPORT "-f csv -b host log")->out,
		       "\\`[^\n]*,host,kind,calls,.*\n.*,db1,row,528600,");
	EXPECT_STREQ("cron;[none] 960000\ndb;srv;db;data 96000\nrsync;srv;www;a\\x3bb.html 1200\n",
		     run_shell(REPORT "-f folded log")->out);
}

TEST(a_comparison_puts_the_largest_change_first, .where = NO_BPF)
{
	const char *arguments =
		INCIDENT "--baseline '2027-01-02 02:00..2027-01-02 03:00' -b comm log";
	struct run *run;

	write_incident("log", "db1");
	EXPECT_MATCHES(
		run_shell(REPORT "%s", arguments)->out,
		"^db +10.0 +10.0 +\\+0% +1.00us +10.0us +x10.0 .*\nrsync +0 +1.00 +new .*\ncron +100 +100 +\\+0% ");
	run = run_report("--sort calls --top 1 %s", arguments);
	EXPECT_EQ(0, get_json_number(ROW(run, "comm=rsync"), "baseline.calls"));
	EXPECT_EQ(60 * 6600, get_json_number(SUMMARY(run), "other.baseline.calls"));
	EXPECT_EQ(3600 * NS_PER_SEC, get_json_number(SUMMARY(run), "baseline.elapsed_ns"));

	run_shell(REPORT "-f json -o before " INCIDENT "log && " REPORT
			 "-f json -o after -S '2027-01-02 03:10' log");
	EXPECT_MATCHES(run_shell(REPORT "--diff before after")->out,
		       "^rsync +/srv/www/a;b.html +1.00 +0 +gone ");
	EXPECT_CONTAINS(run_shell(REPORT "--diff before -f folded -b comm after")->out,
			"rsync 600 0\n");
	EXPECT_MATCHES(run_shell(REPORT "--diff before -f csv -b comm after")->out,
		       "^1,[^\n]*,row,rsync,600,(.*\n)*2,[^\n]*,row,rsync,0,");
}

TEST(gaps_restarts_partial_intervals_and_new_definitions_are_noted, .where = NO_BPF)
{
	struct log_writer *writer = start_run("log", "db1", 0);
	struct run *run;

	writer->tally.definition = "{\"probes\":[\"syscall.read\"]}";
	writer->tally.max_rows = 1;
	log_calls(writer, "db", "/a", 100, 1);
	log_calls(writer, "db", "/b", 20, 1);
	end_interval(writer, MINUTE_MS);
	writer = start_run("log", "db1", 3 * MINUTE_MS);
	writer->tally.definition = "{\"probes\":[\"syscall.write\"]}";
	writer->tally.nr_keys = 1;
	writer->tally.count_only = true;
	log_calls(writer, "db", NULL, 3, 1);
	end_interval(writer, 4 * MINUTE_MS);

	run = run_shell(REPORT "-b file log");
	EXPECT_MATCHES(run->out, "^/a +>=100  .* 0.83 .*\n\\[other\\] +23 .*\ntotal +123 ");
	EXPECT_CONTAINS(run->out,
			"gap: db1 has no data for 2.00m, from 2027-01-02 00:01:00 to 00:03:00");
	EXPECT_CONTAINS(run->out, "restart: a new run began on db1 at 2027-01-02 00:03:00");
	EXPECT_MATCHES(run->out, "^definition: changed on db1 .*syscall.read.* to .*syscall.write");
	EXPECT_CONTAINS(run->out, "partial: 1 of 2 intervals");
	EXPECT_CONTAINS(run->out, "3 calls are in [other], because their intervals lack a key");
	EXPECT_CONTAINS(run->out, "only some intervals counted timed, time_ns");
	EXPECT_CONTAINS(run_shell(REPORT "-b file -f csv log")->err, "gap: db1");

	run = run_report("-b none --where file=/b log");
	EXPECT_CONTAINS(get_json_text(SUMMARY(run), "notes"), "23 calls are left out");
	EXPECT_FALSE(IS_COMPLETE(run));
	EXPECT_CONTAINS(run_shell(REPORT "log")->out, "also logged with other keys");
}

TEST(sums_go_past_64_bits, .where = NO_BPF)
{
	struct log_writer *writer = start_run("log", "db1", 0);

	for (int i = 1; i <= 3; i++) {
		log_calls(writer, "db", NULL, 1000000007, 100000000003);
		end_interval(writer, i * MINUTE_MS);
	}
	EXPECT_CONTAINS(run_shell(REPORT "-f json log")->out, "\"time_ns\":300000002109000000063,");
}

TEST(distinct_counts_are_left_out_with_a_note, .where = NO_BPF)
{
	const char *json;

	write_incident("log", "db1");
	run_shell("sed -i 's/\"errors\":/\"distinct_files\":3,&/g' log");
	json = run_shell(REPORT "-f json log")->out;
	EXPECT_NOT_CONTAINS(json, "distinct_files");
	EXPECT_CONTAINS(json, "--distinct cannot be added up");
}
