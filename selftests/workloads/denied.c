// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Makes every stat call of its ABI once, and then three that seccomp denies with EDOM. */
#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/filter.h>
#include <linux/seccomp.h>

int main(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_statx, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EDOM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	static const int calls[] = {
		SYS_statx,	SYS_fstat,
#ifdef SYS_stat
		SYS_stat,	SYS_lstat,
#endif
#ifdef SYS_newfstatat
		SYS_newfstatat,
#else
		SYS_stat64, SYS_lstat64, SYS_fstat64, SYS_fstatat64,
#endif
#ifdef SYS_oldstat
		SYS_oldstat,	SYS_oldlstat, SYS_oldfstat,
#endif
	};

	for (size_t i = 0; i < sizeof(calls) / sizeof(calls[0]); i++)
		syscall(calls[i], -1, NULL, 0, 0, NULL);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, filter }))
		return 1;
	for (int i = 0; i < 3; i++)
		syscall(SYS_statx, AT_FDCWD, "/", 0, 0, NULL);
	return 0;
}
