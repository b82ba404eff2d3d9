/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The names of containers and pods, from the files that their runtimes leave on disk. */
#pragma once

#include "sources/cgroup/cgroup_path.h"

/* Each is NULL if it was not found. The caller frees them. */
struct owner_names {
	char *container;
	char *pod;
};

/* Podman lists all its containers in one file, so a series of lookups shares what was parsed. */
struct runtime_files {
	GHashTable *podman_lists; /* from a path to its json_object; or NULL */
};

/* Fills in the members of @names that are NULL and that @owner has an id for, where it can. */
void find_owner_names(struct runtime_files *files, const struct cgroup_owner *owner,
		      struct owner_names *names);

/* Ends a series of lookups. */
void release_runtime_files(struct runtime_files *files);
