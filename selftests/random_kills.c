// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Kills the reader at random moments under load, during start-up and recovery too. Each call closes
 * a different descriptor, so the key fd identifies it. SEED chooses other moments.
 */
#include <glib.h>

#include "operating/support.h"

#define FIRST_FD 1000

static void close_new_descriptors(void *unused)
{
	for (int fd = FIRST_FD;; usleep(5000))
		for (int i = 0; i < 10; i++)
			syscall(SYS_close, fd++);
}

/* Adds each call in @summary to @counts, under the key "TALLY FD". */
static void count_calls(GHashTable *counts, struct json_object *summary)
{
	const char *tally = get_json_text(summary, "tally");

	for_each_json(row, get_json_member(summary, "rows")) {
		char *call = g_strdup_printf("%s %lld", tally, get_json_number(row, "key.fd"));
		long long count = (long long)g_hash_table_lookup(counts, call);

		g_hash_table_insert(counts, call, (void *)(count + get_json_number(row, "calls")));
	}
}

static void read_checkpoint(GHashTable *counts)
{
	g_autofree char *content = NULL;

	if (!g_file_get_contents(".log.checkpoint", &content, NULL, NULL))
		return;
	for (char *line = strchr(content, '\n') + 1; *line; line = strchr(line, '\n') + 1) {
		struct json_object *summary = json_tokener_parse(line);

		ASSERT_TRUE(summary);
		count_calls(counts, summary);
		json_object_put(summary);
	}
}

/* Within a run, no summary is missing or repeated, and only the last is recovered. */
static void expect_consecutive_summaries(const struct run *logs)
{
	struct json_object *previous = NULL;

	for_each_json(summary, logs->summaries) {
		if (strcmp(get_json_text(summary, "tally"), "a") != 0)
			continue;

		bool continues = previous && !strcmp(get_json_text(previous, "run"),
						     get_json_text(summary, "run"));

		EXPECT_EQ(continues ? get_json_number(previous, "seq") + 1 : 1,
			  get_json_number(summary, "seq"));
		if (continues)
			EXPECT_STREQ("false", get_json_text(previous, "recovered"));
		previous = summary;
	}
}

static void kill_repeatedly(int kill_count)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(strtoul(getenv("SEED") ?: "1", NULL, 10));
	g_autoptr(GHashTable) checkpointed =
		g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
	g_autoptr(GHashTable) logged = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
	pid_t child = child_start(close_new_descriptors, NULL);
	const char *arguments =
		textf("-c conf -p %d -f json -o log --rotate 1M --checkpoint 50ms", child);
	GHashTableIter iterator;
	void *call, *count;

	write_text("conf", "tally a = syscall.close { by = fd; count-only }\n"
			   "tally b = syscall.close { by = fd }\n");
	OK(kill(child, SIGCONT));
	/* The last round goes on until there is a checkpoint, however slow the machine is. */
	for (int i = kill_count; i--;) {
		struct run *run =
			start_shell("exec $SYSTALLY %s %s", arguments, i ? "120ms" : "1h");

		if (i && !g_rand_int_range(random, 0, 5)) {
			usleep(g_rand_int_range(random, 0, 15000));
		} else {
			run_wait_for_text(run, "counting");
			/* Every other kill is aimed at the write that follows an interval's end. */
			usleep(i % 2 ? g_rand_int_range(random, 0, 400000) :
				       g_rand_int_range(random, 115000, 140000));
		}
		if (!i)
			wait_for_file_text(".log.checkpoint", "\"recovered\":true");
		ASSERT_EQ(-SIGKILL, run_kill(run, SIGKILL));
		read_checkpoint(checkpointed);
	}
	run_shell("$SYSTALLY %s 50ms 1", arguments);
	OK(kill(child, SIGKILL));

	struct run *logs = read_logs("$(ls log.2* 2>&-) log");

	for_each_json(summary, logs->summaries)
		count_calls(logged, summary);
	expect_consecutive_summaries(logs);
	printf("%u calls logged, %u of them found in checkpoints, %lld recovered\n",
	       g_hash_table_size(logged), g_hash_table_size(checkpointed),
	       TOTAL(logs, "calls", "recovered=true"));
	EXPECT_GT(TOTAL(logs, "calls", "recovered=true"), 0);
	EXPECT_EQ(TOTAL(logs, "calls", "tally=a"), TOTAL(logs, "calls", "tally=b"));
	for (g_hash_table_iter_init(&iterator, logged);
	     g_hash_table_iter_next(&iterator, &call, &count);)
		ASSERT_EQ(1, (long long)count);
	for (g_hash_table_iter_init(&iterator, checkpointed);
	     g_hash_table_iter_next(&iterator, &call, &count);)
		ASSERT_TRUE(g_hash_table_contains(logged, call));
}

TEST(ten_times, .where = HOST_ONLY)
{
	kill_repeatedly(10);
}

TEST(two_hundred_times, .where = HOST_ONLY, .timeout_seconds = 1800, .on_request = true)
{
	kill_repeatedly(200);
}
