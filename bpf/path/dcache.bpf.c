// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Looks a name up in the kernel's dentry hash table, as __d_lookup_rcu() does. The table has no
 * symbol: the reader locates it at start-up, in user/sources/scope/dentry_table.c.
 */
#include "path/lookup.h"

#define GOLDEN_RATIO_64 0x61c8864680b583ebULL

#define MAX_CHAIN_LENGTH 4096
#define MAX_RETRIES	 256

static __always_inline __u64 get_component_word(struct path_context *context, __u64 offset)
{
	return *(const __u64 *)get_text(context, context->component.start + offset);
}

/* full_name_hash() of fs/namei.c, for 64-bit kernels that read a word at a time. */
static __always_inline __u32 hash_exact_name(struct path_context *context)
{
	const __u64 *words = (const __u64 *)get_text(context, context->component.start);
	__u64 left = context->component.size, x = 0, y = get_name_salt(context->dentry), word = 0;

#pragma nounroll
	for (int i = 0; i <= MAX_COMPONENT / 8; i++, left -= 8) {
		word = words[i];
		if (left < 8)
			break;
		x ^= word;
		y ^= x;
		x = __builtin_rotateleft64(x, 12) + y;
		y = __builtin_rotateleft64(y, 45) * 9;
	}
	x ^= get_first_bytes(word, left % 8);
	return (y ^ x * GOLDEN_RATIO_64) * GOLDEN_RATIO_64 >> 32;
}

/* partial_name_hash(). For an ASCII name, this is what ext4, f2fs, tmpfs and vfat compute. */
static long hash_lowercase_byte(__u32 index, struct path_context **loop_data)
{
	struct path_context *context = *loop_data;
	__u64 byte = convert_to_lowercase(get_component_word(context, index)) & 0xff;

	context->search.is_hash_known &= byte < 0x80;
	context->search.hash_len = (context->search.hash_len + (byte << 4) + (byte >> 4)) * 11;
	return LOOP_CONTINUE;
}

static __always_inline void hash_component(struct path_context *context)
{
	struct child_search *search = &context->search;
	__u64 hash;

	search->folds_case = is_case_insensitive(context->dentry);
	search->is_hash_known = true;
	if (unlikely(search->folds_case)) {
		search->is_hash_known = has_casefold_flag(context->dentry);
		search->hash_len = get_name_salt(context->dentry);
		context_loop(context->component.size, hash_lowercase_byte, context);
		hash = search->hash_len * GOLDEN_RATIO_64 >> 32;
	} else {
		hash = hash_exact_name(context);
	}
	search->hash_len = (__u64)context->component.size << 32 | hash;
	barrier();
}

/* Returns the bits in which one word of the name of search.child differs from the component. */
static __always_inline __u64 compare_name_word(struct path_context *context, __u64 offset)
{
	__u64 actual = read_kernel(__u64, kread(context->search.child, d_name.name) + offset);
	__u64 expected = get_component_word(context, offset),
	      left = context->component.size - offset;
	__u64 difference = actual ^ expected;

	if (unlikely(context->search.folds_case))
		difference = convert_to_lowercase(actual) ^ convert_to_lowercase(expected);
	return left < 8 ? get_first_bytes(difference, left) : difference;
}

/* Each step advances along the chain, or compares another word of a candidate's name. */
static long search_chain(__u32 step, struct path_context **loop_data)
{
	struct path_context *context = *loop_data;
	struct child_search *search = &context->search;

	if (!search->child) {
		/* The lowest bit of a bucket is its lock. */
		__u64 node = read_kernel(__u64, search->node) & ~1ULL;
		struct dentry *child = kernel_container(node, struct dentry, d_hash);

		search->node = node;
		if (!node)
			return LOOP_STOP;
		if (kread(child, d_name.hash_len) != search->hash_len ||
		    kread(child, d_parent) != context->dentry || !is_hashed(child))
			return LOOP_CONTINUE;
		search->child = child;
		search->compared_size = 0;
	}
	if (compare_name_word(context, search->compared_size)) {
		search->child = NULL;
		return LOOP_CONTINUE;
	}
	search->compared_size += 8;
	return search->compared_size < context->component.size ? LOOP_CONTINUE : LOOP_STOP;
}

/* Sets search.child, or returns false. A chain that is too long leaves search.node set. */
static __always_inline bool search_bucket(struct path_context *context)
{
	const struct dentry_table *table = &state.path.dentry_table;
	struct child_search *search = &context->search;

	search->node = table->address + ((__u32)search->hash_len >> table->shift) * sizeof(__u64);
	search->child = NULL;
	context_loop(MAX_CHAIN_LENGTH, search_chain, context);
	return search->child && search->compared_size >= context->component.size;
}

static long wait_for_parent_lock(__u32 step, struct path_context **loop_data)
{
	return is_dentry_locked((*loop_data)->dentry) ? LOOP_CONTINUE : LOOP_STOP;
}

/*
 * d_move() unhashes both of its dentries for a moment, under the d_lock of their parents, and can
 * divert a search into another chain. So a miss counts only if it is repeated after that.
 */
static __always_inline int confirm_miss(struct path_context *context)
{
	if (unlikely(is_dentry_locked(context->dentry)) &&
	    context_loop(MAX_RETRIES, wait_for_parent_lock, context) == MAX_RETRIES)
		return DENTRY_UNKNOWN;
	if (search_bucket(context))
		return DENTRY_PRESENT;
	if (context->search.node || !context->search.is_hash_known)
		return DENTRY_UNKNOWN;
	return is_fully_cached(kread(context->dentry, d_sb)) ? DENTRY_ABSENT : DENTRY_UNCACHED;
}

__noinline int lookup_child(struct path_context *context)
{
	int status = DENTRY_PRESENT;

	if (!config.needs_path || !context || !state.path.dentry_table.address)
		return DENTRY_UNKNOWN;
	hash_component(context);
	if (!search_bucket(context))
		status = confirm_miss(context);
	if (status == DENTRY_PRESENT && !kread(context->search.child, d_inode))
		return DENTRY_ABSENT;
	return status;
}
