/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Attributes that fix the shape of a stack, for GCC and for clang, which does the cross-build. */
#pragma once

/* FRAME keeps a function's name and its frame. The workloads are built without tail calls. */
#ifdef __clang__
#define FRAME __attribute__((noinline, used)) static
#else
#define FRAME __attribute__((noipa)) static
#endif

/* Makes the calling function set up a frame pointer, despite -fomit-frame-pointer. */
#define FORCE_FRAME_POINTER() asm volatile("" : : "r"(__builtin_frame_address(0)))
