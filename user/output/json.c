// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* One line of JSON per tally. Rows are written one at a time, so memory does not grow with them. */
#include <string.h>

#include "base/text.h"
#include "output/calls.h"
#include "output/format.h"
#include "output/json.h"
#include "plan/keys.h"

void write_json_string(FILE *out, const char *text)
{
	if (!text) {
		fputs_unlocked("null", out);
		return;
	}
	putc_unlocked('"', out);
	for (size_t length; *text; text += length) {
		if (*text == '"' || *text == '\\')
			putc_unlocked('\\', out);
		length = 1 + strcspn(text + 1, "\"\\");
		fwrite_unlocked(text, 1, length, out);
	}
	putc_unlocked('"', out);
}

void write_json_name(FILE *out, char delimiter, const char *name)
{
	putc_unlocked(delimiter, out);
	putc_unlocked('"', out);
	fputs_unlocked(name, out);
	fputs_unlocked("\":", out);
}

static bool is_member_set(const struct frame *frame, const struct frame_member *member)
{
	if (member->type == FRAME_STRING)
		return FRAME_MEMBER(frame, member, const char *);
	if (member->type == FRAME_NUMBER)
		return FRAME_MEMBER(frame, member, __u64);
	return FRAME_MEMBER(frame, member, bool);
}

static void write_frame(FILE *out, const struct frame *frame)
{
	for_each_frame_member(member) {
		if (member->optional && !is_member_set(frame, member))
			continue;
		write_json_name(out, member == frame_members ? '{' : ',', member->name);
		if (member->type == FRAME_STRING)
			write_json_string(out, FRAME_MEMBER(frame, member, const char *));
		else if (member->type == FRAME_NUMBER)
			write_number(out, FRAME_MEMBER(frame, member, __u64));
		else
			fputs(FRAME_MEMBER(frame, member, bool) ? "true" : "false", out);
	}
	putc_unlocked('}', out);
}

static void write_stack(FILE *out, const struct stack *stack)
{
	size_t nr_frames;
	g_autofree struct frame *frames = stack_unpack_frames(stack, &nr_frames);

	write_json_name(out, '{', "status");
	write_json_string(out, stack->status);
	fputs(",\"frames\":[", out);
	for (size_t i = 0; i < nr_frames; i++) {
		fputs(i ? "," : "", out);
		write_frame(out, &frames[i]);
	}
	fputs("]}", out);
}

void write_json_key(FILE *out, const struct tally *tally, const struct key_value *values)
{
	for (size_t i = 0; i < tally->nr_keys; i++) {
		const struct key_value *value = &values[i];

		write_json_name(out, i ? ',' : '{', keys[tally->keys[i]].name);
		if (value->type == VALUE_NUMBER && value->number < 0)
			fprintf(out, "%lld", value->number);
		else if (value->type == VALUE_NUMBER)
			write_number(out, value->number);
		else if (value->type == VALUE_STACK)
			write_stack(out, &value->stack);
		else
			write_json_string(out, value->type == VALUE_STRING ? value->string : NULL);
	}
	fputs_unlocked(tally->nr_keys ? "}" : "{}", out);
}

static void write_histogram(FILE *out, const struct counts *counts, enum histogram histogram)
{
	write_json_name(out, ',', histogram_names[histogram]);
	if (histogram == HIST_TIME && !has_time_histogram(counts)) {
		fputs("null", out);
		return;
	}
	fputc('[', out);
	write_buckets(out, counts, histogram, "[%llu,%llu]", ",");
	fputc(']', out);
}

void write_json_counts(FILE *out, char delimiter, const struct tally *tally,
		       const struct counts *counts)
{
	for (const struct column *column = columns; column < columns + nr_columns; column++) {
		sum_t value;

		if (!column_applies(column, tally) || column->is_mean)
			continue;
		write_json_name(out, delimiter, column->name);
		if (get_column_value(column, counts, &value))
			write_number(out, value);
		else
			fputs_unlocked("null", out);
		delimiter = ',';
	}
	for (enum histogram histogram = 0; histogram < NR_HISTOGRAMS; histogram++)
		if (histogram_applies(histogram, tally) ||
		    (histogram == HIST_TIME && tally->logs_time_hist))
			write_histogram(out, counts, histogram);
}

void write_json_head(FILE *out, const struct summary *summary)
{
	const struct tally *tally = summary->tally;
	g_autofree char *host = format_host_name();

	fprintf(out, "{\"schema\":%d,\"seq\":%llu,\"tally\":", JSON_SCHEMA, summary->seq);
	write_json_string(out, tally->name);
	fputs(",\"host\":", out);
	write_json_string(out, summary->host ?: host);
	fprintf(out, ",\"start\":\"%s\",\"end\":\"%s\",\"elapsed_ns\":%llu,\"final\":%s,\"by\":[",
		format_utc(summary->start).text, format_utc(summary->end).text,
		summary->end_ns - summary->start_ns, summary->final ? "true" : "false");
	for (size_t i = 0; i < tally->nr_keys; i++)
		fprintf(out, "%s\"%s\"", i ? "," : "", keys[tally->keys[i]].name);
	fputc(']', out);
	if (summary->run_id)
		fprintf(out, ",\"run\":\"%s\",\"version\":\"" VERSION "\"", summary->run_id);
	fprintf(out, ",\"recovered\":%s", summary->recovered ? "true" : "false");
	if (tally->definition)
		fprintf(out, ",\"definition\":%s", tally->definition);
	if (tally->slower_ns)
		fprintf(out, ",\"slower_ns\":%llu", tally->slower_ns);
}

static void write_block_members(FILE *out, const struct summary *summary)
{
	fputs(",\"devices\":[", out);
	for (size_t i = 0; i < summary->nr_devices; i++) {
		fputs(i ? ",{\"name\":" : "{\"name\":", out);
		write_json_string(out, summary->devices[i].name);
		write_json_name(out, ',', "model");
		write_json_string(out, summary->devices[i].model);
		fprintf(out, ",\"size_bytes\":%llu}", summary->devices[i].size_bytes);
	}
	fputs("],\"working_set_bytes\":", out);
	if (summary->working_set_is_unknown)
		fputs("null", out);
	else
		write_number(out, summary->working_set_bytes);
}

void write_json_notes(FILE *out, const struct summary *summary)
{
	fputs(",\"notes\":[", out);
	for (size_t i = 0; i < summary->nr_notes; i++) {
		const struct note *note = &summary->notes[i];

		fputs(i ? ",{\"kind\":" : "{\"kind\":", out);
		write_json_string(out, note->kind);
		fprintf(out,
			",\"start\":\"%s\",\"end\":\"%s\",\"text\":", format_utc(note->start).text,
			format_utc(note->end).text);
		write_json_string(out, note->text);
		fputc('}', out);
	}
	fputc(']', out);
}

void write_json_tail(FILE *out, const struct summary *summary)
{
	if (!summary->tally->count_only)
		fprintf(out, ",\"in_flight\":%llu,\"oldest_ns\":%llu", summary->in_flight.calls,
			summary->in_flight.oldest_ns);
	if (summary->tally->source == SOURCE_SYSCALL)
		write_json_in_flight_calls(out, summary);
	if (summary->tally->source == SOURCE_BLOCK)
		write_block_members(out, summary);
	if (summary->host)
		write_json_notes(out, summary);
	fprintf(out, ",\"health\":{\"status\":\"%s\"",
		summary_is_partial(summary) ? "partial" : "complete");
	for (enum health reason = 0; reason < NR_HEALTH; reason++)
		fprintf(out, ",\"%s\":%llu", health_names[reason], summary->health[reason]);
	fputs("}}", out);
}

static void write_summary(FILE *out, const struct summary *summary)
{
	write_json_head(out, summary);
	fputs(",\"rows\":[", out);
	for (size_t i = 0; i < summary->nr_rows; i++) {
		const struct row *row = summary_get_row(summary, i);
		struct key_value values[MAX_ROW_WORDS];
		struct counts counts;

		fputs_unlocked(i ? ",{\"key\":" : "{\"key\":", out);
		row_get_values(row, values);
		write_json_key(out, summary->tally, values);
		if (summary_row_is_lower_bound(summary, row))
			fputs_unlocked(",\"lower_bound\":true", out);
		write_json_counts(out, ',', summary->tally, row_get_counts(row, &counts));
		write_json_slowest(out, summary, summary_get_slowest(summary, row));
		putc_unlocked('}', out);
	}
	fputs("],\"other\":", out);
	write_json_counts(out, '{', summary->tally, &summary->other);
	write_json_slowest(out, summary, summary->details.other.slowest);
	fputs("},\"total\":", out);
	write_json_counts(out, '{', summary->tally, &summary->total);
	write_json_slowest(out, summary, summary->details.total.slowest);
	fputc('}', out);
	write_json_tail(out, summary);
	fputc('\n', out);
}

static void write_json(FILE *out, const struct report *report)
{
	for (size_t i = 0; i < report->nr_summaries; i++)
		write_summary(out, &report->summaries[i]);
}

const struct format format_json = { .name = "json", .write = write_json, .shows_health = true };
