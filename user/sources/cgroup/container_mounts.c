// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Finds the running containers that have mounted the devices in a table's "[0:44]/path" values. */
#include <libmount.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/memory.h"
#include "sources/cgroup/runtime_files.h"
#include "sources/components.h"

typedef struct libmnt_table mount_table_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mount_table_t, mnt_unref_table)

struct mount_search {
	struct summary *summary;
	dev_t *devices;
	size_t device_count;
	GHashTable *visited; /* container ids */
	struct runtime_files files;
};

static bool has_device(mount_table_t *mounts, dev_t device)
{
	return mounts && mnt_table_find_devno(mounts, device, MNT_ITER_FORWARD);
}

static void add_device(struct mount_search *search, const char *value)
{
	char *end;
	unsigned long major = *value == '[' ? strtoul(value + 1, &end, 10) : 0;
	dev_t device;

	if (*value != '[' || *end != ':')
		return;
	device = makedev(major, strtoul(end + 1, NULL, 10));
	for (size_t i = 0; i < search->device_count; i++)
		if (search->devices[i] == device)
			return;
	APPEND(search->devices, search->device_count) = device;
}

static void collect_devices(struct mount_search *search)
{
	const struct summary *summary = search->summary;
	struct key_value values[MAX_ROW_WORDS];

	for (size_t row = 0; row < summary->nr_rows; row++) {
		row_get_values(summary->rows[row], values);
		for (size_t i = 0; i < summary->tally->nr_keys; i++)
			if (keys[summary->tally->keys[i]].traits & BY_PATH &&
			    values[i].type == VALUE_STRING)
				add_device(search, values[i].string);
	}
}

static char *format_container(struct mount_search *search, const struct cgroup_owner *owner)
{
	g_autofree char *id = g_strndup(owner->container_id, SHORT_ID_LENGTH);
	GString *text = g_string_new(NULL);
	struct owner_names names = {};
	g_autofree char *name = NULL;

	find_owner_names(&search->files, owner, &names);
	name = g_strjoin(" of pod ", names.container ?: id, names.pod, NULL);
	append_sanitized_name(text, name, strlen(name));
	free(names.container);
	free(names.pod);
	return g_string_free(text, false);
}

/* Reads the mounts of the process @pid, if it is the first that is seen of some container. */
static void search_process(struct mount_search *search, const char *pid, mount_table_t *own_mounts)
{
	g_autofree char *cgroup_file = g_strconcat("/proc/", pid, "/cgroup", NULL);
	g_autofree char *mount_file = g_strconcat("/proc/", pid, "/mountinfo", NULL);
	g_autoptr(mount_table_t) mounts = NULL;
	struct summary *summary = search->summary;
	g_autofree char *cgroups = NULL;
	struct cgroup_owner owner;
	const char *path;

	if (!g_file_get_contents(cgroup_file, &cgroups, NULL, NULL) ||
	    !(path = strstr(cgroups, "0::/")))
		return;
	parse_cgroup_path(&owner, path, strcspn(path, "\n"));
	if (!*owner.container_id || g_hash_table_contains(search->visited, owner.container_id))
		return;
	mounts = mnt_new_table_from_file(mount_file);
	if (mounts)
		g_hash_table_add(search->visited, g_strdup(owner.container_id));
	for (size_t i = 0; i < search->device_count; i++) {
		dev_t device = search->devices[i];

		if (has_device(mounts, device) && !has_device(own_mounts, device))
			APPEND(summary->container_mounts, summary->nr_container_mounts) =
				(struct container_mount){ major(device), minor(device),
							  format_container(search, &owner) };
	}
}

static void search_processes(struct mount_search *search)
{
	g_autoptr(mount_table_t) own_mounts = mnt_new_table_from_file("/proc/self/mountinfo");
	g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
	g_autoptr(GHashTable) visited =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	search->visited = visited;
	for (const char *pid; processes && (pid = g_dir_read_name(processes));)
		if (g_ascii_isdigit(*pid))
			search_process(search, pid, own_mounts);
	release_runtime_files(&search->files);
}

/* The state is the session. */
static void *container_mounts_create(struct session *session)
{
	return session->plan->writes_tables && session->config->needs_path ? session : NULL;
}

static int container_mounts_report(void *state, struct summary *summaries)
{
	const struct session *session = state;

	for_each_tally(tally, session->plan) {
		struct mount_search search = { .summary = &summaries[tally->index] };

		if (!search.summary->cumulative)
			collect_devices(&search);
		if (search.device_count)
			search_processes(&search);
		free(search.devices);
	}
	return 0;
}

const struct component_ops container_mounts_component = {
	.create = container_mounts_create,
	.report = container_mounts_report,
};
