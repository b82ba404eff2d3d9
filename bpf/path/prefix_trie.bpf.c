// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Matches a dentry against the trie of prefixes: collects its ancestors, then descends by name from
 * each that is the root of a prefix. This runs once for each directory, on a miss in the scope
 * cache.
 */
#include "kernel/inode.h"
#include "path/context.h"

#define NO_VOLUME (-2)

static __always_inline const struct dentry *get_ancestor(const struct trie_state *trie, __s32 index)
{
	return (void *)trie->ancestors[mask_index(index, NR_ANCESTORS)];
}

static __always_inline const struct scope_prefix *lookup_prefix(__u64 key)
{
	return bpf_map_lookup_elem(&scope_prefixes, &key);
}

static long add_ancestor(__u32 step, struct path_context **loop_data)
{
	struct trie_state *trie = &(*loop_data)->trie;
	const struct dentry *dentry = trie->next_ancestor;

	trie->ancestors[mask_index(trie->root_index, NR_ANCESTORS)] = (__u64)dentry;
	if (trie->volume_index == NO_VOLUME && is_subvolume(dentry))
		trie->volume_index = trie->root_index;
	trie->root_index++;
	trie->next_ancestor = kread(dentry, d_parent);
	return trie->next_ancestor == dentry ? LOOP_STOP : LOOP_CONTINUE;
}

static long fold_copied_word(__u32 step, struct path_context **loop_data)
{
	__u64 *words = (__u64 *)((*loop_data)->text + TEXT_LIMIT);
	__u64 *word = words + mask_index(step, (MAX_COMPONENT + 1) / sizeof(*word));

	*word = convert_to_lowercase(*word);
	return LOOP_CONTINUE;
}

/* Copies the name of the next step down to TEXT_LIMIT, and returns its size. */
static __always_inline __u32 copy_child_name(struct path_context *context)
{
	struct trie_state *trie = &context->trie;
	const void *name;
	__u64 size;

	if (trie->index > 0) {
		const struct dentry *child = get_ancestor(trie, --trie->index);

		name = kread(child, d_name.name);
		size = kread(child, d_name.len);
	} else {
		read_component(context, trie->cursor, context->end);
		name = get_text(context, trie->cursor);
		size = context->component.size;
		trie->cursor += size + 1;
		trie->index = -1;
	}
	bpf_probe_read_kernel(context->text + TEXT_LIMIT, mask_index(size, MAX_PATH), name);
	return size;
}

/* Takes one step down from trie.parent_key. Returns the key of the prefix to look up there. */
static __always_inline __u64 hash_next_child(struct path_context *context)
{
	struct trie_state *trie = &context->trie;
	__u32 size;
	__u64 key;

	trie->folds_case =
		is_case_insensitive(get_ancestor(trie, trie->index > 0 ? trie->index : 0));
	size = copy_child_name(context);
	if (!size)
		return trie->parent_key; /* a doubled slash */
	if (trie->folds_case)
		context_loop(size / sizeof(__u64) + 1, fold_copied_word, context);
	read_component(context, TEXT_LIMIT, TEXT_LIMIT + size);
	key = hash_child_prefix(trie->parent_key,
				trie->folds_case ? CHILD_BY_LOWERCASE_NAME : CHILD_BY_NAME,
				context->component.hash);
	if (!trie->folds_case || trie->index < 0 || lookup_prefix(key))
		return key;
	return hash_child_prefix(
		trie->parent_key, CHILD_BY_INODE,
		hash_inode_identity(kread(get_ancestor(trie, trie->index), d_inode)));
}

static __always_inline void apply_prefix(struct path_context *context, __u64 key)
{
	const struct scope_prefix *prefix = lookup_prefix(key);
	struct scope_match *result = &context->match.result;
	struct trie_state *trie = &context->trie;

	trie->parent_key = 0;
	if (!prefix)
		return;
	result->scopes |= prefix->subtrees;
	if (trie->index == trie->volume_index)
		result->scopes |= prefix->volumes;
	if (trie->index <= trie->base_index) {
		trie->base_index = trie->index;
		result->base = prefix->key;
	}
	if (!prefix->child_lengths)
		return;
	if (!trie->index)
		result->child_lengths |=
			is_case_insensitive(get_ancestor(trie, 0)) ? ~0U : prefix->child_lengths;
	if (trie->index > 0 || trie->cursor < context->end)
		trie->parent_key = prefix->key;
}

static long match_next_prefix(__u32 step, struct path_context **loop_data)
{
	struct path_context *context = *loop_data;
	struct trie_state *trie = &context->trie;
	__u64 key, root;

	if (trie->parent_key) {
		key = hash_next_child(context);
	} else {
		if (!trie->root_index)
			return LOOP_STOP;
		trie->index = --trie->root_index;
		trie->cursor = trie->text_start;
		root = (__u64)get_ancestor(trie, trie->index);
		if (!(get_filter_flags(root) & DENTRY_IS_ROOT))
			return LOOP_CONTINUE;
		key = hash_root_prefix(config.seed, get_dentry_device((void *)root), root);
	}
	apply_prefix(context, key);
	return LOOP_CONTINUE;
}

__noinline int match_prefixes(struct path_context *context, __u64 dentry, bool with_remaining)
{
	struct trie_state *trie;
	__s32 cut_index;

	if (!config.needs_path || !context)
		return 0;
	trie = &context->trie;
	trie->cursor = trie->text_start = with_remaining ? context->remaining : context->end;
	trie->next_ancestor = (void *)dentry;
	trie->root_index = 0;
	trie->volume_index = NO_VOLUME;
	context_loop(MAX_PATH, add_ancestor, context);

	context->match.result = (struct scope_match){};
	trie->index = trie->base_index = trie->root_index - 1;
	apply_prefix(context, hash_device_prefix(config.seed, get_dentry_device((void *)dentry)));
	context_loop(4 * MAX_PATH, match_next_prefix, context);

	if (config.path.cut_dir) {
		cut_index = trie->base_index - config.path.cut_levels;
		context->match.result.cut = hash_directory_path(
			context, (__u64)get_ancestor(trie, cut_index > 0 ? cut_index : 0));
	}
	return 0;
}
