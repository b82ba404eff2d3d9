/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For the functions in include/, which both BPF and user space compile. */
#pragma once

#include <linux/types.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))
