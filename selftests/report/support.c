// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/support.h"
#include "output/format.h"

struct log_writer *start_run(const char *path, const char *host, __u64 start_ms)
{
	struct log_writer *writer = g_new0(struct log_writer, 1);

	writer->out = fopen(path, "ae");
	ASSERT_TRUE(writer->out);
	writer->tally = (struct tally){
		.name = "default",
		.keys = { KEY_COMM, KEY_FILE },
		.nr_keys = 2,
		.max_rows = MAX_MAX_ROWS,
		.logs_time_hist = true,
	};
	summary_init(&writer->summary, &writer->tally, false);
	writer->summary.host = host;
	writer->summary.run_id = g_uuid_string_random();
	writer->summary.start_ns = start_ms * NS_PER_MS;
	writer->summary.start = ns_to_timespec((LOG_EPOCH_MS + start_ms) * NS_PER_MS);
	return writer;
}

void log_key_calls(struct log_writer *writer, const struct key_value *values, __u64 count,
		   __u64 duration_ns)
{
	g_autoptr(GString) key = g_string_new(NULL);
	struct counts counts = {
		.count = { [COUNT_CALLS] = count,
			   [COUNT_TIMED] = count,
			   [COUNT_TIME] = (sum_t)count * duration_ns,
			   [COUNT_MIN] = ~duration_ns,
			   [COUNT_MAX] = duration_ns,
			   [COUNT_BYTES_READ] = (sum_t)count * (duration_ns % 4096) },
		.nr_buckets = 1,
		.buckets = { { HIST_TIME, get_time_bucket(duration_ns), count } },
	};

	for (size_t i = 0; i < writer->tally.nr_keys; i++)
		key_append_value(key, values[i]);
	summary_add(&writer->summary, get_packed_key(key), &counts);
}

void log_calls(struct log_writer *writer, const char *comm, const char *file, __u64 count,
	       __u64 duration_ns)
{
	struct key_value values[MAX_ROW_WORDS] = { make_string_value(comm),
						   file ? make_string_value(file) :
							  make_null_value() };

	log_key_calls(writer, values, count, duration_ns);
}

void end_interval(struct log_writer *writer, __u64 end_ms)
{
	struct summary *summary = &writer->summary;
	const char *host = summary->host, *run_id = summary->run_id;

	summary->end_ns = end_ms * NS_PER_MS;
	summary->end = ns_to_timespec((LOG_EPOCH_MS + end_ms) * NS_PER_MS);
	summary_close(summary);
	format_json.write(writer->out, &(struct report){ .summaries = summary, .nr_summaries = 1 });
	OK(fflush(writer->out));
	summary_reopen(summary);
	summary->host = host;
	summary->run_id = run_id;
}

struct run *run_report(const char *format, ...)
{
	g_autofree char *arguments = NULL;
	va_list list;

	va_start(list, format);
	arguments = g_strdup_vprintf(format, list);
	va_end(list);
	return run_shell(REPORT "$JSON %s", arguments);
}
