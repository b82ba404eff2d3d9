/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The value of a stack key. It holds names, so a row outlives the modules that it refers to. */
#pragma once

#include "base/common.h"

/* A new member needs a line in frame_members[] too. */
struct frame {
	const char *symbol; /* or NULL */
	const char *module; /* or NULL */
	__u64 offset;
	const char *file; /* of its source code, or NULL */
	__u64 line;	  /* or 0 */
	bool inlined;	  /* into the next frame */
};

enum frame_member_type {
	FRAME_STRING, /* const char *, which is NULL and never empty */
	FRAME_NUMBER, /* __u64 */
	FRAME_BOOL,   /* bool */
};

/* Frames are packed, written as JSON and read from logs by this table. */
struct frame_member {
	const char *name;
	enum frame_member_type type;
	size_t offset; /* in struct frame */
	bool optional; /* JSON omits it if it is NULL, 0 or false */
};

extern const struct frame_member frame_members[];
extern const size_t nr_frame_members;

#define for_each_frame_member(member)                           \
	for (const struct frame_member *member = frame_members; \
	     (member) < frame_members + nr_frame_members; (member)++)

/* An lvalue for @member of @frame. */
#define FRAME_MEMBER(frame, member, type) (*(type *)((char *)(frame) + (member)->offset))

struct stack {
	const char *status;
	const void *frames; /* packed by stack_append_frame(), innermost first */
	size_t frames_size; /* in bytes */
};

/* Packs @frame after the others in @frames, and sanitises its names. */
void stack_append_frame(GString *frames, const struct frame *frame);

/* Likewise, for a frame whose names are sanitised already. */
void stack_append_sanitized_frame(GString *frames, const struct frame *frame);

/* Returns a new array of @count frames, whose names point into @stack. */
struct frame *stack_unpack_frames(const struct stack *stack, size_t *count);
