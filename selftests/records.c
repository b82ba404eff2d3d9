// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a record says about itself, and appending to the logs of version 0.1.0. */
#include "harness.h"

static const char *get_definition(const struct run *run, const char *tally)
{
	return json_object_to_json_string_ext(
		get_json_member(SUMMARY(run, textf("tally=%s", tally)), "definition"),
		JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
}

TEST(json_names_its_run_version_and_definition, .where = HOST_ONLY)
{
	write_text("conf", "probe mine = syscall.{mkdirat,unlinkat}.error { path = . }\n"
			   "tally a = mine { by = dir:2, comm; top = 3; hist }\n"
			   "tally b = syscall.*, !futex, !syscall.read.ok { count-only }\n"
			   "tally c = getppid\n");

	struct run *run = count_command("-c conf --uid 0 -- calls getppids 3");
	const char *id = get_json_text(SUMMARY(run, "tally=a", "recovered=false"), "run");
	const char *tail = "\"command_line\":{\"uid\":[\"0\"]},\"command\":\"calls\"}";

	EXPECT_STREQ(textf("{\"probes\":[\"syscall.mkdirat.error\",\"syscall.unlinkat.error\"],"
			   "\"path\":[\".\"],\"by\":[\"dir:2\",\"comm\"],%s",
			   tail),
		     get_definition(run, "a"));
	EXPECT_STREQ(textf("{\"probes\":[\"syscall.*\",\"!syscall.futex\",\"!syscall.read.ok\"],"
			   "\"count-only\":true,%s",
			   tail),
		     get_definition(run, "b"));
	EXPECT_STREQ(run_systally("--version")->out,
		     textf("systally %s\n", get_json_text(SUMMARY(run), "version")));
	EXPECT_MATCHES(id, "^[0-9a-f-]{36}$");
	EXPECT_STREQ(id, get_json_text(SUMMARY(run, "tally=c"), "run"));

	long long timed = 0;

	for_each_json(bucket, get_json_member(ROW(run, "tally=c"), "time_hist"))
		timed += json_object_get_int64(json_object_array_get_idx(bucket, 1));
	EXPECT_EQ(3, timed);
	EXPECT_NE(0, strcmp(id, get_json_text(SUMMARY(count_command("-- true")), "run")));
}

TEST(csv_has_health_unless_the_file_predates_it, .where = HOST_ONLY)
{
	const char *released =
		run_shell("tee old.csv < $SOURCE/selftests/released/schema-1.csv")->out;

	run_shell(
		"$SYSTALLY -e getppid -b comm --max-rows 1 -f csv -o new.csv -- calls named 1 a b");
	EXPECT_MATCHES(read_text("new.csv"), "\\`seq,[^\n]*,run,recovered,status,health\n");
	EXPECT_MATCHES(read_text("new.csv"), ",total,.*,[0-9a-f-]{36},false,partial,overflowed:1$");

	run_shell("$SYSTALLY -e getppid -b file -f csv -o old.csv -- calls getppids 3");
	EXPECT_EQ(0, strncmp(released, read_text("old.csv"), strlen(released)));
	EXPECT_CONTAINS(read_text("old.csv") + strlen(released), ",total,,3,0,");
	/* Every line has as many fields as the header. */
	EXPECT_STREQ("1\n",
		     run_shell("sed 's/\"[^\"]*\"//g; s/[^,]//g' old.csv | uniq | wc -l")->out);
}

TEST(a_released_config_appends_to_a_released_json_log, .where = HOST_ONLY)
{
	const char *released = run_shell("tee log < $SOURCE/selftests/released/schema-1.json")->out;
	struct run *run = run_shell("$SYSTALLY -c $SOURCE/selftests/released/example.conf -f json "
				    "-o log -- calls getppids 3 && cp log ${JSON##* }");

	EXPECT_EQ(0, strncmp(released, read_text("log"), strlen(released)));
	EXPECT_EQ(3, CALLS(run, "tally=all_calls", "syscall=getppid"));
}
