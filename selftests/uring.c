// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* io_uring: every way to submit and to complete, and the files that operations resolve to. */
#include "uring.h"

static void submit_path_operations(void)
{
	int in = OK(open("in", O_PATH));
	struct statx status;

	open_ring(8, 0);
	close(create_file("in/f"));
	OK(symlink("in/f", "link"));
	for (int i = 0; i < 100; i++)
		ASSERT_EQ(0, PERFORM(statx, 0, AT_FDCWD, "in/../in/f", 0, STATX_SIZE, &status));
	ASSERT_EQ(0, PERFORM(statx, 0, AT_FDCWD, "link", 0, STATX_SIZE, &status));
	ASSERT_EQ(0, PERFORM(statx, 0, AT_FDCWD, "link", AT_SYMLINK_NOFOLLOW, STATX_SIZE, &status));
	ASSERT_EQ(-ENOENT, PERFORM(statx, 0, in, "absent", 0, STATX_SIZE, &status));

	in = OK(PERFORM(openat, 0, in, "new", O_WRONLY | O_CREAT, 0600));
	ASSERT_EQ(0, PERFORM(close, 0, in));
	ASSERT_EQ(0, PERFORM(renameat, 0, AT_FDCWD, "in/new", AT_FDCWD, "left", 0));
	ASSERT_EQ(0, PERFORM(mkdirat, 0, AT_FDCWD, "in/directory", 0700));
	ASSERT_EQ(0, PERFORM(unlinkat, 0, AT_FDCWD, "in/f", 0));
	ASSERT_EQ(0, PERFORM(unlinkat, 0, AT_FDCWD, "left", 0));
}

static void use_fixed_files(const char *path, unsigned int ring_flags)
{
	open_ring(8, ring_flags);
	ASSERT_EQ(0, io_uring_register_files(&ring, (int[]){ create_file(path), -1 }, 2));
	for (int i = 0; i < 20; i++)
		ASSERT_EQ(10, PERFORM(read, IOSQE_FIXED_FILE, 0, buffer, sizeof(buffer), 0));
}

/* The write's target file does not exist when it is submitted. */
static void open_and_write_in_a_chain(void)
{
	QUEUE(openat_direct, IOSQE_IO_LINK, 1, AT_FDCWD, "in/chained", O_WRONLY | O_CREAT, 0600, 1);
	SUBMIT(write, IOSQE_FIXED_FILE, 2, 1, buffer, 7, 0);
	ASSERT_EQ(0, reap_completion());
	ASSERT_EQ(7, reap_completion());
}

static void complete_without_cqes(void)
{
	int fd = create_file("in/silent");

	open_ring(8, 0);
	for (int i = 0; i < 30; i++)
		SUBMIT(read, IOSQE_CQE_SKIP_SUCCESS, i, fd, buffer, 10, 0);
	ASSERT_EQ(-EBADF, PERFORM(write, IOSQE_CQE_SKIP_SUCCESS, OK(open("in/silent", O_RDONLY)),
				  buffer, 1, 0));
	SUBMIT(read, IOSQE_CQE_SKIP_SUCCESS, 0, fd, buffer, 10, 0);
}

static void overflow_the_ring(void)
{
	int fd = create_file("in/overflow");

	open_ring(2, 0);
	for (int i = 0; i < 40; i++)
		SUBMIT(read, 0, i, fd, buffer, 10, 0);
	for (int i = 0; i < 40; i++)
		ASSERT_EQ(10, reap_completion());
}

static void share_user_data_and_splice(void)
{
	int fd = create_file("in/shared"), ends[2];

	open_ring(8, 0);
	for (int i = 0; i < 8; i++)
		QUEUE(read, 0, 5, fd, buffer, i + 1, 0);
	OK(io_uring_submit_and_wait(&ring, 8));
	io_uring_cq_advance(&ring, 8);
	OK(pipe(ends));
	ASSERT_EQ(10, PERFORM(splice, 0, fd, 0, ends[1], -1, 10, 0));
}

static void receive_many_times(void)
{
	int ends[2];

	open_ring(8, 0);
	OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	ASSERT_EQ(0, PERFORM(provide_buffers, 0, buffer, 64, 16, 0, 0));
	SUBMIT(recv_multishot, IOSQE_BUFFER_SELECT, 9, ends[0], NULL, 0, 0);
	for (int i = 0; i < 5; i++) {
		OK(write(ends[1], "abc", 3));
		ASSERT_EQ(3, reap_completion());
	}
	child_pause();
	close(ends[1]);
	ASSERT_EQ(0, reap_completion());
}

static void run_workload(void *unused)
{
	submit_path_operations();
	use_fixed_files("in/polled", IORING_SETUP_SQPOLL);
	use_fixed_files("in/fixed", 0);
	open_and_write_in_a_chain();
	complete_without_cqes();
	overflow_the_ring();
	share_user_data_and_splice();
	receive_many_times();
}

static void expect_paths(struct run *run)
{
	EXPECT_EQ(0, CALLS(run, "tally=calls"));
	EXPECT_EQ(103, CALLS(run, "tally=all", "op=statx"));
	EXPECT_EQ(103, SUM(run, "timed", "tally=all", "op=statx"));
	EXPECT_EQ(102, CALLS(run, "tally=in", "op=statx"));
	EXPECT_EQ(101, CALLS(run, "tally=in", "op=statx", "file~/in/f$"));
	EXPECT_EQ(1, SUM(run, "errors", "tally=in", "errno=ENOENT", "file~/in/absent$"));
	EXPECT_EQ(1, CALLS(run, "tally=in", "op=openat", "file~/in/new$"));
	EXPECT_EQ(1, CALLS(run, "tally=in", "op=close", "file~/in/new$"));
	EXPECT_EQ(1, CALLS(run, "tally=in", "op=renameat", "from~/in/new$", "file~/left$"));
	EXPECT_EQ(1, CALLS(run, "tally=in", "op=mkdirat", "file~/in/directory$"));
	EXPECT_EQ(1, CALLS(run, "tally=in", "op=unlinkat"));
	EXPECT_EQ(2, CALLS(run, "tally=all", "op=unlinkat"));
}

static void expect_reads(struct run *run, const char *name, int calls, int bytes)
{
	const char *file = textf("file~/in/%s$", name);

	EXPECT_EQ(calls, CALLS(run, "tally=in", "op=read", file));
	EXPECT_EQ(bytes, SUM(run, "bytes_read", "tally=in", "op=read", file));
}

TEST(operations_count_for_their_process_and_file)
{
	pid_t child = child_start(run_workload, NULL);
	struct run *run;

	make_directory("in");
	write_text("conf", "tally all = io_uring { by = op,pid }\n"
			   "tally in = io_uring { path = in; by = op,errno,file,from }\n"
			   "tally calls = syscall.statx");
	run = count_start("-c conf -p %d", child);
	child_resume(child);
	count_flush(run);
	EXPECT_EQ(1, get_json_number(SUMMARY(run, "tally=all"), "in_flight"));
	child_resume(child);
	EXPECT_EQ(0, run_wait(run));

	expect_paths(run);
	expect_reads(run, "polled", 20, 200);
	expect_reads(run, "fixed", 20, 200);
	expect_reads(run, "silent", 31, 310);
	expect_reads(run, "overflow", 40, 400);
	expect_reads(run, "shared", 8, 36);
	EXPECT_EQ(1, CALLS(run, "tally=in", "errno=EBADF", "file~/silent$"));
	EXPECT_EQ(1, CALLS(run, "tally=in", "op=openat", "file~/chained$"));
	EXPECT_EQ(7, SUM(run, "bytes_written", "tally=in", "file~/chained$"));
	EXPECT_EQ(10, SUM(run, "bytes_read", "tally=in", "op=splice", "file~/shared$"));
	EXPECT_EQ(0, SUM(run, "bytes_written", "tally=in", "op=splice"));
	EXPECT_EQ(6, CALLS(run, "tally=all", "op=recv"));
	EXPECT_EQ(15, SUM(run, "bytes_read", "tally=all", "op=recv"));
	EXPECT_EQ(TOTAL(run, "calls", "tally=all"),
		  CALLS(run, "tally=all", textf("pid=%d", child)));
	EXPECT_EQ(0, get_json_number(SUMMARY(run, "tally=all"), "in_flight"));
}

TEST(a_path_submitted_before_the_start_is_unreadable, .where = HOST_ONLY)
{
	struct statx status;
	struct run *run;
	int ends[2];

	OK(pipe(ends));
	open_ring(8, 0);
	QUEUE(read, IOSQE_IO_LINK, 1, ends[0], buffer, 1, 0);
	SUBMIT(statx, 0, 2, AT_FDCWD, ".", 0, STATX_SIZE, &status);
	run = count_start("-e io_uring.statx --path . -p %d", getpid());
	OK(write(ends[1], "x", 1));
	ASSERT_EQ(1, reap_completion());
	ASSERT_EQ(0, reap_completion());
	count_stop(run);
	EXPECT_EQ(0, TOTAL(run, "calls"));
	EXPECT_EQ(1, HEALTH(run, "unreadable"));
}

static void exit_with_pending_read(void *fd)
{
	SUBMIT(read, 0, 1, *(int *)fd, buffer, 1, 0);
}

/* The ring outlives the task that submitted to it, so a kernel thread cancels the operation. */
TEST(an_old_operation_that_a_kernel_thread_ends_is_unowned, .where = HOST_ONLY)
{
	struct run *run;
	int ends[2];

	OK(pipe(ends));
	open_ring(8, 0);
	child_resume(child_start(exit_with_pending_read, ends));
	run = count_start("-e io_uring.read -p %d", getpid());
	OK(write(ends[1], "x", 1));
	EXPECT_LT(reap_completion(), 0);
	count_stop(run);
	EXPECT_EQ(0, TOTAL(run, "calls"));
	EXPECT_EQ(1, HEALTH(run, "unowned"));
}
