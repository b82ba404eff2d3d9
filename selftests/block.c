// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Block I/O on a bare device: operations, patterns, limits, and what the table draws. */
#include <libgen.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>

#include <liburing.h>
#include <linux/aio_abi.h>
#include <linux/blkpg.h>
#include <linux/loop.h>

#include "harness.h"
#include "sources/block/block.h"

#define KIB   1024LL
#define MIB   (1024 * KIB)
#define BURST 32

static char buffer[4 * MIB] __attribute__((aligned(4096)));

static int open_direct(const char *path)
{
	return OK(open(path, O_RDWR | O_DIRECT));
}

static const char *get_device_name(const char *device)
{
	return basename(textf("%s", device));
}

/* Submits BURST reads at once, too far apart to merge. */
static void read_burst(int fd)
{
	struct io_uring ring;

	ASSERT_EQ(0, io_uring_queue_init(BURST, &ring, 0));
	for (int i = 0; i < BURST; i++)
		io_uring_prep_read(io_uring_get_sqe(&ring), fd, buffer, 4 * KIB, i * (8 * KIB));
	ASSERT_EQ(BURST, io_uring_submit_and_wait(&ring, BURST));
}

/* Asynchronous, because Linux 7.3 leaves FUA off a synchronous write if the device lacks it. */
static void write_with_fua(int fd, size_t size, off_t offset)
{
	struct iocb request = {
		.aio_lio_opcode = IOCB_CMD_PWRITE,
		.aio_rw_flags = RWF_DSYNC,
		.aio_fildes = fd,
		.aio_buf = (__u64)buffer,
		.aio_nbytes = size,
		.aio_offset = offset,
	};
	aio_context_t context = 0;
	struct io_event event;

	OK(syscall(SYS_io_setup, 1, &context));
	ASSERT_EQ(1, syscall(SYS_io_submit, context, 1, &(struct iocb *){ &request }));
	ASSERT_EQ(1, syscall(SYS_io_getevents, context, 1, 1, &event, NULL));
	ASSERT_EQ(size, event.res);
}

static void use_device(void *device)
{
	int fd = open_direct(device);

	for (int i = 0; i < 100; i++)
		OK(pwrite(fd, buffer, 4 * KIB, 10 * MIB + i * (4 * KIB)));
	/* Split, since it is past max_sectors_kb; and then the same blocks again. */
	OK(pread(fd, buffer, 4 * MIB, 32 * MIB));
	OK(pread(fd, buffer, 4 * MIB, 32 * MIB));
	write_with_fua(fd, 8 * KIB, 20 * MIB);
	OK(ioctl(fd, BLKDISCARD, (__u64[]){ 60 * MIB, 2 * MIB }));
	OK(fsync(fd));
	OK(fcntl(fd, F_SET_RW_HINT, &(__u64){ RWH_WRITE_LIFE_SHORT }));
	EXPECT_EQ(4 * KIB, pwrite(fd, buffer, 4 * KIB, 20 * MIB));
	/* A hint stays on the device node. */
	OK(fcntl(fd, F_SET_RW_HINT, &(__u64){ 0 }));
}

TEST(operations_and_patterns)
{
	const char *device = create_loop_device(64 * MIB);
	const long long touched = 408 * KIB + 4 * MIB;
	const char *limit = textf("/sys/block/%s/queue/max_sectors_kb", get_device_name(device));
	const char *on = textf("device=%s", get_device_name(device));
	struct json_object *summary;
	struct run *run;

	add_cleanup_command("echo %ld >%s", strtol(read_text(limit), NULL, 10), limit);
	write_text(limit, "256");
	run = count_function(use_device, (void *)device,
			     "-e block --device %s -b device,op,lba,ioflags,hint,comm --hist",
			     device);

	summary = ROW(run, on, "op=write", textf("lba=%lld", 10 * MIB), "ioflags=direct");
	EXPECT_EQ(100, get_json_number(summary, "calls"));
	EXPECT_EQ(100, get_json_number(summary, "timed"));
	EXPECT_EQ(400 * KIB, get_json_number(summary, "bytes_written"));
	EXPECT_EQ(99, get_json_number(summary, "sequential"));
	EXPECT_EQ(100, get_json_number(summary, "queue_depth_sum"));
	EXPECT_EQ(4 * KIB, get_json_number(summary, "size_hist.0.0"));
	EXPECT_EQ(100, get_json_number(summary, "size_hist.0.1"));

	EXPECT_GE(CALLS(run, on, "op=read"), 32);
	EXPECT_EQ(8 * MIB, SUM(run, "bytes_read", on, "comm~."));
	EXPECT_EQ(2 * MIB,
		  SUM(run, "bytes_discarded", on, "op=discard", textf("lba=%lld", 60 * MIB)));
	/* Bios have no hint in 6.1. */
	EXPECT_EQ(strncmp(run_shell("uname -r")->out, "6.1.", 4) != 0,
		  CALLS(run, on, "hint=short", textf("lba=%lld", 20 * MIB), "ioflags=direct"));
	/* A loop device has no FUA, so the write is followed by a flush and completes twice. */
	EXPECT_EQ(1, CALLS(run, on, "ioflags~fua"));
	EXPECT_EQ(8 * KIB, SUM(run, "bytes_written", on, "ioflags~fua"));
	EXPECT_GE(CALLS(run, on, "op=flush", "lba=null"), 2);

	summary = SUMMARY(run, "tally=default");
	EXPECT_STREQ(get_device_name(device), get_json_text(summary, "devices.0.name"));
	EXPECT_EQ(64 * MIB, get_json_number(summary, "devices.0.size_bytes"));
	EXPECT_LE(llabs(get_json_number(summary, "working_set_bytes") - touched), touched / 20);
	EXPECT_EQ(0, get_json_number(summary, "in_flight"));
}

TEST(table_draws_heat_strips, .where = HOST_ONLY)
{
	const char *device = create_loop_device(64 * MIB);
	const char *root = mount_filesystem("ext4", "mnt");
	struct run *run;

	run = run_systally(
		"-e block --device %1$s -b device,lba --top 1 -- dd if=%1$s of=/dev/null bs=64k skip=32 count=40 iflag=direct",
		device);
	EXPECT_CONTAINS(run->err,
			textf("lba 0 |  @@+%59s| 64.0MiB %s\n", "", get_device_name(device)));
	EXPECT_CONTAINS(run->err, textf("%s: 64.0MiB\n", get_device_name(device)));
	EXPECT_MATCHES(run->err, "queue depth 1.0 on average, 1 at most; 9[0-9]% sequential");

	run = run_systally(
		"-e block -b file,offset -- dd if=/dev/zero of=mnt/f bs=64k seek=48 count=16 oflag=direct");
	EXPECT_CONTAINS(run->err, textf("offset 0 |   @| 4.00MiB %s/f\n", root));
}

TEST(device_option_names_whole_disks, .where = HOST_ONLY)
{
	const char *selected = create_loop_device(MIB), *other = create_loop_device(MIB);
	struct run *run =
		count_start("-e block --device %s --count-only", get_device_name(selected));

	read_burst(open_direct(selected));
	read_burst(open_direct(other));
	count_stop(run);
	EXPECT_EQ(BURST, CALLS(run, textf("device=%s", get_device_name(selected)), "op=read"));
	EXPECT_EQ(BURST, TOTAL(run, "calls"));
	EXPECT_CONTAINS(run_systally("-e block --device null")->err,
			"/dev/null is not a block device");
}

TEST(sixteen_tallies_can_name_disks, .where = HOST_ONLY)
{
	const char *device = create_loop_device(MIB), *conf = "";
	struct run *run;

	for (int i = 0; i < MAX_TALLIES; i++)
		conf = textf("%stally t%d = block { device = %s, %s }\n", conf, i, device, device);
	write_text("conf", conf);
	run = count_start("-c conf");
	read_burst(open_direct(device));
	count_stop(run);
	EXPECT_EQ(MAX_TALLIES * BURST, TOTAL(run, "calls"));
}

static void write_partition(void *path)
{
	OK(pwrite(open_direct(path), buffer, 64 * KIB, 0));
}

TEST(partition_counts_once_on_its_disk, .where = HOST_ONLY)
{
	const char *device = create_loop_device(64 * MIB);
	struct blkpg_partition partition = { .start = 16 * MIB, .length = 8 * MIB, .pno = 1 };
	struct blkpg_ioctl_arg add = { BLKPG_ADD_PARTITION, 0, sizeof(partition), &partition };
	int fd = open_direct(device);
	struct loop_info64 info;
	struct run *run;

	OK(ioctl(fd, LOOP_GET_STATUS64, &info));
	info.lo_flags |= LO_FLAGS_PARTSCAN;
	OK(ioctl(fd, LOOP_SET_STATUS64, &info));
	OK(ioctl(fd, BLKPG, &add));
	EXPECT_CONTAINS(run_systally("-e block --device %sp1", device)->err, "is a partition");
	run = count_function(write_partition, textf("%sp1", device),
			     "-e block.write -b device,lba");
	EXPECT_EQ(1, TOTAL(run, "calls"));
	EXPECT_EQ(64 * KIB, SUM(run, "bytes_written", textf("device=%s", get_device_name(device)),
				textf("lba=%lld", 16 * MIB)));
}

static void write_three_times(void *path)
{
	int fd = open_direct(path);

	for (int i = 0; i < 3; i++)
		EXPECT_EQ(i ? -1 : 64 * KIB, pwrite(fd, buffer, 64 * KIB, i * MIB));
}

TEST(failed_requests_move_no_bytes, .where = HOST_ONLY)
{
	struct run *run;
	char *device;

	OK(mount("tmpfs", make_directory("tiny"), "tmpfs", 0, "size=64k"));
	device = run_shell("truncate -s 8M tiny/disk && losetup -f --show tiny/disk")->out;
	*strchr(device, '\n') = '\0';
	/* Detaching takes effect at the last close. */
	open_direct(device);
	run_shell("losetup -d %s", device);

	run = count_function(write_three_times, device, "-e block.write -b errno");
	EXPECT_EQ(1, CALLS(run, "errno=null"));
	EXPECT_EQ(2, SUM(run, "errors", "errno~^(ENOSPC|EIO)$"));
	EXPECT_EQ(64 * KIB, TOTAL(run, "bytes_written"));
}

TEST(full_tables_lose_no_request, .where = HOST_ONLY)
{
	int fd = OK(open(textf("%s/f", mount_filesystem("ext4", "mnt")),
			 O_RDWR | O_CREAT | O_DIRECT, 0600));
	struct run *run;

	OK(write(fd, buffer, MIB));
	OK(syncfs(fd));
	run = count_start("-e block.read --fs mnt -b file --max-threads 2");
	read_burst(fd);
	count_stop(run);
	EXPECT_EQ(BURST, CALLS(run, "file~/f$"));
	EXPECT_EQ(BURST * 4 * KIB, SUM(run, "bytes_read", "file~/f$"));
	EXPECT_GT(HEALTH(run, "untracked"), 0);
}

static void *make_syscalls_until_stopped(void *stop)
{
	do
		syscall(SYS_getppid);
	while (!__atomic_load_n((bool *)stop, __ATOMIC_RELAXED));
	return NULL;
}

static void read_under_syscall_load(void *device)
{
	int fd = open_direct(device);
	bool stop = false;
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, make_syscalls_until_stopped, &stop));
	for (int i = 0; i < 20; i++)
		read_burst(fd);
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);
}

TEST(issued_is_completed_or_skipped_under_syscall_load)
{
	const char *device = create_loop_device(MIB);
	long long completed;
	struct run *run;

	write_text("conf", "tally disk = block { by = device }\ntally storm = getppid");
	run = count_function(read_under_syscall_load, (void *)device, "-c conf 50ms");
	completed = CALLS(run, "tally=disk", textf("device=%s", get_device_name(device)));
	EXPECT_LE(completed, 20 * BURST);
	EXPECT_GE(completed + HEALTH(run, "skipped", "tally=disk"), 20 * BURST);
	EXPECT_GT(CALLS(run, "tally=storm"), 0);
}

static void read_one_block(void *device)
{
	EXPECT_EQ(4 * KIB, pread(open_direct(device), buffer, 4 * KIB, 0));
}

/* With no filter and no key but the device, nothing is recorded at submission. */
TEST(stacked_disk_with_a_hung_request, .where = GUEST_ONLY)
{
	const char *lower = getenv("SELFTEST_DISK");
	struct run *run = count_start("-e block -b device,op,errno");
	pid_t reader;
	int fd;

	/* The second target starts 3 MiB in, so that one bio is split there. */
	run_shell(
		"printf '0 6144 linear %s 0\\n6144 10240 linear %s 8192\\n16384 8 error\\n' | dmsetup create --noudevsync two",
		lower, lower);
	add_cleanup_command(
		"dmsetup resume --noudevsync two; dmsetup remove --noudevsync --deferred two");
	run_shell("dmsetup mknodes two");
	fd = open_direct("/dev/mapper/two");
	OK(pwrite(fd, buffer, 4 * MIB, 0));
	OK(pwrite(fd, buffer, 4 * MIB, 4 * MIB));
	EXPECT_EQ(-1, pwrite(fd, buffer, 4 * KIB, 8 * MIB));

	run_shell("dmsetup suspend --noudevsync two");
	reader = child_start(read_one_block, "/dev/mapper/two");
	kill(reader, SIGCONT);
	wait_for_syscall(reader, SYS_pread64);
	count_flush(run);
	EXPECT_GE(get_json_number(SUMMARY(run, "seq=1"), "in_flight"), 1);
	EXPECT_GT(get_json_number(SUMMARY(run, "seq=1"), "oldest_ns"), 0);
	EXPECT_CONTAINS(
		json_object_to_json_string(get_json_member(SUMMARY(run, "seq=1"), "devices")),
		"\"two\"");
	run_shell("dmsetup resume --noudevsync two");
	child_wait(reader);
	count_stop(run);

	EXPECT_EQ(8 * MIB, SUM(run, "bytes_written", "device~^dm-"));
	EXPECT_EQ(8 * MIB, SUM(run, "bytes_written", textf("device=%s", get_device_name(lower))));
	EXPECT_EQ(1, SUM(run, "errors", "device~^dm-", "errno=EIO"));
	EXPECT_EQ(1, CALLS(run, "device~^dm-", "op=read"));
}

/* With no usable path, the driver requeues the request each time that it is issued. */
TEST(a_requeued_request_counts_once, .where = GUEST_ONLY)
{
	const char *path = getenv("SELFTEST_DISK");
	struct run *run;
	pid_t reader;

	run_shell(
		"dmsetup create --noudevsync paths --table '0 2048 multipath 1 queue_if_no_path 0 1 1 round-robin 0 1 0 %s'",
		path);
	add_cleanup_command(
		"dmsetup message paths 0 fail_if_no_path; dmsetup remove --noudevsync --deferred paths");
	run_shell("dmsetup mknodes paths && dmsetup message paths 0 fail_path %s", path);
	run = count_start("-e block --device mapper/paths -b op,kstack");
	reader = child_start(read_one_block, "/dev/mapper/paths");
	kill(reader, SIGCONT);
	wait_for_syscall(reader, SYS_pread64);
	count_flush(run);
	EXPECT_EQ(1, get_json_number(SUMMARY(run, "seq=1"), "in_flight"));
	run_shell("dmsetup message paths 0 reinstate_path %s", path);
	child_wait(reader);
	count_stop(run);

	EXPECT_EQ(1, CALLS(run, "op=read", "kstack~blkdev_read_iter"));
	EXPECT_EQ(1, TOTAL(run, "timed"));
	EXPECT_EQ(4 * KIB, TOTAL(run, "bytes_read"));
	EXPECT_EQ(1, TOTAL(run, "queue_depth_sum"));
	EXPECT_TRUE(IS_COMPLETE(run));
}

/* A suspended disk holds more bios than the bio owner map has entries. */
TEST(bios_beyond_the_owner_map_are_counted, .where = GUEST_ONLY)
{
	enum { BIOS = 1200 };
	static struct io_event events[BIOS];
	struct iocb request = { .aio_buf = (__u64)buffer, .aio_nbytes = 4 * KIB };
	aio_context_t context = 0;
	struct run *run;

	run_shell("dmsetup create --noudevsync held --table '0 8 zero' && dmsetup mknodes held");
	add_cleanup_command(
		"dmsetup resume --noudevsync held; dmsetup remove --noudevsync --deferred held");
	request.aio_fildes = open_direct("/dev/mapper/held");
	run_shell("dmsetup suspend --noudevsync held");
	run = count_start(
		"-e block.read --device mapper/held -b pid --count-only --max-threads 64");
	OK(syscall(SYS_io_setup, BIOS, &context));
	for (int i = 0; i < BIOS; i++)
		ASSERT_EQ(1, syscall(SYS_io_submit, context, 1, &(struct iocb *){ &request }));
	run_shell("dmsetup resume --noudevsync held");
	ASSERT_EQ(BIOS, syscall(SYS_io_getevents, context, BIOS, BIOS, events, NULL));
	count_stop(run);

	EXPECT_EQ(BIOS, CALLS(run, textf("pid=%d", getpid())) + CALLS(run, "pid=null"));
	EXPECT_EQ(BIOS * 4 * KIB, TOTAL(run, "bytes_read"));
	EXPECT_EQ(8, TOTAL(run, "queue_depth_max"));
	EXPECT_GT(CALLS(run, "pid=null"), 0);
	EXPECT_GE(HEALTH(run, "unreadable"), CALLS(run, "pid=null"));
}

TEST(other_sources_attach_nothing_here, .where = HOST_ONLY)
{
	struct run *run = count_start("-e getppid -p %d", getpid());
	const char *hooks = run_shell("cat /proc/%d/fdinfo/*", run->pid)->out;

	EXPECT_CONTAINS(hooks, "sys_exit");
	EXPECT_FALSE(text_matches(hooks, "block_|io_uring_|iomap_"));
	count_stop(run);
}

TEST(working_set_is_within_five_percent, .where = NO_BPF)
{
	static struct working_set_sketch sketch;
	long long blocks = 0;

	EXPECT_EQ(0, estimate_working_set(&sketch));
	for (long long expected = 1; expected < 50000000; expected = expected * 2 + 1) {
		for (; blocks < expected; blocks++)
			add_to_sketch(&sketch, 1, blocks % 2, blocks / 2);
		EXPECT_LE(llabs((long long)estimate_working_set(&sketch) / SKETCH_BLOCK_SIZE -
				expected),
			  expected / 20);
	}
}
