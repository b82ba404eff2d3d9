// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "output/heat_map.h"
#include "output/json.h"
#include "output/key_text.h"
#include "output/table.h"
#include "report/compare_table.h"
#include "report/flame.h"
#include "report/html.h"

static const char page_style[] = {
#embed "page.css"
	, 0
};

static const char page_script[] = {
#embed "page.js"
	, 0
};

static bool is_column_shown(const struct summary *summary, const struct column *column)
{
	sum_t total;

	return column->heading && column_applies(column, summary->tally) &&
	       get_column_value(column, &summary->total, &total) &&
	       (total || column->traits & IS_ALWAYS_SHOWN);
}

static void write_headings(FILE *out, const struct summary *summary)
{
	const struct tally *tally = summary->tally;

	fputc('[', out);
	for (size_t i = 0; i < MAX(tally->nr_keys, 1); i++) {
		g_autofree char *heading =
			g_ascii_strup(tally->nr_keys ? keys[tally->keys[i]].name : "", -1);

		fprintf(out, "\"%s\",", heading);
	}
	fputs("\"CALLS/s\"", out);
	for (const struct column *column = columns; column < columns + nr_columns; column++)
		if (is_column_shown(summary, column))
			fprintf(out, ",\"%s\"", column->heading);
	fputc(']', out);
}

/* Either @row or @label is given. A number is [text, value], so that the page can sort by it. */
static void write_line(FILE *out, const struct summary *summary, const struct row *row,
		       const char *label, const struct counts *counts)
{
	double rate = summary_get_rate(summary, counts->count[COUNT_CALLS]);
	bool is_lower_bound = row && summary_row_is_lower_bound(summary, row);
	g_autoptr(GString) buffer = g_string_new(NULL);
	struct key_value values[MAX_ROW_WORDS];

	if (row)
		row_get_values(row, values);
	fputs(",[", out);
	for (size_t i = 0; i < MAX(summary->tally->nr_keys, 1); i++) {
		const char *text = row ? format_key_value(&values[i], "\n", buffer) ?: "-" :
				   i   ? "" :
					 label;

		write_json_string(out, text);
		fputc(',', out);
	}
	fprintf(out, "[\"%s%s\",%.6g]", is_lower_bound ? ">=" : "",
		format_rate(rate, UNIT_COUNT).text, rate);
	for (const struct column *column = columns; column < columns + nr_columns; column++) {
		sum_t value;
		bool known = get_column_value(column, counts, &value);

		if (is_column_shown(summary, column))
			fprintf(out, ",[\"%s\",%.0f]",
				known ? format_with_unit(value, column->unit).text : "-",
				(double)value);
	}
	fputc(']', out);
}

static void write_rows(FILE *out, const struct summary *summary, size_t top)
{
	size_t row_count = summary->tally->nr_keys ? MIN(summary->nr_rows, top ?: SIZE_MAX) : 0;
	struct counts counts, other = summary->other;

	fprintf(out, ",\"row_count\":%zu,\"rows\":[", row_count);
	write_headings(out, summary);
	for (size_t i = 0; summary->tally->nr_keys && i < summary->nr_rows; i++) {
		row_get_counts(summary->rows[i], &counts);
		if (i < row_count)
			write_line(out, summary, summary->rows[i], NULL, &counts);
		else
			counts_add(&other, &counts);
	}
	if (other.count[COUNT_CALLS])
		write_line(out, summary, NULL, "[other]", &other);
	write_line(out, summary, NULL, "total", &summary->total);
	fputc(']', out);
}

static void write_description(FILE *out, const struct summary *summary)
{
	struct time_range time = { (__s64)timespec_to_ns(summary->start),
				   (__s64)timespec_to_ns(summary->end) };
	g_autofree char *health = summary_format_health(summary);

	fprintf(out, "{\"span\":\"%s\",\"elapsed\":\"%s\",\"host\":", format_time_range(time).text,
		format_with_unit(summary->end_ns - summary->start_ns, UNIT_NS).text);
	write_json_string(out, summary->host);
	write_json_name(out, ',', "health");
	write_json_string(out, summary_is_partial(summary) ? health : NULL);
	write_json_notes(out, summary);
	fputc('}', out);
}

static void write_comparison(FILE *out, const struct comparison *comparison)
{
	g_autoptr(GPtrArray) lines = build_comparison_cells(comparison);

	write_json_name(out, ',', "baseline");
	write_description(out, comparison->sides[SIDE_BASELINE]);
	fprintf(out, ",\"change_count\":%zu,\"comparison\":[",
		comparison->tally->nr_keys ? comparison->change_count : 0);
	for (size_t i = 0; i < lines->len; i++) {
		const GPtrArray *line = lines->pdata[i];

		fputs(i ? ",[" : "[", out);
		for (size_t cell = 0; cell < line->len; cell++) {
			fputs(cell ? "," : "", out);
			write_json_string(out, line->pdata[cell]);
		}
		fputc(']', out);
	}
	fputc(']', out);
}

static void write_block_heat_maps(FILE *out, const struct summary *summary)
{
	g_autoptr(GPtrArray) maps = build_heat_maps(summary);

	fputs(",\"heat_maps\":[", out);
	for (size_t i = 0; i < maps->len; i++) {
		const struct heat_map *map = maps->pdata[i];

		fprintf(out, "%s{\"key\":\"%s\",\"extent_bytes\":%llu,\"name\":", i ? "," : "",
			keys[map->region_key].name, map->extent_bytes);
		write_json_string(out, map->name);
		fputs(",\"cells\":[", out);
		for (size_t cell = 0; cell < map->nr_cells; cell++)
			fprintf(out, "%s%llu", cell ? "," : "", map->cells[cell]);
		fputs("]}", out);
	}
	fputc(']', out);
}

static void write_group(FILE *out, const struct result *result, const struct group *group)
{
	const struct period *period = group->sides[SIDE_CURRENT].periods->pdata[0];
	const struct summary *summary = &period->summary;

	write_json_name(out, '{', "name");
	write_json_string(out, group->tally.name);
	fprintf(out, ",\"key_count\":%zu,\"current\":", group->tally.nr_keys);
	write_description(out, summary);
	write_json_name(out, ',', "points");
	write_timeline(out, &group->timeline);
	write_rows(out, summary, result->options->top);
	write_json_name(out, ',', "flame");
	write_flame_tree(out, summary);
	write_block_heat_maps(out, summary);
	for (size_t i = 0; i < result->comparison_count; i++)
		if (result->comparisons[i].sides[SIDE_CURRENT] == summary)
			write_comparison(out, &result->comparisons[i]);
	fputc('}', out);
}

static char *format_data(const struct result *result)
{
	time_t start = result->summaries[0].start.tv_sec;
	const char *separator = "";
	char *text = NULL;
	struct tm local;
	size_t size;
	FILE *out = check_allocation(open_memstream(&text, &size));

	/* The page shows the times of the zone that it was made in, as the notes do. */
	localtime_r(&start, &local);
	fprintf(out, "{\"zone_offset_ms\":%ld,\"zone\":", local.tm_gmtoff * 1000);
	write_json_string(out, local.tm_zone);
	fputs(",\"tallies\":[", out);
	for (size_t i = 0; i < result->groups->len; i++) {
		const struct group *group = result->groups->pdata[i];

		if (!group->sides[SIDE_CURRENT].periods->len)
			continue;
		fputs(separator, out);
		write_group(out, result, group);
		separator = ",";
	}
	fputs("]}", out);
	fclose(out);
	return text;
}

void write_html(FILE *out, const struct result *result)
{
	g_autofree char *data = format_data(result);

	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:\">\n"
		"<link rel=\"icon\" href=\"data:,\">\n<title>systally report</title>\n"
		"<style>\n%s</style>\n</head>\n<body>\n"
		"<noscript>This report draws itself with JavaScript.</noscript>\n"
		"<script id=\"data\" type=\"application/json\">",
		page_style);
	/* Only "<" could end the element. The newlines are those between a stack's frames. */
	for (const char *cursor = data; *cursor; cursor++) {
		if (*cursor == '<' || *cursor == '\n')
			fprintf(out, "\\u%04x", *cursor);
		else
			fputc(*cursor, out);
	}
	fprintf(out, "</script>\n<script type=\"module\">\n%s</script>\n</body>\n</html>\n",
		page_script);
}
