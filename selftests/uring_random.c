// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Random io_uring workloads, compared with their own record of calls and bytes. Every result is
 * known by construction, so the record also covers operations that post no CQE. SEED picks another
 * sequence.
 */
#include <sys/mman.h>

#include "uring.h"

#define NR_PROCESSES 4
#define NR_FILES     3
#define FILE_SIZE    4096

enum kind { NOP, READ, READV, WRITE, FSYNC, STATX, SEND, RECV, NR_KINDS };

static const char *const opcode_names[NR_KINDS] = { "nop",   "read",  "readv", "write",
						    "fsync", "statx", "send",  "recv" };
static const char *const paths[NR_FILES] = { "in/0", "in/1", "in/2" };

struct counts {
	long long calls, bytes;
};

struct workload {
	unsigned int seed;
	int rounds;
	struct counts expected[NR_KINDS][NR_FILES + 1]; /* the last is for no file in scope */
};

static struct workload *self;
static int files[NR_FILES], datagrams[2], queued_datagrams, unreaped;

static unsigned int pick(unsigned int limit)
{
	return rand_r(&self->seed) % limit;
}

static void record(enum kind kind, int file, long long bytes)
{
	self->expected[kind][file].calls++;
	self->expected[kind][file].bytes += bytes;
}

static __u64 pick_user_data(void)
{
	return pick(2) ? pick(2) : pick(1000);
}

static void submit_queued(void)
{
	OK(io_uring_submit(&ring));
	while (io_uring_sq_ready(&ring))
		usleep(100);
}

static void reap_all(void)
{
	submit_queued();
	for (; unreaped; unreaped--)
		reap_completion();
}

/* Queues an operation on a file, or a nop. Returns whether it will fail, if it runs. */
static bool queue_file_operation(int flags, bool is_cancelled)
{
	static struct iovec iov[] = { { buffer, 11 }, { buffer, 22 } };
	static struct statx status;
	enum kind kind = pick(STATX + 1);
	int file = pick(NR_FILES), length = 1 + pick(500), bytes = 0;
	__u64 data = pick_user_data();

	if (kind == READ && !pick(5)) {
		QUEUE(read, flags, data, 999, buffer, length, 0);
		record(READ, NR_FILES, 0);
		return true;
	}
	if (kind == NOP) {
		struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);

		io_uring_prep_nop(sqe);
		sqe->flags = flags;
		sqe->user_data = data;
		file = NR_FILES;
	} else if (kind == READ) {
		QUEUE(read, flags, data, files[file], buffer, bytes = length, pick(1000));
	} else if (kind == READV) {
		QUEUE(readv, flags, data, files[file], iov, 2, 0);
		bytes = 33;
	} else if (kind == WRITE) {
		QUEUE(write, flags, data, files[file], buffer, bytes = length, pick(1000));
	} else if (kind == FSYNC) {
		QUEUE(fsync, flags, data, files[file], 0);
	} else {
		QUEUE(statx, flags, data, AT_FDCWD, paths[file], 0, STATX_SIZE, &status);
	}
	record(kind, file, is_cancelled ? 0 : bytes);
	return false;
}

/* The last link posts a CQE, so that the end can be awaited, unless a silent link has failed. */
static void queue_chain(void)
{
	int length = 1 + (pick(2) ? 0 : pick(ring.sq.ring_entries));
	bool is_cancelled = false, is_muted = false;

	if ((int)io_uring_sq_space_left(&ring) < length)
		submit_queued();
	for (int i = 0; i < length; i++) {
		bool is_last = i == length - 1, is_silent = !is_last && pick(2);
		bool fails = queue_file_operation((is_last ? 0 : IOSQE_IO_LINK) |
							  (is_silent ? IOSQE_CQE_SKIP_SUCCESS : 0) |
							  (pick(5) ? 0 : IOSQE_ASYNC),
						  is_cancelled);

		unreaped += is_cancelled ? !is_muted : fails || !is_silent;
		if (fails && !is_cancelled) {
			is_cancelled = true;
			is_muted = is_silent;
		}
	}
}

/* These complete during the submission, so they can be silent and never awaited. */
static void queue_datagram_operation(void)
{
	int flags = pick(2) ? IOSQE_CQE_SKIP_SUCCESS : 0, length = 1 + pick(200);
	int msg_flags = (pick(3) ? 0 : MSG_PEEK) | (pick(2) ? 0 : MSG_TRUNC);

	submit_queued();
	if (!queued_datagrams) {
		QUEUE(send, flags, pick_user_data(), datagrams[0], buffer, 100, 0);
		record(SEND, NR_FILES, 100);
		queued_datagrams++;
	} else {
		QUEUE(recv, flags, pick_user_data(), datagrams[1], buffer, length, msg_flags);
		record(RECV, NR_FILES, msg_flags & MSG_PEEK ? 0 : length < 100 ? length : 100);
		queued_datagrams -= !(msg_flags & MSG_PEEK);
	}
	unreaped += !flags;
}

/* An ioprio is invalid for fsync, so this fails before it is issued. */
static void queue_invalid_operation(void)
{
	int file = pick(NR_FILES);
	struct io_uring_sqe *sqe;

	submit_queued();
	sqe = io_uring_get_sqe(&ring);
	io_uring_prep_fsync(sqe, files[file], 0);
	sqe->ioprio = 1;
	sqe->user_data = pick_user_data();
	record(FSYNC, file, 0);
	unreaped++;
	submit_queued();
}

/* It stays armed, so its last CQE is its cancellation. */
static void receive_multishot(void)
{
	int ends[2];

	reap_all();
	OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	ASSERT_EQ(0, PERFORM(provide_buffers, 0, buffer, 64, 8, 0, 0));
	SUBMIT(recv_multishot, IOSQE_BUFFER_SELECT, pick_user_data(), ends[0], NULL, 0, 0);
	for (int count = pick(4); count; count--) {
		int length = 1 + pick(64);

		OK(write(ends[1], buffer, length));
		ASSERT_EQ(length, reap_completion());
		record(RECV, NR_FILES, length);
	}
	record(RECV, NR_FILES, 0);
}

static void run_round(void)
{
	static const unsigned int setups[] = { 0, IORING_SETUP_COOP_TASKRUN, IORING_SETUP_CQE32,
					       IORING_SETUP_SINGLE_ISSUER |
						       IORING_SETUP_DEFER_TASKRUN };

	open_ring(2 << pick(4), setups[pick(4)]);
	for (int steps = 10 + pick(50); steps; steps--) {
		unsigned int action = pick(30);

		if (action < 20)
			queue_chain();
		else if (action < 27)
			queue_datagram_operation();
		else if (action == 27)
			queue_invalid_operation();
		else if (action == 28)
			receive_multishot();
		else
			reap_all();
	}
	reap_all();
}

/* The last ring is still open when the process exits. */
static void run_workload(void *workload)
{
	self = workload;
	for (int i = 0; i < NR_FILES; i++)
		files[i] = OK(open(paths[i], O_RDWR));
	OK(socketpair(AF_UNIX, SOCK_DGRAM, 0, datagrams));
	for (int round = 0; round < self->rounds; round++) {
		if (round)
			io_uring_queue_exit(&ring);
		run_round();
	}
}

static void expect_kind(struct run *run, const struct workload *workloads, enum kind kind)
{
	const char *counter = kind == WRITE || kind == SEND ? "bytes_written" : "bytes_read";
	const char *op = textf("op=%s", opcode_names[kind]);
	struct counts total = {};

	printf("%s\n", op);
	for (int file = 0; file <= NR_FILES; file++) {
		struct counts sum = {};

		for (int i = 0; i < NR_PROCESSES; i++) {
			sum.calls += workloads[i].expected[kind][file].calls;
			sum.bytes += workloads[i].expected[kind][file].bytes;
		}
		total.calls += sum.calls;
		total.bytes += sum.bytes;
		if (file == NR_FILES)
			break;
		EXPECT_EQ(sum.calls, CALLS(run, "tally=in", op, textf("file~/%d$", file)));
		EXPECT_EQ(sum.bytes, SUM(run, counter, "tally=in", op, textf("file~/%d$", file)));
	}
	EXPECT_GT(total.calls, 0);
	EXPECT_EQ(total.calls, CALLS(run, "tally=all", op));
	EXPECT_EQ(total.bytes, SUM(run, counter, "tally=all", op));
}

static void compare_with_record(int rounds)
{
	struct workload *workloads =
		mmap(NULL, NR_PROCESSES * sizeof(*workloads), PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	unsigned int seed = getenv("SEED") ? strtoul(getenv("SEED"), NULL, 0) : 1;
	pid_t children[NR_PROCESSES];
	struct run *run;

	printf("SEED=%u\n", seed);
	mount_filesystem("tmpfs", "in");
	for (int i = 0; i < NR_FILES; i++)
		OK(ftruncate(create_file(paths[i]), FILE_SIZE));
	for (int i = 0; i < NR_PROCESSES; i++) {
		workloads[i] =
			(struct workload){ .seed = seed * NR_PROCESSES + i, .rounds = rounds };
		children[i] = child_start(run_workload, &workloads[i]);
	}
	write_text("conf", "tally all = io_uring { by = op }\n"
			   "tally in = io_uring { path = in; by = op,file }");
	run = count_start("-c conf -p %d,%d,%d,%d 0.1", children[0], children[1], children[2],
			  children[3]);
	for (int i = 0; i < NR_PROCESSES; i++)
		OK(kill(children[i], SIGCONT));
	for (int i = 0; i < NR_PROCESSES; i++)
		child_wait(children[i]);
	EXPECT_EQ(0, run_wait(run));

	for (enum kind kind = 0; kind < NR_KINDS; kind++)
		expect_kind(run, workloads, kind);
	EXPECT_EQ(0, get_json_number(SUMMARY(run, "tally=all"), "in_flight"));
	EXPECT_TRUE(IS_COMPLETE(run));
}

TEST(calls_and_bytes_equal_the_record)
{
	compare_with_record(10);
}

TEST(calls_and_bytes_equal_the_record_of_a_long_run, .on_request = true)
{
	compare_with_record(200);
}
