// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Scopes in other namespaces or behind symlinks, and paths that change during a call. */
#include <pthread.h>
#include <sched.h>

#include "scopes.h"

static struct run *count_own_calls(const char *options)
{
	return count_start("--count-only -p %d --no-children %s", getpid(), options);
}

static void stat_repeatedly(const char *path, int count)
{
	for (int i = 0; i < count; i++)
		stat_path(path);
}

static void repoint_symlink(const char *path, const char *target)
{
	OK(symlink(target, "new_link"));
	OK(rename("new_link", path));
}

static void run_container(void *unused)
{
	OK(unshare(CLONE_NEWNS));
	OK(mount("tmpfs", "data", "tmpfs", 0, NULL));
	OK(mount("tmpfs", make_directory("data/S/nested"), "tmpfs", 0, NULL));
	OK(symlink(make_directory("data/S"), "data/absolute"));
	child_pause();
	stat_repeatedly("data/S/f", 10);
	stat_repeatedly("data/S/nested/f", 3);
	stat_repeatedly("data/outside", 5);
	child_pause();
}

TEST(a_scope_can_be_a_containers_directory, .where = HOST_ONLY)
{
	const char *data = make_directory("data");
	pid_t container = child_start(run_container, NULL);
	const char *root = textf("/proc/%d/root%s", container, data);
	struct run *run;

	make_directory("data/S");
	child_resume(container);
	write_text("conf", textf("tally path = stat { path = %1$s/absolute; by = file }\n"
				 "tally fs = stat { fs = %1$s }\n",
				 root));
	run = count_start("-c conf -p %d", getpid());
	stat_repeatedly("data/S/f", 100);
	child_resume(container);
	count_flush(run);
	run_wait_for_summaries(run, 2);
	EXPECT_EQ(10, CALLS(run, "tally=path", textf("file=%s/S/f", root)));
	EXPECT_EQ(3, CALLS(run, "tally=path", textf("file=%s/S/nested/f", root)));
	EXPECT_EQ(13, TOTAL(run, "calls", "tally=path"));
	EXPECT_EQ(15, TOTAL(run, "calls", "tally=fs"));
	EXPECT_TRUE(IS_COMPLETE(run));

	EXPECT_CONTAINS(run_systally("--path /proc/%d/cwd/data -- true", container)->err,
			"is in another mount namespace");
	child_resume(container);
	count_stop(run);
	EXPECT_EQ(1, HEALTH(run, "scope_missing", "tally=path", "final=true"));
}

/* Returns whether the summary that is under way, or the next, reports a missing scope. */
static bool flush_missing_scope(struct run *run)
{
	long long count = 0;

	for (int i = 0; i < 2; i++) {
		count_flush(run);
		count += get_json_number(SUMMARY(run), "health.scope_missing");
	}
	return count;
}

TEST(a_scope_follows_a_symlink_that_is_repointed, .where = HOST_ONLY)
{
	const char *first = make_directory("releases/1"), *second = make_directory("releases/2");
	struct run *run;

	OK(symlink("releases/1", "current"));
	run = count_own_calls("-e syscall.newfstatat --path current -b dir");
	stat_repeatedly("current/f", 10);
	EXPECT_FALSE(flush_missing_scope(run));

	repoint_symlink("current", "releases/2");
	EXPECT_TRUE(flush_missing_scope(run));
	stat_repeatedly("current/f", 1000);
	stat_repeatedly("releases/1/f", 7);
	EXPECT_FALSE(flush_missing_scope(run));

	repoint_symlink("current", "releases/1");
	repoint_symlink("current", "releases/2");
	EXPECT_TRUE(flush_missing_scope(run));
	count_stop(run);
	EXPECT_EQ(10, CALLS(run, textf("dir=%s", first)));
	EXPECT_EQ(1000, CALLS(run, textf("dir=%s", second)));
}

TEST(a_mount_that_is_carried_through_a_scope_is_reported, .where = HOST_ONLY)
{
	struct run *run;

	OK(chdir(mount_filesystem("ext4", "ext4")));
	make_directory("S");
	make_directory("plain");
	mount_filesystem("tmpfs", "out/nested");
	run = count_own_calls("-e syscall.newfstatat --path S");
	OK(rename("plain", "S/plain"));
	EXPECT_FALSE(flush_missing_scope(run));
	OK(rename("out", "S/in"));
	stat_repeatedly("S/in/nested/f", 1000);
	OK(rename("S/in", "out"));
	EXPECT_TRUE(flush_missing_scope(run));
}

#define RACING_CALLS 200000

struct race {
	void (*change)(bool is_into_scope);
	bool is_over;
};

static void *change_until_over(void *context)
{
	struct race *race = context;

	for (int i = 0; !__atomic_load_n(&race->is_over, __ATOMIC_RELAXED); i++) {
		race->change(i % 2);
		usleep(100);
	}
	return NULL;
}

/* Only S has a file "f", so a call is in scope exactly if it succeeds. */
static void expect_race_is_reported(void (*change)(bool), const char *path)
{
	struct race race = { change };
	long long successes = 0, wrong;
	pthread_t thread;
	struct run *run;

	touch(textf("%s/f", make_directory("S")));
	make_directory("out");
	run = count_start("-e syscall.faccessat --count-only -p %d --path S", getpid());
	change(false);
	access_path(path);
	ASSERT_EQ(0, pthread_create(&thread, NULL, change_until_over, &race));
	for (int i = 0; i < RACING_CALLS; i++)
		successes += !access_path(path);
	__atomic_store_n(&race.is_over, true, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);
	count_stop(run);

	wrong = TOTAL(run, "errors") + successes - (TOTAL(run, "calls") - TOTAL(run, "errors"));
	printf("%lld wrong, %lld reported\n", wrong, HEALTH(run, "located_by_name"));
	EXPECT_GT(successes, 0);
	EXPECT_LE(wrong, HEALTH(run, "located_by_name"));
	EXPECT_LT(HEALTH(run, "located_by_name"), RACING_CALLS / 4);
}

static void swap_symlink(bool is_into_scope)
{
	repoint_symlink("link", is_into_scope ? "S" : "out");
}

TEST(a_race_with_a_swapped_symlink_is_reported, .where = HOST_ONLY)
{
	OK(chdir(mount_filesystem("tmpfs", "tmpfs")));
	expect_race_is_reported(swap_symlink, "link/f");
}

static void change_directory(bool is_into_scope)
{
	static int fds[2];

	if (!fds[0]) {
		fds[0] = OK(open("out", O_PATH));
		fds[1] = OK(open("S", O_PATH));
	}
	OK(fchdir(fds[is_into_scope]));
}

TEST(a_race_with_another_threads_chdir_is_reported, .where = HOST_ONLY)
{
	expect_race_is_reported(change_directory, "f");
}

static void *wait_for_cancellation(void *unused)
{
	pause();
	return NULL;
}

TEST(a_threads_own_changes_are_no_race, .where = HOST_ONLY)
{
	pthread_t thread;
	struct run *run;

	touch(textf("%s/f", make_directory("S")));
	ASSERT_EQ(0, pthread_create(&thread, NULL, wait_for_cancellation, NULL));
	run = count_own_calls("-e syscall.faccessat --path S");
	OK(symlink("S", "link"));
	OK(access_path("link/f"));
	OK(chdir("S"));
	OK(access_path("f"));
	count_stop(run);
	EXPECT_EQ(2, TOTAL(run, "calls"));
	EXPECT_TRUE(IS_COMPLETE(run));
}

TEST(without_the_dentry_table_paths_are_matched_as_text, .where = HOST_ONLY)
{
	struct run *run;

	EXPECT_MATCHES(run_systally("--check")->out, "^dentry table +ok ");
	select_resolve_method(FUNCTION_HOOKS ",dentry-table");
	EXPECT_MATCHES(run_systally("--check")->out, "^dentry table +no ");
	make_directory("S");
	run = count_own_calls("-e syscall.faccessat --path S");
	access_path("S/missing");
	access_path("elsewhere");
	count_stop(run);
	EXPECT_CONTAINS(run->err, "cannot verify the kernel's dentry hash table");
	EXPECT_EQ(1, TOTAL(run, "calls"));
	EXPECT_EQ(2, HEALTH(run, "located_by_name"));
	EXPECT_EQ(0, HEALTH(run, "scope_missing"));
}
