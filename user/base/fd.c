// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"

void close_fd(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

int write_all(int fd, const char *bytes, size_t size, size_t *written)
{
	for (const char *end = bytes + size; bytes < end;) {
		ssize_t more = TEMP_FAILURE_RETRY(write(fd, bytes, end - bytes));

		if (more < 0)
			return -errno;
		bytes += more;
		*written += more;
	}
	return 0;
}

off_t get_file_size(int fd)
{
	struct stat file;

	return !fstat(fd, &file) && S_ISREG(file.st_mode) ? file.st_size : -1;
}

void truncate_partial_write(int fd, size_t size)
{
	off_t end = lseek(fd, 0, SEEK_CUR);

	if (get_file_size(fd) == end && !ftruncate(fd, end - (off_t)size))
		lseek(fd, 0, SEEK_END);
}
