// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The page fault source, against getrusage(). */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "harness.h"

#define FILE_SIZE (2 << 20)

struct fault_counts {
	long major, minor;
};

static void touch_pages(volatile char *pages)
{
	for (long offset = 0; offset < FILE_SIZE; offset += getpagesize())
		pages[offset] = 1;
}

/* The first scan finds the file cold, and the second warm. Only they fault between the readings. */
static void scan_twice(void *shared)
{
	struct fault_counts *counts = shared;
	int fd = OK(open("mnt/data", O_RDONLY));
	char *mappings[2];
	struct rusage before = {}, after = {};

	for (int i = 0; i < 2; i++) {
		mappings[i] = mmap(NULL, FILE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
		OK(madvise(mappings[i], FILE_SIZE, MADV_RANDOM));
	}
	touch_pages(
		mmap(NULL, FILE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	getrusage(RUSAGE_SELF, &before);
	getrusage(RUSAGE_SELF, &before);
	touch_pages(mappings[0]);
	touch_pages(mappings[1]);
	getrusage(RUSAGE_SELF, &after);
	*counts = (struct fault_counts){ after.ru_majflt - before.ru_majflt,
					 after.ru_minflt - before.ru_minflt };
}

TEST(faults_on_a_file_agree_with_getrusage)
{
	struct fault_counts *counts = mmap(NULL, sizeof(*counts), PROT_READ | PROT_WRITE,
					   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	const char *root = mount_filesystem("ext4", "mnt");
	long page_count = FILE_SIZE / getpagesize();

	run_shell("dd if=/dev/zero of=mnt/data bs=%d count=1 conv=fsync", FILE_SIZE);
	OK(posix_fadvise(OK(open("mnt/data", O_RDONLY)), 0, 0, POSIX_FADV_DONTNEED));
	write_text("conf",
		   textf("tally files = fault { path = mnt; by = op, file, offset }\n"
			 "tally all = fault.minor { count-only; by = none }\n%s",
			 is_in_guest() ?
				 "" :
				 "tally stacks = fault.major { path = mnt; by = stack }\n"));

	struct run *run = count_function(scan_twice, counts, "-c conf");

	EXPECT_EQ(page_count, counts->major);
	EXPECT_EQ(counts->major,
		  CALLS(run, "tally=files", "op=major", textf("file=%s/data", root)));
	EXPECT_EQ(counts->minor, CALLS(run, "tally=files", "op=minor"));
	EXPECT_EQ(page_count / 2, CALLS(run, "tally=files", "op=major", "offset=1048576"));
	EXPECT_EQ(TOTAL(run, "calls", "tally=files"), TOTAL(run, "timed", "tally=files"));
	EXPECT_TRUE(IS_COMPLETE(run, "tally=files"));
	/* The test's own code adds a few faults, and the anonymous pages none. */
	EXPECT_GE(TOTAL(run, "calls", "tally=all"), counts->minor);
	EXPECT_LT(TOTAL(run, "calls", "tally=all"), counts->minor + page_count);
	if (!is_in_guest())
		EXPECT_EQ(counts->major, CALLS(run, "tally=stacks", "stack~scan_twice"));
}
