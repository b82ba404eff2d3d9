// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The manual says what the program does. */
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

#include "harness.h"
#include "plan/keys.h"
#include "summary/counts.h"
#include "summary/summary.h"

/* Prints the options of each systally command in a code block or a table. */
#define COMMANDS                                                                                \
	"sed -nE -e '/^```sh/,/^```$/ s/^(sudo )?systally //p' "                                \
	"-e 's/^\\|.*\\| `systally ([^`]*)` \\|$/\\1/p' $SOURCE/README.md $SOURCE/docs/*.md | " \
	"sed -E 's/ +(#|-- |\\| |> ).*//; s/(^| )--live//' | grep -vE -- '--(check|list)( |$)' | sort -u"

/* Each is restricted to an idle thread of this test, and writes to empty directories. */
TEST(every_command_starts_counting, .where = HOST_ONLY, .timeout_seconds = 120)
{
	char *commands =
		run_shell("%s | sed -E 's,--device [^ ]+,--device %s,; s,-p [0-9]+,-p %d,'",
			  COMMANDS, create_loop_device(1 << 20), getpid())
			->out;
	size_t count = 0;

	OK(mount("tmpfs", "/srv", "tmpfs", 0, NULL));
	OK(mount("tmpfs", "/var/log", "tmpfs", 0, NULL));
	make_directory("/var/log/systally");
	mount_filesystem("tmpfs", "/srv/cache");
	for (char *line; (line = strsep(&commands, "\n")) && *line; count++) {
		struct run *run = start_shell("exec $SYSTALLY --tid %d %s", getpid(), line);

		run_wait_for_text(run, "counting");
		EXPECT_EQ(run_kill(run, SIGTERM), 0);
	}
	EXPECT_GT(count, 25);
}

TEST(the_reference_names_every_key_counter_and_health_reason, .where = NO_BPF)
{
	const char *text = run_shell("cat $SOURCE/docs/reference.md $SOURCE/docs/block.md")->out;

	for (enum key key = 0; key < NR_KEYS; key++)
		EXPECT_CONTAINS(text, textf("`%s`", keys[key].name));
	for (unsigned int i = 0; i < nr_columns; i++)
		EXPECT_CONTAINS(text, textf("`%s`", columns[i].name));
	for (enum health reason = 0; reason < NR_HEALTH; reason++)
		EXPECT_CONTAINS(text, textf("| `%s` |", health_names[reason]));
}

TEST(every_link_target_exists, .where = NO_BPF)
{
	EXPECT_STREQ(run_shell("cd $SOURCE; for page in README.md docs/*.md; do "
			       "for link in $(grep -oP '\\]\\(\\K[^)#:]+(?=[)#])' $page); do "
			       "test -e $(dirname $page)/$link || echo $page: $link; done; done")
			     ->out,
		     "");
}
