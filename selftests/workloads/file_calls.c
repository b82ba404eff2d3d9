// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Makes every kind of call on a file, each on a name of its own in the working directory: the name
 * of the syscall. A call that follows symlinks goes through NAME.link. It prints each call's name
 * and the file that it must resolve to, and ignores whether the call succeeds.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/net.h>

static char buffer[4096], target[64], link_name[64];

/* Makes the file and a link to it, and returns the link. */
static const char *create_target(const char *call, int follows)
{
	strcpy(target, call);
	sprintf(link_name, "%s.link", call);
	syscall(SYS_mknodat, AT_FDCWD, target, S_IFREG | 0644, 0);
	syscall(SYS_symlinkat, target, AT_FDCWD, link_name);
	printf("%s %s\n", call, follows ? target : link_name);
	return link_name;
}

static int open_target(const char *call)
{
	create_target(call, 1);
	return syscall(SYS_openat, AT_FDCWD, target, O_RDWR);
}

#define FOLLOW(call, ...)      syscall(SYS_##call, create_target(#call, 1), ##__VA_ARGS__)
#define NOFOLLOW(call, ...)    syscall(SYS_##call, create_target(#call, 0), ##__VA_ARGS__)
#define FOLLOW_AT(call, ...)   syscall(SYS_##call, AT_FDCWD, create_target(#call, 1), ##__VA_ARGS__)
#define NOFOLLOW_AT(call, ...) syscall(SYS_##call, AT_FDCWD, create_target(#call, 0), ##__VA_ARGS__)
#define BY_FD(call, ...)       syscall(SYS_##call, open_target(#call), ##__VA_ARGS__)

static void make_path_calls(void)
{
	FOLLOW(chdir);
	FOLLOW(chroot);
	FOLLOW(statfs, buffer);
	FOLLOW(truncate, 0);
	FOLLOW(execve, NULL, NULL);
	FOLLOW(getxattr, "user.a", buffer, 1);
	NOFOLLOW(lgetxattr, "user.a", buffer, 1);
	FOLLOW(setxattr, "user.a", "", 0, 0);
	NOFOLLOW(lsetxattr, "user.a", "", 0, 0);
	FOLLOW(listxattr, buffer, 0);
	NOFOLLOW(lremovexattr, "user.a");
	FOLLOW_AT(faccessat, F_OK);
	NOFOLLOW_AT(faccessat2, F_OK, AT_SYMLINK_NOFOLLOW);
	FOLLOW_AT(fchmodat, 0600);
	NOFOLLOW_AT(fchownat, 0, 0, AT_SYMLINK_NOFOLLOW);
	FOLLOW_AT(statx, 0, 0, buffer);
	NOFOLLOW_AT(readlinkat, buffer, sizeof(buffer));
	NOFOLLOW_AT(unlinkat, 0);
	NOFOLLOW_AT(mkdirat, 0755);
	NOFOLLOW_AT(name_to_handle_at, memset(buffer, 0, 8), buffer + 256, 0);
	FOLLOW_AT(openat2, memset(buffer, 0, 24), 24);
	NOFOLLOW_AT(fspick, 2);
	syscall(SYS_inotify_add_watch, syscall(SYS_inotify_init1, 0),
		create_target("inotify_add_watch", 1), 1);
#ifdef SYS_lstat
	FOLLOW(stat, buffer);
	NOFOLLOW(lstat, buffer);
	FOLLOW(access, F_OK);
	FOLLOW(chmod, 0600);
	NOFOLLOW(lchown, 0, 0);
	FOLLOW(utimes, NULL);
	FOLLOW(creat, 0644);
	NOFOLLOW(open, O_NOFOLLOW);
	NOFOLLOW(rmdir);
#endif
#ifdef SYS_stat64
	FOLLOW(stat64, buffer);
	NOFOLLOW(lstat64, buffer);
	NOFOLLOW_AT(fstatat64, buffer, AT_SYMLINK_NOFOLLOW);
	FOLLOW(truncate64, 0, 0, 0);
	FOLLOW(chown32, 0, 0);
#endif
}

static void make_descriptor_calls(void)
{
	BY_FD(close);
	BY_FD(fsync);
	BY_FD(ftruncate, 0);
	BY_FD(fchmod, 0600);
	BY_FD(fstatfs, buffer);
	BY_FD(getdents64, buffer, sizeof(buffer));
	BY_FD(readv, NULL, 0);
	BY_FD(pwrite64, "x", 1, 0, 0, 0);
	BY_FD(utimensat, NULL, NULL, 0);
#ifdef SYS_mmap2
	syscall(SYS_mmap2, NULL, 1, PROT_READ, MAP_PRIVATE, open_target("mmap2"), 0);
#endif
#if defined(__i386__)
	syscall(SYS_mmap, (long[]){ 0, 1, PROT_READ, MAP_PRIVATE, open_target("mmap"), 0 });
#elif defined(SYS_mmap)
	syscall(SYS_mmap, NULL, 1, PROT_READ, MAP_PRIVATE, open_target("mmap"), 0);
	syscall(SYS_mmap, NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, 3, 0);
#endif
}

#ifdef SYS_socketcall
/* One call that has no descriptor, and two on the socket that it returns. */
static int make_socketcalls(void)
{
	long fd = syscall(SYS_socketcall, SYS_SOCKET, (long[]){ AF_UNIX, SOCK_STREAM, 0 });

	syscall(SYS_socketcall, SYS_LISTEN, (long[]){ fd, 1 });
	syscall(SYS_socketcall, SYS_SHUTDOWN, (long[]){ fd, SHUT_RD });
	return 0;
}
#endif

int main(int argc, char **argv)
{
#ifdef SYS_socketcall
	if (argc > 1 && !strcmp(argv[1], "socketcall"))
		return make_socketcalls();
#endif
	make_path_calls();
	make_descriptor_calls();
	return 0;
}
