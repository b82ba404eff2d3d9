// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The harness's own support code, on which the other tests' answers depend. */
#include <sys/vfs.h>

#include <linux/magic.h>

#include "harness.h"

FIXTURE(filesystem)
{
	const char *root;
};

FIXTURE_VARIANT(filesystem)
{
	const char *type;
	unsigned int magic;
};

FIXTURE_VARIANT_ADD(filesystem, ext4){ "ext4", EXT4_SUPER_MAGIC };
FIXTURE_VARIANT_ADD(filesystem, xfs){ "xfs", XFS_SUPER_MAGIC };
FIXTURE_VARIANT_ADD(filesystem, btrfs){ "btrfs", BTRFS_SUPER_MAGIC };
FIXTURE_VARIANT_ADD(filesystem, tmpfs){ "tmpfs", TMPFS_MAGIC };
FIXTURE_VARIANT_ADD(filesystem, overlay){ "overlay", OVERLAYFS_SUPER_MAGIC };

FIXTURE_SETUP(filesystem)
{
	self->root = mount_filesystem(variant->type, "a/mount");
}

TEST_F(filesystem, is_of_the_type_asked_for)
{
	struct statfs status;

	OK(statfs(self->root, &status));
	EXPECT_EQ(variant->magic, status.f_type);
	write_text("a/mount/file", "text");
	EXPECT_STREQ("text", run_shell("cat %s/file", self->root)->out);
}

TEST(a_cgroup_has_the_path_that_the_kernel_shows)
{
	struct test_cgroup cgroup = create_cgroup("a/b");

	enter_cgroup(cgroup, 0);
	EXPECT_MATCHES(read_text("/proc/self/cgroup"), textf("^0::%s$", cgroup.path));
}

TEST(queries_add_up_what_matches, .where = NO_BPF)
{
	write_text("lines", "{'tally':'a','other':{'calls':4},'total':{'calls':7},'rows':["
			    "{'key':{'pid':1,'errno':null},'calls':1},"
			    "{'key':{'pid':1,'errno':'EIO'},'calls':2}]}\n"
			    "{'tally':'b','other':{'calls':0},'total':{'calls':8},'rows':["
			    "{'key':{'pid':1},'calls':8}]}\n");

	struct run *run = run_shell("tr \\' '\"' < lines > ${JSON##* }");

	EXPECT_EQ(11, CALLS(run));
	EXPECT_EQ(3, NR_ROWS(run, "pid=1"));
	EXPECT_EQ(0, CALLS(run, "pid=2"));
	EXPECT_EQ(1, CALLS(run, "tally=a", "errno=null"));
	EXPECT_EQ(2, get_json_number(ROW(run, "tally=a", "errno~^E"), "calls"));
	EXPECT_EQ(15, TOTAL(run, "calls"));
	EXPECT_EQ(4, OTHER(run, "calls", "tally=a"));
	EXPECT_STREQ("null", get_json_text(SUMMARY(run, "tally=a"), "rows.0.key.errno"));
}
