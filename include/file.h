/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* File types and sockets, as BPF and the reader share them. */
#pragma once

#include "syscall.h"
#include "tally.h"
#include "uring.h"

/* X(ID, name): the values of the type key, of --type and of the type suffixes. */
/* clang-format off */
#define FILE_TYPES(X) \
	X(FILE, "file") X(DIRECTORY, "directory") X(SOCKET, "socket") X(PIPE, "pipe") \
	X(DEVICE, "device") X(SYMLINK, "symlink") X(ANONYMOUS, "anonymous")

enum file_type {
	FILE_TYPE_NONE, /* the call has no file */
#define X(id, name) FILE_TYPE_##id,
	FILE_TYPES(X)
#undef X
	NR_FILE_TYPES
};
/* clang-format on */

static_assert(NR_FILE_TYPES == 8, "a mask keeps an index within file_traits.selection[]");

/* Where the file of a probe point comes from. */
enum file_origin {
	ORIGIN_NONE,
	ORIGIN_DESCRIPTOR, /* the descriptor operands */
	ORIGIN_CLOSED,	   /* the same, but the call closes it */
	ORIGIN_MAPPED,	   /* the same, unless the mapping is anonymous */
	ORIGIN_OPENED,	   /* the result */
	ORIGIN_PATH,	   /* the path resolver */
	ORIGIN_DIRECTORY,  /* the call adds, removes or renames an entry of a directory */
	ORIGIN_NEW_SOCKET, /* the result, which is a socket even if there is none */
	ORIGIN_SOCKETPAIR, /* likewise, in the fourth argument */
	ORIGIN_ACCEPTED,   /* the result, or the listening socket after a failure */
	ORIGIN_SOCKETCALL, /* that of the syscall that the first argument selects */
};

/* Where a call passes a socket address. */
enum address_argument {
	ADDRESS_NONE,
	ADDRESS_CONNECT,
	ADDRESS_SEND_TO,
	ADDRESS_SEND_MESSAGE,
	ADDRESS_SEND_MESSAGES,
	ADDRESS_RECEIVE, /* a receive that has no such argument */
	ADDRESS_RECEIVE_FROM,
	ADDRESS_RECEIVE_MESSAGE,
	ADDRESS_RECEIVE_MESSAGES,
};

ALWAYS_INLINE bool is_receive(enum address_argument argument)
{
	return argument == ADDRESS_RECEIVE || argument == ADDRESS_RECEIVE_FROM ||
	       argument == ADDRESS_RECEIVE_MESSAGE || argument == ADDRESS_RECEIVE_MESSAGES;
}

/* The value of the file_traits map for one probe point. */
struct file_traits {
	tallies_t selection[NR_OUTCOMES][NR_FILE_TYPES];
	tallies_t inspected; /* those that have a BY_FILE key, or select only some types here */
	__u8 origin;	     /* enum file_origin */
	__u8 address;	     /* enum address_argument */
};

/* The keys of that map: syscall indexes, the calls of socketcall(2), and io_uring opcodes. */
#define NR_SOCKETCALLS	   21
#define FIRST_SOCKETCALL   NR_SYSCALL_INDEXES
#define FIRST_URING_TRAITS (FIRST_SOCKETCALL + NR_SOCKETCALLS)
#define NR_FILE_TRAITS	   (FIRST_URING_TRAITS + NR_OPCODES)

/* The tallies that... */
struct file_config {
	tallies_t inspected;	 /* are in any file_traits.inspected */
	tallies_t type_filtered; /* select only some types of a probe point */
	tallies_t socket_keyed;	 /* have the key proto, peer or port */
};

/* The word of the proto key: the arguments of socket(2), with its default protocol filled in. */
union socket_protocol {
	struct {
		__u16 family, type, protocol, unused;
	};
	__u64 word;
};
