// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "plan/keys.h"

/* clang-format off */
const struct key_info keys[NR_LOGGED_KEYS] = {
#define X(id, name, words, sources, traits, help) \
	{ #name, help, (traits) & BY_CGROUP ? WORD_CGROUP : WORD_##id, words, sources, traits },
	KEYS(X) /* NOLINT(*branch-clone): for the cgroup key itself */
#undef X
	[KEY_HOST] = { .name = "host", .help = "the machine that wrote the summary" },
};
/* clang-format on */

int find_key_index(const struct tally *tally, enum key key)
{
	for (size_t i = 0; i < tally->nr_keys; i++)
		if (tally->keys[i] == key)
			return (int)i;
	return -1;
}

bool is_path_key(enum key key)
{
	return keys[key].traits & BY_PATH || key == KEY_CGROUP || key == KEY_EXE;
}

bool tally_computes_key(const struct tally *tally, enum key key)
{
	return find_key_index(tally, key) >= 0 ||
	       (tally->slowest && (key == KEY_PID || key == KEY_COMM || key == KEY_FILE));
}

unsigned int get_key_traits(const struct tally *tally)
{
	unsigned int traits = 0;

	for (size_t i = 0; i < tally->nr_keys; i++)
		traits |= keys[tally->keys[i]].traits;
	if (tally->slowest || tally->distinct)
		traits |= BY_PATH | IS_INTERNED | (tally->slowest ? BY_TASK : 0);
	return traits;
}

bool tally_is_minimal(const struct tally *tally)
{
	return !tally->nr_scopes && !tally_filters_types(tally) &&
	       !(get_key_traits(tally) & POST_SCOPE_KEYS);
}
