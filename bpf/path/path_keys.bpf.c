// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * From a path context to its keys. Each is the id of an interned string, and is computed from
 * hashes, so that a string is built only the first time that a generation sees its id.
 *
 * An id may distinguish more than its key does, since the reader merges rows with equal text. It
 * must never distinguish less.
 */
#include "core/store.h"
#include "kernel/mm.h"
#include "path/context.h"

#define INLINE_MOUNT_STEPS 12

static long hash_remaining_level(__u32 step, struct path_context **loop_data)
{
	struct path_context *context = *loop_data;
	struct key_state *keys = &context->keys;

	read_component(context, keys->cursor, context->end);
	keys->cursor += context->component.size + 1;
	keys->remaining_directory_hash = keys->remaining_hash;
	keys->remaining_hash = hash_word(keys->remaining_hash, context->component.hash);
	keys->remaining_levels++;
	return keys->cursor < context->end ? LOOP_CONTINUE : LOOP_STOP;
}

/* Hashes the remaining text, with and without its last component. */
static __always_inline void hash_remaining_text(struct path_context *context)
{
	struct key_state *keys = &context->keys;

	keys->remaining_levels = 0;
	keys->remaining_hash = keys->remaining_directory_hash = 0;
	keys->cursor = context->remaining;
	if (has_remaining_text(context))
		context_loop(MAX_STRING_SIZE, hash_remaining_level, context);
}

/* One step up from a mount's root towards the reader's root. Returns false at the top. */
static __always_inline bool step_mount_walk(struct mount_walk *walk)
{
	const struct mount *mount = walk->mount;

	if (walk->dentry != kread(mount, mnt.mnt_root)) {
		walk->hash = hash_level(walk->hash, kread(walk->dentry, d_name.hash));
		walk->dentry = kread(walk->dentry, d_parent);
		return true;
	}
	if ((__u64)mount == state.path.namespace.root_mount)
		return false;
	walk->dentry = kread(mount, mnt_mountpoint);
	walk->mount = kread(mount, mnt_parent);
	walk->hash = hash_word(walk->hash, (__u64)walk->dentry);
	return walk->mount != mount;
}

static long hash_deep_mount_level(__u32 step, struct path_context **loop_data)
{
	return step_mount_walk(&(*loop_data)->keys.mount_walk) ? LOOP_CONTINUE : LOOP_STOP;
}

/* Hashes the path of the context's mount point, if it has one in the reader's namespace. */
static __always_inline __u64 hash_mount_point(struct path_context *context)
{
	struct mount_walk walk = { .mount = context->mount,
				   .dentry = kread(context->mount, mnt.mnt_root) };

	if (!is_readers_mount(walk.mount))
		return 0;
	walk.hash = (__u64)walk.dentry;
#pragma nounroll
	for (int i = 0; i < INLINE_MOUNT_STEPS; i++)
		if (!step_mount_walk(&walk))
			return walk.hash;
	context->keys.mount_walk = walk;
	context_loop(MAX_DEPTH, hash_deep_mount_level, context);
	return context->keys.mount_walk.hash;
}

/* Interns text[start..end), after a @header that overwrites the bytes before it. */
static __always_inline void intern_with_header(struct event *event, __u32 resolve_flags,
					       struct path_context *context, __u32 start, __u64 id,
					       struct path_header header)
{
	char *bytes = get_text(context, start - sizeof(header));

	*(struct path_header *)bytes = header;
	intern_string(event, id, bytes, context->end - start + sizeof(header),
		      resolve_flags & PATH_PERSISTENT);
}

__noinline int intern_built_path(struct event *event, __u32 resolve_flags,
				 struct path_context *context, __u64 id)
{
	const struct string_state *string;
	const struct super_block *super;

	if (!config.path.named || !event || !context)
		return 0;
	string = &context->string;
	super = kread(context->dentry, d_sb);
	intern_with_header(
		event, resolve_flags, context, string->start, id,
		(struct path_header){
			.top = kread(super, s_magic) == NFS_SUPER_MAGIC ? (__u64)string->top : 0,
			.device = kread(super, s_dev),
			.mount_point_size = string->root_start - string->start,
			.root_size = string->below_start - string->root_start,
			.kind = string->is_reachable ? PATH_KIND_REACHABLE : PATH_KIND_UNREACHABLE,
		});
	return 0;
}

static __always_inline __u64 intern_path(struct event *event, __u32 resolve_flags,
					 struct path_context *context, __u64 id)
{
	if (unlikely(!is_string_interned(event, id, resolve_flags & PATH_PERSISTENT))) {
		build_path(context);
		intern_built_path(event, resolve_flags, context, id);
	}
	return id;
}

/* Interns text[@start..@end), and returns its id. */
__noinline __u64 intern_name_part(struct event *event, __u32 resolve_flags,
				  struct path_context *context, __u32 start, __u32 end)
{
	if (!(config.keyed[KEY_EXT] | config.keyed[KEY_PREFIX]) || !event || !context)
		return 0;
	read_component(context, start, end);
	if (!is_string_interned(event, context->component.hash, resolve_flags & PATH_PERSISTENT))
		intern_string(event, context->component.hash,
			      get_text(context, context->component.start), context->component.size,
			      resolve_flags & PATH_PERSISTENT);
	return context->component.hash;
}

/* Moves the cursor back to the start of the last component, and stem_end to its last dot. */
static long scan_name_byte(__u32 step, struct path_context **loop_data)
{
	struct path_context *context = *loop_data;
	struct key_state *keys = &context->keys;
	char byte = *get_text(context, keys->cursor - 1);

	if (byte == '/' || keys->cursor <= context->string.start)
		return LOOP_STOP;
	keys->cursor--;
	if (byte == '.' && !keys->stem_end)
		keys->stem_end = keys->cursor;
	return LOOP_CONTINUE;
}

static long drop_trailing_digit(__u32 step, struct path_context **loop_data)
{
	struct path_context *context = *loop_data;
	struct key_state *keys = &context->keys;
	char byte = *get_text(context, keys->stem_end - 1);

	if (keys->stem_end <= keys->cursor || byte < '0' || byte > '9')
		return LOOP_STOP;
	keys->stem_end--;
	return LOOP_CONTINUE;
}

/* Sets ext and prefix. A leading dot does not start an extension. */
static __always_inline void split_name(struct event *event, __u32 resolve_flags,
				       struct path_context *context)
{
	struct resolved_path *resolved = get_resolved_path(event, resolve_flags);
	const struct string_state *string = &context->string;
	struct key_state *keys = &context->keys;
	__u32 end = context->end;

	resolved->ext = resolved->prefix = KEY_NULL;
	build_path(context);

	/* The root of a mount has the name of its mount point. */
	if (string->is_reachable && string->below_start == end)
		end = string->root_start;
	keys->cursor = end;
	keys->stem_end = 0;
	context_loop(MAX_COMPONENT, scan_name_byte, context);
	if (keys->cursor == end)
		return;

	if (keys->stem_end <= keys->cursor || keys->stem_end + 1 == end)
		keys->stem_end = end;
	else if (config.keyed[KEY_EXT])
		resolved->ext =
			intern_name_part(event, resolve_flags, context, keys->stem_end + 1, end);
	if (config.keyed[KEY_PREFIX]) {
		context_loop(MAX_COMPONENT, drop_trailing_digit, context);
		resolved->prefix = intern_name_part(event, resolve_flags, context, keys->cursor,
						    keys->stem_end);
	}
}

static __always_inline bool is_part_interned(struct event *event, __u32 resolve_flags, __u64 id)
{
	return id == KEY_NULL || is_string_interned(event, id, resolve_flags & PATH_PERSISTENT);
}

int intern_name_parts(struct event *event, __u32 resolve_flags, struct path_context *context)
{
	struct resolved_path *resolved;
	__u64 key, unused;

	if (!(config.keyed[KEY_EXT] | config.keyed[KEY_PREFIX]) || !event || !context)
		return 0;
	resolved = get_resolved_path(event, resolve_flags);
	key = compute_cache_key(CACHE_KIND_PARTS, resolved->file, 0);
	if (cache_lookup(key, &resolved->ext, &resolved->prefix, &unused) &&
	    (!config.keyed[KEY_EXT] || is_part_interned(event, resolve_flags, resolved->ext)) &&
	    (!config.keyed[KEY_PREFIX] || is_part_interned(event, resolve_flags, resolved->prefix)))
		return 0;
	split_name(event, resolve_flags, context);
	cache_insert(key, resolved->ext, resolved->prefix, 0);
	return 0;
}

static __always_inline void intern_directory_keys(struct event *event, __u32 resolve_flags,
						  struct path_context *context, __u64 directory,
						  __u64 mount_hash)
{
	struct resolved_path *resolved = get_resolved_path(event, resolve_flags);
	const struct dentry *dentry = context->dentry;
	__u64 cut = context->match.result.cut + context->match.result.base + mount_hash;

	directory += context->keys.remaining_directory_hash + context->match.result.base;
	if (context->keys.remaining_levels > 1 || context->match.is_own_result ||
	    are_prefixes_stale())
		cut = directory;
	/* The directory of a mount's root is on another filesystem. */
	if (!context->keys.remaining_levels &&
	    (dentry == kread(context->mount, mnt.mnt_root) || dentry == kread(dentry, d_parent)))
		cut = directory = resolved->file;

	if (config.path.whole_dir & event->tallies)
		resolved->dir = intern_path(event, resolve_flags, context,
					    compute_cache_key(CACHE_KIND_DIR, directory, 0));
	if (config.path.cut_dir & event->tallies)
		resolved->cut_dir = intern_path(event, resolve_flags, context,
						compute_cache_key(CACHE_KIND_CUT_DIR, cut, 0));
}

/* A file is its inode. A name that does not exist is the text below the last inode on its path. */
static __always_inline __u64 compute_file_identity(const struct path_context *context)
{
	const struct inode *inode = kread(context->dentry, d_inode);
	__u64 identity =
		hash_word(get_dentry_device(context->dentry), context->keys.remaining_hash);

	if (!inode) {
		inode = kread(kread(context->dentry, d_parent), d_inode);
		identity = hash_word(identity, kread(context->dentry, d_name.hash_len));
	}
	identity = hash_word(identity, kread((const struct inode___version *)inode, i_generation));
	return hash_word(identity, kread(inode, i_ino));
}

int intern_path_keys(struct event *event, __u32 resolve_flags, struct path_context *context)
{
	struct resolved_path *resolved;
	__u64 mount_hash, directory;

	if (!config.path.named || !event || !context)
		return 0;
	context->string.is_built = false;
	context->keys.mount_walk.hash = hash_mount_point(context);
	hash_remaining_text(context);
	resolved = get_resolved_path(event, resolve_flags);
	resolved->named = true;
	if (config.distinct)
		resolved->identity = compute_file_identity(context);
	mount_hash = READ_ONCE(context->keys.mount_walk.hash);
	directory = hash_word(context->match.directory_hash, mount_hash);

	if (context->keys.remaining_levels)
		resolved->file = hash_word(directory, context->keys.remaining_hash);
	else
		resolved->file = hash_word(hash_word(directory, (__u64)context->dentry),
					   kread(context->dentry, d_name.hash_len));

	if (needs_key(event, KEY_FILE) || needs_key(event, KEY_FROM))
		intern_path(event, resolve_flags, context, resolved->file);
	if (needs_key(event, KEY_FS))
		resolved->fs = intern_path(
			event, resolve_flags, context,
			compute_cache_key(CACHE_KIND_FS,
					  mount_hash + get_dentry_device(context->dentry),
					  context->match.result.base));
	if (needs_key(event, KEY_DIR))
		intern_directory_keys(event, resolve_flags, context, directory, mount_hash);
	return 0;
}

int intern_text_key(struct event *event, __u32 resolve_flags, struct path_context *context,
		    __u32 path_kind, __u32 device)
{
	struct resolved_path *resolved;
	__u64 id;

	if (!config.path.named || !event || !context)
		return 0;
	hash_remaining_text(context);
	id = compute_cache_key(CACHE_KIND_TEXT, (__u64)device << 32 | path_kind,
			       context->keys.remaining_hash + context->end - context->remaining);
	if (!is_string_interned(event, id, resolve_flags & PATH_PERSISTENT))
		intern_with_header(event, resolve_flags, context, context->remaining, id,
				   (struct path_header){ .device = device, .kind = path_kind });

	resolved = get_resolved_path(event, resolve_flags);
	resolved->named = true;
	resolved->identity = 0;
	resolved->fs = path_kind == PATH_KIND_FILESYSTEM ? id : KEY_NULL;
	resolved->file = path_kind == PATH_KIND_FILESYSTEM ? KEY_NULL : id;
	resolved->dir = resolved->cut_dir = resolved->ext = resolved->prefix = KEY_NULL;
	return 0;
}

int intern_pseudo_name(struct event *event, __u32 resolve_flags, struct path_context *context)
{
	enum path_kind kind = PATH_KIND_ANONYMOUS;
	const struct dentry *dentry;
	__u64 magic;

	if (!config.path.named || !context)
		return 0;
	dentry = context->dentry;
	magic = kread(kread(dentry, d_sb), s_magic);
	context->remaining = context->end;
	if (magic == PIPEFS_MAGIC || magic == SOCKFS_MAGIC) {
		kind = magic == PIPEFS_MAGIC ? PATH_KIND_PIPE : PATH_KIND_SOCKET;
	} else if (magic == PID_FS_MAGIC || magic == NSFS_MAGIC) {
		kind = magic == PID_FS_MAGIC ? PATH_KIND_PIDFD : PATH_KIND_NAMESPACE;
	} else {
		__u32 start = prepend_text(context, context->end, kread(dentry, d_name.name),
					   kread(dentry, d_name.len));

		context->remaining = start ?: context->end;
	}
	return intern_text_key(event, resolve_flags, context, kind, 0);
}
