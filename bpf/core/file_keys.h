/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the file stage (bpf/file/) keeps in an event, a thread and an io_uring operation. */
#pragma once

#include "core/resolved_path.h"

/* It pins nothing. The words of the socket keys are valid only for config.file.socket_keyed. */
struct file_keys {
	__u64 proto, peer, port;
	__u8 types[NR_OPERANDS]; /* enum file_type. Only a transfer's can differ. */
};

/* Saved on a syscall's entry. */
struct file_entry_state {
	__u64 files[NR_OPERANDS]; /* of the descriptors, which the call holds until after its exit
				   */
	struct file_keys closed;  /* for ORIGIN_CLOSED */
};

/* A socket, and the sockaddr that a call passed with it. */
struct socket_query {
	__u64 file;
	__u64 address;	   /* or 0 */
	__u32 size;	   /* of @address, unless @has_received */
	bool has_received; /* the call received data, and @address is its sender */
	bool in_kernel;	   /* @address is in kernel memory */
	bool persistent;   /* see intern_string() */
};
