// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* File types and socket keys. Each transfer has a size of its own, which identifies its row. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "language/plans.h"
#include "network.h"
#include "uring.h"

/* The client writes @size buffer, and the server reads them. Both then close. */
static void exchange_stream(const char *server, const char *target, int port, int backlog, int size)
{
	int listener = listen_on(server, port, backlog);
	int client = OK(connect_to(SOCK_STREAM, target, port));
	int accepted = OK(accept4(listener, NULL, NULL, 0));

	EXPECT_EQ(size, write(client, buffer, size));
	EXPECT_EQ(size, read(accepted, buffer, sizeof(buffer)));
	close(accepted);
	close(client);
}

static void send_datagrams(int fd, const char *first, const char *second, int size)
{
	struct endpoint to[] = { make_endpoint(first, 53), make_endpoint(second, 53) };
	struct iovec vector = { buffer, size };
	struct mmsghdr messages[] = {
		{ .msg_hdr = { &to[0], to[0].size, &vector, 1 } },
		{ .msg_hdr = { &to[1], to[1].size, &vector, 1 } },
	};

	EXPECT_EQ(2, sendmmsg(fd, messages, 2, 0));
}

static void exchange_datagrams(void)
{
	struct endpoint to = make_endpoint("127.0.0.5", 53), from = { .size = sizeof(from.v4) };
	int server = bind_socket(SOCK_DGRAM, "0.0.0.0", 53);
	int client = bind_socket(SOCK_DGRAM, "127.0.0.6", 0);
	struct iovec vector = { buffer, sizeof(buffer) };

	EXPECT_EQ(21, sendto(client, buffer, 21, 0, &to.any, to.size));
	EXPECT_EQ(21, recvfrom(server, buffer, sizeof(buffer), 0, &from.any, &from.size));
	EXPECT_EQ(22, sendto(server, buffer, 22, 0, &from.any, from.size));
	EXPECT_EQ(22, recvmsg(client, &(struct msghdr){ &from, sizeof(from), &vector, 1 }, 0));
	send_datagrams(client, "127.0.0.5", "127.0.0.5", 23);
	send_datagrams(client, "127.0.0.5", "127.0.0.7", 24);
	EXPECT_EQ(23, read(server, buffer, sizeof(buffer)));
}

struct waiting_read {
	int fd;
	_Atomic pid_t tid;
};

static void *read_socket(void *argument)
{
	struct waiting_read *waiting = argument;

	waiting->tid = gettid();
	EXPECT_EQ(31,
		  syscall(SYS_readv, waiting->fd, &(struct iovec){ buffer, sizeof(buffer) }, 1));
	return NULL;
}

/* The descriptor comes to stand for a device while a read on its socket waits. */
static void reuse_descriptor(void)
{
	int listener = listen_on("127.0.0.1", 7005, 1);
	struct waiting_read waiting = { OK(connect_to(SOCK_STREAM, "127.0.0.1", 7005)) };
	int accepted = OK(accept4(listener, NULL, NULL, 0));
	pthread_t thread;

	pthread_create(&thread, NULL, read_socket, &waiting);
	while (!waiting.tid)
		usleep(1000);
	wait_for_syscall(waiting.tid, SYS_readv);
	OK(dup3(OK(open("/dev/zero", O_RDONLY)), waiting.fd, 0));
	EXPECT_EQ(31, send(accepted, buffer, 31, 0));
	pthread_join(thread, NULL);
	EXPECT_EQ(32, syscall(SYS_readv, waiting.fd, &(struct iovec){ buffer, 32 }, 1));
}

static void use_other_types(void)
{
	int file = OK(open("data", O_RDWR | O_CREAT, 0600)), pipe_ends[2], pair[2];
	struct statx status;

	OK(pipe(pipe_ends));
	OK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	EXPECT_EQ(41, pwrite(file, buffer, 41, 0));
	EXPECT_EQ(42, write(pipe_ends[1], buffer, 42));
	EXPECT_EQ(8, write(OK(eventfd(0, 0)), &(long long){ 1 }, 8));
	EXPECT_EQ(41, sendfile(pair[0], file, NULL, 41));
	EXPECT_EQ(41, splice(pair[1], NULL, pipe_ends[1], NULL, 41, 0));
	OK(mmap(NULL, 41, PROT_READ, MAP_PRIVATE, file, 0));
	OK(symlinkat("data", AT_FDCWD, "link"));
	OK(statx(AT_FDCWD, "link", 0, 0, &status));
	OK(statx(AT_FDCWD, "link", AT_SYMLINK_NOFOLLOW, 0, &status));
	OK(statx(AT_FDCWD, "/dev", 0, 0, &status));
	EXPECT_EQ(-1, statx(AT_FDCWD, "missing", 0, 0, &status));
}

static void use_every_type(void *unused)
{
	exchange_stream("127.0.0.2", "127.0.0.2", 7001, 5, 11);
	exchange_stream("::1", "::1", 7002, 0, 12);
	exchange_stream("::", "127.0.0.3", 7003, 0, 13);
	exchange_stream("server.sock", "server.sock", 0, 5, 14);
	exchange_stream("@abstract", "@abstract", 0, 5, 15);
	EXPECT_EQ(-1, connect_to(SOCK_STREAM, "127.0.0.4", 7004));
	EXPECT_EQ(-1, connect_to(SOCK_STREAM, "missing.sock", 0));
	exchange_datagrams();
	reuse_descriptor();
	use_other_types();
}

static void expect_stream(const struct run *run, const char *target, const char *client, int port,
			  int size)
{
	const char *port_is = port ? textf("port=%d", port) : "port=null";
	const char *proto_is = port ? "proto=tcp" : "proto=unix";
	const char *target_is = textf("peer=%s", target), *client_is = textf("peer=%s", client);

	printf("stream to %s\n", target);
	EXPECT_EQ(1, CALLS(run, "tally=net", "syscall=connect", proto_is, target_is, port_is));
	EXPECT_EQ(1, CALLS(run, "tally=net", "syscall=accept4", proto_is, client_is, port_is));
	EXPECT_EQ(size, SUM(run, "bytes_written", "tally=net", "syscall=write", proto_is, target_is,
			    port_is));
	EXPECT_EQ(size, SUM(run, "bytes_read", "tally=net", "syscall=read", proto_is, client_is,
			    port_is));
	EXPECT_EQ(2, CALLS(run, "tally=closed", port ? port_is : target_is));
}

static void expect_datagrams(const struct run *run)
{
#define UDP(counter, ...) SUM(run, counter, "tally=net", "proto=udp", "port=53", __VA_ARGS__)
	EXPECT_EQ(21, UDP("bytes_written", "syscall=sendto", "peer=127.0.0.5"));
	EXPECT_EQ(21, UDP("bytes_read", "syscall=recvfrom", "peer=127.0.0.6"));
	EXPECT_EQ(22, UDP("bytes_written", "syscall=sendto", "peer=127.0.0.6"));
	EXPECT_EQ(22, UDP("bytes_read", "syscall=recvmsg", "peer=127.0.0.1"));
	EXPECT_EQ(2 * 23, UDP("bytes_written", "syscall=sendmmsg", "peer=127.0.0.5"));
	EXPECT_EQ(2 * 24, UDP("bytes_written", "syscall=sendmmsg", "peer=null"));
	EXPECT_EQ(23, UDP("bytes_read", "syscall=read", "peer=null"));
	EXPECT_EQ(1, HEALTH(run, "unreadable", "tally=net"));
}

static void expect_types(const struct run *run)
{
#define TYPED(counter, ...) SUM(run, counter, "tally=types", __VA_ARGS__)
	EXPECT_EQ(41, TYPED("bytes_written", "syscall=pwrite64", "type=file"));
	EXPECT_EQ(42, TYPED("bytes_written", "syscall=write", "type=pipe"));
	EXPECT_EQ(8, TYPED("bytes_written", "syscall=write", "type=anonymous"));
	EXPECT_EQ(31, TYPED("bytes_read", "syscall=readv", "type=socket"));
	EXPECT_EQ(32, TYPED("bytes_read", "syscall=readv", "type=device"));
	EXPECT_EQ(1, TYPED("calls", "syscall=openat", "type=device"));
	EXPECT_EQ(1, TYPED("calls", "syscall=mmap", "type=file"));
	EXPECT_EQ(1, TYPED("calls", "syscall=symlinkat", "type=directory"));
	for (const char *const *type = WHERE("file", "symlink", "directory", "null"); *type; type++)
		EXPECT_EQ(1, TYPED("calls", "syscall=statx", textf("type=%s", *type)));

	/* Of a transfer, only the bytes of the side with the type count. */
	EXPECT_EQ(41, SUM(run, "bytes_written", "tally=net", "syscall=sendfile", "proto=unix"));
	EXPECT_EQ(0, SUM(run, "bytes_read", "tally=net", "syscall=sendfile"));
	EXPECT_EQ(41, SUM(run, "bytes_read", "tally=net", "syscall=splice", "proto=unix"));
	EXPECT_EQ(0, CALLS(run, "tally=net", "proto=null"));
	EXPECT_EQ(42 + 41, SUM(run, "bytes_written", "tally=filtered", "type=pipe"));
	EXPECT_EQ(32, SUM(run, "bytes_read", "tally=filtered", "type=device"));
	EXPECT_EQ(3, TOTAL(run, "calls", "tally=filtered"));
	EXPECT_EQ(1, TOTAL(run, "calls", "tally=directories"));
}

TEST(every_kind_of_socket_and_file_has_its_keys)
{
	struct run *run;

	enter_network_namespace();
	write_text("conf",
		   "tally net = net { by = syscall, proto, peer, port }\n"
		   "tally closed = close.socket { by = peer, port; count-only }\n"
		   "tally types = file { by = syscall, type }\n"
		   "tally filtered = read, write, transfer { type = pipe, device; by = type }\n"
		   "tally directories = statx.directory\n");
	run = count_function(use_every_type, NULL, "-c conf");

	expect_stream(run, "127.0.0.2", "127.0.0.1", 7001, 11);
	expect_stream(run, "::1", "::1", 7002, 12);
	expect_stream(run, "127.0.0.3", "127.0.0.1", 7003, 13);
	expect_stream(run, "server.sock", "server.sock", 0, 14);
	expect_stream(run, "@abstract", "@abstract", 0, 15);
	EXPECT_EQ(1, SUM(run, "errors", "tally=net", "peer=127.0.0.4", "port=7004"));
	EXPECT_EQ(1, SUM(run, "errors", "tally=net", "peer=missing.sock"));
	EXPECT_EQ(1, CALLS(run, "tally=net", "syscall=listen", "peer=null", "port=7001"));
	EXPECT_EQ(2, CALLS(run, "tally=net", "syscall=socket", "proto=udp"));
	EXPECT_EQ(31, SUM(run, "bytes_read", "tally=net", "syscall=readv", "port=7005"));
	EXPECT_EQ(1, CALLS(run, "tally=net", "syscall=readv"));
	expect_datagrams(run);
	expect_types(run);
	EXPECT_TRUE(IS_COMPLETE(run, "tally=closed"));
}

static void use_unix_sockets(void *unused)
{
	exchange_stream("in/server.sock", "in/server.sock", 0, 5, 11);
	exchange_stream("outside.sock", "outside.sock", 0, 5, 12);
	exchange_stream("@in/abstract", "@in/abstract", 0, 5, 13);
}

/* The client closes after the server, when the kernel no longer holds the path. */
TEST(a_unix_socket_is_at_the_path_that_its_server_bound, .where = HOST_ONLY)
{
	const char *file = textf("file=%s/server.sock", make_directory("in"));
	struct run *run;

	enter_network_namespace();
	write_text("conf", "tally named = read, close { path = in; by = syscall, file }\n"
			   "tally counted = write { path = in }\n");
	run = count_function(use_unix_sockets, NULL, "-c conf");

	EXPECT_EQ(11, SUM(run, "bytes_read", "tally=named", file));

	EXPECT_EQ(2, CALLS(run, "tally=named", "syscall=close", file));
	EXPECT_EQ(3, TOTAL(run, "calls", "tally=named"));
	EXPECT_EQ(11, TOTAL(run, "bytes_written", "tally=counted"));
	EXPECT_TRUE(IS_COMPLETE(run));
}

static void use_sockets_through_a_ring(void *unused)
{
	struct endpoint to = make_endpoint("127.0.0.2", 7001), refused = make_endpoint("::1", 7002);
	int listener = listen_on("127.0.0.2", 7001, 5), client, accepted;
	int server = bind_socket(SOCK_DGRAM, "127.0.0.2", 7001),
	    sender = bind_socket(SOCK_DGRAM, "127.0.0.6", 0);
	struct iovec vector = { buffer, 22 };
	struct endpoint from;
	struct msghdr sent = { &to, to.size, &vector, 1 },
		      received = { &from, sizeof(from), &vector, 1 };

	open_ring(8, 0);
	ASSERT_EQ(0, io_uring_register_files(&ring, (int[]){ -1 }, 1));
	client = OK(PERFORM(socket, 0, AF_INET, SOCK_STREAM, 0, 0));
	ASSERT_EQ(0, PERFORM(connect, 0, client, &to.any, to.size));
	ASSERT_EQ(0, PERFORM(accept_direct, 0, listener, NULL, NULL, 0, 0));
	ASSERT_EQ(11, PERFORM(send, 0, client, buffer, 11, 0));
	ASSERT_EQ(11, PERFORM(read, IOSQE_FIXED_FILE, 0, buffer, sizeof(buffer), 0));
	ASSERT_EQ(0, PERFORM(close, 0, client));
	ASSERT_EQ(-ECONNREFUSED, PERFORM(connect, 0, OK(socket(AF_INET6, SOCK_STREAM, 0)),
					 &refused.any, refused.size));

	ASSERT_EQ(22, PERFORM(sendmsg, 0, sender, &sent, 0));
	ASSERT_EQ(22, PERFORM(recvmsg, 0, server, &received, 0));
	QUEUE(send, 0, 0, sender, buffer, 23, 0);
	io_uring_prep_send_set_addr(&ring.sq.sqes[(ring.sq.sqe_tail - 1) % 8], &to.any, to.size);
	OK(io_uring_submit(&ring));
	ASSERT_EQ(23, reap_completion());

	listener = listen_on("@ring", 0, 5);
	client = OK(connect_to(SOCK_STREAM, "@ring", 0));
	accepted = OK(PERFORM(accept, 0, listener, NULL, NULL, 0));
	SUBMIT(write, IOSQE_CQE_SKIP_SUCCESS, 0, accepted, buffer, 31, 0);
	ASSERT_EQ(31, PERFORM(recv, 0, client, buffer, sizeof(buffer), 0));
	ASSERT_EQ(10, PERFORM(read, 0, create_file("data"), buffer, sizeof(buffer), 0));
}

TEST(io_uring_has_the_same_keys)
{
	struct run *run;

	enter_network_namespace();
	write_text("conf", "tally keys = io_uring { by = op, type, proto, peer, port, exe }\n"
			   "tally files = io_uring { type = file }\n");
	run = count_function(use_sockets_through_a_ring, NULL, "-c conf");

#define RING(counter, ...) SUM(run, counter, "tally=keys", "type=socket", "exe~/run$", __VA_ARGS__)
	EXPECT_EQ(1, RING("calls", "op=socket", "proto=tcp"));
	EXPECT_EQ(1, RING("calls", "op=connect", "peer=127.0.0.2", "port=7001"));
	EXPECT_EQ(1, RING("calls", "op=accept", "peer=127.0.0.1", "port=7001"));
	EXPECT_EQ(11, RING("bytes_written", "op=send", "proto=tcp", "peer=127.0.0.2", "port=7001"));
	EXPECT_EQ(11, RING("bytes_read", "op=read", "peer=127.0.0.1", "port=7001"));
	EXPECT_EQ(1, RING("calls", "op=close", "peer=127.0.0.2", "port=7001"));
	EXPECT_EQ(1, RING("errors", "op=connect", "peer=::1", "port=7002"));
	EXPECT_EQ(22 + 23, RING("bytes_written", "proto=udp", "peer=127.0.0.2", "port=7001"));
	EXPECT_EQ(22, RING("bytes_read", "proto=udp", "peer=127.0.0.6", "port=7001"));
	EXPECT_EQ(31, RING("bytes_written", "proto=unix", "peer=@ring"));
	EXPECT_EQ(3, RING("calls", "proto=unix", "peer=@ring"));
	EXPECT_EQ(1, TOTAL(run, "calls", "tally=files"));
	EXPECT_EQ(10, TOTAL(run, "bytes_read", "tally=files"));
	EXPECT_TRUE(IS_COMPLETE(run));
}

TEST(type_suffixes_combine_like_the_others, .where = NO_BPF)
{
	write_text("conf", "probe a = syscall.read.{file,pipe}, syscall.read.socket.error\n"
			   "probe b = syscall.read, !syscall.read.socket\n");
	EXPECT_STREQ("a\n\tsyscall.read.{file,pipe}\n\tsyscall.read.socket.error\n"
		     "b\n\tsyscall.read  # except on: socket\n",
		     run_shell("$SYSTALLY -c conf -v --list a b")->out);
	EXPECT_CONTAINS(parse_test_plan("-e net")->tallies->definition, "\"syscall.read.socket\"");
	EXPECT_FALSE(tally_filters_types(parse_test_plan("-e net,read,write,transfer")->tallies));
	EXPECT_CONTAINS(format_test_plan("--type sokcet"), "the nearest is 'socket'");
	EXPECT_CONTAINS(format_test_plan("-e getpid --type file"), "none of the probes acts on");
	EXPECT_CONTAINS(format_test_plan("-e block --type file"), "none of the probes acts on");
}
