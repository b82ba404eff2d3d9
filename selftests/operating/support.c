// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "base/fd.h"
#include "support.h"

void run_getppid_rounds(void *unused)
{
	for (;; child_pause())
		for (int i = 0; i < CALLS_PER_ROUND; i++)
			syscall(SYS_getppid);
}

struct run *start_systally(const char *arguments)
{
	struct run *run = start_shell("exec \"$SYSTALLY\" %s", arguments);

	run_wait_for_text(run, "counting");
	return run;
}

void enter_private_network(void)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP };

	OK(unshare(CLONE_NEWNET));
	OK(ioctl(OK(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)), SIOCSIFFLAGS, &request));
}

static long long parse_number_after(const char *text, const char *label, int base)
{
	const char *at = strstr(text, label);

	return at ? strtoll(at + strlen(label), NULL, base) : -1;
}

long long read_labelled_number(const char *path, const char *label, int base)
{
	return parse_number_after(read_text(path), label, base);
}

int get_listen_port(const struct run *run)
{
	int port = (int)parse_number_after(run->err, "listening on port ", 10);

	ASSERT_GT(port, 0);
	return port;
}

char *scrape_metrics(int port)
{
	run_shell("curl -fsS --noproxy '*' -o scraped http://127.0.0.1:%d/metrics", port);
	return read_text("scraped");
}

static long long fold_matching_lines(const char *text, const char *prefix, bool sum)
{
	long long result = 0;

	for (const char *end; (end = strchr(text, '\n')); text = end + 1)
		if (!strncmp(text, prefix, strlen(prefix)))
			result += sum ? strtoll(memrchr(text, ' ', end - text), NULL, 10) : 1;
	return result;
}

long long count_lines(const char *text, const char *prefix)
{
	return fold_matching_lines(text, prefix, false);
}

long long sum_samples(const char *text, const char *prefix)
{
	return fold_matching_lines(text, prefix, true);
}

char *wait_for_file_text(const char *path, const char *text)
{
	for (;; usleep(10000)) {
		__autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
		/* Through the descriptor, since the file may be removed at any time. */
		char *content = fd < 0 ? NULL : read_text(textf("/proc/self/fd/%d", fd));

		if (content && strstr(content, text))
			return content;
		free(content);
	}
}

struct run *read_logs(const char *pattern)
{
	return run_shell("cat %s > ${JSON##* }", pattern);
}

void fill_filesystem(const char *path)
{
	EXPECT_CONTAINS(try_shell("cat /dev/zero >> %s", path)->err, "No space left");
}
