// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Did a rename replace a file? By its exit no trace of that file is left. fexit on vfs_rename()
 * sees it. Without fentry, the new name is looked up at sys_enter. If it is not cached then, it is
 * looked up again when the filesystem sets a ctime: after the kernel has cached the name, and
 * before it moves the dentry.
 */
#include "kernel/namei.h"
#include "syscall/operands.h"

static __always_inline struct path_entry_state *find_rename_state(void)
{
	struct thread *thread = find_thread(bpf_get_current_task_btf()->pid);

	if (!thread || !thread->in_call ||
	    get_syscall_traits(thread->syscall_index)->path_class != PATH_CLASS_RENAME)
		return NULL;
	return &thread->path_state;
}

/* An overlay's own renames are nested in the caller's, which returns last. */
SEC("?fexit/vfs_rename")
int BPF_PROG(handle_vfs_rename, const struct renamedata *data)
{
	struct path_entry_state *saved = find_rename_state();

	if (saved)
		saved->replaces = kread(data->new_dentry, d_inode);
	return 0;
}

int check_rename_target(struct path_entry_state *saved)
{
	struct path_operand operand = { .lookup_mode = LOOKUP_MODE_ENTRY };
	struct path_context *context;
	int status = DENTRY_UNKNOWN;

	if (!config.keyed[KEY_EVENT] || config.path.uses_namei_hooks || !saved)
		return 0;
	context = acquire_path_context(CONTEXT_PATH);
	if (!context)
		return 0;
	operand.dirfd = saved->new_dirfd;
	if (read_path_string(context, saved->new_path, false) > 1 &&
	    start_lookup(context, 0, &operand)) {
		lookup_path(context);
		if (!context->health_flags && context->remaining_exists)
			status = lookup_child(context);
	}
	if (status == DENTRY_PRESENT || status == DENTRY_ABSENT) {
		saved->replaces = status == DENTRY_PRESENT;
		saved->new_path = 0;
	}
	release_path_context(context);
	return 0;
}

static __always_inline int handle_ctime_change(void)
{
	struct path_entry_state *saved = find_rename_state();

	if (saved && saved->new_path)
		check_rename_target(saved);
	return 0;
}

SEC("?tp_btf/inode_set_ctime_to_ts")
int BPF_PROG(handle_inode_set_ctime)
{
	return handle_ctime_change();
}

SEC("?tp_btf/ctime_ns_xchg")
int BPF_PROG(handle_ctime_ns_xchg)
{
	return handle_ctime_change();
}

SEC("?tp_btf/ctime_xchg_skip")
int BPF_PROG(handle_ctime_xchg_skip)
{
	return handle_ctime_change();
}
