/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The operand that is being resolved, and the scratch memory of each phase. */
#pragma once

#include "path/scope_match.h"

#define MAX_COMPONENT 255

/*
 * Text is built backwards. A path is copied to TEXT_START, and what goes before it is prepended:
 * the targets of symlinks during a lookup, then the names of the directories above. The bytes from
 * TEXT_LIMIT on are for temporary copies.
 */
#define TEXT_START MAX_STRING_SIZE
#define TEXT_LIMIT (TEXT_START + MAX_PATH)

#define NR_PATH_CONTEXTS 8
#define NR_ANCESTORS	 512 /* a ring: of a deeper path, the top decides the scopes */

/* One component of the text. */
struct component {
	__u32 start;
	__u32 size;
	__u64 hash;
};

/* lookup.bpf.c */
struct lookup_state {
	struct mount *root_mount;
	struct dentry *root;
	__u16 error;
	__u8 mode;
	__u8 link_count;
	bool uncached;	 /* it stopped at a component that was not in the dcache */
	bool left_tree;	 /* it led to something that is in no filesystem */
	bool has_jumped; /* the last symlink was a magic link, with no text */

	/* directory_cache.h. The key is 0 unless there is an entry to insert. */
	struct mount *start_mount;
	struct dentry *start;
	__u64 directory_key;
	__u32 last_component;
};

/* dcache.bpf.c */
struct child_search {
	__u64 hash_len;
	__u64 node;
	struct dentry *child;
	__u32 compared_size;
	bool folds_case;
	bool is_hash_known; /* so a miss means that the name is not cached */
};

/* scope_match.bpf.c */
struct match_state {
	__u64 directory_hash; /* of the dentry if text remains, and otherwise of its parent */
	__u64 inherited_scopes;
	struct scope_match result;
	bool is_own_result; /* and not its directory's */
	struct parent_walk walk;
	const struct mount *inheriting_mount;
};

/* prefix_trie.bpf.c. An index counts up from the dentry that is matched, and is -1 below it. */
struct trie_state {
	const struct dentry *next_ancestor;
	__u64 parent_key; /* 0 between descents */
	__s32 index;
	__s32 root_index; /* where the current descent began */
	__s32 base_index;
	__s32 volume_index;
	__u32 text_start, cursor; /* of the text that is matched below the dentry */
	bool folds_case;
	__u64 ancestors[NR_ANCESTORS];
};

/* path_string.bpf.c: text[start..end) is the text after a struct path_header. */
struct string_state {
	bool is_built;
	bool is_reachable;
	__u32 start, root_start, below_start;
	const struct mount *mount;
	const struct dentry *dentry, *mount_root, *top;
};

/* path_keys.bpf.c */
struct key_state {
	__u32 cursor;
	__u32 remaining_levels;
	__u64 remaining_hash, remaining_directory_hash;
	__u32 stem_end;
	struct mount_walk {
		const struct mount *mount;
		const struct dentry *dentry;
		__u64 hash;
	} mount_walk;
};

/* Loops keep their state here, since the verifier does not track map memory. */
struct path_context {
	__u64 busy;

	struct mount *mount; /* or NULL */
	struct dentry *dentry;
	__u32 remaining, end;  /* text[remaining..end) is the rest of the path, below the dentry */
	bool remaining_exists; /* it names a file, which may be a scope */
	__u16 health_flags;

	struct component component;
	struct lookup_state lookup;
	struct child_search search;
	__u64 next_child_mount; /* mount.bpf.c: a list node, or 0 before the list is entered */
	__u32 open_link_count;	/* bpf/syscall/namei_text.bpf.c */
	struct match_state match;
	struct string_state string;
	struct key_state keys;
	struct trie_state trie;

	/* The verifier cannot relate an offset to a size, so this allows for the largest of both.
	 */
	char text[TEXT_LIMIT + MAX_PATH + 16] __attribute__((aligned(8)));
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, NR_PATH_CONTEXTS);
	__type(key, __u32);
	__type(value, struct path_context);
} path_contexts __shared_map;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_SCOPE_PREFIXES);
	__type(key, __u64);
	__type(value, struct scope_prefix);
} scope_prefixes __shared_map;

/* bpf_loop() passes its callback a pointer to the stack, so @context is passed through there. */
#define context_loop(count, callback, context)              \
	({                                                  \
		struct path_context *loop_data = (context); \
		bpf_loop(count, callback, &loop_data, 0);   \
	})

enum { LOOP_CONTINUE, LOOP_STOP };

static __always_inline void reset_path_context(struct path_context *context)
{
	context->remaining = context->end = TEXT_LIMIT;
	context->remaining_exists = false;
	context->health_flags = 0;
}

/* Returns the index of a context that is now busy, or NR_PATH_CONTEXTS. */
__u32 lock_shared_context(void);

/*
 * A path context is too large for every program to have its own. The syscall exit does, and the
 * others share the rest, which run out only if eight programs nest on one CPU.
 */
static __always_inline struct path_context *acquire_path_context(__u32 context_id)
{
	__u32 index = likely(context_id == CONTEXT_SYS_EXIT) ? 0 : lock_shared_context();
	struct path_context *context = bpf_map_lookup_elem(&path_contexts, &index);

	if (context)
		reset_path_context(context);
	return context;
}

static __always_inline void release_path_context(struct path_context *context)
{
	WRITE_ONCE(context->busy, 0);
}

static __always_inline struct path_context *acquire_operand_context(struct event *event,
								    __u32 resolve_flags)
{
	struct path_context *context = acquire_path_context(event->context_id);

	if (!context)
		get_resolved_path(event, resolve_flags)->health_flags = BIT(HEALTH_UNREADABLE);
	return context;
}

static __always_inline void set_context_path(struct path_context *context, const struct path *path)
{
	context->mount = get_mount(path);
	context->dentry = kread(path, dentry);
}

static __always_inline bool has_remaining_text(const struct path_context *context)
{
	return context->remaining != context->end;
}

static __always_inline bool is_readers_mount(const struct mount *mount)
{
	return (__u64)kread(mount, mnt_ns) == state.path.namespace.address;
}

static __always_inline char *get_text(struct path_context *context, __u64 offset)
{
	barrier_var(offset);
	return context->text + (offset <= TEXT_LIMIT ? offset : TEXT_LIMIT);
}

/* Copies @size bytes of kernel memory to just before @offset. Returns their offset, or 0. */
static __always_inline __u32 prepend_text(struct path_context *context, __u32 offset,
					  const void *bytes, __u64 size)
{
	barrier_var(size);
	if (size > MAX_PATH ||
	    offset + MAX_STRING_SIZE < context->end + size + sizeof(struct path_header) + 1)
		return 0;
	offset -= size;
	return bpf_probe_read_kernel(get_text(context, offset), size, bytes) ? 0 : offset;
}

#define REPEAT_BYTE(byte) (0x0101010101010101ULL * (byte))

/* The first @size bytes of @word, for a @size below 8. */
static __always_inline __u64 get_first_bytes(__u64 word, __u64 size)
{
	return word & ((1ULL << size * 8) - 1);
}

/* Converts the ASCII letters of @word. */
static __always_inline __u64 convert_to_lowercase(__u64 word)
{
	__u64 low = word & REPEAT_BYTE(0x7f);
	__u64 is_upper = (low + REPEAT_BYTE(0x80 - 'A')) & ~(low + REPEAT_BYTE(0x7f - 'Z')) & ~word;

	return word | (is_upper & REPEAT_BYTE(0x80)) >> 2;
}

/*
 * Sets context->component to the one that starts at @start and ends at a slash or at @end. Its size
 * exceeds MAX_COMPONENT if no name can be that long. Its hash equals the reader's hash_component().
 */
int read_component(struct path_context *context, __u32 start, __u32 end);

/* Writes the context's path before its remaining text, unless string.is_built. */
int build_path(struct path_context *context);

/* Sets match.result for @dentry, or if @with_remaining, for the remaining text below it. */
int match_prefixes(struct path_context *context, __u64 dentry, bool with_remaining);

/* Returns the hash of the path of @directory, and leaves match.walk at its top. */
__u64 hash_directory_path(struct path_context *context, __u64 directory);

/* Sets match.inherited_scopes: the --path scopes of the mount points above the context. */
int inherit_scopes(struct path_context *context);

enum key_work { KEYS_NONE, KEYS_FROM_PATH, KEYS_FROM_PSEUDO_NAME };

/* Sets the operand's scopes, and context->match. Returns the enum key_work that is left. */
int match_context_scopes(struct event *event, __u32 resolve_flags, struct path_context *context);

/* Sets the operand's keys fs, file and dir, and interns their strings. */
int intern_path_keys(struct event *event, __u32 resolve_flags, struct path_context *context);

/* After intern_path_keys(): the same for ext and prefix. */
int intern_name_parts(struct event *event, __u32 resolve_flags, struct path_context *context);

/* The same for an operand in no directory, whose only name is the remaining text. */
int intern_text_key(struct event *event, __u32 resolve_flags, struct path_context *context,
		    __u32 path_kind, __u32 device);

/* The same for a pipe, a socket or an anonymous inode. */
int intern_pseudo_name(struct event *event, __u32 resolve_flags, struct path_context *context);

/* Fills in one operand of @event. The phases do not call each other, to save stack frames. */
static __always_inline void resolve_context(struct event *event, __u32 resolve_flags,
					    struct path_context *context)
{
	enum key_work work;

	context->match.inherited_scopes = 0;
	if (config.path.subtree_scopes && unlikely(are_prefixes_stale()))
		inherit_scopes(context);
	work = match_context_scopes(event, resolve_flags, context);
	if (config.path.named && work == KEYS_FROM_PSEUDO_NAME)
		intern_pseudo_name(event, resolve_flags, context);
	if (config.path.named && work == KEYS_FROM_PATH) {
		intern_path_keys(event, resolve_flags, context);
		if (needs_key(event, KEY_EXT) || needs_key(event, KEY_PREFIX))
			intern_name_parts(event, resolve_flags, context);
	}
	get_resolved_path(event, resolve_flags)->health_flags = context->health_flags;
}
