/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The hash behind row lookups and string ids. Start from config.seed, which is random. */
#pragma once

#include "compiler.h"

ALWAYS_INLINE __u64 hash_word(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

#define CGROUP_NAME_WORDS 32 /* NAME_MAX + 1 bytes */

/* Extends the hash of a cgroup's path by the component @name, which is padded with zeros. */
ALWAYS_INLINE __u64 hash_cgroup_name(__u64 hash, const __u64 *name)
{
	for (int i = 0; i < CGROUP_NAME_WORDS; i++)
		hash = hash_word(hash, name[i]);
	return hash;
}
