// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/openat2.h>

#include "base/fd.h"
#include "sources/stack/perf_map_file.h"

/* File times come from a clock that lags by up to a tick. */
#define CLOCK_SLACK_NS (20 * NS_PER_MS)

/* An absolute symlink in a container must not lead out of it. */
static int open_temporary_directory(__u32 pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/root", pid);
	__autoclose int root = open(path, O_PATH | O_CLOEXEC);
	struct open_how how = { .flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };

	return (int)syscall(SYS_openat2, root, "tmp", &how, sizeof(how));
}

/* Whether the file is left from an earlier process with the same pid. */
static bool is_stale(const struct stat *status, const struct perf_map_request *request)
{
	struct timespec now, since_boot;

	clock_gettime(CLOCK_REALTIME, &now);
	clock_gettime(CLOCK_BOOTTIME, &since_boot);
	return !request->is_open &&
	       timespec_to_ns(status->st_mtim) + CLOCK_SLACK_NS <
		       timespec_to_ns(now) - (timespec_to_ns(since_boot) - request->start_ns);
}

/* Anyone can create a file in /tmp, so it counts only if the process's user owns it. */
static int open_map(int directory, const struct perf_map_request *request)
{
	g_autofree char *name = g_strdup_printf(PERF_MAP_FORMAT, request->namespace_pid);
	__autoclose int handle = openat(directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (handle < 0 || fstat(handle, &status) || !S_ISREG(status.st_mode) ||
	    status.st_uid != request->uid || is_stale(&status, request))
		return -1;
	return reopen_for_reading(handle);
}

void open_perf_map_file(struct perf_map_file *file, const struct perf_map_request *request)
{
	if (file->fd >= 0)
		return;
	if (file->directory < 0)
		file->directory = open_temporary_directory(request->pid);
	if (file->directory < 0)
		file->directory = open_temporary_directory(request->ancestor);
	file->fd = open_map(file->directory, request);
	if (file->fd < 0)
		return;
	close(file->directory);
	file->directory = -1;
}

void close_perf_map_file(struct perf_map_file *file)
{
	close_fd(&file->directory);
	close_fd(&file->fd);
	file->directory = file->fd = -1;
}

bool parse_changed_perf_map(struct perf_map *map, struct perf_map_file *file, struct loader *loader)
{
	struct stat status;
	bool is_parsed;

	if (fstat(file->fd, &status) ||
	    (status.st_size == file->parsed.st_size &&
	     timespec_to_ns(status.st_mtim) == timespec_to_ns(file->parsed.st_mtim)))
		return false;
	sem_wait(&loader->parser_slots);
	is_parsed = parse_perf_map(&loader->parser, map, file->fd);
	sem_post(&loader->parser_slots);
	if (is_parsed)
		file->parsed = status;
	return is_parsed;
}
