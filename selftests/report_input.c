// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* systally-report: damaged, reformatted and large logs, and its command line. */
#include <unistd.h>

#include "report/support.h"

/* Interval N has 10^(N-1) calls, so a total shows which were read. */
static void write_log(void)
{
	struct log_writer *writer = start_run("log", "db1", 0);

	for (__u64 i = 1, calls = 1; i <= 5; i++, calls *= 10) {
		log_calls(writer, "a\\\\b", "/srv/é", calls, 1000);
		end_interval(writer, i * 1000);
	}
}

TEST(reformatted_logs_read_the_same, .where = NO_BPF)
{
	static const char *const filters[] = {
		"sed 's/$/\\r/'",
		"(printf '\\357\\273\\277'; cat)",
		"jq .",
		"jq -S --tab .",
		"jq -ac .",
		"jq -s .",
		"jq -j -c .",
		"sed G",
		"head -c -1",
		"tac",
		"gzip",
		"zstd",
		"split -l 2 --filter=gzip",
		"split -l 2 --filter=zstd",
	};
	const char *expected;

	write_log();
	expected = run_shell(REPORT "-f json -S @1798848001 log")->out;
	EXPECT_CONTAINS(expected, "\"calls\":11110,");
	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		struct run *run =
			run_shell("cat log | %s | " REPORT "-f json -S @1798848001", filters[i]);

		EXPECT_STREQ(expected, run->out);
		EXPECT_STREQ("", run->err);
	}
}

TEST(bad_lines_are_reported_and_the_rest_is_read, .where = NO_BPF)
{
	struct run *run;

	write_log();
	run_shell(
		"{ sed -n 1p log; sed -n 2p log | cut -c -600; echo 'systally: counting'; echo '{\"other\":1}';"
		" sed -n 3p log | head -c 300; sed -n 4p log; printf '\\0\\0\\0\\n'; sed -n 5p log;"
		" sed -n '2s/\"schema\":1/\"schema\":2/p' log; sed -n '2s/\"calls\":10/\"calls\":-1/p' log;"
		" sed -n 3p log | head -c -3; } > damaged");
	run = run_report("damaged");
	EXPECT_EQ(11001, TOTAL(run, "calls"));
	write_text("errors", run->err);
	EXPECT_STREQ(
		"2 3 4 5 6 8 9 10 ",
		run_shell("grep -oP '^systally-report: damaged:\\K[0-9]+' errors | tr '\\n' ' '")
			->out);
	EXPECT_CONTAINS(run->err, "damaged:8: ignored, because its schema is newer");

	run = try_shell("(head -n 2 log | gzip; tail -n 3 log | gzip | head -c 40) | " REPORT
			"-f csv");
	EXPECT_EQ(1, run->status);
	EXPECT_CONTAINS(run->err, "truncated");
	EXPECT_CONTAINS(run->out, ",total,,,11,");
}

TEST(control_characters_in_a_foreign_log_stay_text, .where = NO_BPF)
{
	write_log();
	run_shell("sed -i 's/srv/\\\\u001b[2J\\\\u0000\\xff/; s/db1/\\\\n/' log");
	EXPECT_MATCHES(run_shell("LC_ALL=C " REPORT "log")->out,
		       "  \\\\x0a\n.*\n.*/\\\\x1b\\[2J\\\\x00\\\\xff/é +11,111 ");
}

/* Long enough to be sampled, and out of order as "cat db1.json db2.json" is. */
TEST(a_window_of_a_large_log_misses_nothing, .where = NO_BPF)
{
	const char *window = "-S '2027-01-02 00:20' -U '2027-01-02 00:21' -b host";
	struct run *run;

	for (int host = 0; host < 2; host++) {
		struct log_writer *writer = start_run("log", textf("db%d", host), 0);
		const char *file = g_strnfill(6000, 'x');

		for (__u64 second = 1; second <= 3000; second++) {
			log_calls(writer, "db", file, 1, 1000);
			end_interval(writer, second * 1000);
			if (host && second == 1230)
				fputs("foreign\n", writer->out);
		}
	}
	run = run_report("%s log", window);
	EXPECT_EQ(60, get_json_number(SUMMARY(run), "rows.0.calls"));
	EXPECT_EQ(60, get_json_number(SUMMARY(run), "rows.1.calls"));
	EXPECT_CONTAINS(run->err, "log:4231: ");
	EXPECT_EQ(120, TOTAL(run_shell("cat log | " REPORT "$JSON %s", window), "calls"));
}

TEST(a_line_longer_than_the_buffer_is_read, .where = NO_BPF)
{
	struct log_writer *writer = start_run("log", "db1", 0);

	for (int i = 0; i < 3000; i++)
		log_calls(writer, "db", textf("/d%d/f%d", i % 2, i), 1, 1000);
	end_interval(writer, 1000);
	EXPECT_EQ(1500, CALLS(run_report("-b dir log"), "dir=/d1"));
}

TEST(a_slow_read_shows_progress_on_a_terminal, .where = NO_BPF)
{
	write_log();
	write_text("slow",
		   textf("for i in 1 2 3 4 5; do sed -n ${i}p log; sleep 0.2; done | " REPORT));
	EXPECT_CONTAINS(run_shell("script -qec 'sh slow' /dev/null")->out,
			"reading standard input: ");
}

TEST(mistakes_are_explained, .where = NO_BPF)
{
	static const struct {
		const char *arguments, *message;
		int status;
	} cases[] = {
		{ "--since 25:00 log", "'25:00' is not a time", 2 },
		{ "--since 03:10 --until 03:00 log", "is not before", 2 },
		{ "--baseline 03:00 log", "FROM..TO", 2 },
		{ "--every 0 log", "--every 0", 2 },
		{ "--every 1m -f folded log", "time series", 2 },
		{ "-b colour log", "unknown key 'colour'", 2 },
		{ "--where comm log", "KEY=PATTERN", 2 },
		{ "--sort size log", "unknown column", 2 },
		{ "-f xml log", "unknown format", 2 },
		{ "-b pid log", "it has comm, file, host", 1 },
		{ "--tally stats log", "the log has default", 1 },
		{ "log absent", "cannot open absent", 1 },
		{ "/dev/null", "no summary", 1 },
		{ "-o ./log log", "would replace a log", 1 },
		{ "-o /dev/full log", "cannot write", 1 },
	};

	write_log();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct run *run = try_shell(REPORT "%s", cases[i].arguments);

		EXPECT_EQ(cases[i].status, run->status);
		EXPECT_CONTAINS(run->err, cases[i].message);
		EXPECT_STREQ("", run->out);
	}
}

TEST(the_output_file_is_replaced_and_private, .where = NO_BPF)
{
	write_log();
	EXPECT_STREQ("1 600\n",
		     run_shell(REPORT
			       "-f json -o out log && " REPORT
			       "-f json -o out log && echo $(wc -l < out) $(stat -c %%a out)")
			     ->out);
}

TEST(it_does_not_link_libbpf, .where = NO_BPF)
{
	EXPECT_NOT_CONTAINS(run_shell("readelf -d $BUILD/systally-report")->out, "libbpf");
}
