/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the tests of scopes share: the filesystems, and the path resolution methods. */
#pragma once

#include <sys/mount.h>

#include "harness.h"
#include "sources/scope/hooks.h"

/* Those whose symlinks the dcache lookup can always read come first. */
static const char *const filesystems[] = { "ext4", "tmpfs", "xfs", "btrfs", "overlay" };

#define NR_FILESYSTEMS		     ARRAY_SIZE(filesystems)
#define NR_READABLE_LINK_FILESYSTEMS 2

struct resolve_support {
	bool has_namei_hooks;	   /* fentry on the kernel's own lookup */
	bool has_stat_dentry;	   /* otherwise, the stat tracepoint */
	bool has_page_cache_links; /* and symlink targets in the page cache */
};

/* Forces the fallbacks in @disabled, and returns the methods that systally will then use on this
 * kernel. */
static inline struct resolve_support select_resolve_method(const char *disabled)
{
	struct kernel_features kernel = { 0 };
	struct resolve_support support;

	OK(setenv("SYSTALLY_DISABLE", disabled, 1));
	ASSERT_EQ(0, kernel_probe_features(&kernel));
	support.has_namei_hooks = can_use_namei_hooks(&kernel);
	support.has_stat_dentry = !support.has_namei_hooks && has_stat_tracepoint(&kernel);
	support.has_page_cache_links = !support.has_namei_hooks && can_read_page_cache(&kernel);
	kernel_free_btf(&kernel);
	/* The guests are there to run the hooks. */
	ASSERT_TRUE(support.has_namei_hooks || !is_in_guest() || *disabled);
	return support;
}

/* Declares a fixture's variants: this kernel's best method, and the last fallback. */
#define RESOLVE_METHOD_VARIANTS(fixture)                         \
	FIXTURE_VARIANT(fixture)                                 \
	{                                                        \
		const char *disabled;                            \
	};                                                       \
	FIXTURE_VARIANT_ADD(fixture, best){ "" };                \
	FIXTURE_VARIANT_ADD(fixture, probed, .where = HOST_ONLY) \
	{                                                        \
		FUNCTION_HOOKS "," DIRECT_LOADS                  \
	}

static inline void touch(const char *path)
{
	OK(close(OK(open(path, O_WRONLY | O_CREAT, 0644))));
}

/* The C library may use another call for each of these. */
static inline int stat_at(int dirfd, const char *path, int flags)
{
	struct stat status;

	return syscall(SYS_newfstatat, dirfd, path, &status, flags);
}

static inline int stat_path(const char *path)
{
	return stat_at(AT_FDCWD, path, 0);
}

static inline int access_path(const char *path)
{
	return syscall(SYS_faccessat, AT_FDCWD, path, F_OK);
}
