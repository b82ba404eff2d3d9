// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Block I/O under a filesystem: its file and owner, and agreement with the kernel and with fio. */
#include <libgen.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>

#include "harness.h"

#define KIB	    1024LL
#define MIB	    (1024 * KIB)
#define SMALL_FILES 100
#define NR_TALLIES  5

/* The columns of /sys/block/DISK/stat, which are those of /proc/diskstats. */
enum {
	READS,
	READ_SECTORS = 2,
	WRITES = 4,
	WRITE_SECTORS = 6,
	DISCARDS = 11,
	FLUSHES = 15,
	COLUMNS
};

static const char *const engines[] = { "psync", "libaio", "io_uring" };

enum kind {
	LOOP,
	VIRTIO,
	LINEAR,	   /* this and the rest are device mapper, on virtio */
	CRYPT,	   /* it copies what it writes, and sends that from a thread of its own */
	MULTIPATH, /* it has a request queue, and clones whole requests */
};

FIXTURE(disk)
{
	const char *root;
	const char *names[2]; /* the disk, and the one below it if it is stacked */
	struct test_cgroup cgroup;
};

FIXTURE_VARIANT(disk)
{
	const char *type;
	enum kind kind;
	bool fio_in_guest;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(disk, ext4, .where = HOST_ONLY) { "ext4", LOOP };
FIXTURE_VARIANT_ADD(disk, xfs) { "xfs", LOOP };
FIXTURE_VARIANT_ADD(disk, btrfs) { "btrfs", LOOP };
FIXTURE_VARIANT_ADD(disk, virtio, .where = GUEST_ONLY) { "ext4", VIRTIO, true };
FIXTURE_VARIANT_ADD(disk, dm_linear, .where = GUEST_ONLY) { "ext4", LINEAR, true };
FIXTURE_VARIANT_ADD(disk, dm_crypt, .where = GUEST_ONLY) { "ext4", CRYPT };
FIXTURE_VARIANT_ADD(disk, dm_multipath, .where = GUEST_ONLY) { "ext4", MULTIPATH };
/* clang-format on */

static const char *format_dm_target(const char *device, enum kind kind)
{
	if (kind == LINEAR)
		return textf("linear %s 2048", device);
	if (kind == CRYPT)
		return textf("crypt cipher_null-ecb - 0 %s 2048", device);
	return textf("multipath 0 0 1 1 round-robin 0 1 0 %s", device);
}

/* Returns the path of a new device-mapper disk of 192 MiB. */
static const char *create_dm_disk(const char *target)
{
	char *name;

	run_shell("dmsetup create --noudevsync upper --table '0 393216 %s'", target);
	add_cleanup_command("dmsetup remove --noudevsync --deferred upper");
	name = run_shell("dmsetup info -c --noheadings -o blkdevname upper")->out;
	return textf("/dev/%.*s", (int)strcspn(name, "\n"), name);
}

static void format_disk(const char *device)
{
	run_shell("mkfs.ext4 -qF -b 4096 -E lazy_itable_init=0,nodiscard %s 192M", device);
}

FIXTURE_SETUP(disk)
{
	const char *device = variant->kind == LOOP ? create_formatted_device(variant->type) :
						     getenv("SELFTEST_DISK");

	if (variant->kind >= LINEAR) {
		self->names[1] = basename(textf("%s", device));
		device = create_dm_disk(format_dm_target(device, variant->kind));
	}
	if (variant->kind != LOOP)
		format_disk(device);
	self->names[0] = basename(textf("%s", device));
	self->root = make_directory("mnt");
	self->cgroup = create_cgroup("writer");
	OK(mount(device, self->root, variant->type, 0, NULL));
	make_directory("mnt/small");
}

static void transfer_data(const char *path, int flags, size_t size, int times)
{
	char *buffer =
		OK(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	int fd = OK(open(path, flags, 0600));

	memset(buffer, 'x', size);
	while (times--)
		ASSERT_EQ(size,
			  flags & O_WRONLY ? write(fd, buffer, size) : read(fd, buffer, size));
	close(fd);
	munmap(buffer, size);
}

static void sync_filesystem(void)
{
	int fd = OK(open("mnt", O_RDONLY));

	OK(syncfs(fd));
	close(fd);
}

static void write_files(void *unused)
{
	prctl(PR_SET_NAME, "block-writer");
	transfer_data("mnt/buffered.dat", O_WRONLY | O_CREAT, MIB, 8);
	transfer_data("mnt/direct.dat", O_WRONLY | O_CREAT | O_DIRECT, MIB, 64);
	transfer_data("mnt/direct.dat", O_RDONLY | O_DIRECT, MIB, 2);
	/* These are contiguous on disk, so their writeback is merged. */
	for (int i = 0; i < SMALL_FILES; i++)
		transfer_data(textf("mnt/small/part%d.log", i), O_WRONLY | O_CREAT, 4 * KIB, 1);
}

/* A mapped file that serves as the buffer of direct I/O is not the file being read. */
static void read_into_mapping(void)
{
	int source = OK(open("mnt/source", O_RDONLY | O_DIRECT));
	int buffer = OK(memfd_create("buffer", 0));
	char *mapping = OK(mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_SHARED, buffer, 0));

	OK(ftruncate(buffer, MIB));
	/* btrfs would read through its cache if the buffer were not there yet. */
	ASSERT_EQ(MIB, read(source, memset(mapping, 1, MIB), MIB));
}

static void read_stats(const char *name, long long *stats)
{
	char *text = name ? read_text(textf("/sys/block/%s/stat", name)) : "";

	for (int i = 0; i < COLUMNS; i++)
		stats[i] = strtoll(text, &text, 10);
}

/* Closes an interval at a moment when the disks are quiet, and gives their statistics then. */
static void snapshot_stats(struct run *run, const char *const names[2], long long stats[2][COLUMNS])
{
	long long before[2][COLUMNS];
	static size_t summaries;

	do {
		sync_filesystem();
		for (int i = 0; i < 2; i++)
			read_stats(names[i], before[i]);
		OK(kill(run->pid, SIGUSR1));
		run_wait_for_summaries(run, summaries += NR_TALLIES);
		for (int i = 0; i < 2; i++)
			read_stats(names[i], stats[i]);
	} while (memcmp(before, stats, sizeof(before)) != 0);
}

/* Older device mappers always make two bios of a write that starts with a flush. */
static bool splits_flush_from_data(void)
{
	return !*run_shell("grep -l requeue_flush_with_data /sys/kernel/btf/dm_mod || :")->out;
}

static void add_summary_stats(struct run *run, const char *name, int sign, long long *stats)
{
	const char *device = textf("device=%s", name);

	stats[READS] += sign * CALLS(run, "tally=files", device, "op=read");
	stats[WRITES] += sign * CALLS(run, "tally=files", device, "op=write");
	if (access(textf("/sys/block/%s/mq", name), F_OK) && splits_flush_from_data())
		stats[WRITES] +=
			sign * CALLS(run, "tally=files", device, "op=write", "ioflags~flush");
	stats[DISCARDS] += sign * CALLS(run, "tally=files", device, "op=discard");
	stats[FLUSHES] += sign * CALLS(run, "tally=files", device, "op=flush");
	stats[READ_SECTORS] += sign * SUM(run, "bytes_read", "tally=files", device) / 512;
	stats[WRITE_SECTORS] += sign * SUM(run, "bytes_written", "tally=files", device) / 512;
}

/* The kernel can skip a hook. That is rare, but then no figure need be exact. */
static bool has_skipped_runs(struct run *run, const long long *counted_stats,
			     const long long *kernel_stats)
{
	long long skipped = HEALTH(run, "skipped", "tally=files"), lost = 0;

	for (int i = 0; i < 4; i++) {
		int column = (int[]){ READS, WRITES, DISCARDS, FLUSHES }[i];

		lost += kernel_stats[column] - counted_stats[column];
	}
	printf("%lld requests are missing, and %lld runs were skipped\n", lost, skipped);
	return lost > 0 && lost <= skipped;
}

/* Adjusts for the requests that the kernel classifies differently, for the @lower or the upper disk
 * of @kind. */
static void adjust_for_driver(enum kind kind, bool lower, long long *counted_stats,
			      long long *kernel_stats)
{
	/* A bio counts once for each piece that the driver cuts it into. */
	if (kind == CRYPT && !lower) {
		EXPECT_GE(kernel_stats[READS], counted_stats[READS]);
		EXPECT_GE(kernel_stats[WRITES], counted_stats[WRITES]);
		kernel_stats[READS] = counted_stats[READS];
		kernel_stats[WRITES] =
			counted_stats[WRITES] + counted_stats[FLUSHES] - kernel_stats[FLUSHES];
	}
	/* A cloned flush counts as a read. */
	if (kind == MULTIPATH && lower) {
		counted_stats[READS] += counted_stats[FLUSHES] - kernel_stats[FLUSHES];
		counted_stats[FLUSHES] = kernel_stats[FLUSHES];
	}
}

static void expect_same_stats(const long long *counted_stats, const long long *kernel_stats)
{
	EXPECT_EQ(kernel_stats[READS], counted_stats[READS]);
	EXPECT_EQ(kernel_stats[READ_SECTORS], counted_stats[READ_SECTORS]);
	EXPECT_EQ(kernel_stats[WRITE_SECTORS], counted_stats[WRITE_SECTORS]);
	EXPECT_EQ(kernel_stats[DISCARDS], counted_stats[DISCARDS]);
	/* For a bio-based device, the kernel counts a flush as a write. */
	if (kernel_stats[FLUSHES])
		EXPECT_EQ(kernel_stats[FLUSHES], counted_stats[FLUSHES]);
	EXPECT_EQ(kernel_stats[WRITES] + kernel_stats[FLUSHES],
		  counted_stats[WRITES] + counted_stats[FLUSHES]);
}

static const char *get_job_name(int job)
{
	return textf("%s-%s", engines[job / 2], job % 2 ? "direct" : "buffered");
}

static struct json_object *run_fio(void)
{
	const char *jobs = "";

	for (int job = 0; job < 6; job++)
		jobs = textf("%s --name=%s --filename=mnt/%s --ioengine=%s --direct=%d", jobs,
			     get_job_name(job), get_job_name(job), engines[job / 2], job % 2);
	return json_tokener_parse(run_shell("fio --output-format=json --thread --size=2m --bs=16k "
					    "--rw=randrw --iodepth=8 --fdatasync=32 %s",
					    jobs)
					  ->out);
}

static void expect_fio_figures(struct run *run, const char *device, struct json_object *fio)
{
	for (int job = 0; job < 6; job++) {
		struct json_object *figures = get_json_member(fio, textf("jobs.%d", job));
		const char *file = textf("file~/%s$", get_job_name(job));

		if (job % 2) {
			EXPECT_EQ(get_json_number(figures, "read.io_bytes"),
				  SUM(run, "bytes_read", "tally=files", device, file));
			EXPECT_EQ(get_json_number(figures, "write.io_bytes"),
				  SUM(run, "bytes_written", "tally=files", device, file));
		}
		if (job < 4)
			continue;
		EXPECT_EQ(get_json_number(figures, "read.total_ios"),
			  CALLS(run, "tally=ring", file, "op~^read"));
		EXPECT_EQ(get_json_number(figures, "write.total_ios"),
			  CALLS(run, "tally=ring", file, "op~^write"));
	}
}

static void expect_files(struct run *run, const char *device)
{
#define BYTES(support, ...) SUM(run, "bytes_" support, "tally=files", device, __VA_ARGS__)
	EXPECT_EQ(8 * MIB, BYTES("written", "file~/mnt/buffered.dat$"));
	EXPECT_EQ(0, BYTES("read", "file~/mnt/buffered.dat$"));
	EXPECT_EQ(64 * MIB, BYTES("written", "file~/mnt/direct.dat$"));
	EXPECT_EQ(2 * MIB, BYTES("read", "file~/mnt/direct.dat$", "ioflags=direct"));
	EXPECT_EQ(2 * MIB, BYTES("read", "file~/mnt/direct.dat$"));
	EXPECT_EQ(MIB, BYTES("read", "file~/mnt/source$"));
	EXPECT_EQ(4 * MIB, BYTES("read", "file~/mnt/cold$"));
	EXPECT_GT(BYTES("read", "file~/mnt/cold$", "ioflags=readahead"), 0);
	EXPECT_GT(BYTES("written", "file=null", "ioflags~meta"), 0);
	for (int i = 0; i < SMALL_FILES; i++)
		EXPECT_EQ(4 * KIB, BYTES("written", textf("file~/part%d.log$", i)));
#undef BYTES

	EXPECT_EQ(SMALL_FILES * 4 * KIB, SUM(run, "bytes_written", "tally=small", device));
	EXPECT_EQ(SMALL_FILES * 4 * KIB, SUM(run, "bytes_written", "tally=small", device,
					     "dir~/small$", "ext=log", "prefix=part"));
	for (long long at = 0; at < 64 * MIB; at += 9 * MIB)
		EXPECT_EQ(MIB, SUM(run, "bytes_written", "tally=regions", device,
				   "file~/direct.dat$", textf("offset=%lld", at)));
	EXPECT_GT(SUM(run, "bytes_read", "tally=regions", device, "file~/cold$",
		      "offset~^[23]......$"),
		  0);
}

TEST_F(disk, counts_each_byte_once_for_its_file)
{
	bool with_fio = !is_in_guest() || variant->fio_in_guest;
	long long counted_stats[2][COLUMNS], kernel_stats[2][COLUMNS];
	struct json_object *fio = NULL;
	struct run *run;
	pid_t writer;

	transfer_data("mnt/cold", O_WRONLY | O_CREAT, MIB, 4);
	transfer_data("mnt/source", O_WRONLY | O_CREAT, MIB, 1);
	for (int job = 0; with_fio && job < 6; job++)
		transfer_data(textf("mnt/%s", get_job_name(job)), O_WRONLY | O_CREAT, MIB, 2);
	sync_filesystem();
	ASSERT_EQ(0, posix_fadvise(OK(open("mnt/cold", O_RDONLY)), 0, 0, POSIX_FADV_DONTNEED));

	write_text(
		"conf",
		textf("tally files = block { fs = mnt; by = device,op,file,ioflags }\n"
		      "tally small = block { path = mnt/small; by = device,dir,ext,prefix }\n"
		      "tally regions = block { fs = mnt; by = device,file,offset }\n"
		      "tally writer = block { fs = mnt; comm = block-writer; by = device,file,cgroup }\n"
		      "tally ring = %s { fs = mnt; by = op,file }\n",
		      with_fio ? "io_uring.{read*,write*}" : "block.flush"));
	run = count_start("-c conf");
	snapshot_stats(run, self->names, counted_stats);
	for (int i = 0; i < 2 && self->names[i]; i++)
		add_summary_stats(run, self->names[i], -1, counted_stats[i]);

	writer = child_start(write_files, NULL);
	enter_cgroup(self->cgroup, writer);
	child_resume(writer);
	sync_filesystem();
	transfer_data("mnt/buffered.dat", O_RDONLY, MIB, 8);
	transfer_data("mnt/cold", O_RDONLY, 64 * KIB, 64);
	read_into_mapping();
	if (with_fio)
		fio = run_fio();
	snapshot_stats(run, self->names, kernel_stats);

	for (int i = 0; i < 2 && self->names[i]; i++) {
		const char *device = textf("device=%s", self->names[i]);

		add_summary_stats(run, self->names[i], 1, counted_stats[i]);
		if (has_skipped_runs(run, counted_stats[i], kernel_stats[i]))
			continue;
		adjust_for_driver(variant->kind, i, counted_stats[i], kernel_stats[i]);
		expect_same_stats(counted_stats[i], kernel_stats[i]);
		expect_files(run, device);
		if (fio)
			expect_fio_figures(run, device, fio);
		EXPECT_EQ(2 * MIB, SUM(run, "bytes_read", "tally=writer", device,
				       "file~/direct.dat$", textf("cgroup=%s", self->cgroup.path)));
	}
	/* A kernel thread wrote the buffered files back, so the task filter cannot be evaluated. */
	EXPECT_EQ(0, CALLS(run, "tally=writer", "file~/cold$"));
	EXPECT_GT(HEALTH(run, "unowned", "tally=writer"), 0);
	EXPECT_EQ(0, HEALTH(run, "unowned", "tally=files"));
	EXPECT_EQ(0, HEALTH(run, "unreadable"));
	count_stop(run);
}

/* Before a snapshot changes part of a chunk, a thread of its own copies the whole of it. */
TEST(what_a_driver_adds_below_a_scope_is_unreadable, .where = GUEST_ONLY)
{
	const char *base = getenv("SELFTEST_DISK"), *device;
	struct run *above, *beside;

	format_disk(base);
	device = create_dm_disk(textf("snapshot %s %s N 64", base, create_loop_device(16 * MIB)));
	OK(mount(device, make_directory("mnt"), "ext4", 0, NULL));
	above = count_start("-e block --fs mnt -b device,file");
	beside = count_start("-e block --fs %s", mount_filesystem("ext4", "other"));
	transfer_data("mnt/f", O_WRONLY | O_CREAT | O_DIRECT, 4 * KIB, 1);
	count_stop(above);
	count_stop(beside);

	EXPECT_EQ(4 * KIB, SUM(above, "bytes_written", "device~^dm-", "file~/f$"));
	EXPECT_EQ(4 * KIB, SUM(above, "bytes_written", "device~^loop", "file~/f$"));
	EXPECT_GE(HEALTH(above, "unreadable"), 2);
	EXPECT_TRUE(IS_COMPLETE(beside));
}

TEST(hard_link_in_scope_counts_whichever_name_is_newest, .where = HOST_ONLY)
{
	struct run *run;

	mount_filesystem("ext4", "mnt");
	make_directory("mnt/in");
	transfer_data("mnt/in/f", O_WRONLY | O_CREAT, MIB, 1);
	OK(link("mnt/in/f", "mnt/out"));
	sync_filesystem();

	run = count_start("-e block --path mnt/in -b file,ioflags");
	transfer_data("mnt/in/f", O_WRONLY, MIB, 1);
	sync_filesystem();
	transfer_data("mnt/in/f", O_RDONLY | O_DIRECT, 64 * KIB, 1);
	transfer_data("mnt/out", O_RDONLY | O_DIRECT, 4 * KIB, 1);
	count_stop(run);
	EXPECT_EQ(MIB, SUM(run, "bytes_written", "file~/in/f$"));
	EXPECT_EQ(64 * KIB, SUM(run, "bytes_read", "file~/in/f$", "ioflags=direct"));
	EXPECT_EQ(64 * KIB, TOTAL(run, "bytes_read"));
}

static void read_directly(void *path)
{
	transfer_data(path, O_RDONLY | O_DIRECT, 64 * KIB, 1);
}

/* On btrfs, only a record of what the task is doing leads to the file of direct I/O. */
TEST(a_submitter_beyond_the_map_is_unreadable, .where = HOST_ONLY)
{
	struct run *run;

	mount_filesystem("btrfs", "mnt");
	transfer_data("mnt/f", O_WRONLY | O_CREAT, MIB, 1);
	sync_filesystem();
	run = count_start("-e block.read --fs mnt -b file --max-threads 1");
	read_directly("mnt/f");
	child_resume(child_start(read_directly, "mnt/f"));
	count_stop(run);
	EXPECT_EQ(128 * KIB, TOTAL(run, "bytes_read"));
	EXPECT_GE(SUM(run, "bytes_read", "file=null"), 64 * KIB);
	EXPECT_GE(HEALTH(run, "unreadable"), CALLS(run, "file=null"));
}

static struct run *read_compressed(const char *directory)
{
	const char *path = textf("%s/f", make_directory(directory));
	struct run *run;
	int fd;

	OK(mount(create_formatted_device("btrfs"), directory, "btrfs", MS_NOATIME, "compress"));
	transfer_data(path, O_WRONLY | O_CREAT, 128 * KIB, 1);
	fd = OK(open(path, O_RDONLY));
	OK(syncfs(fd));
	ASSERT_EQ(0, posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
	run = count_start("-e block.read --fs %s -b file", directory);
	transfer_data(path, O_RDONLY, 128 * KIB, 1);
	count_stop(run);
	return run;
}

/* Its pages belong to no file, and with the metadata cached no other request names the filesystem.
 */
TEST(compressed_data_is_unreadable, .where = GUEST_ONLY)
{
	struct run *run = read_compressed("only");

	EXPECT_EQ(4 * KIB, SUM(run, "bytes_read", "file=null"));
	EXPECT_EQ(1, HEALTH(run, "unreadable"));
	EXPECT_EQ(1, HEALTH(read_compressed("second"), "unreadable"));
}
