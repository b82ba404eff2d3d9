// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Calls whose counter values are known by construction, for selftests/decode.c. Each case runs
 * under a thread name of its own, and what only prepares for one runs as "-".
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#include <linux/openat2.h>

#define MS  1000000L
#define BAD ((void *)8)

/* @call must return @result, or the test would be of something else. */
#define CASE(name, call, result)                                   \
	do {                                                       \
		prctl(PR_SET_NAME, name);                          \
		long returned = (long)(call);                      \
		prctl(PR_SET_NAME, "-");                           \
		if (returned != (long)(result))                    \
			err(1, "%s returned %ld", name, returned); \
	} while (0)

static char buffer[4096];
static struct iovec two[2] = { { buffer, 3 }, { buffer + 3, 4 } };
static struct iovec large = { buffer, sizeof(buffer) };

static void run_file_cases(void)
{
	int fd = open("ten", O_RDWR | O_CREAT, 0600), copy = open("copy", O_RDWR | O_CREAT, 0600);
	int ends[2], more[2];

	CASE("write", write(fd, "0123456789", 10), 10);
	CASE("short read", pread(fd, buffer, sizeof(buffer), 0), 10);
	CASE("at the end", read(fd, buffer, sizeof(buffer)), 0);
	CASE("failed read", syscall(SYS_read, -1, buffer, 100), -1);
	CASE("preadv", preadv(fd, two, 2, 0), 7);
	CASE("pwritev", pwritev(fd, two, 2, 0), 7);
	CASE("process_vm", process_vm_readv(getpid(), two, 2, &large, 1, 0), 7);
	CASE("process_vm", process_vm_writev(getpid(), two, 1, &large, 1, 0), 3);

	if (pipe(ends) || pipe(more) || symlink("12345", "link") || mkdir("empty", 0700))
		err(1, "cannot prepare");
	CASE("sendfile", sendfile(copy, fd, &(off_t){ 0 }, 100), 10);
	CASE("copy_range", copy_file_range(fd, &(loff_t){ 4 }, copy, NULL, 100, 0), 6);
	CASE("splice", splice(fd, &(loff_t){ 1 }, ends[1], NULL, 100, 0), 9);
	CASE("tee", tee(ends[0], more[1], 5, 0), 5);
	CASE("vmsplice in", vmsplice(more[1], two, 2, 0), 7);
	CASE("vmsplice out", vmsplice(ends[0], &large, 1, 0), 9);
	CASE("readlink", readlink("link", buffer, 100), 5);
	/* "." and "..", each padded to 24 bytes. */
	CASE("getdents", syscall(SYS_getdents64, open("empty", O_RDONLY), buffer, 1000), 48);

	CASE("setxattr", fsetxattr(fd, "user.a", "value", 5, 0), 0);
	CASE("getxattr", getxattr("ten", "user.a", buffer, 100), 5);
	CASE("listxattr", flistxattr(fd, buffer, 100), sizeof("user.a"));
	CASE("size probe", getxattr("ten", "user.a", NULL, 0), 5);
	CASE("size probe", llistxattr("ten", NULL, 0), sizeof("user.a"));
}

static void run_socket_cases(void)
{
	struct mmsghdr batch[3] = {
		{ .msg_hdr = { .msg_iov = two, .msg_iovlen = 2 } },
		{ .msg_hdr = { .msg_iov = two, .msg_iovlen = 1 } },
		{ .msg_hdr = { .msg_iov = two + 1, .msg_iovlen = 1 } },
	};
	struct msghdr *seven = &batch[0].msg_hdr;
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, pair))
		err(1, "socketpair");
	CASE("send", send(pair[0], buffer, 20, 0), 20);
	CASE("peek", recv(pair[1], buffer, 100, MSG_PEEK), 20);
	CASE("peek", recvmsg(pair[1], seven, MSG_PEEK), 7);
	CASE("peek", recvmmsg(pair[1], batch, 1, MSG_PEEK, NULL), 1);
	CASE("recv", recv(pair[1], buffer, 100, 0), 20);
	CASE("sendmsg", sendmsg(pair[0], seven, 0), 7);
	CASE("recvmsg", recvmsg(pair[1], seven, 0), 7);
	CASE("sendmmsg", sendmmsg(pair[0], batch, 3, 0), 3);
	CASE("recvmmsg", recvmmsg(pair[1], batch, 3, 0, NULL), 3);

	for (int i = 0; i < 5; i++)
		send(pair[0], buffer, 50, 0);
	CASE("cut recv", recv(pair[1], buffer, 8, MSG_TRUNC), 50);
	CASE("cut recvmsg", recvmsg(pair[1], seven, MSG_TRUNC), 50);
	CASE("cut recvmmsg", recvmmsg(pair[1], batch, 3, MSG_TRUNC, NULL), 3);

	/* On i386 the C library went through socketcall, so these use the direct syscalls. */
	CASE("direct", syscall(SYS_sendmmsg, pair[0], batch, 2, 0), 2);
	CASE("direct", syscall(SYS_recvfrom, pair[1], buffer, 100, 0, 0, 0), 7);
	CASE("direct", syscall(SYS_recvmmsg, pair[1], batch, 3, 0, 0), 1);
}

static void *map_anonymous(size_t size)
{
#ifdef __i386__
	uint32_t args[6] = { 0, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0 };

	if (size == 1)
		return (void *)syscall(SYS_mmap, args);
#endif
	return mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void run_memory_cases(void)
{
	size_t page = getpagesize();
	uintptr_t end = (syscall(SYS_brk, 0) + page - 1) & -page;
	void *area = NULL;

	CASE("mmap a byte", map_anonymous(1) != MAP_FAILED, 1);
	CASE("mmap", (area = map_anonymous(2 * page + 1)) != MAP_FAILED, 1);
	CASE("grow", (area = mremap(area, 3 * page, 5 * page, MREMAP_MAYMOVE)) != MAP_FAILED, 1);
	CASE("shrink", mremap(area, 5 * page, 2 * page, 0), area);
	CASE("munmap", munmap(area, page + 1), 0);
	CASE("failed mmap", mmap(NULL, page, PROT_READ, MAP_PRIVATE, -1, 0), MAP_FAILED);
	syscall(SYS_brk, end);
	CASE("brk up", syscall(SYS_brk, end + 3 * page + 1), end + 3 * page + 1);
	CASE("brk down", syscall(SYS_brk, end + page), end + page);
	CASE("brk query", syscall(SYS_brk, 0), end + page);
}

static void handle_alarm(int signal)
{
}

static int sleep_until(clockid_t clock, time_t seconds_ahead)
{
	struct timespec time;

	clock_gettime(clock, &time);
	time.tv_sec += seconds_ahead;
	return clock_nanosleep(clock, TIMER_ABSTIME, &time, NULL);
}

static void run_sleep_cases(void)
{
	struct itimerval often = { { 0, 10000 }, { 0, 10000 } };
	struct timespec time = { 100, 5 };
	int fd = open("timespec", O_RDWR | O_CREAT, 0600);
	void *untouched;

	if (write(fd, &(struct timespec){ 0, 4 * MS }, sizeof(time)) < 0)
		err(1, "write");
	untouched = mmap(NULL, sizeof(time), PROT_READ, MAP_PRIVATE, fd, 0);
	CASE("nanosleep", syscall(SYS_nanosleep, &(struct timespec){ 0, 2 * MS }, NULL), 0);
	CASE("relative", clock_nanosleep(CLOCK_BOOTTIME, 0, &(struct timespec){ 0, 3 * MS }, NULL),
	     0);
	CASE("not paged in", syscall(SYS_nanosleep, untouched, NULL), 0);
	CASE("invalid", syscall(SYS_nanosleep, &(struct timespec){ 1, 2000 * MS }, NULL), -1);
	CASE("past", sleep_until(CLOCK_REALTIME, -5), 0);

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = handle_alarm }, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	CASE("overwritten", syscall(SYS_nanosleep, &time, &time), -1);
	CASE("monotonic", sleep_until(CLOCK_MONOTONIC, 1000), EINTR);
	CASE("realtime", sleep_until(CLOCK_REALTIME, 1000), EINTR);
	CASE("boottime", sleep_until(CLOCK_BOOTTIME, 1000), EINTR);
	CASE("for ever", syscall(SYS_nanosleep, &(struct timespec){ INT32_MAX, 0 }, NULL), -1);
#ifdef SYS_clock_nanosleep_time64
	CASE("wide",
	     syscall(SYS_clock_nanosleep_time64, CLOCK_MONOTONIC, 0, (int64_t[]){ 7, 1 }, 0), -1);
#else
	CASE("wide", syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, (int64_t[]){ 7, 1 }, 0), -1);
#endif
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	CASE("bad pointer", syscall(SYS_nanosleep, BAD, NULL), -1);
}

static void run_epoll_cases(void)
{
	struct epoll_event events[4] = { { .events = EPOLLIN | EPOLLET }, { .events = EPOLLOUT } };
	int ends[2];

	if (pipe(ends) || dup2(epoll_create1(0), 50) < 0 || dup2(ends[1], 51) < 0)
		err(1, "cannot prepare");
	epoll_ctl(50, EPOLL_CTL_ADD, ends[1], &events[1]);
	CASE("epoll", epoll_ctl(50, EPOLL_CTL_ADD, 51, &events[0]), 0);
	CASE("epoll", epoll_ctl(50, EPOLL_CTL_MOD, 51, &events[1]), 0);
	CASE("ready", epoll_wait(50, &events[2], 2, 0), 2);
	CASE("epoll", epoll_ctl(50, EPOLL_CTL_DEL, 51, NULL), 0);
	CASE("ready", epoll_pwait(50, &events[2], 2, 0, NULL), 1);
	CASE("unknown op", epoll_ctl(50, 77, 51, &events[1]), -1);
	CASE("bad event", syscall(SYS_epoll_ctl, 50, EPOLL_CTL_ADD, 51, BAD), -1);
}

static void run_open_cases(void)
{
	struct open_how how = { .flags = O_RDWR | O_SYNC | O_CLOEXEC };

	CASE("openat", syscall(SYS_openat, AT_FDCWD, "new", O_WRONLY | O_CREAT, 0600) > 0, 1);
	CASE("openat2", syscall(SYS_openat2, AT_FDCWD, "new", &how, sizeof(how)) > 0, 1);
	CASE("failed open", syscall(SYS_openat, 50, "x", O_DIRECTORY | O_NOFOLLOW), -1);
	CASE("bad how", syscall(SYS_openat2, AT_FDCWD, "new", BAD, sizeof(how)), -1);
}

int main(void)
{
	prctl(PR_SET_NAME, "-");
	run_file_cases();
	run_socket_cases();
	run_memory_cases();
	run_sleep_cases();
	run_epoll_cases();
	run_open_cases();
	return 0;
}
