/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What path resolution keeps in an event and in a thread. */
#pragma once

#include "kernel/common.h"

enum operand_index { OPERAND_FILE, OPERAND_FROM, NR_OPERANDS };

/* What OPERAND_FROM is to its event. */
enum source_kind {
	FROM_NONE,	      /* the event has one operand */
	FROM_TRANSFER_SOURCE, /* the file that a transfer reads */
	FROM_OLD_NAME,	      /* of a rename or a link */
	FROM_SYMLINK_TARGET,  /* a symlink's text, which is in no scope */
};

/* One resolved operand. It pins nothing, so a request can keep a copy until it completes. */
struct resolved_path {
	__u64 scopes; /* the scopes that contain it, one bit each */
	union {
		struct {
			__u16 health_flags; /* counted even if it is out of scope */
			__u8 source_kind;
			bool named;    /* the ids below are valid, for the keys in use */
			bool missing;  /* the lookup ended before the last component */
			bool uncached; /* at a component that was not in the dcache */
			bool created;  /* by this open */
			bool replaced; /* by this rename */
		};
		__u64 flags;
	};
	__u64 fs, file, dir, cut_dir, ext, prefix;
	__u64 identity; /* for config.distinct, if named: the same for every name of a file; or 0 */
	__u8 file_type; /* enum file_type; only for config.file.inspected */
};

/* The state of bpf/syscall/namei_hooks.bpf.c for the current call. */
struct namei_state {
	__u8 pending_operands; /* whose lookup has not succeeded yet */
	bool is_ambiguous;     /* the call makes several lookups, so each must match .operands[] */
	bool is_complete;      /* this lookup has been recorded as a success */
	__u8 link_count;       /* symlinks that this lookup has followed */
	__u8 open_link_count;  /* those in progress that have more of a path after them */
	tallies_t tallies;
	__u32 filename;	  /* the low half of nameidata.name, which identifies a lookup */
	__u32 freed_name; /* the low half of nameidata.last.name, if that has been freed */
	__u64 address;	  /* see get_dentry_address() */
	struct {
		__u64 path;
		int dirfd;
	} operands[NR_OPERANDS];
};

/* What was saved before the call returned. */
struct path_entry_state {
	__u64 start[NR_OPERANDS]; /* see get_operand_start() */
	__u64 root;
	__u8 saved_operands; /* BIT(OPERAND_...) of the valid elements of .resolved[] */
	__u16 syscall_index;
	struct resolved_path resolved[NR_OPERANDS];
	struct namei_state namei;

	/* For rename.bpf.c. The path is 0 once it is known whether a file has the new name. */
	bool replaces;
	int new_dirfd;
	__u64 new_path;
};

static __always_inline enum operand_index get_pending_operand(const struct path_entry_state *saved)
{
	return saved->namei.pending_operands > 1 ? OPERAND_FROM : OPERAND_FILE;
}
