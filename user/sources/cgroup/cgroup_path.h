/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the path of a cgroup says about its owner. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/common.h"

#define CONTAINER_ID_LENGTH 64
#define SHORT_ID_LENGTH	    12
#define POD_UID_LENGTH	    36

/* A member that the path lacks is empty. Whatever is inside a container belongs to that. */
struct cgroup_owner {
	char unit[NAME_MAX + 1];
	char container_id[CONTAINER_ID_LENGTH + 1];
	char pod_uid[POD_UID_LENGTH + 1];
	uid_t user; /* of the user-UID.slice that holds it, where rootless runtimes run; or 0 */
};

void parse_cgroup_path(struct cgroup_owner *owner, const char *path, size_t size);
