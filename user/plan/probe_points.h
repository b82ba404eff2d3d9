/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Probe points: every syscall, block operation, io_uring opcode and page fault, in one sequence. */
#pragma once

#include "block.h"
#include "syscall.h"
#include "uring.h"

/* clang-format off */
enum probe_point {
#define SYSCALL(name, ...) POINT_SYS_##name,
#include "syscall_table.h"
#undef SYSCALL
	POINT_OTHER_SYSCALL, /* numbers that the table lacks; only "syscall.*" reaches it */
#define X(id, name) POINT_BLOCK_##name,
	BLOCK_OPS(X)
#undef X
#define X(name) POINT_URING_##name,
	URING_OPS(X)
#undef X
	POINT_OTHER_URING, /* likewise */
	POINT_FAULT_major,
	POINT_FAULT_minor,
	NR_POINTS,

	FIRST_BLOCK_POINT = POINT_OTHER_SYSCALL + 1,
	FIRST_URING_POINT = FIRST_BLOCK_POINT + NR_BLOCK_OPS,
	FIRST_FAULT_POINT = POINT_FAULT_major, /* in the order of enum fault_kind */
};
/* clang-format on */

#define NA (-1)

struct probe_point_info {
	const char *name; /* without its source, as "read"; NULL for the POINT_OTHER_ ones */
	enum source source;
	short number[2]; /* of a syscall on this architecture, native and 32-bit; or NA */
	struct syscall_traits traits;
};

extern const struct probe_point_info probe_points[NR_POINTS];
extern const char *const source_names[NR_SOURCES];

/* POINT_OTHER_SYSCALL if the table has no call in @syscall_index. */
enum probe_point get_syscall_point(__u32 syscall_index);

/* The traits in the table, with the path_class that follows from them and from the ABI. */
struct syscall_traits get_syscall_traits(__u32 syscall_index);

/* NA if the syscall does not exist in that ABI. */
int get_syscall_index(enum probe_point point, bool compat);

/* Returns the name of the x32 syscall @number, or NULL if @number is not one. */
const char *get_x32_name(int number);
