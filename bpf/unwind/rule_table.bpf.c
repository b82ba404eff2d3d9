// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Looks up a rule in a module's table, and requests missing tables from the reader. */
#include "core/task.h"
#include "unwind/module_id.h"
#include "unwind/state.h"

#define MAX_NAME_BYTES 256
#define MAX_PATH_STEPS (REQUEST_PATH_SIZE / 2)

struct rule_table_map {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_INNER_MAP | BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(union rule_table_entry));
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH_OF_MAPS);
	__uint(max_entries, MAX_MODULES);
	__type(key, __u64);
	__array(values, struct rule_table_map);
} rule_tables SEC(".maps");

/* The modules that have been requested, each with an enum request_state. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_MODULES);
	__type(key, __u64);
	__type(value, __u32);
} module_requests SEC(".maps");

static __always_inline __u64 read_table_entry(void *table, __u32 index)
{
	const __u64 *entry = bpf_map_lookup_elem(table, &index);

	return entry ? *entry : 0;
}

static __always_inline __u64 make_rule_word(enum rule_kind kind)
{
	return (union unwind_rule){ .kind = kind }.word;
}

__noinline __u64 search_rule_table(struct unwind_state *unwind, __u64 offset)
{
	union rule_table_entry row;
	const __u32 *request;
	__u64 module, nr_rows;
	void *table;

	if (!can_unwind(unwind))
		return 0;
	module = unwind->mapping.module;
	if (module == MODULE_NONE)
		return make_rule_word(RULE_FRAME_RECORD);
	if (module == MODULE_TRAMPOLINES)
		return (union unwind_rule){ .kind = RULE_SP, .cfa = 2, .return_address = -1 }.word;
	table = bpf_map_lookup_elem(&rule_tables, &module);
	if (!table) {
		request = bpf_map_lookup_elem(&module_requests, &module);
		return make_rule_word(request && *request == REQUEST_FAILED ? RULE_UNAVAILABLE :
									      RULE_PENDING);
	}

	/* The first row is for offset 0. */
	nr_rows = (union rule_table_entry){ .rule_word = read_table_entry(table, 0) }.nr_rows;
	WRITE_ONCE(unwind->search_index, 1);
	for (__u32 stride = 1 << (MAX_TABLE_BITS - 1); stride; stride /= 2) {
		__u64 index = READ_ONCE(unwind->search_index) + stride;

		if (index > nr_rows)
			continue;
		row.rule_word = read_table_entry(table, index);
		if (row.offset <= offset)
			WRITE_ONCE(unwind->search_index, index);
	}
	row.rule_word = read_table_entry(table, READ_ONCE(unwind->search_index));
	return read_table_entry(table, row.rule);
}

__noinline bool find_python_module(struct python_module *python, __u64 module)
{
	void *table = can_unwind(python) ? bpf_map_lookup_elem(&rule_tables, &module) : NULL;
	__u32 index;

	if (!table)
		return false;
	index = (union rule_table_entry){ .rule_word = read_table_entry(table, 0) }.python_index;
	for (__u32 i = 0; i < sizeof(*python) / WORD_SIZE; i++)
		((__u64 *)python)[i] = read_table_entry(table, index + i);
	return index;
}

static long append_path_component(__u64 index, struct unwind_state **context)
{
	const struct fs_struct *fs = kread((struct task_struct *)bpf_get_current_task(), fs);
	struct module_request *request = &(*context)->request;
	const struct dentry *dentry = (void *)(*context)->dentry;
	const struct mount *mount = (void *)(*context)->mount;
	__u64 size = request->path_size;
	long length;

	if (dentry == kread(fs, root.dentry) && mount == get_mount(&fs->root))
		request->size_below_root = size;
	if (dentry == kread(mount, mnt.mnt_root)) {
		(*context)->dentry = (__u64)kread(mount, mnt_mountpoint);
		(*context)->mount = (__u64)kread(mount, mnt_parent);
		return kread(mount, mnt_parent) == mount;
	}

	if (size >= REQUEST_PATH_SIZE)
		return 1;
	length = bpf_probe_read_kernel_str(request->path + size, MAX_NAME_BYTES,
					   kread(dentry, d_name.name));
	if (length <= 0)
		return 1;
	request->path_size = size + length;
	(*context)->dentry = (__u64)kread(dentry, d_parent);
	return kread(dentry, d_parent) == dentry;
}

/* Requests the table of unwind->mapping, unless that has been done. */
__noinline int request_rule_table(struct unwind_state *unwind)
{
	const __u32 sent = REQUEST_SENT;
	const struct vm_area_struct *vma;
	struct module_request *request;
	const struct task_struct *task;
	__u64 module, size;

	if (!can_unwind(unwind))
		return 0;
	module = unwind->mapping.module;
	if (bpf_map_lookup_elem(&module_requests, &module) ||
	    !search_vma_tree(unwind, unwind->mapping.start) || unwind->mapping.module != module ||
	    bpf_map_update_elem(&module_requests, &module, &sent, BPF_NOEXIST))
		return 0;

	task = bpf_get_current_task_btf();
	request = &unwind->request;
	request->kind = REQUEST_MODULE;
	request->module = module;
	request->start = unwind->mapping.start;
	request->end = unwind->mapping.start + unwind->mapping.size;
	request->tid = get_visible_tid(task);
	request->parent = get_visible_tid(task->real_parent);
	request->size_below_root = 0;
	request->path_size = 0;

	vma = (void *)unwind->mapping.vma;
	if (kread(vma, vm_file)) {
		const struct path *path = get_mapped_path(kread(vma, vm_file));

		request->unlinked_id = compute_unlinked_id(kread(kread(vma, vm_file), f_inode));
		unwind->dentry = (__u64)kread(path, dentry);
		unwind->mount = (__u64)get_mount(path);
		bpf_loop(MAX_PATH_STEPS, append_path_component, &unwind, 0);
	}

	size = offsetof(struct module_request, path) + (__u64)request->path_size;
	barrier_var(size);
	if (size > sizeof(*request) || bpf_ringbuf_output(&request_ring, request, size, 0))
		bpf_map_delete_elem(&module_requests, &module);
	return 0;
}

/*
 * Run by the reader: sets the request for module args[0] to the state args[1]. A bpf() map
 * operation could make the kernel skip kprobes: see core/hook.h.
 */
SEC("?raw_tp")
int set_request_state(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 module = ctx->args[0];
	__u32 request_state = ctx->args[1];

	if (request_state == REQUEST_NONE)
		return !bpf_map_delete_elem(&module_requests, &module);
	return !bpf_map_update_elem(&module_requests, &module, &request_state, BPF_EXIST);
}
