/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The table of keys. */
#pragma once

#include "base/text.h"
#include "plan/plan.h"

struct key_info {
	const char *name;
	const char *help;
	__u8 first_word; /* enum key_word */
	__u8 nr_words;
	__u8 sources;	     /* OF_... */
	unsigned int traits; /* enum key_trait */
};

/* systally-report can group by one key that BPF does not compute. */
#define KEY_HOST       NR_KEYS
#define NR_LOGGED_KEYS (NR_KEYS + 1)

extern const struct key_info keys[NR_LOGGED_KEYS];

/* Returns the index of @key among the keys of @tally, or -1. */
int find_key_index(const struct tally *tally, enum key key);

/* Whether a slash in a value of @key separates the components of a path. */
bool is_path_key(enum key key);

/* Whether BPF computes @key for @tally: for its rows, or for --slowest. */
bool tally_computes_key(const struct tally *tally, enum key key);

/* The traits of all of @tally's keys together, and the work that its options add. */
unsigned int get_key_traits(const struct tally *tally);

/* The keys that look at a call's arguments or stack. */
#define POST_SCOPE_KEYS (BY_PATH | BY_DECODER | BY_FILE | IS_STACK)

/* Whether it has no scope, no filter on file types, and none of those. */
bool tally_is_minimal(const struct tally *tally);
