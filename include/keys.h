/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The keys that rows are grouped by. BPF computes each as one or two 64-bit words, and the key's
 * formatter turns them into a value. A long value is the id of an interned string (see store.h).
 */
#pragma once

#include <linux/types.h>

enum source { SOURCE_SYSCALL, SOURCE_BLOCK, SOURCE_URING, SOURCE_FAULT, NR_SOURCES };

enum {
	FROM_SYSCALL = 1 << SOURCE_SYSCALL,
	FROM_BLOCK = 1 << SOURCE_BLOCK,
	FROM_URING = 1 << SOURCE_URING,
	FROM_FAULT = 1 << SOURCE_FAULT,
	FROM_ANY = FROM_SYSCALL | FROM_BLOCK | FROM_URING | FROM_FAULT,
};

enum key_trait {
	IS_NUMBER = 1 << 0,
	IS_STACK = 1 << 1,
	IS_INTERNED = 1 << 2,	  /* its word is the id of an interned string */
	LOW_CARDINALITY = 1 << 3, /* it takes a few hundred values at most */
	BY_TASK = 1 << 4,	  /* computed in bpf/core/task.h */
	BY_PATH = 1 << 5,	  /* computed in bpf/path/ */
	BY_DECODER = 1 << 6,	  /* computed in bpf/syscall/decode/ */
	IS_PRIVATE = 1 << 7,	  /* an ordinary user cannot read such values in /proc */
	BY_FILE = 1 << 8,	  /* computed in bpf/file/ */
	BY_CGROUP = 1 << 9,	  /* the reader derives it from the word of the cgroup key */
};

/* X(ID, name, words, sources, traits, help) */
/* clang-format off */
#define KEYS(X) \
	X(SYSCALL,      syscall,      1, FROM_SYSCALL,          LOW_CARDINALITY,                 "the syscall") \
	X(ERRNO,        errno,        1, FROM_ANY,              LOW_CARDINALITY,                 "the error") \
	X(PID,          pid,          1, FROM_ANY,              BY_TASK | IS_NUMBER,    "process id") \
	X(TID,          tid,          1, FROM_ANY,              BY_TASK | IS_NUMBER,    "thread id") \
	X(UID,          uid,          1, FROM_ANY,              BY_TASK | IS_NUMBER,    "real user id") \
	X(COMM,         comm,         2, FROM_ANY,              BY_TASK,                "process name") \
	X(PARENT,       parent,       2, FROM_ANY,              BY_TASK,                "name of the parent process") \
	X(THREAD,       thread,       2, FROM_ANY,              BY_TASK,                "thread name") \
	X(CGROUP,       cgroup,       1, FROM_ANY,              BY_TASK | IS_INTERNED,    "cgroup path; cgroup:N cuts it to N levels") \
	X(UNIT,         unit,         1, FROM_ANY,              BY_TASK | BY_CGROUP | IS_INTERNED, "systemd unit") \
	X(CONTAINER,    container,    1, FROM_ANY,              BY_TASK | BY_CGROUP | IS_INTERNED, "container name, or else its id") \
	X(POD,          pod,          1, FROM_ANY,              BY_TASK | BY_CGROUP | IS_INTERNED, "Kubernetes namespace/name") \
	X(EXE,          exe,          1, FROM_SYSCALL | FROM_URING, BY_TASK | IS_INTERNED | IS_PRIVATE, "path of the program") \
	X(CMDLINE,      cmdline,      1, FROM_SYSCALL | FROM_URING, BY_TASK | IS_INTERNED,  "arguments, or process title") \
	X(SCOPE,        scope,        1, FROM_ANY,              BY_PATH | LOW_CARDINALITY,      "the --path or --fs that matched") \
	X(FS,           fs,           1, FROM_ANY,              BY_PATH | IS_INTERNED,   "mount point") \
	X(FILE,         file,         1, FROM_ANY,              BY_PATH | IS_INTERNED | IS_PRIVATE, "absolute path") \
	X(DIR,          dir,          1, FROM_ANY,              BY_PATH | IS_INTERNED | IS_PRIVATE, "directory; dir:N cuts it to N levels") \
	X(EXT,          ext,          1, FROM_ANY,              BY_PATH | IS_INTERNED | IS_PRIVATE, "file extension") \
	X(PREFIX,       prefix,       1, FROM_ANY,              BY_PATH | IS_INTERNED | IS_PRIVATE, "file name without extension and trailing digits") \
	X(FROM,         from,         1, FROM_SYSCALL | FROM_URING, BY_PATH | IS_INTERNED | IS_PRIVATE, "old name, or a symlink's target") \
	X(EVENT,        event,        1, FROM_SYSCALL,          BY_PATH | BY_DECODER | LOW_CARDINALITY, "create, delete, move and the like") \
	X(FD,           fd,           1, FROM_SYSCALL | FROM_URING, BY_DECODER | IS_NUMBER, "descriptor number") \
	X(TYPE,         type,         1, FROM_SYSCALL | FROM_URING, BY_FILE | LOW_CARDINALITY, "file, directory, socket, pipe, device and the like") \
	X(PROTO,        proto,        1, FROM_SYSCALL | FROM_URING, BY_FILE | LOW_CARDINALITY, "tcp, udp, unix and the like") \
	X(PEER,         peer,         1, FROM_SYSCALL | FROM_URING, BY_FILE | IS_INTERNED | IS_PRIVATE, "remote address, or a Unix socket's name") \
	X(PORT,         port,         1, FROM_SYSCALL | FROM_URING, BY_FILE | IS_NUMBER,    "the service's port") \
	X(FLAGS,        flags,        1, FROM_SYSCALL,          BY_DECODER,             "open flags") \
	X(EPOLL_OP,     epoll_op,     1, FROM_SYSCALL,          BY_DECODER | LOW_CARDINALITY,    "ADD, MOD or DEL") \
	X(EPOLL_FD,     epoll_fd,     1, FROM_SYSCALL,          BY_DECODER | IS_NUMBER, "the descriptor that epoll watches") \
	X(EPOLL_EVENTS, epoll_events, 1, FROM_SYSCALL,          BY_DECODER,             "the events that epoll watches for") \
	X(DEVICE,       device,       1, FROM_BLOCK,            LOW_CARDINALITY,                 "block device") \
	X(OP,           op,           1, FROM_BLOCK | FROM_URING | FROM_FAULT, LOW_CARDINALITY,                 "block operation, io_uring opcode or kind of fault") \
	X(IOFLAGS,      ioflags,      1, FROM_BLOCK,            LOW_CARDINALITY,                 "flush, fua, meta, direct, readahead") \
	X(HINT,         hint,         1, FROM_BLOCK,            LOW_CARDINALITY,                 "write hint") \
	X(LBA,          lba,          1, FROM_BLOCK,            IS_NUMBER,              "region of the device") \
	X(OFFSET,       offset,       1, FROM_BLOCK | FROM_FAULT, IS_NUMBER,              "region of the file") \
	X(STACK,        stack,        1, FROM_SYSCALL | FROM_FAULT, IS_STACK | IS_INTERNED | IS_PRIVATE, "user call stack") \
	X(KSTACK,       kstack,       1, FROM_SYSCALL | FROM_BLOCK, IS_STACK | IS_INTERNED | IS_PRIVATE, "kernel call stack")

enum key {
#define X(id, ...) KEY_##id,
	KEYS(X)
#undef X
	NR_KEYS
};

/* Where each key's words lie in an event. */
enum key_word {
#define X(id, name, words, ...) WORD_##id, LAST_WORD_##id = WORD_##id + (words) - 1,
	KEYS(X)
#undef X
	WORD_NONE, /* always 0: the key of a tally that has none */
	NR_KEY_WORDS
};
/* clang-format on */

/* In a key's last word: the key does not apply. No 16-byte task name can end like this. */
#define KEY_NULL (~0ULL)

#define MAX_ROW_WORDS 24

#define TASK_NAME_SIZE 16

/* X(ID, name): the values of the event key. */
/* clang-format off */
#define FILE_EVENTS(X) \
	X(CREATE, "create") X(DELETE, "delete") X(MOVE, "move") X(MOVE_TO, "move_to") \
	X(MOVE_FROM, "move_from") X(REPLACE, "replace") X(EXCHANGE, "exchange")

enum file_event {
#define X(id, name) EVENT_##id,
	FILE_EVENTS(X)
#undef X
};
/* clang-format on */
