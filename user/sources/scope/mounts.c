// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The table is sorted by parent and target, so that a path is resolved by binary searches. */
#include <fcntl.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <libmount.h>

#include "base/error.h"
#include "base/memory.h"
#include "sources/scope/mounts.h"
#include "sources/scope/query.h"

#define MAX_MOUNTS 1000000 /* ends a walk that concurrent unmounts have led astray */

char *copy_path(const char *path)
{
	return g_strdup(strcmp(path, "/") ? path : "");
}

const char *get_shown_path(const char *path)
{
	return *path ? path : "/";
}

const char *get_path_below(const char *path, const char *directory)
{
	size_t length = strlen(directory);

	if (strncmp(path, directory, length) || (path[length] && path[length] != '/'))
		return NULL;
	return path + length;
}

static int compare_mount_points(const void *first, const void *second)
{
	const struct mountinfo_entry *a = first, *b = second;

	return a->parent != b->parent ? a->parent - b->parent : strcmp(a->target, b->target);
}

static struct mountinfo_entry convert_entry(struct libmnt_fs *entry, pid_t pid)
{
	g_autofree char *target = copy_path(mnt_fs_get_target(entry));
	dev_t device = mnt_fs_get_devno(entry);

	return (struct mountinfo_entry){
		.pid = pid,
		.id = mnt_fs_get_id(entry),
		.parent = mnt_fs_get_parent_id(entry),
		.device = major(device) << 20 | minor(device),
		.target = pid ? g_strdup_printf("/proc/%d/root%s", pid, target) : g_strdup(target),
		.root = copy_path(mnt_fs_get_root(entry)),
		.reports_device = major(device) || mnt_fs_match_fstype(entry, "tmpfs"),
		/* NFS shows "/" for every root, and cgroups one relative to a namespace. */
		.hides_root = mnt_fs_match_fstype(entry, "nfs,nfs4,cgroup,cgroup2") ||
			      strstr(mnt_fs_get_root(entry), "//deleted"),
		.is_nfs = mnt_fs_match_fstype(entry, "nfs,nfs4"),
	};
}

/* Returns the entries of @pid by their ids. */
static GHashTable *index_by_id(const struct mount_table *table, pid_t pid)
{
	GHashTable *index = g_hash_table_new(g_int_hash, g_int_equal);

	for_each_mount(mount, table)
		if (mount->pid == pid)
			g_hash_table_insert(index, &mount->id, mount);
	return index;
}

static void link_parents(struct mount_table *table, pid_t pid)
{
	g_autoptr(GHashTable) index = index_by_id(table, pid);

	for_each_mount(mount, table) {
		const struct mountinfo_entry *parent = g_hash_table_lookup(index, &mount->parent);

		if (mount->pid != pid)
			continue;
		if (parent && parent != mount)
			mount->parent_device = parent->device;
		else
			mount->parent = 0;
	}
}

int open_mountinfo(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/mountinfo", pid);

	return open(pid ? path : "/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
}

int read_mount_table(struct mount_table *table, int fd, pid_t pid)
{
	FILE *stream = fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "r");
	struct libmnt_table *parsed = check_allocation(mnt_new_table());
	struct libmnt_iter *iterator = check_allocation(mnt_new_iter(MNT_ITER_FORWARD));
	int error = stream ? mnt_table_parse_stream(parsed, stream, "mountinfo") : -errno;
	struct libmnt_fs *entry;

	while (!mnt_table_next_fs(parsed, iterator, &entry))
		APPEND(table->entries, table->count) = convert_entry(entry, pid);
	mnt_free_iter(iterator);
	mnt_unref_table(parsed);
	if (stream)
		fclose(stream);

	link_parents(table, pid);
	if (table->count)
		qsort(table->entries, table->count, sizeof(*table->entries), compare_mount_points);
	return error ? report_errno(error, "cannot read the mount table") : 0;
}

void free_mount_table(struct mount_table *table)
{
	for_each_mount(mount, table) {
		free(mount->target);
		free(mount->root);
	}
	free(table->entries);
	*table = (struct mount_table){};
}

int update_hidden_root(struct session *session, struct mountinfo_entry *mount)
{
	const struct path_query *query = &session->state->path.query;
	int error;

	if (!mount->hides_root || !mount->address || !session->config->path.named)
		return 0;
	error = run_path_query(session, session->bpf->progs.query_mount, mount->address);
	if (error || query->mount.root != mount->kernel.root)
		return error; /* it has been unmounted */
	mount->kernel.top = query->mount.top;
	error = run_path_query(session, session->bpf->progs.query_dentry_path, mount->kernel.root);
	free(mount->root);
	mount->root = copy_path(query->text);
	return error;
}

int add_kernel_mounts(struct session *session, struct mount_table *table, pid_t pid,
		      __u64 root_mount)
{
	g_autoptr(GHashTable) index = index_by_id(table, pid);
	g_autofree __u64 *pending = NULL;
	size_t pending_count = 0;
	int error = 0;

	APPEND(pending, pending_count) = root_mount;
	for (size_t i = 0; i < pending_count && i < MAX_MOUNTS && !error; i++) {
		struct mountinfo_entry *mount;
		struct mount_info found;

		error = run_path_query(session, session->bpf->progs.query_mount, pending[i]);
		found = session->state->path.query.mount;
		if (found.first_child)
			APPEND(pending, pending_count) = found.first_child;
		if (found.next_sibling && i)
			APPEND(pending, pending_count) = found.next_sibling;
		mount = g_hash_table_lookup(index, &found.id);
		if (!error && mount) {
			mount->address = pending[i];
			mount->kernel = found;
			error = update_hidden_root(session, mount);
		}
	}
	return error;
}

static const struct mountinfo_entry *find_mount(const struct mount_table *table, int parent,
						char *target)
{
	const struct mountinfo_entry key = { .parent = parent, .target = target };

	return bsearch(&key, table->entries, table->count, sizeof(key), compare_mount_points);
}

const struct mountinfo_entry *find_mount_for_path(const struct mount_table *table, const char *path)
{
	g_autofree char *prefix = g_strdup(path);
	const struct mountinfo_entry *found = NULL;

	for (char *end = prefix;; end = strchrnul(end + 1, '/')) {
		const struct mountinfo_entry *top;
		char next = *end;

		*end = '\0';
		/* The root of another process's table has no parent either. */
		top = find_mount(table, 0, prefix);
		if (!top && found)
			top = find_mount(table, found->id, prefix);
		for (; top; top = find_mount(table, top->id, prefix))
			found = top;
		if (!next)
			return found;
		*end = next;
	}
}

const struct mountinfo_entry *find_same_mount(const struct mount_table *table,
					      const struct mountinfo_entry *mount)
{
	const struct mountinfo_entry *same = find_mount(table, mount->parent, mount->target);

	return same && same->device == mount->device ? same : NULL;
}
