// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The checkpoint, .NAME.checkpoint, is a redo record: text in the log's own format, and the offset
 * at which it belongs. Recovery compares the two files and appends only what is missing, so it can
 * be repeated, and needs neither a parser nor the plan of the run that died.
 *
 * Its first line is "systally checkpoint 1 OFFSET HEADER_SIZE TEXT_SIZE". The log's header and the
 * text follow.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "output/log_file.h"

#define SIGNATURE "systally checkpoint 1 "

/* It is hidden, so that a pattern such as NAME* matches only logs. */
static char *format_checkpoint_name(const char *log_name)
{
	return g_strdup_printf(".%s.checkpoint", log_name);
}

static int write_content(int fd, const struct log_file *file, const GString *first,
			 const GString *second)
{
	size_t header_size = strlen(file->header), written = 0;
	size_t size = (first ? first->len : 0) + (second ? second->len : 0);
	size_t offset = (size_t)get_file_size(file->fd) ?: header_size;
	g_autofree char *head = g_strdup_printf(SIGNATURE "%zu %zu %zu\n%s", offset, header_size,
						size, file->header);
	int error = write_all(fd, head, strlen(head), &written);

	if (!error && first)
		error = write_all(fd, first->str, first->len, &written);
	if (!error && second)
		error = write_all(fd, second->str, second->len, &written);
	return error;
}

int checkpoint_write(struct log_file *file, const GString *first, const GString *second,
		     bool durable)
{
	g_autofree char *name = format_checkpoint_name(file->name);
	g_autofree char *temporary = g_strconcat(name, ".new", NULL);
	int directory = file->directory, error;

	if (directory < 0)
		return 0;
	unlinkat(directory, temporary, 0);

	__autoclose int fd =
		openat(directory, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	error = fd < 0 ? -errno : write_content(fd, file, first, second);
	if (!error &&
	    ((durable && fdatasync(fd)) || renameat(directory, temporary, directory, name)))
		error = -errno;
	if (error) {
		unlinkat(directory, temporary, 0);
		return error;
	}
	file->has_durable_checkpoint = durable;
	if (durable)
		fsync(directory);
	return 0;
}

void checkpoint_remove(struct log_file *file)
{
	g_autofree char *name = format_checkpoint_name(file->name);

	if (file->directory < 0)
		return;
	unlinkat(file->directory, name, 0);
	/* One that reappeared after a power failure might no longer match the log. */
	if (file->has_durable_checkpoint)
		fsync(file->directory);
	file->has_durable_checkpoint = false;
}

void checkpoint_move(struct log_file *file, int directory, const char *name)
{
	if (!file->has_durable_checkpoint)
		return;

	g_autofree char *old_name = format_checkpoint_name(file->name);
	g_autofree char *new_name = format_checkpoint_name(name);

	if (renameat(file->directory, old_name, directory, new_name))
		checkpoint_remove(file);
}

/* In a directory such as /tmp, another user could have created it, or linked it to a secret. */
static char *read_checkpoint(const struct log_file *file, const char *name, size_t *size)
{
	__autoclose int fd =
		openat(file->directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status, log;
	char *content;

	if (fd < 0) {
		if (errno != ENOENT)
			report_errno(-errno, "cannot open the checkpoint %s", name);
		return NULL;
	}
	if (fstat(fd, &status) || fstat(file->fd, &log) || !S_ISREG(status.st_mode) ||
	    (status.st_uid != geteuid() && status.st_uid != log.st_uid)) {
		print_message("ignoring the checkpoint %s, which is another user's", name);
		return NULL;
	}
	*size = status.st_size;
	content = g_malloc0(*size + 1);
	for (ssize_t done = 0, length = 1; length > 0; done += length)
		length = read(fd, content + done, *size - done);
	return content;
}

/* Returns the size of the whole lines of @text that are in the log at @offset. */
static size_t count_logged_bytes(const struct log_file *file, const char *text, off_t offset)
{
	FILE *log = fopen(file->path, "re");
	size_t matched = 0, whole = 0;

	if (!log)
		return 0;
	fseeko(log, offset, SEEK_SET);
	while (text[matched] && getc_unlocked(log) == (unsigned char)text[matched])
		if (text[matched++] == '\n')
			whole = matched;
	if (feof(log) && matched > whole && ftruncate(file->fd, offset + (off_t)whole))
		report_errno(-errno, "cannot remove the incomplete last line of %s", file->path);
	fclose(log);
	return whole;
}

GString *checkpoint_recover(struct log_file *file)
{
	g_autofree char *name = format_checkpoint_name(file->name);
	size_t size = 0, fields[3] = {};
	g_autofree char *content = file->directory < 0 ? NULL : read_checkpoint(file, name, &size);
	char *at = content;

	if (!content)
		return NULL;
	if (g_str_has_prefix(content, SIGNATURE)) {
		at += strlen(SIGNATURE);
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			fields[i] = strtoull(at, &at, 10);
	}

	size_t offset = fields[0], header_size = fields[1], text_size = fields[2];
	bool has_newline = *at == '\n';

	at += has_newline;
	if (!has_newline || !text_size || strlen(content) != size || header_size > size ||
	    strlen(at) - header_size != text_size || header_size > strlen(at)) {
		print_message("discarding the checkpoint %s, which is damaged", name);
		checkpoint_remove(file);
		return NULL;
	}
	free(file->header);
	file->header = g_strndup(at, header_size);
	file->has_durable_checkpoint = true;
	file->needs_sync = true;
	at += header_size;
	return g_string_new(at + count_logged_bytes(file, at, (off_t)offset));
}
