/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The types and macros that all of user/ shares. */
#pragma once

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <glib.h>
#include <linux/types.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n)		  (1ULL << (n))

#define SWAP(a, b)                       \
	do {                             \
		typeof(a) swapped = (a); \
		(a) = (b);               \
		(b) = swapped;           \
	} while (0)

#define __printf(format_index, first_index) \
	__attribute__((format(printf, format_index, first_index)))

/* 64 bits of nanoseconds are 584 years, which 10,000 sleeping threads add up in three weeks. */
typedef unsigned __int128 sum_t;
