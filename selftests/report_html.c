// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The page of systally-report -f html, in headless Chromium. */
#include <unistd.h>

#include "report/support.h"

#define MARKUP "</script><img src=x onerror=alert(1)>&amp;\"'"

static void write_log(void)
{
	for (__u64 start_ms = 0; start_ms < 20000; start_ms += 10000) {
		struct log_writer *writer = start_run("log", "<img>", start_ms);

		for (__u64 second = 1; second <= 5; second++) {
			log_calls(writer, "db", "/srv/data", 200, 1000);
			log_calls(writer, "<!--", MARKUP, 100, 50000);
			end_interval(writer, start_ms + second * 1000);
		}
	}

	struct log_writer *disk = start_run("log", "db1", 10000);
	struct key_value values[] = { make_string_value("sda"), make_number_value(1 << 20) };

	disk->tally.name = "disk";
	disk->tally.source = SOURCE_BLOCK;
	disk->tally.keys[0] = KEY_DEVICE;
	disk->tally.keys[1] = KEY_LBA;
	log_key_calls(disk, values, 3, 4096);
	end_interval(disk, 11000);
}

/* Returns the console's messages. Chromium's sandbox refuses to start as root. */
static const char *load_page(const char *options)
{
	run_shell(
		"HOME=$PWD chromium --headless --disable-gpu --disable-quic --no-first-run "
		"--disable-background-networking --disable-component-update --disable-sync "
		"--host-resolver-rules='MAP * ~NOTFOUND' "
		"--user-data-dir=profile --enable-logging=stderr %s %s --dump-dom file://$PWD/page.html "
		"> dom 2> messages",
		geteuid() ? "" : "--no-sandbox", options);
	return run_shell("grep CONSOLE messages")->out;
}

TEST(the_page_draws_zooms_and_keeps_names_as_text, .where = NO_BPF, .timeout_seconds = 120)
{
	const char *console;

	write_log();
	run_shell(REPORT "-f html -o page.html --since @1798848002 --baseline ..@1798848002 log");
	EXPECT_STREQ("",
		     try_shell("grep -E 'https?:' page.html | grep -v www.w3.org/2000/svg")->out);
	run_shell(
		"(echo '<script type=module>'; cat $SOURCE/selftests/report/page_probe.js; echo '</script>') >> page.html");

	console = load_page("--window-size=1280,900");
	write_text("console", console);
	EXPECT_STREQ("", try_shell("grep -v '\"probe ' console")->out);
	EXPECT_CONTAINS(
		console,
		"cards Notes|Largest changes|Calls per second|Latency|Bytes per second|Latency heat map|Flame graph|Top rows|");
	EXPECT_CONTAINS(console, "Where requests began");
	EXPECT_CONTAINS(
		console,
		"frames total|<!--|<|script><img src=x onerror=alert(1)>&amp;\"'|db|srv|data\"");
	EXPECT_CONTAINS(console, "zoomed total|db|srv|data\"");
	EXPECT_CONTAINS(console, "sorted <!--|db|total\"");
	EXPECT_CONTAINS(console, "marks gap=4 heat=16\"");
	EXPECT_CONTAINS(console, "injected=0 overflow=false");
	EXPECT_CONTAINS(console, "background rgb(245, 246, 248)");

	console = load_page("--window-size=390,800 --blink-settings=preferredColorScheme=0");
	EXPECT_CONTAINS(console, "injected=0 overflow=false");
	EXPECT_CONTAINS(console, "background rgb(17, 20, 26)");
}
