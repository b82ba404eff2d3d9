// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A report reaches its file whole or not at all. A log is log.c's. A cumulative format's file is
 * replaced by a rename. Anything else may block, and goes through the write queue.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/memory.h"
#include "output/file.h"
#include "output/format.h"
#include "output/log_file.h"
#include "output/write_queue.h"
#include "plan/keys.h"

/* Most reports are one write. The largest run to tens of megabytes, too much to hold. */
#define WRITE_SIZE (64 * 1024)

/* How long a report may keep the loop waiting for a pipe, before the rest of it is queued. */
#define MAX_WAIT_NS (250 * NS_PER_MS)

struct sink {
	struct write_queue *queue;
	int fd;
	int error;
	size_t written; /* to a regular file */
	__u64 deadline_ns;
};

static ssize_t write_to_sink(void *cookie, const char *text, size_t size)
{
	struct sink *sink = cookie;

	if (!sink->error && get_file_size(sink->fd) >= 0)
		sink->error = write_all(sink->fd, text, size, &sink->written);
	else if (!sink->error)
		sink->error =
			write_queue_write(sink->queue, sink->fd, text, size, sink->deadline_ns);
	return sink->error ? 0 : (ssize_t)size;
}

static bool is_stderr(int fd)
{
	struct stat ours, standard_error;

	return !fstat(fd, &ours) && !fstat(STDERR_FILENO, &standard_error) &&
	       ours.st_dev == standard_error.st_dev && ours.st_ino == standard_error.st_ino;
}

static void explain_if_partial(FILE *out, const struct summary *summary)
{
	g_autofree char *health = summary_format_health(summary);

	if (summary_is_partial(summary))
		fprintf(out, "systally: tally %s is partial: %s\n", summary->tally->name, health);
}

static int write_report(struct output *output, int fd, const struct report *report)
{
	char buffer[WRITE_SIZE];
	struct sink sink = { .queue = &output->queue,
			     .fd = fd,
			     .deadline_ns = get_monotonic_ns() + MAX_WAIT_NS };
	FILE *out = check_allocation(
		fopencookie(&sink, "w", (cookie_io_functions_t){ .write = write_to_sink }));

	__fsetlocking(out, FSETLOCKING_BYCALLER); /* libsmartcols pads a space at a time */
	setvbuf(out, buffer, _IOFBF, sizeof(buffer));
	output->plan->format->write(out, report);
	/* On the same pipe, a message must wait its turn behind the report. */
	for (size_t i = 0; i < report->nr_summaries && !output->plan->format->shows_health; i++)
		explain_if_partial(is_stderr(fd) ? out : stderr, &report->summaries[i]);
	fclose(out);
	if (!sink.error)
		return 0;
	truncate_partial_write(fd, sink.written);
	return report_errno(sink.error, "cannot write to %s", output->name);
}

/* The random suffix hides the file from a collector that reads *.prom. */
static int open_temporary_file(struct output *output, char **temporary_path)
{
	int fd;

	*temporary_path = g_strdup_printf("%s.XXXXXX", output->replaced_path);
	fd = mkostemp(*temporary_path, O_CLOEXEC);
	return fd < 0 ? report_errno(-errno, "cannot create a file beside %s", output->name) : fd;
}

static bool must_hide_keys(const struct plan *plan)
{
	for_each_tally(tally, plan)
		if (get_key_traits(tally) & IS_PRIVATE)
			return !plan->is_public;
	return false;
}

/* The textfile collector runs as another user. */
static mode_t get_replacement_mode(const struct output *output)
{
	if (output->plan->format != &format_prom)
		return 0600;
	return (must_hide_keys(output->plan) ? 0640 : 0644) & ~output->umask;
}

static int replace_file(struct output *output, const struct report *report)
{
	g_autofree char *temporary_path = NULL;
	__autoclose int fd = open_temporary_file(output, &temporary_path);
	int error;

	if (fd < 0)
		return fd;
	error = write_report(output, fd, report);
	if (!error && (fchmod(fd, get_replacement_mode(output)) ||
		       rename(temporary_path, output->replaced_path)))
		error = report_errno(-errno, "cannot replace %s", output->name);
	if (error)
		unlink(temporary_path);
	return error;
}

/* Fails now, and not an interval later, if the directory cannot be written. */
static int check_replaced_path(struct output *output)
{
	g_autofree char *temporary_path = NULL;

	output->replaced_path = realpath(output->name, NULL) ?: g_strdup(output->name);

	__autoclose int fd = open_temporary_file(output, &temporary_path);

	if (fd < 0)
		return fd;
	unlink(temporary_path);
	output->umask = umask(0);
	umask(output->umask);
	if (output->plan->format == &format_prom && must_hide_keys(output->plan))
		print_message(
			"%s has private keys, so only its owner and group may read it; see --public",
			output->name);
	return 0;
}

/* An existing CSV file must have the columns of the plan, but may lack those added since 0.1.0. */
static int set_csv_header(struct output *output)
{
	g_autofree char *full = format_csv_header(output->plan, false);
	g_autofree char *basic = format_csv_header(output->plan, true);
	g_autofree char *existing = NULL;
	FILE *file = fopen(output->name, "re");
	ssize_t length = file ? getline(&existing, &(size_t){ 0 }, file) : 0;

	if (file)
		fclose(file);
	output->omits_added_columns = length > 0 && !strcmp(basic, existing);
	if (length > 0 && !output->omits_added_columns && strcmp(full, existing) != 0)
		return report_error("%s has other columns than this run; use a new file",
				    output->name);
	log_set_header(output->log, g_strdup(output->omits_added_columns ? basic : full));
	return 0;
}

static int handle_log_progress(void *context)
{
	struct output *output = context;

	if (!output->ready_handler)
		return 0;
	return output_call_when_ready(output, output->ready_handler, output->ready_context);
}

static int open_named(struct output *output, struct loop *loop)
{
	const struct plan *plan = output->plan;
	int fd = open_for_appending(output->name, 0);
	off_t size = get_file_size(fd);

	if (fd < 0)
		return fd;
	if (size < 0 || !format_is_logged(plan->format)) {
		output->fd = fd;
		output->is_named = true;
		if (format_is_logged(plan->format) && (plan->rotate_bytes || plan->keep_ns))
			return report_error(
				"--rotate and --keep need a regular file, which %s is not",
				output->name);
		return 0;
	}
	output->has_written = size;
	output->log = log_open(fd, plan, loop, handle_log_progress, output);
	if (!output->log)
		return -EIO;
	if (plan->format == &format_csv)
		return set_csv_header(output);
	log_set_header(output->log, g_strdup(""));
	return 0;
}

int output_open(struct output *output, const struct plan *plan, struct loop *loop)
{
	struct stat file;

	*output = (struct output){ .plan = plan, .name = g_intern_string(plan->output), .fd = -1 };
	/* These become write errors. COMMAND has been forked, and does not inherit this. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	write_queue_init(&output->queue, loop, output->name);
	if (plan->live && viewer_start(&output->viewer, loop, get_summary_fd(plan)))
		return -EINVAL;
	if (!plan->output || !strcmp(plan->output, "-")) {
		output->fd = get_summary_fd(plan);
		output->name = output->fd == STDERR_FILENO ? "standard error" : "standard output";
		output->queue.name = output->name;
		return 0;
	}
	if (plan->format->cumulative && (stat(output->name, &file) || S_ISREG(file.st_mode)))
		return check_replaced_path(output);
	return open_named(output, loop);
}

void output_set_plan(struct output *output, const struct plan *plan)
{
	output->plan = plan;
	if (output->log)
		log_configure(output->log, plan);
}

void output_reopen(struct output *output)
{
	int fd = output->is_named ? open_for_appending(output->name, O_NONBLOCK) : -1;

	if (output->log)
		log_reopen(output->log);
	if (fd >= 0)
		SWAP(output->fd, fd);
	else if (output->is_named)
		print_message("still writing to the old file");
	close_fd(&fd);
}

void output_close(struct output *output)
{
	viewer_stop(&output->viewer);
	g_clear_pointer(&output->log, log_close);
	if (output->is_named)
		close(output->fd);
	free(output->replaced_path);
}

bool output_is_ready(const struct output *output)
{
	return output->log ? !log_is_backlog_full(output->log) :
			     write_queue_is_empty(&output->queue);
}

int output_call_when_ready(struct output *output, loop_handler handler, void *context)
{
	if (!output->log)
		return write_queue_call_when_empty(&output->queue, handler, context);
	output->ready_handler = output_is_ready(output) ? NULL : handler;
	output->ready_context = context;
	return output->ready_handler ? 0 : handler(context);
}

int output_flush(struct output *output, unsigned int signal_baseline)
{
	return output->log ? log_flush(output->log) :
			     write_queue_flush(&output->queue, signal_baseline);
}

static ssize_t append_to_string(void *string, const char *text, size_t size)
{
	g_string_append_len(string, text, (gssize)size);
	return (ssize_t)size;
}

/* The log writes the header of a CSV file itself, since it alone knows when a file starts. */
static GString *format_log_report(const struct output *output, const struct summary *summaries)
{
	const struct report report = {
		.summaries = summaries,
		.nr_summaries = output->plan->nr_tallies,
		.first = !output->has_written && output->plan->format != &format_csv,
		.omits_added_columns = output->omits_added_columns,
	};
	GString *text = g_string_new(NULL);
	FILE *out = check_allocation(
		fopencookie(text, "w", (cookie_io_functions_t){ .write = append_to_string }));

	__fsetlocking(out, FSETLOCKING_BYCALLER);
	output->plan->format->write(out, &report);
	fclose(out);
	return text;
}

static void append_to_log(struct output *output, const struct summary *summaries)
{
	log_append(output->log, format_log_report(output, summaries));
	output->has_written = true;
	output->checkpointed_calls = 0;
	for (size_t i = 0; i < output->plan->nr_tallies && !output->plan->format->shows_health; i++)
		explain_if_partial(stderr, &summaries[i]);
}

void output_checkpoint(struct output *output, const struct summary *summaries)
{
	sum_t calls = 0;

	for (size_t i = 0; i < output->plan->nr_tallies; i++)
		calls += summaries[i].total.count[COUNT_CALLS];
	/* An idle run leaves the disk idle too. */
	log_checkpoint(output->log, calls > output->checkpointed_calls ?
					    format_log_report(output, summaries) :
					    NULL);
	output->checkpointed_calls = MAX(output->checkpointed_calls, calls);
}

static unsigned int get_terminal_width(struct output *output)
{
	struct winsize size;

	return output->replaced_path || ioctl(output->fd, TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

/* Called at the first report, so that a run that fails to start leaves the previous one's file. */
static int discard_earlier_runs(struct output *output)
{
	if (output->is_named && get_file_size(output->fd) > 0 && ftruncate(output->fd, 0))
		return report_errno(-errno, "cannot replace %s", output->name);
	if (!output->is_named && !is_stderr(output->fd) && get_file_size(output->fd) > 0)
		print_message("%s is not empty: a flame graph will add this run to what it holds",
			      output->name);
	return 0;
}

int output_write(struct output *output, const struct summary *summaries)
{
	const struct report report = {
		.summaries = summaries,
		.nr_summaries = output->plan->nr_tallies,
		.first = output->replaced_path || !output->has_written,
		.width = get_terminal_width(output),
	};

	if (output->plan->live && viewer_write(&output->viewer, &report))
		return -EIO;
	if (output->plan->live && !output->plan->output)
		return 0;
	if (output->log) {
		append_to_log(output, summaries);
		return 0;
	}
	if (!output->has_written && output->plan->format->has_no_time &&
	    discard_earlier_runs(output))
		return -EIO;
	output->has_written = true;
	if (!output->replaced_path)
		return write_report(output, output->fd, &report);

	int error = replace_file(output, &report);

	/* The counts are cumulative, so the next report makes up for this one. */
	return summaries->final || !plan_is_always_on(output->plan) ? error : 0;
}
