// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The built-in aliases, checked against the syscall table and the manual. */
#include "base/text.h"
#include "cli/options.h"
#include "language/plans.h"

/* All but "syscall", which has every one. */
static char *list_aliases(void)
{
	return run_shell("$SYSTALLY --list | grep -v -e '[.]' -e '^syscall$'")->out;
}

static const __u8 *get_alias_outcomes(const char *alias)
{
	return parse_test_plan(textf("-e %s", alias))->tallies[0].outcomes;
}

TEST(every_point_is_in_an_alias, .where = NO_BPF)
{
	bool covered[NR_POINTS] = {};

	for (char *rest = list_aliases(), *alias; (alias = strtok_r(NULL, "\n", &rest));) {
		const __u8 *outcomes = get_alias_outcomes(alias);

		for (enum probe_point point = 0; point < NR_POINTS; point++)
			covered[point] |= outcomes[point];
	}
	for (enum probe_point point = 0; point < NR_POINTS; point++)
		if (probe_points[point].name && !covered[point])
			test_report_failure(__FILE__, __LINE__, "add %s to builtin.conf",
					    probe_points[point].name);
}

TEST(file_is_what_takes_a_path_or_a_descriptor, .where = NO_BPF)
{
	const __u8 *file = get_alias_outcomes("file"), *opens = get_alias_outcomes("open");

	for (enum probe_point point = 0; point < NR_POINTS; point++) {
		const struct syscall_traits *traits = &probe_points[point].traits;
		bool belongs =
			probe_points[point].source == SOURCE_SYSCALL &&
			(traits->file.lookup_mode || traits->from.lookup_mode || opens[point]);

		if (belongs != !!file[point])
			test_report_failure(__FILE__, __LINE__, "%s is %s the alias file",
					    probe_points[point].name,
					    belongs ? "missing from" : "wrongly in");
	}
}

TEST(stat_is_the_family_without_statfs, .where = NO_BPF)
{
	EXPECT_STREQ("default: fstat fstat64 fstatat64 lstat lstat64 newfstatat oldfstat oldlstat "
		     "oldstat stat stat64 statx | syscall",
		     format_test_plan("-e stat"));
}

TEST(the_manual_lists_the_members, .where = NO_BPF)
{
	const char *manual = read_text(SOURCE_DIR "/docs/language.md");

	for (char *rest = list_aliases(), *alias; (alias = strtok_r(NULL, "\n", &rest));) {
		GString *row = g_string_new(NULL);
		const __u8 *outcomes = get_alias_outcomes(alias);

		g_string_append_printf(row, "| `%s` |", alias);
		for (enum probe_point point = 0; point < NR_POINTS; point++)
			if (outcomes[point] && probe_points[point].name)
				g_string_append_printf(row, " `%s`", probe_points[point].name);
		g_string_append(row, " |\n");
		if (!strstr(manual, row->str))
			test_report_failure(__FILE__, __LINE__,
					    "docs/language.md lacks the row\n%s", row->str);
	}
}

TEST(the_manual_lists_the_settings, .where = NO_BPF)
{
	const char *manual = read_text(SOURCE_DIR "/docs/language.md");

	for (enum option_id id = 0; id < NR_OPTIONS; id++)
		if (options[id].traits & (IS_TALLY_SETTING | IS_RUN_SETTING))
			EXPECT_MATCHES(
				manual,
				textf("^[|] %s .*`%s`",
				      options[id].traits & IS_RUN_SETTING ? "Outside" : "In braces",
				      options[id].name));
}

TEST(the_example_config_is_valid, .where = NO_BPF)
{
	EXPECT_EQ(6, parse_test_plan("-c " SOURCE_DIR "/docs/example.conf")->nr_tallies);
}
