// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What is in a scope, on each filesystem. One run covers them all, with a file for each case. */
#include <limits.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "scopes.h"

#define REPEATS 100
#define LEVELS	256

/* S/deep/d/d/.../f, and S/long/xxx.../f of about 4,000 bytes. Relative to the filesystem's root. */
static char deep_path[PATH_MAX] = "S/deep", long_path[PATH_MAX] = "S/long";

static void stat_family(void)
{
	int fd = OK(open("S/family", O_RDONLY));
	struct statx extended;
	struct stat status;

	for (int i = 0; i < REPEATS; i++) {
#ifdef SYS_stat
		OK(syscall(SYS_stat, "S/family", &status));
		OK(syscall(SYS_lstat, "S/family", &status));
#else
		OK(stat_path("S/family"));
		OK(stat_at(AT_FDCWD, "S/family", AT_SYMLINK_NOFOLLOW));
#endif
		OK(syscall(SYS_fstat, fd, &status));
		OK(stat_path("S/family"));
		OK(statx(AT_FDCWD, "S/family", 0, STATX_BASIC_STATS, &extended));
	}
}

static void stat_by_equivalent_paths(const char *root)
{
	OK(stat_path(textf("%s/S/f", root)));
	OK(stat_path("S/f"));
	OK(stat_at(OK(open("S", O_PATH)), "f", 0));
	OK(stat_at(OK(open("S/f", O_PATH)), "", AT_EMPTY_PATH));
	OK(stat_path("S2/f"));
	OK(stat_path("S/../out"));
}

/* The path is in the page cache, but not yet in this process's page tables. */
static void stat_path_in_unmapped_page(void)
{
	OK(stat_path(OK(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, OK(open("path", O_RDONLY)), 0))));
}

/* In this mount namespace S is mounted at another path, and its own path is covered. */
static void stat_in_container(void)
{
	if (OK(fork())) {
		OK(wait(NULL));
		return;
	}
	OK(unshare(CLONE_NEWNS));
	OK(mount("S", "jail/data", NULL, MS_BIND, NULL));
	OK(mount("S2", "S", NULL, MS_BIND, NULL));
	OK(stat_path("S/f"));
	OK(chroot("jail"));
	OK(stat_path("/../data/contained"));
	_exit(0);
}

static void run_cases(void *roots)
{
	for (size_t i = 0; i < NR_FILESYSTEMS; i++) {
		const char *root = ((const char **)roots)[i];

		OK(chdir(root));
		stat_family();
		stat_by_equivalent_paths(root);
		stat_path_in_unmapped_page();
		stat_in_container();
		OK(stat_path(deep_path));
		OK(stat_path(long_path));
		OK(stat_path("S/sub/mounted"));
		OK(stat_path("bind/bound"));
		OK(stat_path("S/hard"));
		OK(stat_path("hard"));
		stat_path("S/missing/../on//and/on/");
		stat_path("missing/../S/f");
		OK(stat_at(AT_FDCWD, "inward", AT_SYMLINK_NOFOLLOW));
		OK(stat_at(AT_FDCWD, "S/outward", AT_SYMLINK_NOFOLLOW));
	}
	child_pause();
	for (size_t i = 0; i < NR_FILESYSTEMS; i++) {
		OK(chdir(((const char **)roots)[i]));
		OK(stat_path("inward"));
		OK(stat_path("S/outward"));
	}
}

static void create_tree(const char *root)
{
	static const char *const directories[] = { "S/deep", "S/long", "S2", "bind", "jail/data" };
	static const char *const files[] = { "S/family",    "S/f",	    "S2/f",   "out",
					     "S/paged",	    "S/bound",	    "S/hard", "S/linked",
					     "S/contained", "S/sub/mounted" };

	OK(chdir(root));
	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		make_directory(directories[i]);
	mount_filesystem("tmpfs", "S/sub");
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		touch(files[i]);
	OK(mount("S", "bind", NULL, MS_BIND, NULL));
	OK(symlink("S/linked", "inward"));
	OK(symlink("../out", "S/outward"));
	OK(link("S/hard", "hard"));
	write_text("path", "S/paged");

	strcpy(deep_path, "S/deep");
	for (int i = 0; i < LEVELS; i++)
		OK(mkdir(strcat(deep_path, "/d"), 0755));
	touch(strcat(deep_path, "/f"));
	strcpy(long_path, "S/long");
	while (strlen(long_path) < 3990)
		OK(mkdir(strcat(long_path,
				textf("/%0*d", strlen(long_path) < 3800 ? NAME_MAX : 150, 0)),
			 0755));
	touch(strcat(long_path, "/f"));
	OK(chdir(get_scratch_directory()));
}

FIXTURE(all_filesystems)
{
	const char *roots[NR_FILESYSTEMS];
	struct resolve_support support;
};

RESOLVE_METHOD_VARIANTS(all_filesystems);

FIXTURE_SETUP(all_filesystems)
{
	char *paths = "", *mounts = "";

	self->support = select_resolve_method(variant->disabled);
	for (size_t i = 0; i < NR_FILESYSTEMS; i++) {
		self->roots[i] = mount_filesystem(filesystems[i], filesystems[i]);
		create_tree(self->roots[i]);
		paths = textf("%s path = %s/S;", paths, filesystems[i]);
		mounts = textf("%s fs = %s;", mounts, filesystems[i]);
	}
	/* Path keys need a lookup, which a plain count can skip, so both are tested. */
	write_text("named", textf("tally path = stat { %s by = scope,file; count-only }\n"
				  "tally fs = stat { %s by = scope,file,fs }\n",
				  paths, mounts));
	write_text("bare", textf("tally path = stat { %s by = scope; count-only }\n"
				 "tally fs = stat { %s by = scope; count-only }\n",
				 paths, mounts));
}

/* The second summary has only the calls that follow a symlink. */
static struct run *count_cases(const char *const *roots, const char *config)
{
	pid_t child = child_start(run_cases, (void *)roots);
	struct run *run = count_start("-c %s -p %d", config, child);

	child_resume(child);
	count_flush(run);
	child_resume(child);
	ASSERT_EQ(0, run_wait(run));
	return run;
}

struct expected_file {
	const char *file;
	int in_path, in_fs;
};

static const struct expected_file expected_files[] = {
	{ "S/family", 5 * REPEATS, 5 * REPEATS },
	{ "S/f", 4, 4 },
	{ "S2/f", 0, 2 },
	{ "out", 0, 1 },
	{ "S/paged", 1, 1 },
	{ "S/contained", 1, 1 },
	{ deep_path, 1, 1 },
	{ long_path, 1, 1 },
	{ "S/sub/mounted", 1, 0 },
	{ "S/bound", 1, 0 },
	{ "bind/bound", 0, 1 },
	{ "S/hard", 1, 1 },
	{ "hard", 0, 1 },
	{ "S/missing/../on/and/on", 1, 1 },
	{ "missing/../S/f", 0, 1 },
	{ "inward", 0, 1 },
	{ "S/outward", 1, 1 },
};

static void expect_files(const struct run *run, const char *root, const char *type, bool named)
{
	const char *path = textf("scope=%s/S", type), *fs = textf("scope=%s", type);
	long long in_path = 0, in_fs = 0;

	printf("on %s\n", type);
	for (size_t i = 0; i < ARRAY_SIZE(expected_files); i++) {
		const char *file = textf("file=%s/%s", root, expected_files[i].file);

		in_path += expected_files[i].in_path;
		in_fs += expected_files[i].in_fs;
		if (named && (!EXPECT_EQ(expected_files[i].in_path,
					 CALLS(run, "final=false", "tally=path", file)) ||
			      !EXPECT_EQ(expected_files[i].in_fs,
					 CALLS(run, "final=false", "tally=fs", file))))
			printf("for %.80s\n", expected_files[i].file);
	}
	EXPECT_EQ(in_path, CALLS(run, "final=false", "tally=path", path));
	EXPECT_EQ(in_fs, CALLS(run, "final=false", "tally=fs", fs));
	if (named)
		EXPECT_EQ(in_fs - 1, CALLS(run, "final=false", "tally=fs", textf("fs=%s", root)));
}

static void expect_cases(const struct all_filesystems_fixture *self, bool named)
{
	const struct run *run = count_cases(self->roots, named ? "named" : "bare");
	bool exact = self->support.has_namei_hooks || self->support.has_stat_dentry;

	EXPECT_TRUE(IS_COMPLETE(run, "final=false"));
	for (size_t i = 0; i < NR_FILESYSTEMS; i++) {
		expect_files(run, self->roots[i], filesystems[i], named);
		if (i >= NR_READABLE_LINK_FILESYSTEMS && !IS_COMPLETE(run, "final=true") &&
		    (!exact || !strcmp(filesystems[i], "overlay")))
			continue;
		EXPECT_EQ(1, CALLS(run, "final=true", "tally=path",
				   textf("scope=%s/S", filesystems[i])));
		if (named)
			EXPECT_EQ(1, CALLS(run, "final=true", "tally=path",
					   textf("file=%s/S/linked", self->roots[i])));
	}
	/* overlayfs has no stat tracepoint, and where it is a module its symlinks cannot be read.
	 */
	if (exact)
		EXPECT_LE(HEALTH(run, "located_by_name", "tally=path"),
			  self->support.has_namei_hooks ? 0 : 2);
}

TEST_F(all_filesystems, a_call_is_in_scope_if_its_object_is)
{
	expect_cases(self, true);
	if (!is_in_guest())
		expect_cases(self, false);
}
