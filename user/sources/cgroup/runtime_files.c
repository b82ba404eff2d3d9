// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <glob.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <json-c/json.h>

#include "base/fd.h"
#include "sources/cgroup/runtime_files.h"

#define MAX_FILE_SIZE (16 << 20)

/* The state directories of containerd by itself, and in k3s and RKE2, k0s and MicroK8s. */
#define CONTAINERD_STATE "{/run,/run/k3s,/run/k0s,/var/snap/microk8s/common/run}/containerd"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(glob_t, globfree)

/* Returns the contents, or NULL. A user owns the files of a rootless runtime, so only a regular one
 * is opened. */
static char *read_regular_file(const char *path)
{
	__autoclose int handle = open(path, O_PATH | O_CLOEXEC);
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", handle);
	g_autofree char *text = NULL;
	__autoclose int fd = -1;
	struct stat status;

	if (handle < 0 || fstat(handle, &status) || !S_ISREG(status.st_mode) ||
	    status.st_size > MAX_FILE_SIZE)
		return NULL;
	fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	text = g_malloc0(status.st_size + 1);
	return read(fd, text, status.st_size) > 0 ? g_steal_pointer(&text) : NULL;
}

static json_object *read_json_file(const char *path)
{
	g_autofree char *text = path ? read_regular_file(path) : NULL;

	return text ? json_tokener_parse(text) : NULL;
}

/* Returns the paths that match a pattern, for globfree(). */
static __printf(1, 2) glob_t find_files(const char *format, ...)
{
	g_autofree char *pattern = NULL;
	glob_t found = {};
	va_list args;

	va_start(args, format);
	pattern = g_strdup_vprintf(format, args);
	va_end(args);
	glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found);
	return found;
}

/* Returns the member @name of @object if that is a string and not empty, or else NULL. */
static const char *get_string(const json_object *object, const char *name)
{
	json_object *member = json_object_object_get(object, name);

	return json_object_get_string_len(member) ? json_object_get_string(member) : NULL;
}

static void set_name(char **name, const char *value)
{
	*name = *name ?: g_strdup(value);
}

/* containerd has annotations of its own. CRI-O and cri-dockerd pass on the kubelet's labels. */
static void read_labels(struct owner_names *names, const json_object *labels)
{
	const char *namespace = get_string(labels, "io.kubernetes.pod.namespace") ?:
					get_string(labels, "io.kubernetes.cri.sandbox-namespace");
	const char *pod = get_string(labels, "io.kubernetes.pod.name") ?:
				  get_string(labels, "io.kubernetes.cri.sandbox-name");

	set_name(&names->container, get_string(labels, "io.kubernetes.container.name"));
	set_name(&names->container, get_string(labels, "io.kubernetes.cri.container-name"));
	set_name(&names->container, get_string(labels, "nerdctl/name"));
	/* What the others call a pod's sandbox. */
	if (!g_strcmp0(get_string(labels, "io.kubernetes.cri.container-type"), "sandbox"))
		set_name(&names->container, "POD");
	if (namespace && pod && !names->pod)
		names->pod = g_strjoin("/", namespace, pod, NULL);
}

static void search_docker(struct owner_names *names, const char *id, const char *home)
{
	g_autoptr(json_object) settings = read_json_file("/etc/docker/daemon.json");
	g_auto(glob_t) found = find_files(
		"{%s,/var/snap/docker/common/var-lib-docker,%s/.local/share/docker}/containers/%s/config.v2.json",
		get_string(settings, "data-root") ?: "/var/lib/docker", home, id);
	g_autoptr(json_object) config = found.gl_pathc ? read_json_file(*found.gl_pathv) : NULL;
	const char *name = get_string(config, "Name");

	read_labels(names,
		    json_object_object_get(json_object_object_get(config, "Config"), "Labels"));
	set_name(&names->container, name && *name == '/' ? name + 1 : name);
}

/* Returns the directories of containers/storage, which Podman and CRI-O use, as a glob pattern. */
static char *get_storage_roots(const char *home)
{
	g_autofree char *settings = read_regular_file("/etc/containers/storage.conf");
	g_autofree char *root = g_malloc0(PATH_MAX);

	for (char *rest = settings, *line; (line = strsep(&rest, "\n"));)
		sscanf(line, " graphroot = \"%4095[^\"]", root);
	return g_strdup_printf("{%s,/run/containers/storage,%s/.local/share/containers/storage}",
			       *root ? root : "/var/lib/containers/storage", home);
}

/* The runtime specification of the container, in its OCI bundle. */
static void search_bundles(struct owner_names *names, const char *id, const char *storage_roots)
{
	g_auto(glob_t) found = find_files(
		"{" CONTAINERD_STATE
		"/io.containerd.runtime.v2.task/*/%1$s,%2$s/*-containers/%1$s/userdata}/config.json",
		id, storage_roots);
	g_autoptr(json_object) config = found.gl_pathc ? read_json_file(*found.gl_pathv) : NULL;

	read_labels(names, json_object_object_get(config, "annotations"));
}

static void free_json(void *object)
{
	json_object_put(object);
}

static json_object *get_podman_list(struct runtime_files *files, const char *path)
{
	if (!files->podman_lists)
		files->podman_lists =
			g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_json);
	if (!g_hash_table_contains(files->podman_lists, path))
		g_hash_table_insert(files->podman_lists, g_strdup(path), read_json_file(path));
	return g_hash_table_lookup(files->podman_lists, path);
}

/* Returns the element @index of @array, or NULL. */
static json_object *get_element(const json_object *array, size_t index)
{
	return json_object_is_type(array, json_type_array) ?
		       json_object_array_get_idx(array, index) :
		       NULL;
}

/* The containers of "podman run --rm" are in the volatile list. */
static void search_podman(struct runtime_files *files, struct owner_names *names, const char *id,
			  const char *storage_roots)
{
	g_auto(glob_t) found =
		find_files("%s/*-containers/{,volatile-}containers.json", storage_roots);

	for (size_t i = 0; i < found.gl_pathc && !names->container; i++) {
		const json_object *list = get_podman_list(files, found.gl_pathv[i]), *entry;

		for (size_t index = 0; (entry = get_element(list, index)); index++)
			if (!g_strcmp0(get_string(entry, "id"), id))
				set_name(&names->container,
					 json_object_get_string(get_element(
						 json_object_object_get(entry, "names"), 0)));
	}
}

/* Returns the three fields of the first file in @found, whose name is FIRST_SECOND_THIRD; or NULL.
 */
static GStrv split_log_name(const glob_t *found)
{
	return found->gl_pathc ? g_strsplit(strrchr(*found->gl_pathv, '/') + 1, "_", 3) : NULL;
}

/* The kubelet's logs are in NAMESPACE_POD_UID, with links named POD_NAMESPACE_CONTAINER-ID.log. */
static void search_kubelet(struct owner_names *names, const struct cgroup_owner *owner)
{
	if (!names->pod) {
		g_auto(glob_t) found = find_files("/var/log/pods/*_*_%s", owner->pod_uid);
		g_auto(GStrv) fields = split_log_name(&found);

		names->pod = fields ? g_strjoin("/", fields[0], fields[1], NULL) : NULL;
	}
	if (!names->container && *owner->container_id) {
		g_auto(glob_t) found =
			find_files("/var/log/containers/*_*_*-%s.log", owner->container_id);
		g_auto(GStrv) fields = split_log_name(&found);

		names->container =
			fields ? g_strndup(fields[2], strrchr(fields[2], '-') - fields[2]) : NULL;
	}
}

void find_owner_names(struct runtime_files *files, const struct cgroup_owner *owner,
		      struct owner_names *names)
{
	if (*owner->container_id) {
		const struct passwd *user = owner->user ? getpwuid(owner->user) : NULL;
		const char *home = user ? user->pw_dir : "/root";
		g_autofree char *storage_roots = get_storage_roots(home);

		search_docker(names, owner->container_id, home);
		if (!names->container)
			search_bundles(names, owner->container_id, storage_roots);
		if (!names->container && !*owner->pod_uid)
			search_podman(files, names, owner->container_id, storage_roots);
	}
	if (*owner->pod_uid)
		search_kubelet(names, owner);
}

void release_runtime_files(struct runtime_files *files)
{
	g_clear_pointer(&files->podman_lists, g_hash_table_unref);
}
