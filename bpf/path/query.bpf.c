// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The reader's queries, which it runs under BPF_PROG_TEST_RUN, in its own context. They read only
 * kernel memory: stat(2) could block on a hung filesystem, or make umount fail. Each takes its
 * inputs from state.path.query, and leaves its outputs there.
 */
#include "kernel/inode.h"
#include "path/lookup.h"

static __always_inline const struct file *get_argument_file(void)
{
	return lookup_fd(bpf_get_current_task_btf(), state.path.query.argument);
}

static __always_inline void describe_dentry(const struct dentry *dentry)
{
	const struct inode *inode = kread(dentry, d_inode);

	state.path.query.dentry = (struct dentry_info){
		.dentry = (__u64)dentry,
		.inode = (__u64)inode,
		.inode_number = kread(inode, i_ino),
		.identity = hash_inode_identity(inode),
		.ctime = get_ctime_seconds(inode),
		.hash_link = (__u64)kread(dentry, d_hash.pprev),
		.name_hash = kread(dentry, d_name.hash),
		.is_symlink = get_file_type(inode) == S_IFLNK,
	};
}

/* argument: a descriptor. Sets .dentry, and if it is of a mountinfo file, .namespace. */
SEC("?raw_tp")
int query_file(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct file *file = get_argument_file();
	const struct seq_file *sequence = kread((const struct file___private *)file, private_data);
	const struct proc_mounts *mounts = kread(sequence, private);
	const struct mnt_namespace *namespace = kread(mounts, ns);

	describe_dentry(kread(file, f_path.dentry));
	state.path.query.namespace = (struct namespace_info){
		.address = (__u64)namespace,
		.event = kread(namespace, event),
		.root_mount = (__u64)get_mount(&mounts->root),
		.root_dentry = (__u64)kread(mounts, root.dentry),
	};
	state.path.regs_offset = pointer_to_scalar(get_user_regs(task)) - (__u64)kread(task, stack);
	return 0;
}

/* Moves .cursor to its parent. */
static __always_inline long move_cursor_up(void)
{
	const struct dentry *dentry = (void *)state.path.query.cursor;

	state.path.query.cursor = (__u64)kread(dentry, d_parent);
	return state.path.query.cursor == (__u64)dentry ? LOOP_STOP : LOOP_CONTINUE;
}

static long visit_root_ancestor(__u32 step, void *unused)
{
	struct path_query *query = &state.path.query;

	if (!query->mount.volume_root && is_subvolume((void *)query->cursor))
		query->mount.volume_root = query->cursor;
	return move_cursor_up();
}

static long visit_mount_point_ancestor(__u32 step, void *unused)
{
	state.path.query.mount.rename_count += get_dentry_sequence((void *)state.path.query.cursor);
	return move_cursor_up();
}

/* The child of @parent whose mnt_child is @node, or 0 at the end of the list. */
static __always_inline __u64 get_child_mount(const struct mount *parent, const void *node)
{
	const struct mount *child = kernel_container(node, struct mount, mnt_child);

	if (node == &parent->mnt_mounts || child == parent || kread(child, mnt_parent) != parent)
		return 0;
	return (__u64)child;
}

/* argument: a mount. Sets .mount. */
SEC("?raw_tp")
int query_mount(void *ctx)
{
	struct path_query *query = &state.path.query;
	const struct mount *mount = (void *)query->argument;

	query->mount = (struct mount_info){
		.first_child = get_child_mount(mount, kread(mount, mnt_mounts.next)),
		.next_sibling =
			get_child_mount(kread(mount, mnt_parent), kread(mount, mnt_child.next)),
		.mount_point = (__u64)kread(mount, mnt_mountpoint),
		.root = (__u64)kread(mount, mnt.mnt_root),
		.id = kread(mount, mnt_id),
	};
	query->cursor = query->mount.root;
	bpf_loop(MAX_PATH, visit_root_ancestor, NULL, 0);
	query->mount.top = query->cursor;
	query->cursor = query->mount.mount_point;
	bpf_loop(MAX_PATH, visit_mount_point_ancestor, NULL, 0);
	return 0;
}

/* An inode outlasts its dentry for a while. One that was renamed still has its dentry. */
static __always_inline bool was_evicted(const struct dentry_info *previous)
{
	const struct inode *inode = (void *)previous->inode;

	return inode && hash_inode_identity(inode) == previous->identity &&
	       kread((const struct inode___counted *)inode, i_nlink) &&
	       kread((const struct dentry *)previous->dentry, d_inode) != inode;
}

/*
 * argument: a directory's dentry; text: a name in it, or "" for the directory itself. Sets .status,
 * and .dentry to the child if that is DENTRY_PRESENT, and otherwise to the directory.
 */
SEC("?raw_tp")
int query_child(void *ctx)
{
	struct path_context *context = acquire_path_context(CONTEXT_ITERATOR);
	struct path_query *query = &state.path.query;

	query->status = DENTRY_UNKNOWN;
	if (!context)
		return 0;
	context->dentry = context->search.child = (struct dentry *)query->argument;
	read_path_string(context, pointer_to_scalar(query->text), true);
	context->component.start = context->remaining;
	context->component.size = context->end - context->remaining;
	query->status = context->component.size ? lookup_child(context) : DENTRY_PRESENT;
	describe_dentry(query->status == DENTRY_PRESENT ? context->search.child : context->dentry);
	if (query->status == DENTRY_UNCACHED && was_evicted(&query->previous))
		query->status = DENTRY_EVICTED;
	release_path_context(context);
	return 0;
}

/* argument: a dentry. Sets .text to its path within its filesystem. */
SEC("?raw_tp")
int query_dentry_path(void *ctx)
{
	struct path_context *context = acquire_path_context(CONTEXT_ITERATOR);
	struct path_query *query = &state.path.query;

	query->text[0] = 0;
	if (!context)
		return 0;
	context->mount = NULL;
	context->dentry = (struct dentry *)query->argument;
	context->string.is_built = false;
	build_path(context);
	*get_text(context, context->end) = 0;
	bpf_probe_read_kernel_str(query->text, sizeof(query->text),
				  get_text(context, context->string.root_start));
	release_path_context(context);
	return 0;
}

/*
 * Stores .prefix under .prefix_key, or deletes that if prefix.key is 0. Sets .status to an errno.
 * A map operation from user space would make the kernel skip kprobes: see core/hook.h.
 */
SEC("?raw_tp")
int update_prefix(void *ctx)
{
	struct path_query *query = &state.path.query;

	if (query->prefix.key)
		query->status = -bpf_map_update_elem(&scope_prefixes, &query->prefix_key,
						     &query->prefix, BPF_ANY);
	else
		query->status = -bpf_map_delete_elem(&scope_prefixes, &query->prefix_key);
	return 0;
}
