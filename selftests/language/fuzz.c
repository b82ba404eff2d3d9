// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The libFuzzer entry point for the parser. An input is a config file. If it has a NUL, what
 * follows is the command line, with a NUL between arguments.
 */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/fd.h"
#include "cli/arguments.h"
#include "plan/keys.h"

#define MAX_ARGUMENTS 32

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The invariants of a plan that the reader assumes. */
static bool is_plan_valid(const struct tally *tally)
{
	size_t word_count = 0;

	for (size_t i = 0; i < tally->nr_keys; i++) {
		if (!(keys[tally->keys[i]].sources & BIT(tally->source)))
			return false;
		word_count += keys[tally->keys[i]].nr_words;
	}
	for (enum probe_point point = 0; point < NR_POINTS; point++)
		if (tally->outcomes[point] && probe_points[point].source != tally->source)
			return false;
	return word_count <= MAX_ROW_WORDS && tally->nr_scopes <= MAX_SCOPES && tally->max_rows &&
	       !(tally->count_only && tally->slower_ns);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = memcpy(g_malloc0(size + 1), data, size);
	__autoclose int file = memfd_create("config", 0);
	char path[32], *argv[MAX_ARGUMENTS + 1] = { "systally", "-c", path };
	static struct plan plan;
	int argc = 3;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	if (write(file, text, strlen(text)) < 0)
		abort();
	for (size_t at = strlen(text) + 1; at < size && argc < MAX_ARGUMENTS;
	     at += strlen(text + at) + 1)
		argv[argc++] = text + at;

	if (parse_arguments(&plan, argc, argv))
		return 0;
	for_each_tally(tally, &plan)
		if (!is_plan_valid(tally))
			abort();
	plan_free(&plan);
	return 0;
}
