// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <bpf/btf.h>

#include "base/fd.h"
#include "sources/scope/hooks.h"

bool can_use_namei_hooks(struct kernel_features *kernel)
{
	/* The first two are static, so a compiler may have inlined them. */
	static const char *const functions[] = { "complete_walk", "terminate_walk", "kfree_link",
						 "security_inode_follow_link", "vfs_rename" };

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (!kernel_has_type(kernel, functions[i], BTF_KIND_FUNC))
			return false;
	return kernel_allows_fentry(kernel);
}

bool has_stat_tracepoint(const struct kernel_features *kernel)
{
	return kernel_has_tracepoint(kernel, "fill_mg_cmtime");
}

bool can_read_page_cache(const struct kernel_features *kernel)
{
	return kernel_has_type(kernel, "bpf_iter__kmem_cache", BTF_KIND_STRUCT);
}

/* The tallies that selected the call @syscall_index, and need its paths. */
static tallies_t get_path_tallies(const struct session *session, __u32 syscall_index)
{
	struct selection selection = {};

	select_probe_point(&selection, session->plan, get_syscall_point(syscall_index));
	return selection.any & session->config->needs_path;
}

static bool has_path_operand(__u32 syscall_index)
{
	return is_path_lookup(get_syscall_traits(syscall_index).file.lookup_mode);
}

/* Whether a call's operands are gone by its exit, or the namei hooks must be told of them. */
static bool needs_work_at_entry(const struct config *config, __u32 syscall_index)
{
	enum path_class path_class = get_syscall_traits(syscall_index).path_class;

	if (path_class == PATH_CLASS_CLOSE || path_class == PATH_CLASS_MOUNT ||
	    path_class == PATH_CLASS_RENAME)
		return true;
	return config->path.uses_namei_hooks && has_path_operand(syscall_index) &&
	       (!is_single_lookup(path_class) || config->path.named ||
		config->task_filtered & config->by_source[SOURCE_SYSCALL]);
}

/* Its major number is 0, so the kernel's encoding is the minor number. */
static __u32 get_socket_device(void)
{
	__autoclose int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct stat status;

	return fd < 0 || fstat(fd, &status) ? 0 : minor(status.st_dev);
}

/* Returns BIT(PATH_CLASS_...) of the selected calls; of renames, only if a key is "event". */
static unsigned int compile_calls(struct session *session)
{
	struct config *config = session->config;
	struct path_config *path = &config->path;
	unsigned int classes = 0;

	path->socket_device = get_socket_device();
	path->needs_entry_state = config->timed & config->by_source[SOURCE_SYSCALL];
	for (__u32 syscall_index = 0; syscall_index < NR_SYSCALL_INDEXES; syscall_index++) {
		struct syscall_traits traits = get_syscall_traits(syscall_index);
		tallies_t tallies = get_path_tallies(session, syscall_index);
		bool needs_entry = needs_work_at_entry(config, syscall_index);
		bool has_path = has_path_operand(syscall_index);

		if (!tallies)
			continue;
		/* A deletion is resolved better at its entry, but that alone is not worth a hook.
		 */
		if (needs_entry || traits.path_class == PATH_CLASS_DELETE ||
		    (path->uses_namei_hooks && has_path)) {
			path->call_flags[syscall_index] |= PATH_CALL_AT_ENTRY;
			path->resolves_at_entry |=
				has_path &&
				(!path->uses_namei_hooks || traits.path_class == PATH_CLASS_MOUNT);
		}
		if (is_single_lookup(traits.path_class))
			path->call_flags[syscall_index] |= PATH_CALL_SINGLE_LOOKUP;
		/* While a call blocks, another thread may close its descriptor and reuse it. */
		path->needs_entry_state |=
			needs_entry ||
			(traits.file.lookup_mode == LOOKUP_MODE_FD && !traits.nonblocking);
		/* Only i386 has oldstat, which the dcache lookup can serve. */
		if (traits.path_class == PATH_CLASS_LOOKUP && syscall_index >= SYSCALLS_PER_ABI)
			continue;
		if (traits.path_class != PATH_CLASS_RENAME || tallies & config->keyed[KEY_EVENT])
			classes |= BIT(traits.path_class);
	}
	return classes;
}

static void enable_namei_hooks(struct session *session, unsigned int classes)
{
	const struct path_config *config = &session->config->path;
	const struct systally_bpf *bpf = session->bpf;

	if (!config->needs_entry_state) {
		session->needs_threads = true;
		enable_program(bpf->progs.handle_single_failure);
		if (!config->matches_by_device)
			enable_program(bpf->progs.handle_single_success);
		return;
	}
	enable_program(bpf->progs.handle_complete_walk);
	enable_program(bpf->progs.handle_terminate_walk);
	if (config->named) {
		enable_program(bpf->progs.handle_follow_link);
		enable_program(bpf->progs.handle_kfree_link);
	}
	if (classes & BIT(PATH_CLASS_RENAME))
		enable_program(bpf->progs.handle_vfs_rename);
}

/* It passes a stat down to another filesystem, whose inode would look like the caller's own. */
static bool has_ecryptfs(void)
{
	return !access("/sys/fs/ecryptfs", F_OK);
}

/* Makes sys_exit see a task's own chdir, which has_cwd_changed() would take for another thread's.
 */
static void select_cwd_changes(struct config *config)
{
	for (__u32 syscall_index = 0; syscall_index < UNKNOWN_SYSCALL_INDEX; syscall_index++) {
		enum probe_point point = get_syscall_point(syscall_index);

		if (point != POINT_SYS_chdir && point != POINT_SYS_fchdir)
			continue;
		config->path.call_flags[syscall_index] |= PATH_CALL_CHANGES_CWD;
		config->is_selected[syscall_index % SYSCALLS_PER_ABI] = true;
	}
}

static void enable_dcache_aids(struct session *session, unsigned int classes)
{
	const unsigned int stats =
		BIT(PATH_CLASS_STAT) | BIT(PATH_CLASS_STAT_AT) | BIT(PATH_CLASS_STATX);
	struct path_config *config = &session->config->path;
	const struct systally_bpf *bpf = session->bpf;

	if (config->tracks_cwd)
		select_cwd_changes(session->config);
	config->uses_stat_tracepoint = !config->matches_by_device && classes & stats &&
				       has_stat_tracepoint(&session->kernel) && !has_ecryptfs();
	if (config->uses_stat_tracepoint) {
		enable_map(bpf->maps.stat_dentries);
		enable_program(bpf->progs.handle_fill_mg_cmtime);
	}
	config->reads_page_cache =
		config->resolves_path_strings && can_read_page_cache(&session->kernel);
	if (config->reads_page_cache)
		enable_program(bpf->progs.find_page_bias);
	if (classes & BIT(PATH_CLASS_RENAME) &&
	    kernel_has_tracepoint(&session->kernel, "ctime_ns_xchg")) {
		enable_program(bpf->progs.handle_inode_set_ctime);
		enable_program(bpf->progs.handle_ctime_ns_xchg);
		enable_program(bpf->progs.handle_ctime_xchg_skip);
	}
}

void configure_path_hooks(struct session *session, bool has_device_scopes)
{
	struct config *config = session->config;
	struct path_config *path = &config->path;
	bool has_path_calls = false;
	unsigned int classes;

	for (__u32 syscall_index = 0; syscall_index < NR_SYSCALL_INDEXES; syscall_index++)
		has_path_calls |=
			has_path_operand(syscall_index) && get_path_tallies(session, syscall_index);
	path->resolves_path_strings |=
		has_path_calls || config->needs_path & config->by_source[SOURCE_URING];
	path->uses_namei_hooks = has_path_calls && can_use_namei_hooks(&session->kernel);

	classes = compile_calls(session);
	/* With the namei hooks, that spares the one on complete_walk(), if only stats need it. */
	path->matches_by_device = has_device_scopes &&
				  !(config->post_scope_keyed & config->by_source[SOURCE_SYSCALL]) &&
				  !(path->uses_namei_hooks &&
				    (path->needs_entry_state || classes & BIT(PATH_CLASS_LOOKUP)));
	path->tracks_cwd = has_path_calls && !path->needs_entry_state;
	if (path->uses_namei_hooks)
		enable_namei_hooks(session, classes);
	else
		enable_dcache_aids(session, classes);
	session->needs_entry_hook |= path->needs_entry_state;
}

int attach_path_hooks(struct session *session)
{
	const struct systally_bpf *bpf = session->bpf;
	/* BPF notices a skipped run of these, and looks the path up in the dcache instead. */
	const struct bpf_program *const with_fallback[] = {
		bpf->progs.handle_single_failure,  bpf->progs.handle_single_success,
		bpf->progs.handle_complete_walk,   bpf->progs.handle_terminate_walk,
		bpf->progs.handle_follow_link,	   bpf->progs.handle_fill_mg_cmtime,
		bpf->progs.handle_inode_set_ctime, bpf->progs.handle_ctime_ns_xchg,
		bpf->progs.handle_ctime_xchg_skip, NULL,
	};
	const struct config *config = session->config;
	tallies_t tallies = config->needs_path & config->by_source[SOURCE_SYSCALL];
	int error = session_attach_each(session, with_fallback, 0);

	if (!error)
		error = session_attach(session, bpf->progs.handle_kfree_link, tallies);
	if (!error)
		error = session_attach(session, bpf->progs.handle_vfs_rename,
				       tallies & config->keyed[KEY_EVENT]);
	return error;
}
