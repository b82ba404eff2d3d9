// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Directories with many cached names, of which the oldest are the ones that matter. */
#include "scopes.h"

#define NR_ENTRIES 10000

static void fill_directory(void)
{
	for (int name = 0; name < NR_ENTRIES; name++)
		touch(textf("large/%d", name));
}

static void require_exact_stat(void)
{
	struct resolve_support support = select_resolve_method("");

	if (!support.has_namei_hooks && !support.has_stat_dentry)
		SKIP("this needs function hooks, or Linux 6.13");
}

static void stat_through_large_directories(void *unused)
{
	for (size_t i = 0; i < NR_FILESYSTEMS - 1; i++) {
		OK(stat_path(textf("%s/large/directory/link", filesystems[i])));
		OK(stat_path(textf("%s/large/link", filesystems[i])));
		OK(stat_at(AT_FDCWD, textf("%s/large/link", filesystems[i]), AT_SYMLINK_NOFOLLOW));
	}
}

TEST(a_stat_is_exact_through_large_directories, .where = HOST_ONLY, .may_skip = true)
{
	char *scopes = "";
	struct run *run;

	require_exact_stat();
	for (size_t i = 0; i < NR_FILESYSTEMS - 1; i++) {
		OK(chdir(mount_filesystem(filesystems[i], filesystems[i])));
		make_directory("large/directory");
		touch(textf("%s/f", make_directory("S")));
		OK(symlink("../../S/f", "large/directory/link"));
		OK(symlink("directory/link", "large/link"));
		fill_directory();
		OK(chdir(get_scratch_directory()));
		scopes = textf("%s --path %s/S", scopes, filesystems[i]);
	}
	for (int named = 0; named < 2; named++) {
		run = count_function(stat_through_large_directories, NULL, "-e stat %s -b scope%s",
				     scopes, named ? ",file" : "");
		for (size_t i = 0; i < NR_FILESYSTEMS - 1; i++)
			EXPECT_EQ(2, CALLS(run, textf("scope=%s/S", filesystems[i])));
		EXPECT_TRUE(IS_COMPLETE(run));
	}
}

static void stat_both_links(void *unused)
{
	OK(stat_path("large/in/f"));
	OK(stat_path("large/in/f"));
	OK(stat_path("large/out/f"));
}

TEST(hard_links_are_distinguished_below_a_large_directory, .where = HOST_ONLY, .may_skip = true)
{
	struct run *run;

	require_exact_stat();
	OK(chdir(mount_filesystem("ext4", "ext4")));
	touch(textf("%s/f", make_directory("large/in")));
	OK(link("large/in/f", textf("%s/f", make_directory("large/out"))));
	fill_directory();
	run = count_function(stat_both_links, NULL, "-e stat --path large/in");
	EXPECT_EQ(2, TOTAL(run, "calls"));
	EXPECT_TRUE(IS_COMPLETE(run));
}

static void stat_links_through_large_directories(void *unused)
{
	for (size_t i = 0; i < NR_FILESYSTEMS - 1; i++) {
		OK(stat_path(textf("%s/large/to_in", filesystems[i])));
		OK(stat_path(textf("%s/large/to_in", filesystems[i])));
		OK(stat_path(textf("%s/large/to_out", filesystems[i])));
	}
}

/* No walk finds these symlinks, so the stat tracepoint must identify the hard link. */
TEST(hard_links_are_distinguished_behind_old_symlinks, .where = HOST_ONLY, .may_skip = true)
{
	const char *roots[NR_FILESYSTEMS];
	char *scopes = "";
	struct run *run;

	require_exact_stat();
	for (size_t i = 0; i < NR_FILESYSTEMS - 1; i++) {
		roots[i] = mount_filesystem(filesystems[i], filesystems[i]);
		OK(chdir(roots[i]));
		touch(textf("%s/f", make_directory("S")));
		OK(link("S/f", "out"));
		OK(link("S/f", "S/twin"));
		OK(symlink("../S/f", textf("%s/to_in", make_directory("large"))));
		OK(symlink("../out", "large/to_out"));
		fill_directory();
		OK(chdir(get_scratch_directory()));
		scopes = textf("%s --path %s/S", scopes, filesystems[i]);
	}
	run = count_function(stat_links_through_large_directories, NULL, "-e stat %s -b file",
			     scopes);
	for (size_t i = 0; i < NR_FILESYSTEMS - 1; i++)
		EXPECT_EQ(2, CALLS(run, textf("file=%s/S/f", roots[i])));
	EXPECT_EQ(2 * (NR_FILESYSTEMS - 1), TOTAL(run, "calls"));
	EXPECT_TRUE(IS_COMPLETE(run));

	run = count_function(stat_links_through_large_directories, NULL, "-e stat %s --count-only",
			     scopes);
	EXPECT_EQ(2 * (NR_FILESYSTEMS - 1), TOTAL(run, "calls"));
	EXPECT_TRUE(IS_COMPLETE(run));
}

TEST(a_program_is_resolved_below_a_large_directory, .where = HOST_ONLY)
{
	struct run *run;

	OK(chdir(mount_filesystem("ext4", "ext4")));
	make_directory("large/in");
	ASSERT_EQ(0, run_shell("cp /bin/true large/in")->status);
	fill_directory();
	run = count_command("-e execve --path large/in -- large/in/true");
	EXPECT_EQ(1, TOTAL(run, "calls"));
	EXPECT_TRUE(IS_COMPLETE(run));
}

#define HUGE_ENTRY_COUNT 60000
#define REPEAT_COUNT	 200

static const char *const huge_filesystems[] = { "tmpfs", "xfs" };

/* The stat tracepoint reports none of these. */
static void look_up_old_and_missing_names(void *unused)
{
	struct statx status;

	for (size_t i = 0; i < ARRAY_SIZE(huge_filesystems); i++) {
		int fd = OK(open(huge_filesystems[i], O_PATH));

		for (int repeat = 0; repeat < REPEAT_COUNT; repeat++) {
			stat_at(fd, textf("S/missing%d", repeat), 0);
			stat_at(fd, "S/old/missing", 0);
			stat_at(fd, "S/outward", 0);
			OK(statx(fd, "S/link", 0, STATX_SIZE, &status));
		}
	}
}

TEST(lookups_are_exact_in_a_huge_directory, .where = HOST_ONLY, .timeout_seconds = 90)
{
	struct run *run;

	for (size_t i = 0; i < ARRAY_SIZE(huge_filesystems); i++) {
		OK(chdir(mount_filesystem(huge_filesystems[i], huge_filesystems[i])));
		touch(textf("%s/f", make_directory("S/old")));
		OK(symlink("old/f", "S/link"));
		OK(symlink("../nothing", "S/outward"));
		for (int name = 0; name < HUGE_ENTRY_COUNT; name++)
			OK(link("S/old/f", textf("S/%d", name)));
		OK(chdir(get_scratch_directory()));
	}
	run = count_function(look_up_old_and_missing_names, NULL,
			     "-e stat --count-only --path tmpfs/S --path xfs/S -b scope,errno");
	for (size_t i = 0; i < ARRAY_SIZE(huge_filesystems); i++) {
		const char *scope = textf("scope=%s/S", huge_filesystems[i]);

		EXPECT_EQ(2 * REPEAT_COUNT, CALLS(run, scope, "errno=ENOENT"));
		EXPECT_EQ(REPEAT_COUNT, CALLS(run, scope, "errno=null"));
	}
	EXPECT_TRUE(IS_COMPLETE(run));
}

/* With no task filter, this takes the count-only fast path and its directory cache. */
TEST(failures_are_counted_on_the_count_only_fast_path, .where = HOST_ONLY)
{
	struct run *run;

	OK(chdir(mount_filesystem("ext4", "ext4")));
	touch(textf("%s/f", make_directory("S/a")));
	make_directory("out/a");
	OK(symlink("../../out/nothing", "S/a/outward"));
	run = count_start("-e syscall.newfstatat --count-only --path S");
	for (int repeat = 0; repeat < REPEAT_COUNT; repeat++) {
		OK(stat_path("S/a/f"));
		stat_path("S/a/missing");
		stat_path("S/a/outward");
		stat_path("out/a/missing");
	}
	OK(rename("S/a", "out/b"));
	OK(symlink("../out/b", "S/a"));
	stat_path("S/a/missing");
	count_stop(run);
	EXPECT_EQ(2 * REPEAT_COUNT, TOTAL(run, "calls"));
	EXPECT_EQ(REPEAT_COUNT, TOTAL(run, "errors"));
}
