/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where a scope's argument leads. Only this file touches the filesystems that are counted. */
#pragma once

#include "reader/session.h"

struct scope_link {
	char *path;
	__u64 identity; /* of the symlink that was last seen there, or 0 */
};

/* Paths are as in mounts.h. */
struct scope_location {
	char *path; /* with no symlink, but for a leading /proc/PID/root */
	pid_t pid;  /* that PID, if it is in another mount namespace; else 0 */
	bool is_subvolume;
	struct scope_link *links; /* the symlinks on the way */
	size_t link_count;
};

/* Resolves the absolute @path. Returns -errno without reporting it; free @location either way. */
int resolve_location(const char *path, struct scope_location *location);
void free_location(struct scope_location *location);

/* resolve_location() in another thread, since the filesystem may hang. */
struct location_job;

struct location_job *start_location_job(const char *path);

/* Waits briefly. If @job has ended, frees it, sets @location and *@error, and returns true. */
bool finish_location_job(struct location_job *job, struct scope_location *location, int *error);
void abandon_location_job(struct location_job *job);
