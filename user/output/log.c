// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "output/log.h"
#include "output/log_file.h"

#define MAX_BACKLOG_SIZE (4 << 20)
#define RETRY_PERIOD_NS	 NS_PER_SEC

/* What is to be written. Each text is NULL if there is none. */
struct batch {
	GString *closed; /* reports for the log */
	GString *open;	 /* the interval that follows them, for the checkpoint */
	bool syncs;
};

/* The thread has sole use of this while it runs. */
struct job {
	struct log_file file;
	struct batch batch;
	bool uses_checkpoint;
	int error, checkpoint_error;
	int done; /* an eventfd */
};

struct log {
	struct loop *loop;
	loop_handler on_progress;
	void *context;
	bool retries; /* otherwise a failed write ends the run */

	struct batch backlog;
	struct job job;
	pthread_t thread;
	bool is_busy, has_thread;
	size_t job_size;

	int error, checkpoint_error; /* of the last job, and already reported */
};

static size_t get_text_size(const GString *text)
{
	return text ? text->len : 0;
}

static void free_text(GString **text)
{
	if (*text)
		g_string_free(g_steal_pointer(text), true);
}

/*
 * The reports enter the checkpoint before the log. So after a crash at any point, the checkpoint
 * holds either an interval that the log lacks, or the very bytes that were being appended.
 */
static int append_closed_reports(struct job *job)
{
	struct log_file *file = &job->file;
	const struct batch *batch = &job->batch;
	bool durable = file->has_durable_checkpoint || batch->syncs;
	bool saved;
	int error;

	log_file_rotate(file, batch->closed->len);
	if (durable)
		log_file_sync(file);
	saved = (job->uses_checkpoint || durable) &&
		!checkpoint_write(file, batch->closed, batch->open, durable);
	error = log_file_append(file, batch->closed);
	if (error && saved && !durable) {
		checkpoint_remove(file); /* it may have taken the last free blocks */
		return log_file_append(file, batch->closed);
	}
	if (!error && !saved)
		checkpoint_remove(file);
	return error;
}

static void *run_job(void *argument)
{
	struct job *job = argument;
	struct log_file *file = &job->file;
	struct batch *batch = &job->batch;

	job->error = batch->closed ? append_closed_reports(job) : 0;
	if (!job->error && (batch->syncs || file->has_durable_checkpoint))
		job->checkpoint_error = log_file_sync(file);
	if (!job->error && batch->open)
		job->checkpoint_error = checkpoint_write(file, NULL, batch->open, true);
	if (!job->error && batch->closed && (!batch->open || job->checkpoint_error))
		checkpoint_remove(file);
	eventfd_write(job->done, 1);
	return NULL;
}

static bool has_work(const struct batch *batch)
{
	return batch->closed || batch->syncs;
}

static void start_job(struct log *log, bool in_thread)
{
	if (log->is_busy || !has_work(&log->backlog))
		return;
	log->job.batch = log->backlog;
	log->job_size = get_text_size(log->backlog.closed);
	log->backlog = (struct batch){};
	log->is_busy = true;
	log->has_thread = in_thread && !pthread_create(&log->thread, NULL, run_job, &log->job);
	if (!log->has_thread)
		run_job(&log->job);
}

/* Puts a failed batch back in front of what has come since. */
static void restore_batch(struct batch *backlog, struct batch *failed)
{
	if (backlog->closed)
		g_string_append_len(failed->closed, backlog->closed->str,
				    (gssize)backlog->closed->len);
	else if (!backlog->open)
		SWAP(backlog->open, failed->open);
	SWAP(backlog->closed, failed->closed);
	backlog->syncs |= backlog->open != NULL;
}

static int retry_job(void *job)
{
	start_job((struct log *)((char *)job - offsetof(struct log, job)), true);
	return 0;
}

static int report_changed_errors(struct log *log)
{
	const struct job *job = &log->job;
	const char *path = job->file.path;
	int previous = log->error;

	if (job->checkpoint_error && job->checkpoint_error != log->checkpoint_error)
		report_errno(job->checkpoint_error, "cannot write the checkpoint of %s", path);
	log->checkpoint_error = job->checkpoint_error;
	log->error = job->error;
	if (job->error && (job->error != previous || !log->retries))
		report_errno(job->error, "cannot write to %s", path);
	if (!log->retries)
		return job->error;
	if (job->error && !previous) {
		print_message("still counting; summaries wait in memory until %s can be written",
			      path);
		return loop_add_timer(log->loop, RETRY_PERIOD_NS, retry_job, &log->job);
	}
	if (!job->error && previous) {
		print_message("%s has caught up", path);
		loop_remove_context(log->loop, &log->job);
	}
	return 0;
}

/* Afterwards job.file may be used. The loop still calls handle_job_done(). */
static void wait_for_thread(struct log *log)
{
	if (log->has_thread)
		pthread_join(log->thread, NULL);
	log->has_thread = false;
}

static int finish_job(struct log *log)
{
	if (!log->is_busy)
		return 0;
	wait_for_thread(log);
	eventfd_read(log->job.done, &(eventfd_t){ 0 });
	if (log->job.error)
		restore_batch(&log->backlog, &log->job.batch);
	free_text(&log->job.batch.closed);
	free_text(&log->job.batch.open);
	log->is_busy = false;
	log->job_size = 0;
	return report_changed_errors(log);
}

static int handle_job_done(void *context)
{
	struct log *log = context;
	int error = finish_job(log);

	if (error || log->error)
		return error;
	start_job(log, true);
	return log->on_progress(log->context);
}

void log_append(struct log *log, GString *report)
{
	struct batch *backlog = &log->backlog;

	free_text(&backlog->open);
	if (backlog->closed)
		g_string_append_len(backlog->closed, report->str, (gssize)report->len);
	else
		backlog->closed = g_steal_pointer(&report);
	free_text(&report);
	if (!log->error)
		start_job(log, true);
}

void log_checkpoint(struct log *log, GString *report)
{
	if (report)
		SWAP(log->backlog.open, report);
	free_text(&report);
	log->backlog.syncs = true;
	start_job(log, true);
}

bool log_is_backlog_full(const struct log *log)
{
	return get_text_size(log->backlog.closed) + log->job_size >= MAX_BACKLOG_SIZE;
}

size_t log_get_unwritten_size(const struct log *log)
{
	return log->error ? get_text_size(log->backlog.closed) + log->job_size : 0;
}

void log_set_header(struct log *log, char *header)
{
	wait_for_thread(log);
	free(log->job.file.header);
	log->job.file.header = header;
}

void log_configure(struct log *log, const struct plan *plan)
{
	wait_for_thread(log);
	log->job.file.path = plan->output;
	log->job.file.rotate_bytes = plan->rotate_bytes;
	log->job.file.keep_ns = plan->keep_ns;
	log->job.uses_checkpoint = plan->checkpoint_ns;
	log->retries = plan_is_always_on(plan);
}

/* If the name cannot be opened, the old file is a better place for the counts than none. */
void log_reopen(struct log *log)
{
	int fd;

	wait_for_thread(log);
	fd = open_for_appending(log->job.file.path, O_NONBLOCK);
	if (fd < 0)
		print_message("still writing to the old file");
	else
		log_file_adopt(&log->job.file, fd);
}

static int write_backlog(struct log *log)
{
	int error = finish_job(log);

	if (error)
		return error;
	start_job(log, false);
	return finish_job(log);
}

int log_flush(struct log *log)
{
	log->retries = false;
	/* What the log cannot take may still fit in the checkpoint, for the next run to append. */
	log->backlog.syncs |= log->error;
	if (log->error)
		finish_job(log); /* its failure is no reason to skip the last attempt */
	return write_backlog(log);
}

/* A line that a power failure has cut short must not spoil the next one. */
static bool lacks_final_newline(const char *path)
{
	__autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	off_t size = get_file_size(fd);
	char last;

	return size > 0 && pread(fd, &last, 1, size - 1) == 1 && last != '\n';
}

static int recover_log(struct log *log)
{
	struct log_file *file = &log->job.file;
	GString *missing = checkpoint_recover(file);

	if (missing && missing->len)
		print_message("recovering the last interval of an earlier run into %s", file->path);
	if (lacks_final_newline(file->path) && write(file->fd, "\n", 1) != 1)
		missing = g_string_prepend_c(missing ?: g_string_new(NULL), '\n');
	log->backlog.closed = missing;
	return write_backlog(log);
}

struct log *log_open(int fd, const struct plan *plan, struct loop *loop, loop_handler on_progress,
		     void *context)
{
	struct log *log = g_new(struct log, 1);
	int error;

	*log = (struct log){ .loop = loop, .on_progress = on_progress, .context = context };
	log->job.file = (struct log_file){ .fd = -1, .directory = -1, .header = g_strdup("") };
	log_configure(log, plan);
	log_file_adopt(&log->job.file, fd);
	log->job.done = eventfd(0, EFD_CLOEXEC);
	error = log->job.done < 0 ? report_errno(-errno, "cannot create an eventfd") :
				    recover_log(log);
	if (error) {
		log_close(log);
		return NULL;
	}
	loop_watch(loop, log->job.done, POLLIN, handle_job_done, log);
	return log;
}

void log_close(struct log *log)
{
	finish_job(log);
	loop_remove_context(log->loop, log);
	loop_remove_context(log->loop, &log->job);
	log_file_close(&log->job.file);
	close_fd(&log->job.done);
	free_text(&log->backlog.closed);
	free_text(&log->backlog.open);
	free(log);
}
