// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Where filesystems keep the target of a symlink that has just been followed. One that is built for
 * the occasion, as on FUSE and sysfs, is gone by now, and the types of a module are unknown.
 */
#include "kernel/symlink.h"
#include "path/lookup.h"
#include "path/page_cache.h"

#define XFS_SUPER_MAGIC	  0x58465342
#define EXT4_EXTENT_MAGIC 0xf30a
#define S_ENCRYPTED	  BIT(14)

static __always_inline struct folio *find_block_folio(const struct super_block *super, __u64 block)
{
	const struct block_device___with_inode *old = (void *)kread(super, s_bdev);
	const struct block_device___mapped *device = (void *)old;
	__u64 index = (block << kread(super, s_blocksize_bits)) / config.page_size;

	if (bpf_core_field_exists(device->bd_mapping))
		return find_cached_folio(kread(device, bd_mapping), index);
	return find_cached_folio(kread(kread(old, bd_inode), i_mapping), index);
}

/* A target of 60 bytes or more has a block of its own, which is in the buffer cache. */
__noinline __u64 find_ext4_symlink_target(__u64 address)
{
	const struct inode *inode = (void *)address;
	const struct ext4_inode_info *info;
	const struct buffer_head *buffer;
	const struct folio *folio;
	__u64 map, block;

	if (!config.path.resolves_path_strings || !bpf_core_type_exists(struct ext4_inode_info) ||
	    kread(inode, i_flags) & S_ENCRYPTED)
		return 0;
	info = kernel_container(inode, struct ext4_inode_info, vfs_inode);
	map = (__u64)info->i_data;
	block = read_kernel(__u32, map);
	/* The first extent follows a header of 12 bytes, and has the block in its last 6. */
	if ((__u16)block == EXT4_EXTENT_MAGIC) {
		block = read_kernel(__u16, map + 18);
		block = block << 32 | read_kernel(__u32, map + 20);
	}

	folio = find_block_folio(kread(inode, i_sb), block);
	buffer = kread(folio, private);
	for (int i = 0; i < 64 && buffer; i++) {
		if (kread(buffer, b_blocknr) == block)
			return (__u64)kread(buffer, b_data);
		buffer = kread(buffer, b_this_page);
	}
	return 0;
}

static __always_inline __u64 get_magic(const struct inode *inode)
{
	const struct super_block *super = kread(inode, i_sb);

	return kread(super, s_magic);
}

/* The inode in the layer that an overlay's inode stands for. */
static __always_inline const struct inode *get_real_inode(const struct inode *inode)
{
	const struct ovl_inode *overlay;
	const struct ovl_entry *entry;
	const struct dentry *real;

	if (!bpf_core_field_exists(struct ovl_inode, oe) ||
	    get_magic(inode) != OVERLAYFS_SUPER_MAGIC)
		return inode;
	overlay = kernel_container(inode, struct ovl_inode, vfs_inode);
	entry = kread(overlay, oe);
	real = kread(overlay, __upperdentry) ?: kread(entry, __lowerstack[0].dentry);
	return kread(real, d_inode);
}

static __always_inline bool prepend_number(struct path_context *context, const struct pid *pid,
					   const struct inode *inode)
{
	const struct super_block *super = kread(inode, i_sb);
	const struct proc_fs_info *info = kread(super, s_fs_info);
	const struct pid_namespace___level *namespace = kread(info, pid_ns);
	__u64 level = kread(namespace, level);
	const struct upid *upid = (void *)pid->numbers + level * bpf_core_type_size(struct upid);
	__u32 number = kread(upid, nr);

	if (kread(pid, level) < level || (void *)kread(upid, ns) != namespace)
		return false;
	for (int i = 0; i < 10 && number; i++, number /= 10)
		*get_text(context, --context->remaining) = '0' + number % 10;
	return true;
}

/* The target of self, or of thread-self, in the /proc that has @inode. */
static __always_inline bool prepend_self(struct path_context *context, const struct inode *inode,
					 bool thread)
{
	const struct task_struct *task = bpf_get_current_task_btf();

	if (thread) {
		if (!prepend_number(context, kread(task, thread_pid), inode))
			return false;
		context->remaining -= 6;
		__builtin_memcpy(get_text(context, context->remaining), "/task/", 6);
	}
	return prepend_number(context, kread(task->group_leader, thread_pid), inode);
}

#define SHORT_NAME(a, b, c, d) ((a) | (b) << 8 | (c) << 16 | (d) << 24)

/* Where /proc/PID/fd/N, cwd, root or exe jumps, or NULL. */
static __always_inline const struct path *find_magic_link_path(const struct proc_inode *proc,
							       __u32 name, __u32 parent_name)
{
	const struct pid___tasks *pid = (void *)kread(proc, pid);
	const struct task_struct *task = (void *)kernel_container(
		kread(pid, tasks[0].first), struct task_struct___linked, pid_links);
	const struct mm_struct___exec *mm = (void *)kread(task, mm);
	const struct fs_struct *fs = kread(task, fs);
	const struct fdtable *table;

	if (name == SHORT_NAME('c', 'w', 'd', 0))
		return &fs->pwd;
	if (name == SHORT_NAME('r', 'o', 'o', 't'))
		return &fs->root;
	if (name == SHORT_NAME('e', 'x', 'e', 0))
		return &kread(mm, exe_file)->f_path;
	if ((parent_name & 0xffffff) != SHORT_NAME('f', 'd', 0, 0))
		return NULL;
	table = kread(kread(task, files), fdt);
	if (kread(proc, fd) >= kread(table, max_fds))
		return NULL;
	return &read_kernel(struct file *, kread(table, fd) + kread(proc, fd))->f_path;
}

static __always_inline __u32 read_short_name(const struct dentry *dentry)
{
	const char *name = kread(dentry, d_name.name);

	return read_kernel(__u32, name);
}

static __always_inline bool prepend_target(struct path_context *context, const char *target,
					   __u64 size)
{
	__u32 start = target && size ? prepend_text(context, context->remaining, target, size) : 0;

	if (start)
		context->remaining = start;
	return start;
}

__noinline int expand_proc_link(struct path_context *context, __u64 address)
{
	const struct dentry *link = (void *)address;
	const struct proc_dir_entry *entry;
	const struct proc_inode *proc;
	const struct inode *inode;
	const struct path *path;

	if (!config.path.resolves_path_strings || !context)
		return false;
	inode = kread(link, d_inode);
	proc = kernel_container(inode, struct proc_inode, vfs_inode);
	entry = kread(proc, pde);
	if (entry)
		return prepend_target(context, kread(entry, data), kread(inode, i_size));
	if (!kread(proc, pid))
		return prepend_self(context, inode,
				    read_short_name(link) != SHORT_NAME('s', 'e', 'l', 'f'));
	/* A namespace is in no directory. */
	if ((read_short_name(context->dentry) & 0xffffff) == SHORT_NAME('n', 's', 0, 0)) {
		context->lookup.left_tree = context->lookup.has_jumped = true;
		context->remaining = context->end;
		return true;
	}

	path = find_magic_link_path(proc, read_short_name(link), read_short_name(context->dentry));
	if (!kread(path, dentry))
		return false;
	set_context_path(context, path);
	context->lookup.has_jumped = true;
	return true;
}

int expand_symlink(struct path_context *context)
{
	const struct inode *inode;
	const char *target;
	__u64 magic;

	if (!config.path.resolves_path_strings || !context)
		return false;
	context->lookup.has_jumped = false;
	inode = get_real_inode(kread(context->search.child, d_inode));
	magic = get_magic(inode);
	target = kread(inode, i_link);
	if (magic == PROC_SUPER_MAGIC)
		return expand_proc_link(context, (__u64)context->search.child);
	if (!target && magic == EXT4_SUPER_MAGIC)
		target = (const char *)find_ext4_symlink_target((__u64)inode);
	if (!target && magic == XFS_SUPER_MAGIC)
		target = (const char *)find_xfs_symlink_target((__u64)inode);
	if (!target &&
	    (magic == BTRFS_SUPER_MAGIC || magic == TMPFS_MAGIC || magic == NFS_SUPER_MAGIC))
		target = (const char *)find_first_page((__u64)kread(inode, i_mapping));
	if (kread(inode, i_flags) & S_ENCRYPTED)
		return false;
	return prepend_target(context, target, kread(inode, i_size));
}
