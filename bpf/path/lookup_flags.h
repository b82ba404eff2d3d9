/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The one decoder of the flags that change a path lookup, for syscalls and io_uring alike. */
#pragma once

#include <linux/fanotify.h>
#include <linux/fcntl.h>
#include <linux/mount.h>
#include <linux/openat2.h>

#include "path/resolve.h"

/* Their UAPI headers need the C library. */
#define UMOUNT_NOFOLLOW 0x8
#define IN_DONT_FOLLOW	0x02000000

/* O_PATH makes the kernel ignore O_CREAT and O_EXCL. */
static __always_inline bool does_open_follow(__u64 flags)
{
	return !(flags & O_NOFOLLOW) && (flags & O_PATH || !(flags & O_CREAT) || !(flags & O_EXCL));
}

static __always_inline enum lookup_mode select_follow_mode(bool follows)
{
	return follows ? LOOKUP_MODE_FOLLOW : LOOKUP_MODE_NOFOLLOW;
}

static __always_inline enum lookup_mode decode_follow_mode(enum lookup_mode mode, __u64 flags)
{
	switch (mode) {
	case LOOKUP_MODE_AT_FLAGS:
		return select_follow_mode(!(flags & AT_SYMLINK_NOFOLLOW));
	case LOOKUP_MODE_LINK_FLAGS:
		return select_follow_mode(flags & AT_SYMLINK_FOLLOW);
	case LOOKUP_MODE_OPEN_FLAGS:
	case LOOKUP_MODE_OPEN_HOW:
		return select_follow_mode(does_open_follow(flags));
	case LOOKUP_MODE_UMOUNT_FLAGS:
		return select_follow_mode(!(flags & UMOUNT_NOFOLLOW));
	case LOOKUP_MODE_INOTIFY_FLAGS:
		return select_follow_mode(!(flags & IN_DONT_FOLLOW));
	case LOOKUP_MODE_FANOTIFY_FLAGS:
		return select_follow_mode(!(flags & FAN_MARK_DONT_FOLLOW));
	case LOOKUP_MODE_FSPICK_FLAGS:
		return select_follow_mode(!(flags & FSPICK_SYMLINK_NOFOLLOW));
	case LOOKUP_MODE_MOVE_FROM_FLAGS:
		return select_follow_mode(flags & MOVE_MOUNT_F_SYMLINKS);
	case LOOKUP_MODE_MOVE_TO_FLAGS:
		return select_follow_mode(flags & MOVE_MOUNT_T_SYMLINKS);
	default:
		return mode;
	}
}

/*
 * Reduces @operand->lookup_mode to one that resolve_operand() takes, and sets the restrictions of
 * openat2. For LOOKUP_MODE_OPEN_HOW, @flags is the address of a struct open_how, which is in kernel
 * memory if @is_kernel_address.
 */
static __always_inline void decode_lookup_flags(struct path_operand *operand, __u64 flags,
						bool is_kernel_address)
{
	if (operand->lookup_mode == LOOKUP_MODE_OPEN_HOW) {
		struct open_how how;

		if (is_kernel_address)
			bpf_probe_read_kernel(&how, sizeof(how), (void *)flags);
		else
			bpf_probe_read_user(&how, sizeof(how), (void *)flags);
		flags = how.flags;
		operand->restrictions = how.resolve;
	}
	operand->lookup_mode = decode_follow_mode(operand->lookup_mode, flags);
}
