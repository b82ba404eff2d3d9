// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* From --path and --fs as typed to numbered scopes, and whether each is still there. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/memory.h"
#include "base/text.h"
#include "sources/scope/query.h"
#include "sources/scope/scopes.h"

static const char *get_option_name(const struct scope *scope)
{
	return scope->is_fs ? "--fs" : "--path";
}

static int add_scope(struct scope_set *set, const struct tally *tally, const struct scope *scope)
{
	struct resolved_scope *added = &set->scopes[set->scope_count];
	g_autofree char *cwd = g_get_current_dir();
	int error;

	for_each_scope(known, set) {
		if (known->scope->is_fs == scope->is_fs &&
		    !strcmp(known->scope->argument, scope->argument)) {
			known->tallies |= BIT(tally->index);
			return 0;
		}
	}
	set->scope_count++;
	*added = (struct resolved_scope){
		.scope = scope,
		.absolute_argument =
			g_strconcat(*scope->argument == '/' ? "" : cwd, "/", scope->argument, NULL),
		.tallies = BIT(tally->index),
		.cached_at = time(NULL),
	};
	error = *scope->argument ? resolve_location(added->absolute_argument, &added->location) :
				   -ENOENT;
	if (error == -EXDEV)
		return report_error("%s %s is in another mount namespace: write /proc/PID/root/DIR",
				    get_option_name(scope), scope->argument);
	if (error)
		return report_errno(error, "cannot open %s %s", get_option_name(scope),
				    scope->argument);
	return 0;
}

int locate_scopes(struct scope_set *set)
{
	for_each_tally(tally, set->session->plan) {
		for (size_t i = 0; i < tally->nr_scopes; i++) {
			int error = add_scope(set, tally, &tally->scopes[i]);

			if (error)
				return error;
		}
	}
	return 0;
}

/* Ties @scope to the mount that it is on now, or says why it cannot be a scope there. */
static int bind_to_mount(const struct scope_set *set, struct resolved_scope *scope)
{
	const struct scope_location *location = &scope->location;
	const struct mountinfo_entry *mount = find_mount_for_path(&set->mounts, location->path);

	if (!mount || mount->pid != location->pid)
		return report_error(
			"%s %s is on no mount in mountinfo; in a chroot, bind its root on itself",
			get_option_name(scope->scope), scope->scope->argument);
	if (scope->scope->is_fs && strcmp(mount->target, location->path) && !location->is_subvolume)
		return report_error(
			"--fs %s is not a mount point: it lies in %s. For a directory, use --path",
			scope->scope->argument, get_shown_path(mount->target));
	scope->mount_point_length = strlen(mount->target);
	return 0;
}

const struct mountinfo_entry *find_scope_mount(const struct resolved_scope *scope,
					       const struct mount_table *table)
{
	const struct mountinfo_entry *mount = find_mount_for_path(table, scope->location.path);

	if (scope->is_dangling || !mount || strlen(mount->target) < scope->mount_point_length)
		return NULL;
	return mount;
}

/* Of two scopes that contain one file, the one with the longer path is the deeper. */
static int compare_depths(const void *first, const void *second)
{
	const struct resolved_scope *a = first, *b = second;

	return (int)(strlen(b->location.path) - strlen(a->location.path)) ?:
		       a->scope->is_fs - b->scope->is_fs;
}

int compile_scopes(struct scope_set *set)
{
	struct session *session = set->session;
	struct path_config *config = &session->config->path;

	qsort(set->scopes, set->scope_count, sizeof(*set->scopes), compare_depths);
	for_each_scope(scope, set) {
		const char *path = get_shown_path(scope->location.path);
		__u64 bit = BIT(scope - set->scopes);
		int error = bind_to_mount(set, scope);

		if (error)
			return error;
		for_each_tally(tally, session->plan)
			config->scopes[tally->index] |=
				scope->tallies & BIT(tally->index) ? bit : 0;
		config->named_scopes |= scope->tallies & config->named ? bit : 0;
		config->subtree_scopes |= scope->scope->is_fs ? 0 : bit;

		g_string_append(session->scopes, session->scopes->len ? ", " : "");
		g_string_append(session->scopes, scope->scope->is_fs ? "the filesystem at " : "");
		append_sanitized_name(session->scopes, path, strlen(path));
	}
	return 0;
}

static int add_inode_alias(struct scope_set *set, struct resolved_scope *scope, size_t path_length)
{
	g_autofree char *path = g_strndup(scope->location.path, path_length);
	__autoclose int fd = -1;
	struct dentry_info dentry;
	int error;

	if (g_str_is_ascii(strrchr(path, '/')))
		return 0;
	fd = open(path, O_PATH | O_CLOEXEC);
	error = query_file(set->session, fd, &dentry, NULL);
	if (!error && fd >= 0)
		APPEND(scope->aliases, scope->alias_count) =
			(struct inode_alias){ path_length, dentry.identity };
	return error;
}

int find_inode_aliases(struct scope_set *set)
{
	int error = 0;

	for_each_scope(scope, set) {
		const char *path = scope->location.path;

		for (const char *end = path; *end && !error;) {
			end = strchrnul(end + 1, '/');
			error = add_inode_alias(set, scope, end - path);
		}
	}
	return error;
}

/* query_path() for a path in the mount table. */
static int lookup_cached_path(const struct scope_set *set, const char *path,
			      struct dentry_info *dentry)
{
	const struct mountinfo_entry *mount = find_mount_for_path(&set->mounts, path);

	if (!mount || !mount->kernel.root)
		return DENTRY_ABSENT;
	return query_path(set->session, mount->kernel.root, get_path_below(path, mount->target),
			  dentry);
}

enum link_change {
	LINKS_UNCHANGED,
	LINKS_UNKNOWN, /* only the filesystem can say where they lead */
	LINKS_REPLACED,
};

/* A symlink that is not cached has not been used, so it is skipped. */
static int check_links(const struct scope_set *set, struct resolved_scope *scope)
{
	enum link_change change = LINKS_UNCHANGED;

	for (size_t i = 0; i < scope->location.link_count; i++) {
		struct scope_link *link = &scope->location.links[i];
		struct dentry_info dentry = {};
		int status = lookup_cached_path(set, link->path, &dentry);
		/* NFS has no generation numbers, and its server may reuse an inode number. */
		__u64 identity = dentry.identity + dentry.ctime;

		if (status < 0)
			return status;
		if (status == DENTRY_UNKNOWN || (status == DENTRY_PRESENT && scope->is_dangling))
			change = MAX(change, LINKS_UNKNOWN);
		if (status != DENTRY_PRESENT)
			continue;
		if (link->identity && link->identity != identity)
			change = LINKS_REPLACED;
		link->identity = identity;
	}
	return scope->dentry.is_symlink ? MAX(change, LINKS_UNKNOWN) : change;
}

/* Takes the result of scope->job, if it has ended. Returns whether the scope has changed. */
static bool adopt_new_location(struct scope_set *set, struct resolved_scope *scope)
{
	struct scope_location location;
	bool was_dangling = scope->is_dangling, has_moved;
	int error;

	if (!finish_location_job(scope->job, &location, &error))
		return false;
	scope->job = NULL;
	has_moved = !error && strcmp(location.path, scope->location.path);
	if (!error)
		SWAP(scope->location, location);
	free_location(&location);
	if (has_moved) {
		scope->alias_count = 0;
		scope->dentry = (struct dentry_info){};
		scope->cached_at = time(NULL);
	}
	if (error || has_moved || was_dangling)
		scope->is_dangling = error || bind_to_mount(set, scope);
	check_links(set, scope);
	return has_moved || scope->is_dangling != was_dangling;
}

int follow_scope_links(struct scope_set *set)
{
	bool has_changed = false;

	for_each_scope(scope, set) {
		int change = scope->job ? LINKS_REPLACED : check_links(set, scope);

		if (change < 0)
			return change;
		/* Even if it leads to the same directory now, it may not have all the time. */
		if (change == LINKS_REPLACED)
			scope->missing_ns = get_monotonic_ns();
		if (change != LINKS_UNCHANGED && !scope->job)
			scope->job = start_location_job(scope->absolute_argument);
		if (scope->job)
			has_changed |= adopt_new_location(set, scope);
	}
	return has_changed;
}

/*
 * A directory that has left the dcache was either removed or evicted. If BPF cannot tell which,
 * only a removal is sure to have changed the ctime of the directory above it.
 */
static void update_presence(struct resolved_scope *scope, enum dentry_status status,
			    const struct dentry_info *found, __u64 drained_ns)
{
	if (status == DENTRY_PRESENT) {
		if (scope->cached_at && scope->dentry.inode &&
		    scope->dentry.identity != found->identity)
			scope->missing_ns = drained_ns;
		scope->is_absent =
			found->is_symlink ||
			(scope->scope->is_fs && scope->location.path[scope->mount_point_length] &&
			 found->inode_number != BTRFS_SUBVOLUME_INO);
		scope->dentry = *found;
		scope->cached_at = time(NULL);
	} else if (status == DENTRY_ABSENT || (status == DENTRY_UNCACHED && scope->cached_at &&
					       found->ctime >= scope->cached_at)) {
		scope->is_absent = true;
		scope->dentry = (struct dentry_info){};
	} else if (status != DENTRY_UNKNOWN) {
		scope->cached_at = 0;
	}
}

int check_scopes(struct scope_set *set, __u64 drained_ns)
{
	for_each_scope(scope, set) {
		struct dentry_info found = scope->dentry;
		int status = lookup_cached_path(set, scope->location.path, &found);

		if (status < 0)
			return status;
		update_presence(scope, status, &found, drained_ns);
		if (scope->is_absent || !scope->prefix_key)
			scope->missing_ns = get_monotonic_ns();
	}
	return 0;
}

void free_scopes(struct scope_set *set)
{
	for_each_scope(scope, set) {
		abandon_location_job(scope->job);
		free_location(&scope->location);
		free(scope->absolute_argument);
		free(scope->aliases);
	}
}
