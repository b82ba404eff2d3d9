// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The scope component: it starts from the mount tables, and follows their changes. */
#include <poll.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "plan/keys.h"
#include "sources/components.h"
#include "sources/scope/hooks.h"
#include "sources/scope/query.h"
#include "sources/scope/scopes.h"

#define LINK_CHECK_PERIOD_NS NS_PER_SEC

/* A walk of the kernel's mounts can miss some while others are unmounted. */
#define MAX_TABLE_READS 8

static void compile_tally(struct config *config, const struct tally *tally)
{
	struct path_config *path_config = &config->path;
	tallies_t bit = BIT(tally->index) & config->needs_path;

	path_config->unscoped |= tally->nr_scopes ? 0 : bit;
	for (size_t i = 0; i < tally->nr_keys; i++) {
		__u8 traits = keys[tally->keys[i]].traits;

		path_config->named |= traits & BY_PATH && traits & IS_INTERNED ? bit : 0;
	}
	path_config->named |= (config->slowest | config->distinct) & bit;
	if (tally->dir_depth < 0) {
		path_config->whole_dir |= config->keyed[KEY_DIR] & bit;
	} else {
		path_config->cut_dir |= config->keyed[KEY_DIR] & bit;
		if ((__u32)tally->dir_depth > path_config->cut_levels)
			path_config->cut_levels = tally->dir_depth;
	}
}

static int add_watch(struct scope_set *set, pid_t pid)
{
	struct mount_watch *watch = set->watches;

	for (; watch < set->watches + set->watch_count; watch++)
		if (watch->pid == pid)
			return 0;
	set->watch_count++;
	*watch = (struct mount_watch){ set, pid, -1, pid ? pidfd_open(pid, 0) : -1 };
	if (!pid || watch->pid_fd >= 0)
		watch->mountinfo_fd = open_mountinfo(pid);
	if (watch->mountinfo_fd < 0)
		return report_errno(-errno, "cannot open the mountinfo of process %d",
				    pid ?: getpid());
	return read_mount_table(&set->mounts, watch->mountinfo_fd, pid);
}

static int scope_configure(void *state)
{
	struct scope_set *set = state;
	struct session *session = set->session;
	struct device_scopes unused[NR_DEVICE_ENTRIES] = {};
	int error;

	for_each_tally(tally, session->plan)
		compile_tally(session->config, tally);
	error = locate_scopes(set) ?: add_watch(set, 0);
	for_each_scope(scope, set)
		error = error ?: add_watch(set, scope->location.pid);
	error = error ?: compile_scopes(set);
	if (error)
		return error;

	configure_path_hooks(session, compute_device_scopes(set, &set->mounts, unused));
	enable_dentry_queries(session);
	enable_map(session->bpf->maps.path_cache);
	enable_map(session->bpf->maps.scope_prefixes);
	enable_program(session->bpf->progs.query_mount);
	enable_program(session->bpf->progs.update_prefix);
	if (session->config->path.named)
		enable_program(session->bpf->progs.query_dentry_path);
	return 0;
}

/* Adds the mounts of @watch to @table, which is then at least as new as @namespace->event. */
static int read_watched_table(const struct mount_watch *watch, struct mount_table *table,
			      struct namespace_info *namespace)
{
	struct session *session = watch->set->session;
	__autoclose int fd = watch->mountinfo_fd < 0 ? -1 : open_mountinfo(watch->pid);
	int error;

	if (fd < 0)
		return watch->pid ? 0 : report_errno(-errno, "cannot open /proc/self/mountinfo");
	error = query_file(session, fd, NULL, namespace) ?: read_mount_table(table, fd, watch->pid);
	return error ?: add_kernel_mounts(session, table, watch->pid, namespace->root_mount);
}

/* Sets @namespace to the reader's. */
static int read_all_tables(struct scope_set *set, struct mount_table *table,
			   struct namespace_info *namespace)
{
	bool is_complete = false;
	int error = 0;

	for (int attempt = 0; attempt < MAX_TABLE_READS && !is_complete && !error; attempt++) {
		free_mount_table(table);
		for (size_t i = set->watch_count; i-- && !error;)
			error = read_watched_table(&set->watches[i], table, namespace);
		is_complete = true;
		for_each_mount(mount, table)
			is_complete &= !!mount->address;
	}
	return error;
}

static bool has_lost_mounts(const struct mount_table *old, const struct mount_table *table)
{
	for_each_mount(mount, old)
		if (!find_same_mount(table, mount))
			return true;
	return false;
}

/* With @may_drain, the files of a mount that has gone are named while the old table has it. */
static int refresh_mounts(struct scope_set *set, bool may_drain)
{
	struct namespace_info *published = &set->session->state->path.namespace, namespace = {};
	struct mount_table table = {};
	int error = read_all_tables(set, &table, &namespace) ?: publish_prefixes(set, &table);

	if (!error) {
		published->address = namespace.address;
		published->root_mount = namespace.root_mount;
		published->root_dentry = namespace.root_dentry;
		__atomic_store_n(&published->event, namespace.event, __ATOMIC_RELEASE);
	}
	if (!error && may_drain && set->session->config->path.named &&
	    has_lost_mounts(&set->mounts, &table)) {
		set->is_table_outdated = true;
		error = session_drain(set->session);
		set->is_table_outdated = false;
	}
	SWAP(set->mounts, table);
	free_mount_table(&table);
	return error;
}

static int handle_mount_change(void *context)
{
	return refresh_mounts(((struct mount_watch *)context)->set, true);
}

static void close_watch(struct mount_watch *watch)
{
	loop_remove_context(watch->set->session->loop, watch);
	close_fd(&watch->mountinfo_fd);
	close_fd(&watch->pid_fd);
	watch->mountinfo_fd = watch->pid_fd = -1;
}

static int handle_process_exit(void *context)
{
	close_watch(context);
	return handle_mount_change(context);
}

static int handle_link_timer(void *state)
{
	int has_changed = follow_scope_links(state);

	return has_changed > 0 ? refresh_mounts(state, false) : has_changed;
}

/* The timer starts once a scope has a symlink on its way, which may be at any time. */
static int follow_links(struct scope_set *set)
{
	int error = handle_link_timer(set);

	for_each_scope(scope, set) {
		if (error || set->has_timer || !scope->location.link_count)
			continue;
		set->has_timer = true;
		error = loop_add_timer(set->session->loop, LINK_CHECK_PERIOD_NS, handle_link_timer,
				       set);
	}
	return error;
}

static int scope_start(void *state)
{
	struct scope_set *set = state;
	struct session *session = set->session;
	int error = locate_dentry_table(session) ?: find_inode_aliases(set);

	if (!error && !session->state->path.dentry_table.address &&
	    session->config->path.resolves_path_strings)
		print_message(
			"cannot verify the kernel's dentry hash table: paths that need it count as located_by_name");
	for (struct mount_watch *watch = set->watches; watch < set->watches + set->watch_count;
	     watch++) {
		loop_watch(session->loop, watch->mountinfo_fd, POLLPRI, handle_mount_change, watch);
		if (watch->pid)
			loop_watch(session->loop, watch->pid_fd, POLLIN, handle_process_exit,
				   watch);
	}
	error = error ?: refresh_mounts(set, false);
	error = error ?: check_scopes(set, 0);
	error = error ?: follow_links(set);
	return error ?: run_iterator(session->bpf->progs.find_page_bias);
}

static int scope_drain(void *state, __u32 generation)
{
	struct scope_set *set = state;
	int error = 0;

	for_each_mount(mount, &set->mounts)
		if (mount->is_nfs && !error)
			error = update_hidden_root(set->session, mount);
	if (error || set->is_table_outdated)
		return error;
	return check_scopes(set, set->session->consumers[0]->end_ns);
}

/* The table is read again because renaming a directory above a mount point changes it silently. */
static int scope_report(void *state, struct summary *summaries)
{
	struct scope_set *set = state;
	int error = refresh_mounts(set, false) ?: follow_links(set);

	for_each_tally(tally, set->session->plan) {
		struct summary *summary = &summaries[tally->index];

		summary->health[HEALTH_SCOPE_MISSING] = 0;
		for_each_scope(scope, set)
			summary->health[HEALTH_SCOPE_MISSING] +=
				scope->tallies & BIT(tally->index) &&
				scope->missing_ns > summary->start_ns;
		summary->missing_scopes = 0;
		for_each_scope(scope, set)
			if (scope->tallies & BIT(tally->index) &&
			    scope->missing_ns > summary->end_ns)
				summary->missing_scopes |=
					BIT(find_scope_index(tally, scope->scope));
	}
	return error;
}

static void scope_destroy(void *state)
{
	struct scope_set *set = state;

	for (size_t i = 0; i < set->watch_count; i++)
		close_watch(&set->watches[i]);
	if (set->prefixes)
		g_hash_table_unref(set->prefixes);
	free_scopes(set);
	free_mount_table(&set->mounts);
	free(set);
}

static void *scope_create(struct session *session)
{
	struct scope_set *set;

	if (!session->config->needs_path)
		return NULL;
	set = g_new0(struct scope_set, 1);
	set->session = session;
	register_scope_formatters(set);
	return set;
}

const struct component_ops scope_component = {
	.create = scope_create,
	.configure = scope_configure,
	.start = scope_start,
	.drain = scope_drain,
	.report = scope_report,
	.destroy = scope_destroy,
};
