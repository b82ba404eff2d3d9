// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Scopes on NFS and in case-insensitive directories. One run has a tally for each case. */
#include "scopes_filesystems.h"

static void stat_repeatedly(const char *path, int count)
{
	for (int i = 0; i < count; i++)
		OK(stat_path(path));
}

static void create_file_in(const char *directory)
{
	touch(textf("%s/f", make_directory(directory)));
}

/* Reconfiguring a filesystem empties its dcache. The next lookup then decides each name's case. */
static void evict_dentries(const char *mount_point)
{
	OK(mount(NULL, mount_point, NULL, MS_REMOUNT, NULL));
}

FIXTURE(unusual)
{
	const char *server;
};

FIXTURE_VARIANT(unusual)
{
	const char *keys;
};

/* Without a path key, the namei hooks work with no entry hook. */
FIXTURE_VARIANT_ADD(unusual, bare, .where = GUEST_ONLY){ "none" };
FIXTURE_VARIANT_ADD(unusual, named, .where = GUEST_ONLY){ "file" };

FIXTURE_SETUP(unusual)
{
	create_casefold_directory("ci");
	create_file_in("ci/folded/Typed/Sub");
	create_file_in("ci/folded/Évité");
	create_file_in("ci/folded/Other");
	evict_dentries("ci");
	self->server = start_nfs_server("server");
	create_file_in("server/a/S");
	create_file_in("server/b/S");
	mount_nfs("3", textf("%s/a", self->server), "a3");
	mount_nfs("3", textf("%s/b", self->server), "b3");
	mount_nfs("4.2", "/a", "a4");
	mount_nfs("4.2", "/b", "b4");
}

static void use_nfs_exports(const char *server)
{
	stat_repeatedly("a3/S/f", 10);
	stat_repeatedly("b3/S/f", 100);
	stat_repeatedly("a4/S/f", 10);
	stat_repeatedly("b4/S/f", 100);
	stat_path("a3/S/missing");
	stat_path("b3/S/missing");
	/* This lookup gives the root of a3 a parent and a name. */
	mount_nfs("3", server, "parent");
	OK(stat_path("parent/a"));
	stat_repeatedly("a3/S/f", 5);
	stat_repeatedly("parent/a/S/f", 2);
	stat_repeatedly("parent/b/S/f", 100);
}

TEST_F(unusual, a_scope_has_exactly_its_own_calls)
{
	static const char *const scopes[][2] = {
		{ "ascii", "path = ci/folded/tYPED/sUB" },
		{ "unicode", "path = ci/folded/éVITÉ" },
		{ "path3", "path = a3/S" },
		{ "fs3", "fs = a3" },
		{ "path4", "path = a4/S" },
		{ "fs4", "fs = a4" },
	};
	bool is_named = !strcmp(variant->keys, "file");
	char *config = "";
	struct run *run;

	for (size_t i = 0; i < ARRAY_SIZE(scopes); i++)
		config = textf("%stally %s = syscall.newfstatat { %s; by = %s; count-only }\n",
			       config, scopes[i][0], scopes[i][1], variant->keys);
	write_text("conf", config);
	run = count_start("-c conf");

	stat_repeatedly("ci/folded/Typed/Sub/f", 10);
	evict_dentries("ci");
	stat_repeatedly("ci/folded/TYPED/sub/F", 10);
	stat_path("ci/folded/typed/SUB/missing");
	stat_repeatedly("ci/folded/ÉVITé/f", 10);
	stat_repeatedly("ci/folded/OTHER/f", 100);
	use_nfs_exports(self->server);
	count_stop(run);

	EXPECT_EQ(21, TOTAL(run, "calls", "tally=ascii"));
	EXPECT_EQ(10, TOTAL(run, "calls", "tally=unicode"));
	EXPECT_TRUE(IS_COMPLETE(run));
	EXPECT_EQ(18, TOTAL(run, "calls", "tally=path3"));
	EXPECT_EQ(19, TOTAL(run, "calls", "tally=fs3"));
	EXPECT_EQ(10, TOTAL(run, "calls", "tally=path4"));
	EXPECT_EQ(10, TOTAL(run, "calls", "tally=fs4"));
	if (is_named)
		EXPECT_EQ(17, CALLS(run, "tally=path3", "file~/a3/S/f$"));
	/* An NFSv4 client needs its server in order to unmount. */
	OK(umount("a4"));
	OK(umount("b4"));
	stop_nfs_server();
}
