// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * systally-report: everything that can be computed from systally's JSON logs. It needs no
 * privilege.
 *
 *	input -> log_reader -> record -> query -> period -> result -> a format
 */
#include <fcntl.h>
#include <locale.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "report/live.h"
#include "report/result.h"

/* Fails before a long read, rather than after it. */
static int check_logs(char **paths, const char *output)
{
	struct stat log, target;
	bool has_target = output && !stat(output, &target) && S_ISREG(target.st_mode);

	for (char **path = paths; path && *path; path++) {
		if (!strcmp(*path, "-") ? fstat(STDIN_FILENO, &log) :
					  stat(*path, &log) || access(*path, R_OK))
			return report_errno(-errno, "cannot open %s", *path);
		if (S_ISDIR(log.st_mode))
			return report_error("%s is a directory; name the logs in it", *path);
		if (has_target && log.st_dev == target.st_dev && log.st_ino == target.st_ino)
			return report_error("-o %s would replace a log that is being read", output);
	}
	return 0;
}

/* What could be read of a damaged log is still reported, but the status is a failure. */
static int write_report(struct query *query)
{
	int read_error = query_read_logs(query), error = query_check_groups(query);
	struct result result;

	if (error)
		return error;
	error = result_init(&result, query) ?: result_write(&result);
	result_free(&result);
	return error ?: read_error;
}

static int run_query(const struct options *options)
{
	int error = check_logs(options->logs, options->output) ?:
			    check_logs(options->baseline_logs, options->output);
	struct query query;

	if (error)
		return error;
	query_init(&query, options);
	error = options->live ? run_live_view(&query) : write_report(&query);
	query_free(&query);
	return error;
}

int main(int argc, char **argv)
{
	struct options options = {};
	int status = EXIT_SUCCESS;

	setlocale(LC_CTYPE, ""); /* for the widths of characters */
	g_set_prgname("systally-report");
	if (parse_options(&options, argc, argv))
		status = EXIT_USAGE;
	else if (!options.done && run_query(&options))
		status = EXIT_FAILURE;
	options_free(&options);
	return status;
}
