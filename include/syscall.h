/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The vocabulary of syscall_table.h: what a syscall's arguments are, and how it returns. */
#pragma once

#include "compiler.h"

/*
 * A syscall index selects an element of the per-syscall tables: native numbers, then those of
 * 32-bit callers, then one element for every other number.
 */
#define SYSCALLS_PER_ABI      512
#define UNKNOWN_SYSCALL_INDEX (2 * SYSCALLS_PER_ABI)
#define NR_SYSCALL_INDEXES    (UNKNOWN_SYSCALL_INDEX + 1)

/* The syscall key is the index. With UNKNOWN_SYSCALL_INDEX, the number lies above this bit. */
#define UNKNOWN_NUMBER_SHIFT 16

#define X32_SYSCALL_BIT 0x40000000U

#define NR_SYSCALL_ARGS 6

/* How an operand is resolved to a file. */
enum lookup_mode {
	LOOKUP_MODE_NONE,
	LOOKUP_MODE_FD,
	LOOKUP_MODE_TEXT, /* a symlink's target, which is never looked up */
	LOOKUP_MODE_FOLLOW,
	LOOKUP_MODE_NOFOLLOW,
	LOOKUP_MODE_ENTRY, /* the last component is created or removed: ends at its parent */

	/* The rest follow a final symlink or not as their flags argument says. */
	LOOKUP_MODE_AT_FLAGS,	/* AT_SYMLINK_NOFOLLOW */
	LOOKUP_MODE_LINK_FLAGS, /* AT_SYMLINK_FOLLOW */
	LOOKUP_MODE_OPEN_FLAGS,
	LOOKUP_MODE_OPEN_HOW,
	LOOKUP_MODE_UMOUNT_FLAGS,
	LOOKUP_MODE_INOTIFY_FLAGS,
	LOOKUP_MODE_FANOTIFY_FLAGS,
	LOOKUP_MODE_FSPICK_FLAGS,
	LOOKUP_MODE_MOVE_FROM_FLAGS,
	LOOKUP_MODE_MOVE_TO_FLAGS,
};

/* Whether the operand is a path that the kernel looks up. */
ALWAYS_INLINE bool is_path_lookup(enum lookup_mode mode)
{
	return mode != LOOKUP_MODE_NONE && mode != LOOKUP_MODE_FD && mode != LOOKUP_MODE_TEXT;
}

/* Whether a flags argument decides between LOOKUP_MODE_FOLLOW and LOOKUP_MODE_NOFOLLOW. */
ALWAYS_INLINE bool is_mode_from_flags(enum lookup_mode mode)
{
	return is_path_lookup(mode) && mode != LOOKUP_MODE_FOLLOW && mode != LOOKUP_MODE_NOFOLLOW &&
	       mode != LOOKUP_MODE_ENTRY;
}

/* The arguments, by position, that name one file. */
struct operand {
	__u8 lookup_mode;
	__u8 fd; /* or CWD */
	__u8 path;
	__u8 flags;
};

/* clang-format off */
#define CWD				0xff
#define FD(fd)				{ LOOKUP_MODE_FD, fd, 0, 0 }
#define AT(dirfd, path, lookup_mode, flags)	{ LOOKUP_MODE_##lookup_mode, dirfd, path, flags }
#define PATH(path, lookup_mode)		AT(CWD, path, lookup_mode, 0)
#define TEXT(path)			AT(CWD, path, TEXT, 0)
/* clang-format on */

/* What path resolution needs beyond the operands. NO_FILE, FIRST_FD and GENERIC are derived. */
enum path_class {
	PATH_CLASS_NO_FILE,
	PATH_CLASS_FIRST_FD, /* its only operand is a descriptor in the first argument */
	PATH_CLASS_GENERIC,
	PATH_CLASS_LOOKUP,     /* makes one lookup, and changes nothing */
	PATH_CLASS_OPEN,       /* returns a descriptor for the file that it resolved */
	PATH_CLASS_CLOSE,      /* the descriptor is gone by the exit */
	PATH_CLASS_MOUNT,      /* the path resolves differently by the exit */
	PATH_CLASS_RENAME,     /* its paths may traverse the dentries that it moves */
	PATH_CLASS_DELETE,     /* likewise, but the exit detects that, and counts it as inexact */
	PATH_CLASS_CHDIR,      /* becomes the working directory */
	PATH_CLASS_CHROOT,     /* becomes the root */
	PATH_CLASS_EXEC,       /* the arguments are gone by the exit */
	PATH_CLASS_MMAP,       /* ignores the descriptor if the mapping is anonymous */
	PATH_CLASS_OLD_MMAP,   /* the same, with the arguments in memory */
	PATH_CLASS_FANOTIFY32, /* a 64-bit mask takes two arguments, and moves the operand along */

	PATH_CLASS_SOCKETCALL, /* any descriptor is the first word that its second argument points
				  to */

	/* Stats by path. */
	PATH_CLASS_STAT,    /* fills in the struct stat in its second argument */
	PATH_CLASS_STAT_AT, /* the same in its third */
	PATH_CLASS_STATX,
};

ALWAYS_INLINE bool is_stat(enum path_class path_class)
{
	return path_class == PATH_CLASS_STAT || path_class == PATH_CLASS_STAT_AT ||
	       path_class == PATH_CLASS_STATX;
}

/* The result of such a call's last lookup is its operand, so nothing need be saved at its entry. */
ALWAYS_INLINE bool is_single_lookup(enum path_class path_class)
{
	return path_class == PATH_CLASS_LOOKUP || is_stat(path_class);
}

/* Derived from the other traits by get_syscall_flags(), so that BPF tests each in one step. */
enum syscall_flag {
	SYSCALL_RETURNS_BYTES_READ = 1 << 0,
	SYSCALL_RETURNS_BYTES_WRITTEN = 1 << 1,
	SYSCALL_RETURNS_READY = 1 << 2,
	SYSCALL_DECODES_BYTES = 1 << 3,
	SYSCALL_DECODES_MEMORY = 1 << 4,
	SYSCALL_DECODES_SLEEP = 1 << 5,
	/* brk overwrites the old break, and a sleep's remainder may overwrite its request. */
	SYSCALL_DECODES_ENTRY = 1 << 6,
	SYSCALL_IS_STAT = 1 << 7,
	SYSCALL_SUBMITS_AIO = 1 << 15, /* its files are in its requests */
	SYSCALL_LOSES_STACK = 1 << 8,  /* the caller's user stack is gone by the exit */

	SYSCALL_RETURNS_BYTES = SYSCALL_RETURNS_BYTES_READ | SYSCALL_RETURNS_BYTES_WRITTEN,
	SYSCALL_DECODES_ARGUMENTS =
		SYSCALL_DECODES_BYTES | SYSCALL_DECODES_MEMORY | SYSCALL_DECODES_SLEEP,
};

/* X(ID, flags). A decoder without flags gives only keys. */
/* clang-format off */
#define DECODERS(X) \
	X(NONE,              0) \
	X(READ,              SYSCALL_RETURNS_BYTES_READ) \
	X(WRITE,             SYSCALL_RETURNS_BYTES_WRITTEN) \
	X(TRANSFER,          SYSCALL_RETURNS_BYTES) \
	X(READ_SIZED,        SYSCALL_DECODES_BYTES) /* a size of 0 in .arg only asks for the length */ \
	X(WRITE_SIZED,       SYSCALL_DECODES_BYTES) /* writes all of the size in .arg, or fails */ \
	X(GETXATTRAT,        SYSCALL_DECODES_BYTES) \
	X(SETXATTRAT,        SYSCALL_DECODES_BYTES) \
	X(VMSPLICE,          SYSCALL_DECODES_BYTES) \
	X(RECV,              SYSCALL_DECODES_BYTES) \
	X(RECVMSG,           SYSCALL_DECODES_BYTES) \
	X(RECVMMSG,          SYSCALL_DECODES_BYTES) \
	X(SENDMMSG,          SYSCALL_DECODES_BYTES) \
	X(SOCKETCALL,        SYSCALL_DECODES_BYTES) \
	X(AIO_SUBMIT,        SYSCALL_DECODES_BYTES | SYSCALL_SUBMITS_AIO) \
	X(AIO_EVENTS,        SYSCALL_DECODES_BYTES) \
	X(MAP_LENGTH,        SYSCALL_DECODES_MEMORY) /* the second argument is the length */ \
	X(MMAP,              SYSCALL_DECODES_MEMORY) /* the same, but in memory on i386 */ \
	X(MREMAP,            SYSCALL_DECODES_MEMORY) \
	X(BRK,               SYSCALL_DECODES_MEMORY | SYSCALL_DECODES_ENTRY) \
	X(NANOSLEEP,         SYSCALL_DECODES_SLEEP | SYSCALL_DECODES_ENTRY) \
	X(CLOCK_NANOSLEEP,   SYSCALL_DECODES_SLEEP | SYSCALL_DECODES_ENTRY) \
	X(CLOCK_NANOSLEEP64, SYSCALL_DECODES_SLEEP | SYSCALL_DECODES_ENTRY) \
	X(EPOLL_WAIT,        SYSCALL_RETURNS_READY) \
	X(EPOLL_CTL,         0) \
	X(OPEN,              0) /* its open flags are in .arg */ \
	X(OPENAT2,           0) \
	X(CREAT,             0) \
	X(CREATE,            0) \
	X(DELETE,            0) \
	X(RENAME,            0) \
	X(RENAME2,           0)

enum decoder {
#define X(id, flags) DECODE_##id,
	DECODERS(X)
#undef X
};
/* clang-format on */

ALWAYS_INLINE __u64 get_bytes_read(__u16 flags, __u64 result)
{
	return flags & SYSCALL_RETURNS_BYTES_READ ? result : 0;
}

ALWAYS_INLINE __u64 get_bytes_written(__u16 flags, __u64 result)
{
	return flags & SYSCALL_RETURNS_BYTES_WRITTEN ? result : 0;
}

/* Calls that do not simply return once, as themselves, to the thread that made them. */
enum return_kind {
	RETURN_NORMAL,
	RETURN_FORK,	  /* returns in the child too */
	RETURN_EXIT,	  /* never returns */
	RETURN_EXEC,	  /* returns as the execve of the new program's ABI */
	RETURN_SIGRETURN, /* returns as number -1, with the interrupted code's registers */
};

/* Each kind of signal frame has its own sigreturn. */
enum signal_frame { FRAME_NONE, FRAME_RT, FRAME_COMPAT_RT, FRAME_COMPAT_OLD, NR_SIGNAL_FRAMES };

struct syscall_traits {
	struct operand file; /* what it acts on: the destination or new name, if there are two */
	struct operand from; /* the source or old name */
	__u8 decoder;
	__u8 arg;
	__u8 return_kind;
	__u8 path_class;
	bool nonblocking; /* it does not wait, so its descriptor can be read at the exit */
	__u8 unused;
	__u16 flags; /* enum syscall_flag */
};

static_assert(sizeof(struct syscall_traits) == 16, "indexed by a shift");

static inline bool has_files(const struct syscall_traits *traits)
{
	return traits->file.lookup_mode || traits->decoder == DECODE_AIO_SUBMIT;
}

static inline __u16 get_syscall_flags(const struct syscall_traits *traits)
{
#define X(id, flags) [DECODE_##id] = (flags),
	const __u16 decoder_flags[] = { DECODERS(X) };
#undef X
	bool keeps_stack =
		traits->return_kind == RETURN_NORMAL || traits->return_kind == RETURN_FORK;

	return decoder_flags[traits->decoder] |
	       (is_stat(traits->path_class) ? SYSCALL_IS_STAT : 0) |
	       (keeps_stack ? 0 : SYSCALL_LOSES_STACK);
}
