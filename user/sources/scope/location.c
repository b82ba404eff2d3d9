// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <linux/magic.h>

#include "base/fd.h"
#include "base/memory.h"
#include "sources/scope/location.h"
#include "sources/scope/mounts.h"

#define MAX_SYMLINKS   40
#define JOB_TIMEOUT_US 100000

static bool is_same_file(const char *first, const char *second)
{
	struct stat a, b;

	return !stat(first, &a) && !stat(second, &b) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

/* The PID, if @path is /proc/PID/root and that process has another mount namespace; else 0. */
static pid_t parse_foreign_root(const char *path)
{
	g_autofree char *namespace = NULL;
	char *end;
	long pid;

	if (!g_str_has_prefix(path, "/proc/"))
		return 0;
	pid = strtol(path + strlen("/proc/"), &end, 10);
	if (strcmp(end, "/root"))
		return 0;
	namespace = g_strdup_printf("/proc/%ld/ns/mnt", pid);
	return is_same_file(namespace, "/proc/self/ns/mnt") ? 0 : pid;
}

/*
 * Like realpath(), but records the symlinks, and keeps a foreign /proc/PID/root as the root of what
 * follows. Its text, "/", would lead to the reader's own root.
 */
static int walk_path(GString *resolved, GString *remaining, struct scope_location *location)
{
	size_t root_length = 0;

	for (int link_count = 0; link_count <= MAX_SYMLINKS;) {
		size_t parent_length = resolved->len, length;
		char target[PATH_MAX] = {};

		g_string_erase(remaining, 0, strspn(remaining->str, "/"));
		length = strcspn(remaining->str, "/");
		if (!length)
			return 0;
		if (length == 2 && !strncmp(remaining->str, "..", 2) && resolved->len > root_length)
			g_string_truncate(resolved, strrchr(resolved->str, '/') - resolved->str);
		else if (strncmp(remaining->str, "..", length))
			g_string_append_printf(resolved, "/%.*s", (int)length, remaining->str);
		g_string_erase(remaining, 0, length);
		if (resolved->len <= parent_length)
			continue;

		if (readlink(resolved->str, target, sizeof(target) - 1) < 0) {
			if (errno != EINVAL)
				return -errno;
		} else if (parse_foreign_root(resolved->str)) {
			location->pid = parse_foreign_root(resolved->str);
			root_length = resolved->len;
		} else {
			if (!get_path_below(resolved->str + root_length, "/proc"))
				APPEND(location->links, location->link_count) =
					(struct scope_link){ .path = g_strdup(resolved->str) };
			g_string_truncate(resolved, *target == '/' ? root_length : parent_length);
			g_string_prepend(remaining, target);
			link_count++;
		}
	}
	return -ELOOP;
}

/* A case-insensitive directory may have a name in another case, which is what mountinfo shows. */
static void adopt_kernel_spelling(GString *path, int fd)
{
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autofree char *spelling = g_file_read_link(link, NULL);

	if (path->len && spelling && is_same_file(spelling, link))
		g_string_assign(path, spelling);
}

int resolve_location(const char *path, struct scope_location *location)
{
	g_autoptr(GString) resolved = g_string_new(NULL);
	g_autoptr(GString) remaining = g_string_new(path);
	__autoclose int fd = -1;
	struct statfs filesystem;
	struct stat status;
	int error;

	*location = (struct scope_location){};
	error = walk_path(resolved, remaining, location);
	if (error)
		return error;
	fd = open(location->pid ? resolved->str : path, O_PATH | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status))
		return -errno;
	if (!location->pid) {
		/* The text of any other magic link is a path in its own process's namespace. */
		if (!is_same_file(path, get_shown_path(resolved->str)))
			return -EXDEV;
		adopt_kernel_spelling(resolved, fd);
	}
	location->path = g_strdup(resolved->str);
	location->is_subvolume = status.st_ino == BTRFS_SUBVOLUME_INO &&
				 !fstatfs(fd, &filesystem) &&
				 filesystem.f_type == BTRFS_SUPER_MAGIC;
	return 0;
}

void free_location(struct scope_location *location)
{
	for (size_t i = 0; i < location->link_count; i++)
		free(location->links[i].path);
	free(location->links);
	free(location->path);
	*location = (struct scope_location){};
}

/* Reference-counted, since its thread may outlive the session. */
struct location_job {
	char *path;
	struct scope_location location;
	int error;
	GAsyncQueue *completion;
};

static void clear_job(void *data)
{
	struct location_job *job = data;

	free(job->path);
	free_location(&job->location);
	g_async_queue_unref(job->completion);
}

void abandon_location_job(struct location_job *job)
{
	if (job)
		g_atomic_rc_box_release_full(job, clear_job);
}

static void *run_job(void *data)
{
	struct location_job *job = data;

	job->error = resolve_location(job->path, &job->location);
	g_async_queue_push(job->completion, job);
	abandon_location_job(job);
	return NULL;
}

struct location_job *start_location_job(const char *path)
{
	struct location_job *job = g_atomic_rc_box_new0(struct location_job);
	GThread *thread;

	job->path = g_strdup(path);
	job->completion = g_async_queue_new();
	thread = g_thread_try_new("resolve", run_job, g_atomic_rc_box_acquire(job), NULL);
	if (thread) {
		g_thread_unref(thread);
	} else {
		job->error = -EAGAIN;
		g_async_queue_push(job->completion, job);
		abandon_location_job(job);
	}
	return job;
}

bool finish_location_job(struct location_job *job, struct scope_location *location, int *error)
{
	if (!g_async_queue_timeout_pop(job->completion, JOB_TIMEOUT_US))
		return false;
	*location = job->location;
	*error = job->error;
	job->location = (struct scope_location){};
	abandon_location_job(job);
	return true;
}
