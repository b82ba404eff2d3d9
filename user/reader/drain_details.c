// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "reader/drain_details.h"

static const struct row_extension *get_extension(const struct session *session,
						 const struct percpu_row *row)
{
	return (const void *)((const __u64 *)row +
			      session->config->tallies[row->record.tally].extension_offset);
}

void read_breakdown(const struct session *session, const struct percpu_row *row,
		    struct counts *counts)
{
	const struct breakdown *breakdown = &get_extension(session, row)->breakdown;
	sum_t *count = counts->count;

	if (session->plan->tallies[row->record.tally].source == SOURCE_BLOCK) {
		count[COUNT_QUEUE] = breakdown->queue_ns;
		return;
	}
	/* The parts are timed on several CPUs, whose clocks can disagree. */
	count[COUNT_BLOCKED] = MIN(breakdown->blocked_ns, count[COUNT_TIME]);
	count[COUNT_RUNQUEUE] =
		MIN(breakdown->runqueue_ns, count[COUNT_TIME] - count[COUNT_BLOCKED]);
	count[COUNT_CPU] = count[COUNT_TIME] - count[COUNT_BLOCKED] - count[COUNT_RUNQUEUE];
	count[COUNT_BLOCKED_CALLS] = breakdown->blocked_calls;
	count[COUNT_DISK_READ] = breakdown->disk_read_bytes;
}

static void add_to_consumers(const struct session *session, const struct percpu_row *row,
			     const struct packed_key *key, const struct row_details *details)
{
	for (size_t i = 0; i < session->consumer_count; i++)
		summary_add_details(&session->consumers[i][row->record.tally], key, details);
}

static struct timespec convert_to_wall_time(__u64 monotonic_ns)
{
	__u64 ns = g_get_real_time() * 1000 - (get_monotonic_ns() - monotonic_ns);

	return (struct timespec){ (time_t)(ns / NS_PER_SEC), (long)(ns % NS_PER_SEC) };
}

void drain_slowest(const struct session *session, const struct percpu_row *row,
		   const struct packed_key *key)
{
	const struct slowest_record *record = &get_extension(session, row)->slowest;
	const struct tally *tally = &session->plan->tallies[row->record.tally];
	struct slowest_call call = { .duration_ns = record->duration_ns,
				     .pid = (__s64)record->pid };

	if (!record->end_ns)
		return;
	call.time = convert_to_wall_time(record->end_ns - record->duration_ns);
	call.comm = session_format_text_key(session, tally, KEY_COMM, record->comm);
	call.file = session_format_text_key(session, tally, KEY_FILE, &record->file);
	add_to_consumers(session, row, key, &(struct row_details){ .slowest = &call });
	free(call.comm);
	free(call.file);
}

void drain_sketch_chunk(const struct session *session, const struct percpu_row *row,
			const struct packed_key *key)
{
	struct sketch_chunk chunk = { .index = row->record.bucket_group - FIRST_CHUNK_GROUP };

	memcpy(chunk.registers, &row->count[COUNT_CALLS + 1], sizeof(chunk.registers));
	add_to_consumers(session, row, key,
			 &(struct row_details){ .chunks = &chunk, .nr_chunks = 1 });
}
