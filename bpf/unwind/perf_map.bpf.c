// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A JIT compiler appends the name of each function to /tmp/perf-PID.map before it runs it, and may
 * reuse addresses. The lines have no times, so a stack records the size that the file had.
 */
#include "core/task.h"
#include "kernel/mm.h"
#include "kernel/process.h"
#include "unwind/state.h"

#define MAX_SCANNED_FDS 256
#define MAX_ANCESTORS	16

struct perf_map_file {
	__u64 inode; /* a struct inode *, or 0. The reader holds it open. */
	__u64 number;
};

/* The processes whose perf map has been requested. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, struct perf_map_file);
} perf_map_files SEC(".maps");

static __always_inline struct perf_map_file identify_file(const struct file *file)
{
	const struct inode *inode = file ? kread(file, f_inode) : NULL;

	return (struct perf_map_file){ (__u64)inode, inode ? kread(inode, i_ino) : 0 };
}

static __always_inline __u64 get_file_size(const struct perf_map_file *file)
{
	const struct inode *inode = (void *)file->inode;

	return inode && kread(inode, i_ino) == file->number ? kread(inode, i_size) : 0;
}

static long match_open_file(__u64 fd, struct perf_map_search **context)
{
	const struct file *file = lookup_fd(bpf_get_current_task_btf(), fd);
	struct perf_map_search *search = *context;
	__u64 difference = 0;

	if (!file)
		return 0;
	__builtin_memset(search->name, 0, sizeof(search->name));
	bpf_probe_read_kernel_str(search->name, sizeof(search->name),
				  kread(kread(file, f_path.dentry), d_name.name));
	for (int i = 0; i < PERF_MAP_NAME_WORDS; i++)
		difference |= search->name[i] ^ search->expected_name[i];
	if (difference)
		return 0;
	search->file = (__u64)file;
	return 1;
}

static long climb_to_parent(__u64 index, struct perf_map_search **context)
{
	const struct fs_struct *own = kread((struct task_struct *)bpf_get_current_task(), fs);
	const struct task_struct *parent =
		kread((struct task_struct *)(*context)->ancestor, real_parent);
	const struct fs_struct *fs = kread(parent, fs);

	if (kread(fs, root.mnt) != kread(own, root.mnt) ||
	    kread(fs, root.dentry) != kread(own, root.dentry) ||
	    kread(kread(parent, thread_pid), level) < state.pid_level || !kread(parent, pid))
		return 1;
	(*context)->ancestor = (__u64)parent;
	(*context)->request.ancestor = kread(get_upid(parent, state.pid_level), nr);
	return 0;
}

/* Most runtimes keep their map open, so its size is known before the reader has had a turn. */
__noinline int request_perf_map(struct perf_map_search *search, __u64 process)
{
	const struct task_struct *leader = bpf_get_current_task_btf()->group_leader;
	struct perf_map_request *request;
	struct perf_map_file file;

	if (!can_unwind(search))
		return 0;
	*search = (struct perf_map_search){ .pid = get_namespace_tid(leader),
					    .ancestor = bpf_get_current_task() };
	bpf_snprintf((char *)search->expected_name, sizeof(search->expected_name),
		     (const char *)config.stack.perf_map_format, &search->pid, sizeof(search->pid));
	bpf_loop(MAX_SCANNED_FDS, match_open_file, &search, 0);
	file = identify_file((void *)search->file);
	if (bpf_map_update_elem(&perf_map_files, &process, &file, BPF_NOEXIST))
		return 0;

	request = &search->request;
	request->kind = REQUEST_PERF_MAP;
	request->process = process;
	request->start_ns = ((const struct task_struct___boot_time *)leader)->start_boottime;
	request->pid = get_visible_tid(leader);
	request->namespace_pid = search->pid;
	request->uid = ((const struct cred___effective *)leader->real_cred)->euid.val;
	request->is_open = file.inode;
	bpf_loop(MAX_ANCESTORS, climb_to_parent, &search, 0);
	if (bpf_ringbuf_output(&request_ring, request, sizeof(*request), 0))
		bpf_map_delete_elem(&perf_map_files, &process);
	return 0;
}

__noinline __u64 get_perf_map_size(struct unwind_state *unwind, __u64 process)
{
	const struct perf_map_file *file;

	if (!can_unwind(unwind))
		return 0;
	file = bpf_map_lookup_elem(&perf_map_files, &process);
	if (unlikely(!file)) {
		request_perf_map(&unwind->perf_map, process);
		file = bpf_map_lookup_elem(&perf_map_files, &process);
	}
	return file ? get_file_size(file) : 0;
}

/*
 * Run by the reader: makes its descriptor args[1] the perf map of the process args[0], and returns
 * the file's size. If that is no descriptor, forgets the process, which is then requested again.
 */
SEC("?raw_tp")
int set_perf_map_file(struct bpf_raw_tracepoint_args *ctx)
{
	struct perf_map_file file =
		identify_file(lookup_fd(bpf_get_current_task_btf(), ctx->args[1]));
	__u64 process = ctx->args[0];

	if (file.inode)
		bpf_map_update_elem(&perf_map_files, &process, &file, BPF_ANY);
	else
		bpf_map_delete_elem(&perf_map_files, &process);
	return (int)get_file_size(&file);
}
