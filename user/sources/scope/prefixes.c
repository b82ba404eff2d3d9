// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Scopes as BPF knows them: see include/scope.h. A scope has a prefix on the mount that contains
 * it, and a --path has another at the root of each mount below it.
 */
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "sources/scope/query.h"
#include "sources/scope/scopes.h"

struct prefix_entry {
	__u64 key;		    /* first, for g_int64_hash() */
	struct scope_prefix prefix; /* of an alias, only .key is set until the trie is complete */
};

struct trie {
	GHashTable *entries;
	__u64 seed;
	__u8 filter[PREFIX_FILTER_SIZE];
};

/* The same as read_component() in BPF. */
static __u64 hash_component(__u64 hash, const char *name, size_t size)
{
	for (size_t offset = 0; offset <= size; offset += sizeof(__u64)) {
		__u64 word = 0;

		memcpy(&word, name + offset, MIN(size - offset, sizeof(word)));
		hash = hash_word(hash, word);
	}
	return hash;
}

static struct scope_prefix *get_prefix(struct trie *trie, __u64 key)
{
	struct prefix_entry *entry = g_hash_table_lookup(trie->entries, &key);

	if (!entry) {
		entry = g_new0(struct prefix_entry, 1);
		entry->key = entry->prefix.key = key;
		g_hash_table_add(trie->entries, entry);
	}
	return &entry->prefix;
}

static __u8 *get_filter_flags(struct trie *trie, __u32 value)
{
	return &trie->filter[get_filter_index(value)];
}

static struct scope_prefix *get_device_prefix(struct trie *trie, __u32 device)
{
	return get_prefix(trie, hash_device_prefix(trie->seed, device));
}

/* The prefix of @root, a dentry that @mount pins. */
static struct scope_prefix *get_root_prefix(struct trie *trie, const struct mountinfo_entry *mount,
					    __u64 root)
{
	if (root == mount->kernel.top && !mount->is_nfs)
		return get_device_prefix(trie, mount->device);
	*get_filter_flags(trie, mount->device) |= DEVICE_HAS_PATHS | DEVICE_HAS_ROOTS;
	*get_filter_flags(trie, root) |= DENTRY_IS_ROOT;
	return get_prefix(trie, hash_root_prefix(trie->seed, mount->device, root));
}

/* Adds a prefix for each component of @scope's path below @mount, and returns the last. */
static struct scope_prefix *add_path(struct trie *trie, const struct resolved_scope *scope,
				     const struct mountinfo_entry *mount)
{
	struct scope_prefix *prefix = get_root_prefix(trie, mount, mount->kernel.root);
	const char *path = scope->location.path;

	for (const char *name = get_path_below(path, mount->target); *name++;) {
		size_t length = strcspn(name, "/");
		g_autofree char *lowercase = g_ascii_strdown(name, length);
		__u64 parent = prefix->key;

		*get_filter_flags(trie, mount->device) |= DEVICE_HAS_PATHS;
		prefix->child_lengths |= get_length_bit(length);
		prefix = get_prefix(trie,
				    hash_child_prefix(parent, CHILD_BY_NAME,
						      hash_component(trie->seed, name, length)));
		get_prefix(trie, hash_child_prefix(parent, CHILD_BY_LOWERCASE_NAME,
						   hash_component(trie->seed, lowercase, length)))
			->key = prefix->key;
		name += length;
		for (size_t i = 0; i < scope->alias_count; i++)
			if (path + scope->aliases[i].path_length == name)
				get_prefix(trie, hash_child_prefix(parent, CHILD_BY_INODE,
								   scope->aliases[i].identity))
					->key = prefix->key;
	}
	return prefix;
}

/* Returns the key. On NFS an --fs is one export, and on btrfs one subvolume. */
static __u64 add_own_prefix(struct trie *trie, const struct resolved_scope *scope, __u64 bit,
			    const struct mountinfo_entry *mount)
{
	bool is_volume = scope->scope->is_fs && mount->kernel.volume_root;
	struct scope_prefix *prefix;

	if (!scope->scope->is_fs || mount->is_nfs ||
	    *get_path_below(scope->location.path, mount->target))
		prefix = add_path(trie, scope, mount);
	else
		prefix = get_root_prefix(trie, mount,
					 mount->kernel.volume_root ?: mount->kernel.top);

	if (is_volume) {
		prefix->volumes |= bit;
		*get_filter_flags(trie, mount->device) |=
			DEVICE_HAS_PATHS | DEVICE_HAS_ROOTS | DEVICE_HAS_VOLUMES;
	} else {
		prefix->subtrees |= bit;
	}
	if (scope->scope->is_fs)
		get_device_prefix(trie, mount->device)->filesystem |= bit;
	*get_filter_flags(trie, mount->device) |= DEVICE_HAS_SCOPE;
	return prefix->key;
}

/* Whether @mount of @table brings its files into @scope. */
static bool is_below_scope(const struct resolved_scope *scope, const struct mount_table *table,
			   const struct mountinfo_entry *mount)
{
	return !scope->scope->is_fs && mount->pid == scope->location.pid &&
	       get_path_below(mount->target, scope->location.path) &&
	       find_mount_for_path(table, mount->target) == mount;
}

static bool is_mounted_outside(const struct resolved_scope *scope, const struct mount_table *table,
			       __u32 device)
{
	for_each_mount(mount, table)
		if (mount->device == device && !get_path_below(mount->target, scope->location.path))
			return true;
	return false;
}

/*
 * Whether calls may have been matched wrongly, for a mount that is below @scope in @one and not in
 * @other. BPF itself sees what comes through a new mount of the reader's. It does not see that the
 * same files have come into scope by another way too.
 */
static bool mount_change_affects_scope(const struct resolved_scope *scope,
				       const struct mount_table *one,
				       const struct mount_table *other)
{
	for_each_mount(mount, one) {
		const struct mountinfo_entry *same;

		if (!is_below_scope(scope, one, mount))
			continue;
		same = find_same_mount(other, mount);
		if (same && same->kernel.root == mount->kernel.root &&
		    is_below_scope(scope, other, same))
			continue;
		if (mount->pid || is_mounted_outside(scope, one, mount->device) ||
		    is_mounted_outside(scope, other, mount->device))
			return true;
	}
	return false;
}

static bool has_prefix_on_device(const struct resolved_scope *scope,
				 const struct mount_table *table, __u32 device)
{
	const struct mountinfo_entry *own = find_scope_mount(scope, table);

	for_each_mount(mount, table)
		if (mount->device == device &&
		    (mount == own || is_below_scope(scope, table, mount)))
			return true;
	return false;
}

/*
 * Nothing announces the rename of a directory above a mount point. It may have carried the mount
 * into or out of any --path on that filesystem, even if the mount is back where it was.
 */
static void detect_carried_mounts(struct scope_set *set, const struct mount_table *table)
{
	g_autoptr(GHashTable) old_mounts = g_hash_table_new(g_int64_hash, g_int64_equal);

	for_each_mount(mount, &set->mounts)
		g_hash_table_insert(old_mounts, &mount->address, mount);
	for_each_mount(mount, table) {
		const struct mountinfo_entry *old =
			g_hash_table_lookup(old_mounts, &mount->address);

		if (!old || old->kernel.mount_point != mount->kernel.mount_point ||
		    old->id != mount->id || old->kernel.rename_count == mount->kernel.rename_count)
			continue;
		for_each_scope(scope, set)
			if (!scope->scope->is_fs && scope->location.pid == mount->pid &&
			    has_prefix_on_device(scope, table, mount->parent_device))
				scope->missing_ns = get_monotonic_ns();
	}
}

static void add_scope(struct trie *trie, struct scope_set *set, struct resolved_scope *scope,
		      const struct mount_table *table)
{
	const struct mountinfo_entry *own = find_scope_mount(scope, table);
	__u64 bit = BIT(scope - set->scopes);
	__u64 key = own && own->address ? add_own_prefix(trie, scope, bit, own) : 0;

	for_each_mount(mount, table) {
		if (!key || !mount->address || !is_below_scope(scope, table, mount))
			continue;
		get_root_prefix(trie, mount, mount->kernel.root)->subtrees |= bit;
		*get_filter_flags(trie, mount->device) |= DEVICE_HAS_SCOPE;
	}

	/* In each of these cases the old prefixes were wrong for a while. */
	if (set->prefixes &&
	    (key != scope->prefix_key || mount_change_affects_scope(scope, table, &set->mounts) ||
	     mount_change_affects_scope(scope, &set->mounts, table)))
		scope->missing_ns = get_monotonic_ns();
	scope->prefix_key = key;
}

static void add_mounts(struct trie *trie, const struct config *config,
		       const struct mount_table *table)
{
	bool is_seen[PREFIX_FILTER_SIZE] = {};

	for_each_mount(mount, table) {
		__u32 index = get_filter_index(mount->device);

		/* These keys may be written through any mount, so BPF must know where each begins.
		 */
		if (mount->address && (config->keyed[KEY_FS] || config->path.cut_dir))
			get_root_prefix(trie, mount, mount->kernel.root);
		if (!mount->pid) {
			trie->filter[index] |= is_seen[index] ? DEVICE_SHARED : 0;
			is_seen[index] = true;
		}
	}
}

/* A @prefix whose key is 0 deletes the entry. */
static int update_prefix(struct session *session, __u64 key, struct scope_prefix prefix)
{
	struct path_query *query = &session->state->path.query;
	int error;

	query->prefix_key = key;
	query->prefix = prefix;
	error = run_path_query(session, session->bpf->progs.update_prefix, 0);
	if (!error && query->status)
		return report_errno(-(int)query->status, "cannot store more than %d scope prefixes",
				    MAX_SCOPE_PREFIXES);
	return error;
}

/* Writes what differs between @old and @trie. Returns how many entries that is, or -errno. */
static int write_differences(struct session *session, GHashTable *old, struct trie *trie)
{
	struct prefix_entry *entry;
	GHashTableIter iterator;
	int count = 0, error = 0;

	g_hash_table_iter_init(&iterator, old);
	while (!error && g_hash_table_iter_next(&iterator, (void **)&entry, NULL)) {
		if (g_hash_table_contains(trie->entries, entry))
			continue;
		error = update_prefix(session, entry->key, (struct scope_prefix){});
		count++;
	}
	g_hash_table_iter_init(&iterator, trie->entries);
	while (!error && g_hash_table_iter_next(&iterator, (void **)&entry, NULL)) {
		const struct prefix_entry *published = g_hash_table_lookup(old, entry);

		entry->prefix = *get_prefix(trie, entry->prefix.key);
		if (published && !memcmp(published, entry, sizeof(*entry)))
			continue;
		error = update_prefix(session, entry->key, entry->prefix);
		count++;
	}
	return error ?: count;
}

bool compute_device_scopes(const struct scope_set *set, const struct mount_table *table,
			   struct device_scopes *entries)
{
	for_each_scope(scope, set) {
		const struct mountinfo_entry *mount = find_scope_mount(scope, table);
		struct device_scopes *entry;

		if (!scope->scope->is_fs)
			return false;
		if (!mount)
			continue;
		entry = &entries[get_device_index(mount->device)];
		if (!mount->reports_device || (entry->scopes && entry->device != mount->device))
			return false;
		entry->device = mount->device;
		entry->scopes |= BIT(scope - set->scopes);
	}
	return true;
}

static GHashTable *create_prefix_table(void)
{
	return g_hash_table_new_full(g_int64_hash, g_int64_equal, free, NULL);
}

int publish_prefixes(struct scope_set *set, const struct mount_table *table)
{
	struct path_state *state = &set->session->state->path;
	const struct config *config = set->session->config;
	struct trie trie = { .entries = create_prefix_table(), .seed = config->seed };
	struct device_scopes device_scopes[NR_DEVICE_ENTRIES] = {};
	g_autoptr(GHashTable) old = NULL;
	int count;

	for_each_scope(scope, set)
		add_scope(&trie, set, scope, table);
	add_mounts(&trie, config, table);
	detect_carried_mounts(set, table);

	old = set->prefixes ?: create_prefix_table();
	set->prefixes = trie.entries;
	count = write_differences(set->session, old, &trie);
	state->has_device_scopes = compute_device_scopes(set, table, device_scopes);
	memcpy(state->device_scopes, device_scopes, sizeof(device_scopes));
	memcpy(state->filter, trie.filter, sizeof(state->filter));
	if (count || !state->epoch)
		__atomic_store_n(&state->epoch, hash_word(config->seed, state->epoch + 1),
				 __ATOMIC_RELEASE);
	return MIN(count, 0);
}
