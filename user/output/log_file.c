// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "output/log_file.h"

/* A file spans at most this fraction of --keep, since it is deleted only as a whole. */
#define FILES_PER_KEEP 4

/* Follows the log's name and a dot. The user may have compressed the file since. */
#define ROTATED_SUFFIX "^[0-9]{8}T[0-9]{6}[.][0-9]{6}Z([.](gz|zst|xz|bz2))?$"

static __u64 get_wall_clock_ns(void)
{
	return g_get_real_time() * 1000ULL;
}

/* Only its owner may read a new log, since it can hold other users' paths. */
int open_for_appending(const char *path, int flags)
{
	int fd = open(path, flags | O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0600);

	return fd < 0 ? report_errno(-errno, "cannot open %s", path) : fd;
}

/* Returns the directory that holds the log, or -1 after reporting that it is not available. */
static int claim_location(const struct log_file *file, char **name)
{
	g_autofree char *path = realpath(file->path, NULL);
	g_autofree char *directory = path ? g_path_get_dirname(path) : NULL;
	int fd;

	*name = g_path_get_basename(path ?: file->path);
	if (flock(file->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		print_message(
			"another process has locked %s, so this run has no checkpoint or rotation",
			file->path);
		return -1;
	}
	fd = path ? open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	if (fd < 0)
		report_errno(-errno, "no checkpoint or rotation: cannot open the directory of %s",
			     file->path);
	return fd;
}

static void replace_descriptor(struct log_file *file, int fd)
{
	struct statx status;

	log_file_sync(file);
	close_fd(&file->fd);
	file->fd = fd;
	if (!statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) && status.stx_mask & STATX_BTIME)
		file->created_ns = status.stx_btime.tv_sec * NS_PER_SEC + status.stx_btime.tv_nsec;
	else
		file->created_ns = get_wall_clock_ns();
}

void log_file_adopt(struct log_file *file, int fd)
{
	char *name;
	int directory;

	replace_descriptor(file, fd);
	directory = claim_location(file, &name);
	checkpoint_move(file, directory, name);
	close_fd(&file->directory);
	free(file->name);
	file->directory = directory;
	file->name = name;
}

void log_file_close(struct log_file *file)
{
	close_fd(&file->fd);
	close_fd(&file->directory);
	free(file->name);
	free(file->header);
}

/* The size is read each time, since logrotate may have truncated the file. */
int log_file_append(struct log_file *file, const GString *text)
{
	const char *header = get_file_size(file->fd) ? "" : file->header;
	size_t written = 0;
	int error = write_all(file->fd, header, strlen(header), &written);

	if (!error)
		error = write_all(file->fd, text->str, text->len, &written);
	if (error)
		truncate_partial_write(file->fd, written);
	file->needs_sync |= !error;
	return error;
}

int log_file_sync(struct log_file *file)
{
	if (file->needs_sync && fdatasync(file->fd))
		return -errno;
	file->needs_sync = false;
	return 0;
}

static int start_new_file(struct log_file *file, const struct stat *old)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *suffix = g_date_time_format(now, "%Y%m%dT%H%M%S.%fZ");
	g_autofree char *rotated = g_strconcat(file->name, ".", suffix, NULL);
	int directory = file->directory, fd, error;
	struct stat named;
	/* Otherwise another program has renamed it already. */
	bool is_named = !fstatat(directory, file->name, &named, 0) && named.st_ino == old->st_ino;

	if (is_named && renameat(directory, file->name, directory, rotated))
		return -errno;
	fd = openat(directory, file->name, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
		    0600);
	if (fd < 0) {
		error = -errno;
		renameat(directory, rotated, directory, file->name);
		return error;
	}
	flock(fd, LOCK_EX | LOCK_NB);
	/* Whoever could read the old file can read the new one, if its group can be kept. */
	if (!fstat(fd, &named) && (named.st_gid == old->st_gid || !fchown(fd, -1, old->st_gid)))
		fchmod(fd, old->st_mode & ACCESSPERMS);
	replace_descriptor(file, fd);
	return 0;
}

static bool is_expired(const struct log_file *file, const char *name, __u64 now_ns)
{
	size_t length = strlen(file->name);
	struct stat status;

	return !strncmp(name, file->name, length) && name[length] == '.' &&
	       g_regex_match_simple(ROTATED_SUFFIX, name + length + 1, 0, 0) &&
	       !fstatat(file->directory, name, &status, AT_SYMLINK_NOFOLLOW) &&
	       timespec_to_ns(status.st_mtim) + file->keep_ns < now_ns;
}

static void delete_expired_files(struct log_file *file, __u64 now_ns)
{
	int fd = openat(file->directory, ".", O_RDONLY | O_CLOEXEC);
	DIR *entries = fd < 0 ? NULL : fdopendir(fd);

	file->pruned_ns = now_ns;
	if (!entries)
		return;
	for (const struct dirent *entry; (entry = readdir(entries));)
		if (is_expired(file, entry->d_name, now_ns) &&
		    unlinkat(file->directory, entry->d_name, 0))
			report_errno(-errno, "--keep: cannot delete %s", entry->d_name);
	closedir(entries);
}

void log_file_rotate(struct log_file *file, size_t more)
{
	__u64 now_ns = get_wall_clock_ns(), max_age_ns = file->keep_ns / FILES_PER_KEEP;
	struct stat status;
	int error = 0;

	if (file->directory < 0 || fstat(file->fd, &status))
		return;
	if (status.st_size && ((file->rotate_bytes && status.st_size + more > file->rotate_bytes) ||
			       (file->keep_ns && now_ns > file->created_ns + max_age_ns)))
		error = start_new_file(file, &status);
	if (error)
		report_errno(error, "cannot rotate %s", file->path);
	if (file->keep_ns && now_ns - file->pruned_ns > MIN(max_age_ns, 60 * NS_PER_SEC))
		delete_expired_files(file, now_ns);
}
