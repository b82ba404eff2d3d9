// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Tables, CSV and JSON, as their readers see them. None of this depends on the kernel. */
#include <pty.h>

#include "harness.h"
#include "output/format.h"

/* The first is called once, the second twice, and so on. The last is cut within a character. */
#define SPECIAL_NAMES \
	"calls named 1 'a\"b,c' 'new\nline' '\033[2J' '\xff' '\\xff' '=1+1' '\xc3\xa9' '12345678901234\xc3\xa9'"

static struct run *format_summary(const char *arguments)
{
	struct run *run = run_systally("-o - %s", arguments);

	ASSERT_EQ(0, run->status);
	return run;
}

static char *list_member_names(struct json_object *object)
{
	char *names = "";

	json_object_object_foreach(object, name, value)
		names = textf("%s%s ", names, name);
	return names;
}

TEST(json_has_the_documented_members, .where = HOST_ONLY)
{
	struct run *run = count_command("-e getppid -b syscall,pid,errno -- calls getppids 3");
	struct json_object *summary =
		SUMMARY(run, "schema=1", "seq=1", "tally=default", "final=true");

	EXPECT_MATCHES(get_json_text(summary, "start"),
		       "^[0-9]{4}-[0-9-]{5}T[0-9:]{8}\\.[0-9]{3}Z$");
	EXPECT_STREQ(run_shell("printf %%s $(uname -n)")->out, get_json_text(summary, "host"));
	EXPECT_GT(get_json_number(summary, "elapsed_ns"), TOTAL(run, "time_ns"));
	EXPECT_STREQ("pid", get_json_text(summary, "by.1"));
	EXPECT_GT(get_json_number(summary, "rows.0.key.pid"), 0);
	EXPECT_FALSE(get_json_member(summary, "rows.0.key.errno"));
	EXPECT_FALSE(get_json_member(summary, "other.p50_ns"));
	EXPECT_CONTAINS(
		list_member_names(ROW(run)),
		"key calls errors interrupted timed time_ns min_ns p50_ns p99_ns max_ns gap_ns "
		"bytes_read bytes_written address_space_bytes sleep_requested_ns ");
	EXPECT_STREQ(list_member_names(ROW(run)),
		     textf("key %s", list_member_names(get_json_member(summary, "other"))));
	EXPECT_CONTAINS(
		list_member_names(get_json_member(summary, "health")),
		"status overflowed untracked clamped unreadable truncated located_by_name scope_missing skipped ");

	run = count_command("-e getppid --count-only -- calls getppids 3");
	EXPECT_CONTAINS(list_member_names(ROW(run)),
			"calls errors interrupted bytes_read bytes_written ");
	EXPECT_FALSE(text_matches(list_member_names(ROW(run)), "timed|_ns|address_space"));
	EXPECT_FALSE(text_matches(list_member_names(SUMMARY(run)), "in_flight |oldest_ns"));
}

TEST(json_keeps_names_with_special_bytes_distinct, .where = HOST_ONLY)
{
	struct run *run = count_command("-e getppid -b comm -- " SPECIAL_NAMES);

	EXPECT_EQ(1, CALLS(run, "comm=a\"b,c"));
	EXPECT_EQ(2, CALLS(run, "comm=new\\x0aline"));
	EXPECT_EQ(3, CALLS(run, "comm=\\x1b[2J"));
	EXPECT_EQ(4, CALLS(run, "comm=\\xff"));
	EXPECT_EQ(5, CALLS(run, "comm=\\\\xff"));
	EXPECT_EQ(6, CALLS(run, "comm==1+1"));
	EXPECT_EQ(7, CALLS(run, "comm=\xc3\xa9"));
	EXPECT_EQ(8, CALLS(run, "comm=12345678901234\\xc3"));
}

TEST(csv_quotes_names_and_escapes_formulas, .where = HOST_ONLY)
{
	const char *csv = format_summary("-f csv -e getppid -b comm,errno -- " SPECIAL_NAMES)->out;

	EXPECT_MATCHES(csv, "\\`seq,.*,kind,comm,errno,calls,errors,");
	EXPECT_CONTAINS(csv, ",row,\"a\"\"b,c\",,1,0,");
	EXPECT_CONTAINS(csv, ",row,new\\x0aline,,2,0,");
	EXPECT_CONTAINS(csv, ",row,\\x3d1+1,,6,0,");
	EXPECT_CONTAINS(csv, ",other,,,0,0,");
	EXPECT_CONTAINS(csv, ",total,,,36,0,");

	write_text("csv", csv);
	EXPECT_STREQ(
		"11\n",
		run_shell("sed 's/\"[^\"]*\"//g; s/[^,]//g' csv | uniq -c | awk '{ print $1 }'")
			->out);
}

TEST(csv_says_on_stderr_that_it_is_partial, .where = HOST_ONLY)
{
	EXPECT_CONTAINS(
		format_summary("-f csv -e getppid -b comm --max-rows 1 -- calls named 1 a b")->err,
		"--max-rows");
}

TEST(a_table_has_no_control_bytes, .where = HOST_ONLY)
{
	const char *table = format_summary("-e getppid -b comm -- " SPECIAL_NAMES)->out;

	EXPECT_MATCHES(table, "^new\\\\x0aline +2 ");
	EXPECT_MATCHES(table, "^\\\\x1b\\[2J +3 ");
	EXPECT_MATCHES(table, "^total +36 ");
	EXPECT_FALSE(strpbrk(table, "\033\xff"));
}

TEST(a_table_shows_the_top_20_and_explains_an_overflow, .where = HOST_ONLY)
{
	const char *table =
		format_summary("-e getppid -b comm -- calls named 1 $(seq -f p%g 25)")->out;

	EXPECT_MATCHES(table, "^COMM +CALLS +ERRORS .*\np25 +25 .*\np24 +24 ");
	EXPECT_MATCHES(table, "^p6 +6 .*\n\\[other\\] +15 .*\ntotal +325 ");
	EXPECT_NOT_CONTAINS(table, "partial");

	table = format_summary("-e getppid -b comm --max-rows 2 -- calls named 1 a b c d")->out;
	EXPECT_MATCHES(table, "^partial: 3 .*--max-rows");
}

TEST(a_table_has_units_and_bars_and_names_its_threshold, .where = HOST_ONLY)
{
	const char *table =
		format_summary(
			"-e syscall.write --hist -- dd if=/dev/zero of=/dev/null bs=1M count=3 status=none")
			->out;

	EXPECT_MATCHES(table, "^write +3 +0 +[0-9.]+[nmu]?s .* 3.00MiB");
	EXPECT_MATCHES(table, "<= 1.00MiB +3 \\|#+$");
	EXPECT_CONTAINS(format_summary("--slower 5ms -- true")->out, "at least 5.00ms");
}

TEST(a_table_fits_the_terminal, .where = HOST_ONLY)
{
	char name[64], shown[16384] = "";
	int master, slave;

	OK(openpty(&master, &slave, name, NULL, &(struct winsize){ .ws_row = 24, .ws_col = 60 }));
	ASSERT_EQ(0, run_systally("-o - --top 3 --hist -b comm,syscall -- calls getppids 1234 > %s",
				  name)
			     ->status);
	close(slave);
	for (ssize_t got, used = 0;
	     (got = read(master, shown + used, sizeof(shown) - 1 - used)) > 0;)
		used += got;
	puts(shown);
	EXPECT_MATCHES(shown, "^calls +getppid +1,?234 ");
	EXPECT_FALSE(text_matches(shown, "[^\r\n]{61}"));
}

TEST(sort_picks_the_rows_that_top_keeps, .where = HOST_ONLY)
{
	struct run *run =
		count_command("-e getppid,syscall.execveat --sort errors --top 1 -- "
			      "calls exec_at 3 $BUILD/selftests/workloads/calls getppids 100");

	EXPECT_STREQ("execveat", get_json_text(ROW(run), "key.syscall"));
	EXPECT_EQ(100, OTHER(run, "calls"));
	EXPECT_TRUE(IS_COMPLETE(run));
}

TEST(a_folded_file_holds_one_run, .where = HOST_ONLY)
{
	const char *options = "-e getppid -b comm,stack -f folded";
	const char *sum_weights = "awk '{ sum += $NF } END { print sum }' stacks";

	EXPECT_EQ(0, run_systally("%s -o stacks -- calls getppids 100", options)->status);
	EXPECT_EQ(0, run_systally("%s -o stacks -- calls getppids 7", options)->status);
	EXPECT_STREQ("7\n", run_shell("%s", sum_weights)->out);
	EXPECT_EQ(1, run_systally("%s -o stacks --path missing -e stat -- true", options)->status);
	EXPECT_STREQ("7\n", run_shell("%s", sum_weights)->out);
	EXPECT_CONTAINS(run_systally("%s -o - -- calls getppids 1 >> stacks", options)->err,
			"standard output is not empty");
}

static void write_with_lower_bound(const struct format *format, const char *path)
{
	struct tally tally = {
		.name = "t", .keys = { KEY_COMM }, .nr_keys = 1, .count_only = true, .max_rows = 8
	};
	struct counts counts = { .count = { [COUNT_CALLS] = 7 } };
	GString *key = g_string_new(NULL);
	FILE *file = fopen(path, "we");
	struct summary summary;

	key_append_value(key, make_string_value("name"));
	summary_init(&summary, &tally, format->cumulative);
	summary_add(&summary, get_packed_key(key), &counts);
	summary_add_overflow(&summary, &counts);
	summary_close(&summary);
	format->write(file, &(struct report){ &summary, 1 });
	fclose(file);
}

TEST(every_format_marks_a_row_that_may_have_lost_calls, .where = NO_BPF)
{
	static const struct {
		const struct format *format;
		const char *pattern;
	} cases[] = {
		{ &format_table, "^name +>=7 " },
		{ &format_json, "\"name\"},\"lower_bound\":true,\"calls\":7," },
		{ &format_csv,
		  ",row,name,7,.*,overflowed:7 lower_bound:1\n[^\n]*,other,.*,overflowed:7$" },
		{ &format_prom, "^systally_row_is_lower_bound[{]tally=\"t\",comm=\"name\"} 1$" },
		{ &format_folded, "^name;\\[lower bound] 7$" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		write_with_lower_bound(cases[i].format, "output");
		EXPECT_MATCHES(read_text("output"), cases[i].pattern);
	}
}

TEST(a_heavy_key_after_a_burst_is_exact_or_a_lower_bound, .where = HOST_ONLY)
{
	struct run *run = count_command("-e getppid -b thread --top 1 -- calls names 160000");
	struct json_object *row;

	/* A slow reader can leave the store full until the command has ended. */
	if (!CALLS(run, "thread=late")) {
		EXPECT_GE(HEALTH(run, "overflowed"), 160000);
		return;
	}
	row = ROW(run, "thread=late");
	EXPECT_TRUE(get_json_number(row, "calls") == 160000 ||
		    json_object_object_get(row, "lower_bound"));
}
