// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Bytes belong to the file that moved them: transfers, Linux AIO, and sequential block requests. */
#include <linux/aio_abi.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>

#include "uring.h"

#define BLOCK	  4096
#define NR_BLOCKS 256

alignas(BLOCK) static char block[BLOCK];
static aio_context_t context;

static int open_at_descriptor(const char *path, int flags, int fd)
{
	return OK(dup2(OK(open(path, flags | O_CREAT, 0600)), fd));
}

static void transfer_between_files(void)
{
	int source = open_at_descriptor("in/source", O_RDWR, 100);
	int copy = open_at_descriptor("in/copy", O_RDWR, 101), ends[2];

	OK(write(source, block, 1000));
	ASSERT_EQ(1000, copy_file_range(source, &(loff_t){ 0 }, copy, NULL, 1000, 0));
	ASSERT_EQ(200, sendfile(copy, source, &(off_t){ 0 }, 200));
	OK(pipe(ends));
	open_ring(8, 0);
	ASSERT_EQ(30, PERFORM(splice, 0, source, 0, ends[1], -1, 30, 0));
}

static struct iocb make_request(int opcode, int fd, void *data, size_t length, off_t offset)
{
	return (struct iocb){ .aio_lio_opcode = opcode,
			      .aio_fildes = fd,
			      .aio_buf = (__u64)data,
			      .aio_nbytes = length,
			      .aio_offset = offset };
}

/* Submits @requests in one call, and reaps them. */
static void perform_requests(struct iocb *requests, int count)
{
	struct io_event events[8];
	struct iocb *pointers[8];

	for (int i = 0; i < count; i++)
		pointers[i] = &requests[i];
	ASSERT_EQ(count, syscall(SYS_io_submit, context, count, pointers));
	ASSERT_EQ(count, syscall(SYS_io_getevents, context, count, count, events, NULL));
}

static void submit_mixed_requests(void)
{
	int outside = open_at_descriptor("outside", O_RDWR, 102);
	int first = open_at_descriptor("in/first", O_RDWR, 103);
	int second = open_at_descriptor("in/second", O_RDWR, 104);
	struct iovec iov[] = { { block, 20 }, { block, 30 } };

	/* The read is short, and the last write fails in its event. */
	perform_requests((struct iocb[]){ make_request(IOCB_CMD_PWRITE, outside, block, 7, 0),
					  make_request(IOCB_CMD_PWRITE, first, block, 100, 0),
					  make_request(IOCB_CMD_PWRITEV, second, iov, 2, 0),
					  make_request(IOCB_CMD_PREAD, first, block, 500, 60),
					  make_request(IOCB_CMD_PWRITE, second, NULL, 9, 0) },
			 5);
}

/* Two files are written, and then read in turn, so that the disk sees no sequence. */
static void interleave_direct_requests(void)
{
	int fds[] = { open_at_descriptor("in/left", O_RDWR | O_DIRECT, 105),
		      open_at_descriptor("in/right", O_RDWR | O_DIRECT, 106) };
	struct iocb request;

	for (int i = 0; i < 2 * NR_BLOCKS; i++) {
		request = make_request(IOCB_CMD_PWRITE, fds[i / NR_BLOCKS], block, BLOCK,
				       (off_t)i % NR_BLOCKS * BLOCK);
		perform_requests(&request, 1);
	}
	for (int i = 0; i < 2 * NR_BLOCKS; i++) {
		request = make_request(IOCB_CMD_PREAD, fds[i % 2], block, BLOCK,
				       (off_t)i / 2 * BLOCK);
		perform_requests(&request, 1);
	}
}

static void move_bytes(void *unused)
{
	OK(syscall(SYS_io_setup, 8, &context));
	transfer_between_files();
	submit_mixed_requests();
	interleave_direct_requests();
}

static void expect_row(struct run *run, const char *tally, const char *key, int calls,
		       long long read, long long written)
{
	printf("%s %s\n", tally, key);
	EXPECT_EQ(calls, CALLS(run, tally, key));
	EXPECT_EQ(read, SUM(run, "bytes_read", tally, key));
	EXPECT_EQ(written, SUM(run, "bytes_written", tally, key));
}

TEST(transfers_aio_and_sequences_count_for_their_own_files)
{
	const long long size = NR_BLOCKS * BLOCK;
	struct run *run;

	mount_filesystem("ext4", "in");
	write_text("conf", "tally copies = transfer { path = in; by = file,fd }\n"
			   "tally splices = io_uring.splice { by = file,fd }\n"
			   "tally files = aio { path = in; by = file,fd }\n"
			   "tally calls = aio { count-only }\n"
			   "tally reads = block.read { path = in; by = file }\n");
	run = count_function(move_bytes, NULL, "-c conf");

	expect_row(run, "tally=copies", "file~/source$", 0, 1200, 0);
	expect_row(run, "tally=copies", "file~/copy$", 2, 0, 1200);
	expect_row(run, "tally=copies", "fd=100", 0, 1200, 0);
	expect_row(run, "tally=splices", "file~/source$", 0, 30, 0);
	expect_row(run, "tally=splices", "fd=100", 0, 30, 0);
	expect_row(run, "tally=splices", "file=[pipe]", 1, 0, 30);

	expect_row(run, "tally=files", "file~/first$", 1, 40, 100);
	expect_row(run, "tally=files", "file~/second$", 0, 0, 50);
	expect_row(run, "tally=files", "fd=104", 0, 0, 50);
	expect_row(run, "tally=files", "file~/left$", 2 * NR_BLOCKS, size, size);
	expect_row(run, "tally=calls", "syscall=io_submit", 1 + 4 * NR_BLOCKS, 40 + 2 * size,
		   157 + 2 * size);

	EXPECT_EQ(2 * NR_BLOCKS, CALLS(run, "tally=reads", "file~/(left|right)$"));
	EXPECT_EQ(NR_BLOCKS - 1, SUM(run, "sequential", "tally=reads", "file~/left$"));
	EXPECT_EQ(NR_BLOCKS - 1, SUM(run, "sequential", "tally=reads", "file~/right$"));
	EXPECT_TRUE(IS_COMPLETE(run, "tally~^(copies|splices|files|calls)$"));
}

TEST(fio_with_libaio_writes_to_its_file, .where = HOST_ONLY)
{
	struct run *run;

	mount_filesystem("ext4", "in");
	run = count_command(
		"-e aio --path in --count-only -b file -- fio --name=job --filename=in/data "
		"--ioengine=libaio --direct=1 --iodepth=16 --iodepth_batch_submit=8 "
		"--rw=write --size=1m");
	EXPECT_EQ(1048576, SUM(run, "bytes_written", "file~/data$"));
	EXPECT_TRUE(IS_COMPLETE(run));
}

static void dirty_file(void *path)
{
	OK(write(OK(open(path, O_WRONLY | O_CREAT, 0600)), block, BLOCK));
	child_pause();
}

TEST(only_writeback_of_the_selected_process_is_unowned, .where = HOST_ONLY)
{
	struct run *run;
	pid_t child;

	mount_filesystem("ext4", "fs");
	make_directory("fs/ours");
	make_directory("fs/theirs");
	child = child_start(dirty_file, "fs/ours/file");
	write_text("conf", "tally ours = block { path = fs/ours }\n"
			   "tally theirs = block { path = fs/theirs }\n");
	run = count_start("-c conf -p %d", child);
	child_resume(child);
	write_text("fs/theirs/file", "text");
	OK(syncfs(OK(open("fs", O_RDONLY))));
	count_stop(run);
	EXPECT_GT(HEALTH(run, "unowned", "tally=ours"), 0);
	EXPECT_TRUE(IS_COMPLETE(run, "tally=theirs"));
}
