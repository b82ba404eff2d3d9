/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Files, filesystems and cgroups that last as long as the test. Any error fails it. */
#pragma once

#include <sys/types.h>

char *read_text(const char *path) __attribute__((returns_nonnull));
void write_text(const char *path, const char *text);

/* As mkdir -p. Returns the absolute path. */
const char *make_directory(const char *path);

/* The path of a new loop device, backed by memory. */
const char *create_loop_device(off_t bytes);

/* The same, holding an empty "ext4", "xfs" or "btrfs". The test may mount and unmount it. */
const char *create_formatted_device(const char *type);

/* Makes @directory, mounts one of those or a "tmpfs" or "overlay" on it, and returns its absolute
 * path. */
const char *mount_filesystem(const char *type, const char *directory);

struct test_cgroup {
	const char *directory; /* under the cgroup2 mount */
	const char *path;      /* as in /proc/PID/cgroup */
};

/* Makes a cgroup. @name is relative to one that belongs to the test, and may have slashes. */
struct test_cgroup create_cgroup(const char *name);

/* A @pid of 0 is the caller. */
void enter_cgroup(struct test_cgroup cgroup, pid_t pid);
