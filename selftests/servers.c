// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Real servers: Redis, which uses read and write on its sockets, and PostgreSQL, which sets titles.
 */
#include <sys/stat.h>
#include <sys/syscall.h>

#include <glib.h>

#include "network.h"

#ifdef SYS_epoll_wait
#define EPOLL_WAIT SYS_epoll_wait
#else
#define EPOLL_WAIT SYS_epoll_pwait
#endif

#define REQUEST "PING\r\n"
#define REPLY	"+PONG\r\n"

/* Waits for each reply, so that each request is one read and one write of the server's. */
static void ping_redis(int fd, int count)
{
	char reply[sizeof(REPLY)];

	while (count--) {
		ASSERT_EQ(strlen(REQUEST), write(fd, REQUEST, strlen(REQUEST)));
		ASSERT_EQ(strlen(REPLY), read(fd, reply, sizeof(reply)));
	}
}

static void expect_pings(const struct run *run, int count, const char *peer, const char *port)
{
	EXPECT_EQ(count, CALLS(run, "syscall=read", peer, port));
	EXPECT_EQ(count, CALLS(run, "syscall=write", peer, port));
	EXPECT_EQ(count * strlen(REQUEST), SUM(run, "bytes_read", peer, port));
	EXPECT_EQ(count * strlen(REPLY), SUM(run, "bytes_written", peer, port));
}

TEST(redis_has_exact_calls_and_bytes_by_peer_and_port, .where = HOST_ONLY)
{
	const char *path = textf("%s/redis.sock", get_scratch_directory());
	struct endpoint server = make_endpoint("127.0.0.1", 6379);
	struct run *redis, *run;
	int second;

	enter_network_namespace();
	redis = start_shell(
		"exec redis-server --bind 127.0.0.1 ::1 --protected-mode no --unixsocket %s --save ''",
		path);
	run_wait_for_text(redis, "eady to accept connections");
	run = count_start("-p %d -e net -b syscall,proto,peer,port", redis->pid);

	second = bind_socket(SOCK_STREAM, "127.0.0.9", 0);
	OK(connect(second, &server.any, server.size));
	ping_redis(OK(connect_to(SOCK_STREAM, "127.0.0.1", 6379)), 100);
	ping_redis(second, 200);
	ping_redis(OK(connect_to(SOCK_STREAM, "::1", 6379)), 300);
	ping_redis(OK(connect_to(SOCK_STREAM, path, 0)), 400);
	/* The last reply can arrive before the write that sent it has returned. */
	wait_for_syscall(redis->pid, EPOLL_WAIT);
	count_stop(run);

	expect_pings(run, 100, "peer=127.0.0.1", "port=6379");
	expect_pings(run, 200, "peer=127.0.0.9", "port=6379");
	expect_pings(run, 300, "peer=::1", "port=6379");
	expect_pings(run, 400, textf("peer=%s", path), "port=null");
	EXPECT_EQ(1000 * strlen(REQUEST), TOTAL(run, "bytes_read"));
	EXPECT_EQ(600, CALLS(run, "syscall=read", "proto=tcp"));
	EXPECT_TRUE(IS_COMPLETE(run));
}

TEST(postgresql_processes_are_told_apart, .where = HOST_ONLY, .timeout_seconds = 120)
{
	const char *programs =
		g_strchomp(run_shell("ls -d /usr/lib/postgresql/*/bin | tail -n 1")->out);
	struct run *run;

	OK(chmod(".", 0777));
	write_text(
		"script",
		textf("cd %s && PATH=%s:$PATH && initdb --no-sync -D data >&2 &&\n"
		      "pg_ctl -w -D data -l log -o \"-k $PWD -h '' -F\" start >&2 &&\n"
		      "psql -h $PWD -d postgres -c 'create table t as select 1' -c checkpoint >&2 &&\n"
		      "pg_ctl -w -D data stop >&2\n",
		      get_scratch_directory(), programs));
	run = count_command("--user nobody --comm postgres -e write -b exe,cmdline -- sh script");

	EXPECT_GT(CALLS(run, "cmdline~^postgres: checkpointer"), 0);
	EXPECT_GT(CALLS(run, "cmdline=postgres: nobody postgres [local] CREATE TABLE AS") +
			  CALLS(run, "cmdline=postgres: nobody postgres [local] SELECT"),
		  0);
	EXPECT_GT(CALLS(run, textf("cmdline~^%s/postgres -D data", programs)), 0);
	EXPECT_EQ(TOTAL(run, "calls"), CALLS(run, textf("exe=%s/postgres", programs)));
}
