// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* io_uring: CQEs that are traced without a request or not at all, and results that are not bytes.
 */
#include <sys/mman.h>

#include "uring.h"

/* Newer than the liburing headers. */
#define RECVSEND_BUNDLE	     (1U << 4)
#define FEAT_RECVSEND_BUNDLE (1U << 14)

#define BUNDLE_BUFFERS	   600
#define BUNDLE_BUFFER_SIZE 100

static int sockets[2];

/* Each case has its own descriptor, which is its row. */
enum { FD_PEEK = 100, FD_TRUNC, FD_MESSAGE, FD_BUNDLE, FD_FIRST, FD_SECOND, FD_EARLY, FD_PENDING };

static void open_sockets(int type, int fd)
{
	OK(socketpair(AF_UNIX, type, 0, sockets));
	OK(dup2(sockets[0], fd));
}

static void overflow_with_one_user_data(void)
{
	int fd = create_file("in/overflow");

	open_ring(8, 0);
	for (int i = 0; i < 256; i++) {
		QUEUE(read, 0, 7, fd, buffer, 10, 0);
		if (i % 8 == 7)
			ASSERT_EQ(8, io_uring_submit(&ring));
	}
	for (int i = 0; i < 256; i++)
		ASSERT_EQ(10, reap_completion());
}

static void peek_and_truncate(void)
{
	struct iovec iov[] = { { buffer, 10 }, { buffer, 20 } };
	struct msghdr message = { .msg_iov = iov, .msg_iovlen = 2 };

	open_ring(8, 0);
	open_sockets(SOCK_DGRAM, FD_PEEK);
	OK(write(sockets[1], buffer, 100));
	ASSERT_EQ(100, PERFORM(recv, 0, FD_PEEK, buffer, 100, MSG_PEEK));
	ASSERT_EQ(100, PERFORM(recv, 0, FD_PEEK, buffer, 100, 0));

	open_sockets(SOCK_DGRAM, FD_TRUNC);
	OK(write(sockets[1], buffer, 100));
	OK(write(sockets[1], buffer, 100));
	ASSERT_EQ(100, PERFORM(recv, 0, FD_TRUNC, buffer, 7, MSG_TRUNC));
	ASSERT_EQ(100, PERFORM(recvmsg, 0, FD_TRUNC, &message, MSG_TRUNC));
}

/* Each result includes a header, and the room for a name and control data. */
static void receive_messages(void)
{
	static struct msghdr message = { .msg_namelen = 24, .msg_controllen = 32 };

	open_ring(8, 0);
	open_sockets(SOCK_DGRAM, FD_MESSAGE);
	ASSERT_EQ(0, PERFORM(provide_buffers, 0, buffer, 256, 16, 0, 0));
	SUBMIT(recvmsg_multishot, IOSQE_BUFFER_SELECT, 1, FD_MESSAGE, &message, 0);
	for (int i = 0; i < 3; i++) {
		OK(write(sockets[1], buffer, 50));
		ASSERT_EQ(16 + 24 + 32 + 50, reap_completion());
	}
}

static bool has_bundles(void)
{
	open_ring(8, 0);
	return ring.features & FEAT_RECVSEND_BUNDLE;
}

static void send_bundle(void)
{
	struct io_uring_buf_ring *buffers =
		mmap(NULL, 1024 * sizeof(struct io_uring_buf), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct io_uring_buf_reg registration = { .ring_addr = (__u64)buffers,
						 .ring_entries = 1024 };
	struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);

	open_sockets(SOCK_STREAM, FD_BUNDLE);
	ASSERT_EQ(0, io_uring_register_buf_ring(&ring, &registration, 0));
	for (int i = 0; i < BUNDLE_BUFFERS; i++)
		io_uring_buf_ring_add(buffers, buffer, BUNDLE_BUFFER_SIZE, i, 1023, i);
	io_uring_buf_ring_advance(buffers, BUNDLE_BUFFERS);
	io_uring_prep_send(sqe, FD_BUNDLE, NULL, 0, 0);
	sqe->flags = IOSQE_BUFFER_SELECT;
	sqe->ioprio = RECVSEND_BUNDLE;
	OK(io_uring_submit(&ring));
	for (int sent = 0; sent < BUNDLE_BUFFERS * BUNDLE_BUFFER_SIZE;)
		sent += OK(reap_completion());
}

/* Both are woken before either runs. */
static void receive_with_one_user_data(void)
{
	int first;

	open_ring(8, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);
	ASSERT_EQ(0, PERFORM(provide_buffers, 0, buffer, 64, 16, 0, 0));
	open_sockets(SOCK_STREAM, FD_FIRST);
	first = sockets[1];
	open_sockets(SOCK_STREAM, FD_SECOND);
	SUBMIT(recv_multishot, IOSQE_BUFFER_SELECT, 0, FD_FIRST, NULL, 0, 0);
	SUBMIT(recv_multishot, IOSQE_BUFFER_SELECT, 0, FD_SECOND, NULL, 0, 0);
	for (int i = 0; i < 4; i++) {
		OK(write(i % 2 ? first : sockets[1], buffer, i % 2 ? 3 : 5));
		OK(write(i % 2 ? sockets[1] : first, buffer, i % 2 ? 5 : 3));
		ASSERT_EQ(8, reap_completion() + reap_completion());
	}
}

static void use_extended_attributes(void)
{
	int fd = create_file("in/attributes");

	open_ring(8, 0);
	ASSERT_EQ(0, PERFORM(fsetxattr, 0, fd, "user.a", buffer, 0, 30));
	ASSERT_EQ(30, PERFORM(fgetxattr, 0, fd, "user.a", buffer, 0));
	ASSERT_EQ(30, PERFORM(fgetxattr, 0, fd, "user.a", buffer, 100));
}

/* When the silent write is submitted, its fixed file is another one. */
static void open_and_write_silently(void)
{
	const int silent = IOSQE_IO_LINK | IOSQE_CQE_SKIP_SUCCESS;

	open_ring(8, 0);
	ASSERT_EQ(0, io_uring_register_files(&ring, (int[]){ create_file("in/replaced") }, 1));
	close(create_file("in/chained"));
	QUEUE(openat_direct, silent, 1, AT_FDCWD, "in/chained", O_WRONLY | O_CREAT, 0600, 0);
	QUEUE(write, silent | IOSQE_FIXED_FILE, 2, 0, buffer, 7, 0);
	ASSERT_EQ(0, PERFORM(close_direct, 0, 0));
}

static void exit_after_silent_writes(void)
{
	int fd = create_file("in/linked");

	open_ring(64, 0);
	open_sockets(SOCK_STREAM, FD_PENDING);
	SUBMIT(read, 0, 0, FD_PENDING, buffer, 1, 0);
	for (int i = 0; i < 50; i++)
		QUEUE(write, IOSQE_IO_LINK | IOSQE_CQE_SKIP_SUCCESS, i, fd, buffer, 10, 0);
	ASSERT_EQ(10, PERFORM(write, 0, fd, buffer, 10, 0));
}

static void run_cases(void *unused)
{
	open_ring(8, 0);
	open_sockets(SOCK_STREAM, FD_EARLY);
	ASSERT_EQ(0, PERFORM(provide_buffers, 0, buffer, 64, 16, 0, 0));
	SUBMIT(recv_multishot, IOSQE_BUFFER_SELECT, 1, FD_EARLY, NULL, 0, 0);
	child_pause();
	for (int i = 0; i < 3; i++) {
		OK(write(sockets[1], buffer, 11));
		ASSERT_EQ(11, reap_completion());
	}

	overflow_with_one_user_data();
	peek_and_truncate();
	receive_messages();
	if (has_bundles())
		send_bundle();
	receive_with_one_user_data();
	use_extended_attributes();
	open_and_write_silently();
	exit_after_silent_writes();
}

static long long sum_for_fd(struct run *run, const char *counter, int fd)
{
	return SUM(run, counter, "tally=fd", textf("fd=%d", fd));
}

TEST(count_once_with_the_bytes_of_the_syscall)
{
	pid_t child = child_start(run_cases, NULL);
	struct run *run;

	mount_filesystem("ext4", "in");
	write_text("conf", "tally fd = io_uring { by = op,fd }\n"
			   "tally in = io_uring { path = in; by = op,file }");
	child_resume(child);
	run = count_start("-c conf -p %d", child);
	child_resume(child);
	EXPECT_EQ(0, run_wait(run));

	EXPECT_EQ(256, CALLS(run, "tally=in", "file~/overflow$"));
	EXPECT_EQ(2560, SUM(run, "bytes_read", "tally=in", "file~/overflow$"));
	EXPECT_EQ(51, CALLS(run, "tally=in", "file~/linked$"));
	EXPECT_EQ(510, SUM(run, "bytes_written", "tally=in", "file~/linked$"));
	EXPECT_EQ(7, SUM(run, "bytes_written", "tally=in", "file~/chained$"));
	EXPECT_EQ(30, SUM(run, "bytes_written", "tally=in", "file~/attributes$"));
	EXPECT_EQ(30, SUM(run, "bytes_read", "tally=in", "file~/attributes$"));
	EXPECT_EQ(100, sum_for_fd(run, "bytes_read", FD_PEEK));
	EXPECT_EQ(7 + 30, sum_for_fd(run, "bytes_read", FD_TRUNC));
	EXPECT_EQ(150, sum_for_fd(run, "bytes_read", FD_MESSAGE));
	EXPECT_EQ(12, sum_for_fd(run, "bytes_read", FD_FIRST));
	EXPECT_EQ(20, sum_for_fd(run, "bytes_read", FD_SECOND));
	EXPECT_EQ(1, sum_for_fd(run, "calls", FD_PENDING));
	/* The descriptor of one that was submitted before the start is unknown. */
	EXPECT_EQ(33, SUM(run, "bytes_read", "tally=fd", "op=recv", "fd=null"));
	EXPECT_EQ(has_bundles(), sum_for_fd(run, "calls", FD_BUNDLE));
	EXPECT_EQ(has_bundles() ? 60000 : 0, sum_for_fd(run, "bytes_written", FD_BUNDLE));
	EXPECT_EQ(0, get_json_number(SUMMARY(run, "tally=fd"), "in_flight"));
	EXPECT_TRUE(IS_COMPLETE(run));
}
