// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * "make soak": one systally with default limits logs and is scraped while processes, files and
 * mounts come and go, the config is reloaded, the log rotates, and its disk fills and empties.
 * Memory in the last third must not pass its earlier peak, by when idle series
 * have begun to expire, and every total must be exact. SOAK_SECONDS changes the length.
 */
#include <dirent.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/wait.h>

#include "operating/support.h"

#define SAMPLE_SECONDS	 15
#define FILES_PER_MOUNT	 200
#define MAX_READER_KIB	 10240
#define READER_SLACK_KIB 256
#define KERNEL_SLACK_KIB 256

struct churn {
	volatile bool stop;
	long long processes;
};

static void use_new_file(long long serial)
{
	char path[64];
	struct stat file;

	snprintf(path, sizeof(path), "%s/file-%lld", serial % 2 ? "scope/mount" : "scope", serial);
	close(OK(creat(path, 0600)));
	OK(stat(path, &file));
	OK(unlink(path));
	syscall(SYS_getppid);
}

static void run_churn(void *argument)
{
	struct churn *shared = argument;

	while (!shared->stop) {
		OK(mount("tmpfs", "scope/mount", "tmpfs", 0, NULL));
		for (int i = 0; i < FILES_PER_MOUNT; i++, shared->processes++) {
			usleep(10000);
			if (!OK(fork())) {
				use_new_file(shared->processes);
				_exit(EXIT_SUCCESS);
			}
			OK(wait(NULL));
		}
		OK(umount("scope/mount"));
	}
}

/* Its maps and programs, and how many descriptors it has. */
static long long get_kernel_memory_kib(pid_t pid, long long *descriptors)
{
	DIR *directory = opendir(textf("/proc/%d/fdinfo", pid));
	long long bytes = 0;

	ASSERT_TRUE(directory);
	*descriptors = 0;
	for (struct dirent *entry; (entry = readdir(directory));) {
		if (entry->d_name[0] == '.')
			continue;
		bytes += read_labelled_number(textf("/proc/%d/fdinfo/%s", pid, entry->d_name),
					      "memlock:", 10) +
			 1;
		++*descriptors;
	}
	closedir(directory);
	return bytes / 1024;
}

struct usage {
	long long reader, kernel, descriptors;
};

static void update_max(long long *peak, long long value)
{
	*peak = value > *peak ? value : *peak;
}

static void sample_usage(struct run *run, struct usage *peak, int seconds)
{
	const char *status = textf("/proc/%d/status", run->pid);
	struct usage now = { .kernel = get_kernel_memory_kib(run->pid, &now.descriptors) };
	char *metrics = scrape_metrics(get_listen_port(run));

	now.reader = read_labelled_number(status, "VmRSS:", 10);
	printf("%4d s: reader %lld KiB (%lld its own), kernel %lld KiB, %lld descriptors, %lld series\n",
	       seconds, now.reader, read_labelled_number(status, "RssAnon:", 10), now.kernel,
	       now.descriptors, count_lines(metrics, "systally_calls_total{"));
	free(metrics);
	update_max(&peak->reader, now.reader);
	update_max(&peak->kernel, now.kernel);
	update_max(&peak->descriptors, now.descriptors);
}

#define KEPT_TALLIES                                       \
	"tally processes = getppid { by = pid }\n"         \
	"tally files = stat { path = scope; by = file }\n" \
	"tally syscalls = syscall.*\n"

/* Each step replaces one tally. The disk is full during one step in four. */
static void disturb_run(const struct run *run, int step)
{
	write_text("conf", textf(KEPT_TALLIES "tally changing = unlink { path = scope; by = %s }\n",
				 step % 2 ? "ext" : "comm"));
	OK(kill(run->pid, SIGHUP));
	if (step % 4 == 1)
		fill_filesystem("disk/filler");
	if (step % 4 == 2)
		OK(unlink("disk/filler"));
}

TEST(memory_is_flat_and_totals_are_exact, .where = HOST_ONLY, .timeout_seconds = 86400,
     .on_request = true)
{
	int seconds = (int)strtol(getenv("SOAK_SECONDS") ?: "1200", NULL, 10);
	struct churn *shared = OK(mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0));
	struct test_cgroup cgroup = create_cgroup("churn");
	pid_t child = child_start(run_churn, shared);
	struct usage peaks[2] = {};

	make_directory("scope/mount");
	enter_cgroup(cgroup, child);
	write_text("conf", KEPT_TALLIES);
	OK(mount("tmpfs", make_directory("disk"), "tmpfs", 0,
		 textf("size=%dk", 16384 + 128 * seconds)));

	struct run *run = start_systally(textf(
		"-c conf --cgroup %s --listen 0 --public -f json -o disk/log --rotate 2M --keep 1d 10s",
		cgroup.path));

	OK(kill(child, SIGCONT));
	for (int at = SAMPLE_SECONDS; at <= seconds; at += SAMPLE_SECONDS) {
		disturb_run(run, at / SAMPLE_SECONDS);
		sleep(SAMPLE_SECONDS);
		sample_usage(run, &peaks[at > seconds * 2 / 3], at);
	}
	shared->stop = true;
	child_wait(child);

	const char *metrics = scrape_metrics(get_listen_port(run));

	unlink("disk/filler");
	count_stop(run);
	EXPECT_CONTAINS(run->err, "reloaded: tallies unchanged 3, started 1, stopped 1");
	EXPECT_NOT_CONTAINS(run->err, "not reloaded");
	EXPECT_CONTAINS(run->err, "disk/log has caught up");
	run = read_logs("disk/log.2* disk/log");
	printf("%lld processes and files\n", shared->processes);
	EXPECT_EQ(shared->processes, TOTAL(run, "calls", "tally=processes"));
	EXPECT_EQ(shared->processes, TOTAL(run, "calls", "tally=files"));
	EXPECT_EQ(shared->processes, NR_ROWS(run, "tally=files"));
	EXPECT_EQ(shared->processes / FILES_PER_MOUNT,
		  CALLS(run, "tally=syscalls", "syscall=mount"));
	EXPECT_EQ(shared->processes,
		  sum_samples(metrics, "systally_tally_calls_total{tally=\"processes"));
	EXPECT_EQ(shared->processes,
		  sum_samples(metrics, "systally_tally_calls_total{tally=\"files"));
	EXPECT_LE(peaks[0].reader, MAX_READER_KIB);
	EXPECT_LE(peaks[1].reader, MAX_READER_KIB);
	EXPECT_LE(peaks[1].reader, peaks[0].reader + READER_SLACK_KIB);
	EXPECT_LE(peaks[1].kernel, peaks[0].kernel + KERNEL_SLACK_KIB);
	EXPECT_LE(peaks[1].descriptors, peaks[0].descriptors + 2);
}
