// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/calls.h"
#include "base/text.h"
#include "output/json.h"

static void write_json_text_member(FILE *out, const char *name, const char *text)
{
	write_json_name(out, ',', name);
	write_json_string(out, text);
}

void write_json_in_flight_calls(FILE *out, const struct summary *summary)
{
	fputs(",\"in_flight_calls\":[", out);
	for (size_t i = 0; i < summary->nr_in_flight_calls; i++) {
		const struct in_flight_call *call = &summary->in_flight_calls[i];

		fprintf(out, "%s{\"pid\":%u,\"tid\":%u", i ? "," : "", call->pid, call->tid);
		write_json_text_member(out, "comm", call->comm);
		write_json_text_member(out, "syscall", call->syscall);
		write_json_text_member(out, "file", call->file);
		write_json_text_member(out, "wchan", call->wchan);
		fprintf(out, ",\"age_ns\":%llu,\"age_is_lower_bound\":%s}", call->age_ns,
			call->age_is_lower_bound ? "true" : "false");
	}
	fputc(']', out);
}

void write_json_slowest(FILE *out, const struct summary *summary, const struct slowest_call *call)
{
	if (!summary->tally->slowest)
		return;
	write_json_name(out, ',', "slowest");
	if (!call) {
		fputs("null", out);
		return;
	}
	fprintf(out, "{\"time\":\"%s\",\"duration_ns\":%llu,\"pid\":", format_utc(call->time).text,
		call->duration_ns);
	if (call->pid < 0)
		fputs("null", out);
	else
		write_number(out, call->pid);
	write_json_text_member(out, "comm", call->comm);
	write_json_text_member(out, "file", call->file);
	fputc('}', out);
}

char *format_slowest(const struct slowest_call *call)
{
	char time[sizeof("12:00:01")];
	struct tm parts;
	GString *text;

	if (!call)
		return g_strdup("-");
	strftime(time, sizeof(time), "%T", localtime_r(&call->time.tv_sec, &parts));
	text = g_string_new(time);
	g_string_append_printf(text, ".%03llu %s", call->time.tv_nsec / NS_PER_MS,
			       call->comm ?: "-");
	if (call->pid >= 0)
		g_string_append_printf(text, "[%lld]", call->pid);
	if (call->file)
		g_string_append_printf(text, " %s", call->file);
	return g_string_free(text, false);
}

void write_in_flight_lines(FILE *out, const struct summary *summary)
{
	static const char line[] = "  %9s %7s %7s  %-15s  %-15s  %-24s  %s\n";

	if (summary->nr_in_flight_calls)
		fprintf(out, line, "WAITING", "PID", "TID", "COMM", "SYSCALL", "WCHAN", "FILE");
	for (size_t i = 0; i < summary->nr_in_flight_calls; i++) {
		const struct in_flight_call *call = &summary->in_flight_calls[i];
		g_autofree char *age =
			g_strconcat(call->age_is_lower_bound ? ">" : "",
				    format_with_unit(call->age_ns, UNIT_NS).text, NULL);
		g_autofree char *pid = g_strdup_printf("%u", call->pid);
		g_autofree char *tid = g_strdup_printf("%u", call->tid);

		fprintf(out, line, age, pid, tid, call->comm, call->syscall, call->wchan ?: "-",
			call->file ?: "-");
	}
}
