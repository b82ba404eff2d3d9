/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The io_uring source's ABI between BPF and the reader. */
#pragma once

#include "syscall.h"
#include "tally.h"

/* X(name): the probe points io_uring.NAME, in the order of enum io_uring_op. */
/* clang-format off */
#define URING_OPS(X) \
	X(nop) X(readv) X(writev) X(fsync) X(read_fixed) X(write_fixed) X(poll_add) \
	X(poll_remove) X(sync_file_range) X(sendmsg) X(recvmsg) X(timeout) \
	X(timeout_remove) X(accept) X(async_cancel) X(link_timeout) X(connect) X(fallocate) \
	X(openat) X(close) X(files_update) X(statx) X(read) X(write) X(fadvise) X(madvise) \
	X(send) X(recv) X(openat2) X(epoll_ctl) X(splice) X(provide_buffers) \
	X(remove_buffers) X(tee) X(shutdown) X(renameat) X(unlinkat) X(mkdirat) \
	X(symlinkat) X(linkat) X(msg_ring) X(fsetxattr) X(setxattr) X(fgetxattr) \
	X(getxattr) X(socket) X(uring_cmd) X(send_zc) X(sendmsg_zc) X(read_multishot) \
	X(waitid) X(futex_wait) X(futex_wake) X(futex_waitv) X(fixed_fd_install) \
	X(ftruncate) X(bind) X(listen) X(recv_zc) X(epoll_wait) X(readv_fixed) \
	X(writev_fixed) X(pipe) X(nop128) X(uring_cmd128)
/* clang-format on */

#define NR_OPCODES 256

/* The kind of an opcode's operands. */
enum uring_target {
	TARGET_NONE,
	TARGET_FILE,   /* the request's descriptor, or its index of a fixed file */
	TARGET_SPLICE, /* the same, with a second file that is read */
	TARGET_CLOSE,
	TARGET_EPOLL_CTL, /* the kernel takes no file for it, so its descriptor is in the command */
	TARGET_PATHS,
	TARGET_OPEN, /* a path; on success, the opened file */
};

enum uring_op_flags {
	URING_MULTISHOT = 1 << 0,	 /* may post many CQEs */
	URING_BUFFER_MULTISHOT = 1 << 1, /* the same, but only with IOSQE_BUFFER_SELECT */
	URING_BUNDLE = 1 << 2,		 /* those CQEs are parts of one call */
	URING_NOTIFIES = 1 << 3,	 /* takes a second request, for its notification */
	URING_UNTRACED_BYTES = 1 << 4,	 /* the CQEs that carry its data have no tracepoint */
};

struct uring_traits {
	/* For paths. Unlike a syscall's, these hold byte offsets in struct io_kiocb. */
	struct operand file, from;
	__u8 target;
	__u8 op_flags;
	__u8 decoder; /* that of the equivalent syscall */
	__u8 unused[5];
};

static_assert(sizeof(struct uring_traits) == 16, "indexed by a shift");

struct uring_config {
	struct selection ops[NR_OPCODES];
	struct uring_traits traits[NR_OPCODES];
	tallies_t multishot; /* those that select an opcode that may post many CQEs */
	__u32 reissue_flag;  /* REQ_F_REISSUE, which moves between versions */
	bool resolves_paths; /* a tally that needs paths selects an opcode that takes one */
};
