// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * RFC 4180, with plain newlines. Tallies share one header, which has every key and column that any
 * of them has. A null is an empty field, and an empty name is "".
 */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "output/format.h"
#include "output/key_text.h"
#include "plan/keys.h"

struct csv_writer {
	FILE *out;
	enum key keys[NR_KEYS];
	size_t nr_keys;
	__u64 columns;	  /* BIT(index) */
	__u64 histograms; /* BIT(HIST_...) */
	const char *host;
	bool omits_added_columns;
	GString *prefix, *suffix; /* of each line of the summary being written */
	GString *buffer;	  /* for format_key_value() */
};

static bool has_key(const struct csv_writer *writer, enum key key)
{
	for (size_t i = 0; i < writer->nr_keys; i++)
		if (writer->keys[i] == key)
			return true;
	return false;
}

static void add_tally_columns(struct csv_writer *writer, const struct tally *tally)
{
	for (size_t i = 0; i < tally->nr_keys; i++)
		if (!has_key(writer, tally->keys[i]) && tally->keys[i] != KEY_HOST)
			writer->keys[writer->nr_keys++] = tally->keys[i];
	for (unsigned int i = 0; i < nr_columns; i++)
		writer->columns |=
			column_applies(&columns[i], tally) && !columns[i].is_mean ? BIT(i) : 0;
	for (enum histogram i = 0; i < NR_HISTOGRAMS; i++)
		writer->histograms |= histogram_applies(i, tally) ? BIT(i) : 0;
	if (writer->omits_added_columns)
		writer->histograms &= ~BIT(HIST_DEPTH);
}

static void write_header(const struct csv_writer *writer)
{
	fputs("seq,start,end,elapsed_ns,tally,host,kind", writer->out);
	for (size_t i = 0; i < writer->nr_keys; i++)
		fprintf(writer->out, ",%s", keys[writer->keys[i]].name);
	for (unsigned int i = 0; i < nr_columns; i++)
		if (writer->columns & BIT(i))
			fprintf(writer->out, ",%s", columns[i].name);
	for (enum histogram i = 0; i < NR_HISTOGRAMS; i++)
		if (writer->histograms & BIT(i))
			fprintf(writer->out, ",%s", histogram_names[i]);
	fputs(writer->omits_added_columns ? "\n" : ",run,recovered,status,health\n", writer->out);
}

/* A spreadsheet would run a field that starts with one of "=+-@" as a formula. */
static void write_text(FILE *out, const char *text)
{
	bool quoted = !*text || strpbrk(text, ",\"");

	if (quoted)
		putc_unlocked('"', out);
	if (*text && strchr("=+-@", *text))
		fprintf(out, "\\x%02x", *text++);
	for (; *text; text++) {
		if (*text == '"')
			putc_unlocked('"', out);
		putc_unlocked(*text, out);
	}
	if (quoted)
		putc_unlocked('"', out);
}

static void write_value(const struct csv_writer *writer, const struct key_value *value)
{
	const char *text = format_key_value(value, " < ", writer->buffer);

	if (value->type == VALUE_NUMBER)
		fputs_unlocked(text, writer->out);
	else if (text)
		write_text(writer->out, text);
}

/* @values is NULL for other and total. */
static void write_line(const struct csv_writer *writer, const struct summary *summary,
		       const char *kind, const struct key_value *values,
		       const struct counts *counts)
{
	const struct tally *tally = summary->tally;
	int host_index = values ? find_key_index(tally, KEY_HOST) : -1;
	FILE *out = writer->out;

	fputs_unlocked(writer->prefix->str, out);
	write_text(out, tally->name);
	putc_unlocked(',', out);
	if (host_index >= 0)
		write_value(writer, &values[host_index]);
	else
		write_text(out, summary->host ?: writer->host);
	putc_unlocked(',', out);
	fputs_unlocked(kind, out);
	for (size_t i = 0; i < writer->nr_keys; i++) {
		int index = find_key_index(tally, writer->keys[i]);

		putc_unlocked(',', out);
		if (values && index >= 0)
			write_value(writer, &values[index]);
	}
	for (unsigned int i = 0; i < nr_columns; i++) {
		sum_t value;

		if (!(writer->columns & BIT(i)))
			continue;
		putc_unlocked(',', out);
		if (column_applies(&columns[i], tally) &&
		    get_column_value(&columns[i], counts, &value))
			write_number(out, value);
	}
	for (enum histogram i = 0; i < NR_HISTOGRAMS; i++) {
		if (writer->histograms & BIT(i))
			putc_unlocked(',', out);
		if (writer->histograms & BIT(i) && histogram_applies(i, tally))
			write_buckets(out, counts, i, "%llu:%llu", " ");
	}
	fputs_unlocked(writer->suffix->str, out);
	putc_unlocked('\n', out);
}

/* Health is one column, so that a new reason does not change the header. */
static void format_added_columns(GString *out, const struct summary *summary)
{
	const char *separator = "";

	g_string_printf(out, ",%s,%s,%s,", summary->run_id ?: "",
			summary->recovered ? "true" : "false",
			summary_is_partial(summary) ? "partial" : "complete");
	for (enum health reason = 0; reason < NR_HEALTH; reason++) {
		if (!summary->health[reason])
			continue;
		g_string_append_printf(out, "%s%s:%llu", separator, health_names[reason],
				       summary->health[reason]);
		separator = " ";
	}
}

static void write_summary(const struct csv_writer *writer, const struct summary *summary)
{
	size_t suffix_length;

	if (!writer->omits_added_columns)
		format_added_columns(writer->suffix, summary);
	suffix_length = writer->suffix->len;
	g_string_truncate(writer->prefix, 0);
	g_string_append_printf(writer->prefix, "%llu,%s,%s,%llu,", summary->seq,
			       format_utc(summary->start).text, format_utc(summary->end).text,
			       summary->end_ns - summary->start_ns);
	for (size_t i = 0; i < summary->nr_rows; i++) {
		const struct row *row = summary_get_row(summary, i);
		struct key_value values[MAX_ROW_WORDS];
		struct counts counts;

		row_get_values(row, values);
		if (!writer->omits_added_columns && summary_row_is_lower_bound(summary, row))
			g_string_append(writer->suffix, " lower_bound:1");
		write_line(writer, summary, "row", values, row_get_counts(row, &counts));
		g_string_truncate(writer->suffix, suffix_length);
	}
	write_line(writer, summary, "other", NULL, &summary->other);
	write_line(writer, summary, "total", NULL, &summary->total);
}

static void write_csv(FILE *out, const struct report *report)
{
	g_autoptr(GString) prefix = g_string_new(NULL);
	g_autoptr(GString) suffix = g_string_new(NULL);
	g_autoptr(GString) buffer = g_string_new(NULL);
	g_autofree char *host = format_host_name();
	struct csv_writer writer = { .out = out,
				     .host = host,
				     .omits_added_columns = report->omits_added_columns,
				     .prefix = prefix,
				     .suffix = suffix,
				     .buffer = buffer };

	for (size_t i = 0; i < report->nr_summaries; i++)
		add_tally_columns(&writer, report->summaries[i].tally);
	if (report->first)
		write_header(&writer);
	for (size_t i = 0; i < report->nr_summaries; i++)
		write_summary(&writer, &report->summaries[i]);
}

const struct format format_csv = { .name = "csv", .write = write_csv };

char *format_csv_header(const struct plan *plan, bool omits_added_columns)
{
	struct csv_writer writer = { .omits_added_columns = omits_added_columns };
	char *header = NULL;
	size_t size;

	writer.out = check_allocation(open_memstream(&header, &size));
	for_each_tally(tally, plan)
		add_tally_columns(&writer, tally);
	write_header(&writer);
	fclose(writer.out);
	return check_allocation(header);
}
