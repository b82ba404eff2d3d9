// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Counts the syscalls that have not returned, and lists each tally's oldest. The reader runs this
 * iterator once per summary. It only reads kernel memory, so a hung filesystem cannot block it.
 */
#include "core/task_filter.h"
#include "core/thread.h"
#include "file/file.h"
#include "kernel/namei.h"
#include "kernel/sched.h"
#include "path/resolve.h"

#define MAX_PATH_STEPS (2 * MAX_LISTED_PATH)

/* The call that the iterator is at. It is in a map, where the verifier does not track its loops. */
struct call_scan {
	__u64 files[NR_OPERANDS]; /* struct file *, or 0 */
	const struct mount *mount;
	const struct dentry *dentry;
	const char *remaining; /* the text that a lookup in progress has yet to resolve, or NULL */
	struct listed_call call;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct call_scan);
} call_scan SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct listed_call);
} listed_calls SEC(".maps");

static __always_inline struct call_scan *get_call_scan(void)
{
	return bpf_map_lookup_elem(&call_scan, &(__u32){ 0 });
}

static __always_inline struct listed_call *get_listed_call(__u32 tally, __u32 index)
{
	return bpf_map_lookup_elem(&listed_calls, &(__u32){ tally * MAX_LISTED_CALLS + index });
}

/* Sets the age of @task's call, and returns those of @tallies for which it is in flight. */
static __always_inline tallies_t measure_age(struct listed_call *call, struct task_struct *task,
					     __u32 syscall_index, tallies_t tallies)
{
	const struct thread *thread = config.has_threads ? find_thread(task->pid) : NULL;
	__u64 now_ns = bpf_ktime_get_ns();

	if (thread && thread->in_call && thread->syscall_index == syscall_index) {
		__u64 entered_ns = READ_ONCE(thread->entered_ns);

		if (entered_ns) {
			call->age_ns = now_ns > entered_ns ? now_ns - entered_ns : 0;
			call->age_is_lower_bound = false;
			return tallies;
		}
	}
	if (task->__state == TASK_RUNNING)
		return 0;
	call->age_ns = get_sleep_ns(task);
	call->age_is_lower_bound = true;
	if (thread)
		return tallies & ~config.timed;
	/* A timed call would have created the thread's state, so this one is older than the hooks.
	 */
	if (tallies & config.timed && task->start_time < state.started_ns &&
	    call->age_ns < now_ns - state.started_ns)
		call->age_ns = now_ns - state.started_ns;
	return tallies;
}

/* Whether the lookup @nd has stepped into its current component, as that of a FIFO's open has. */
static __always_inline bool is_last_resolved(const struct nameidata *nd,
					     const struct call_scan *scan)
{
	const struct dentry *dentry = scan->dentry;

	if (dentry == kread(scan->mount, mnt.mnt_root))
		dentry = kread(scan->mount, mnt_mountpoint);
	return get_last_type(nd) != LAST_NORM ||
	       kread(dentry, d_name.hash_len) == kread(nd, last.hash_len);
}

static __always_inline __u64 get_operand_file(const struct event *event,
					      const struct task_struct *task,
					      const volatile struct operand *operand)
{
	__u64 index = operand->fd;

	barrier_var(index);
	if (operand->lookup_mode != LOOKUP_MODE_FD || index >= NR_SYSCALL_ARGS)
		return 0;
	return (__u64)lookup_fd(task, event->args[index]);
}

/* Sets the files of @scan, and the mount and dentry that the call waits on, or else NULL. */
static __always_inline void find_files(struct call_scan *scan, struct event *event,
				       struct task_struct *task, __u32 syscall_index)
{
	const volatile struct syscall_traits *traits = get_syscall_traits(syscall_index);
	const struct nameidata *nd = kread((struct task_struct___walking *)task, nameidata);
	const struct file *file;

	load_args(event->args, get_user_regs(task), in_compat_syscall(task));
	/* close() has released its descriptor by the time it waits. */
	scan->files[OPERAND_FILE] = traits->path_class == PATH_CLASS_CLOSE ?
					    0 :
					    get_operand_file(event, task, &traits->file);
	scan->files[OPERAND_FROM] = get_operand_file(event, task, &traits->from);
	scan->remaining = NULL;
	file = (const void *)READ_ONCE(scan->files[OPERAND_FILE]);
	if (file) {
		scan->mount = get_mount(&file->f_path);
		scan->dentry = kread(file, f_path.dentry);
	} else if (nd) {
		scan->mount = get_mount(&nd->path);
		scan->dentry = kread(nd, path.dentry);
		scan->remaining = is_last_resolved(nd, scan) ? NULL : kread(nd, last.name);
	} else {
		scan->dentry = NULL;
	}
}

/* Returns the tallies of @event whose file types may include those of the call. */
static __always_inline tallies_t filter_by_type(const struct call_scan *scan,
						const struct event *event, __u32 syscall_index)
{
	const struct file_traits *traits = get_file_traits(syscall_index);
	tallies_t matching = ~config.file.type_filtered;

	if (!traits || !scan->dentry || scan->remaining)
		return event->tallies;
	for (int operand = 0; operand < NR_OPERANDS; operand++) {
		const struct file *source =
			operand == OPERAND_FROM ? (void *)scan->files[operand] : NULL;
		__u64 type = get_inode_type(source ? kread(source, f_inode) :
						     kread(scan->dentry, d_inode));

		for (int outcome = 0; outcome < NR_OUTCOMES; outcome++)
			matching |= traits->selection[outcome][mask_index(type, NR_FILE_TYPES)];
	}
	return event->tallies & matching;
}

/* Removes from event->tallies those whose scopes are known to exclude the call. */
static __always_inline void filter_by_scope(struct call_scan *scan, struct event *event,
					    __u32 syscall_index)
{
	const struct resolved_path *file = &event->resolved[OPERAND_FILE];
	const struct resolved_path *from = &event->resolved[OPERAND_FROM];
	tallies_t scoped = config.needs_path & ~config.path.unscoped;

	if (get_syscall_traits(syscall_index)->path_class == PATH_CLASS_NO_FILE) {
		event->tallies &= ~scoped;
		return;
	}
	if (!scan->dentry)
		return;
	/* The rest of a path may lead into a scope on this filesystem. */
	if (scan->remaining) {
		if (is_device_out_of_scope(event, 0, get_dentry_device(scan->dentry)))
			event->tallies &= ~scoped;
		return;
	}
	clear_resolved_paths(event);
	resolve_dentry(event, OPERAND_FILE, (__u64)scan->mount, (__u64)scan->dentry);
	resolve_file(event, OPERAND_FROM, (const void *)READ_ONCE(scan->files[OPERAND_FROM]));
	if (file->health_flags | from->health_flags)
		return;
	for (__u32 tally = 0; tally < config.nr_tallies; tally++)
		if (scoped & BIT(tally) &&
		    !((READ_ONCE(file->scopes) | from->scopes) & config.path.scopes[tally]))
			WRITE_ONCE(event->tallies, READ_ONCE(event->tallies) & ~BIT(tally));
}

static __always_inline bool append_name(struct listed_file *file, const char *name)
{
	__u64 size = file->size;
	long length;

	barrier_var(size);
	if (size >= MAX_LISTED_PATH)
		return false;
	length = bpf_probe_read_kernel_str(&file->names[size], LISTED_NAME_SIZE, name);
	file->size += length > 0 ? length : 0;
	return length > 0;
}

static long append_component(__u32 step, struct call_scan **loop_data)
{
	struct call_scan *scan = *loop_data;
	const struct dentry *dentry = scan->dentry;
	const struct mount *mount = scan->mount;

	if (dentry == kread(mount, mnt.mnt_root)) {
		scan->dentry = kread(mount, mnt_mountpoint);
		scan->mount = kread(mount, mnt_parent);
		scan->call.file.is_attached = scan->mount == mount;
		return scan->mount == mount;
	}
	scan->dentry = kread(dentry, d_parent);
	return !append_name(&scan->call.file, kread(dentry, d_name.name)) || scan->dentry == dentry;
}

/* The kernel's unwinder omits the scheduler's functions, so the first frame is the wait channel. */
static __always_inline void describe_call(struct call_scan *scan, struct task_struct *task,
					  __u64 syscall_index)
{
	struct listed_call *call = &scan->call;
	__u64 address = 0;

	call->pid = get_visible_tid(task->group_leader);
	call->tid = get_visible_tid(task);
	call->syscall = compute_syscall_key(syscall_index, get_user_regs(task));
	copy_comm(call->comm, task->group_leader);
	call->wchan[0] = '\0';
	if (task->__state != TASK_RUNNING &&
	    bpf_get_task_stack(task, &address, sizeof(address), 0) > 0)
		bpf_snprintf(call->wchan, sizeof(call->wchan), (const char *)config.wchan_format,
			     &address, sizeof(address));

	call->file.magic = call->file.size = call->file.is_attached = 0;
	if (!scan->dentry)
		return;
	call->file.magic = kread(kread(scan->dentry, d_sb), s_magic);
	if (scan->remaining)
		append_name(&call->file, scan->remaining);
	bpf_loop(MAX_PATH_STEPS, append_component, &scan, 0);
}

static long find_youngest(__u32 index, const __u32 *tally)
{
	struct in_flight *in_flight = &state.in_flight[mask_index(*tally, MAX_TALLIES)];
	const struct listed_call *call = get_listed_call(*tally, index);

	if (call && (!index || call->age_ns < in_flight->youngest_ns)) {
		in_flight->youngest_index = index;
		in_flight->youngest_ns = call->age_ns;
	}
	return 0;
}

/* Adds the scanned call to the list of @tally, if it is older than the youngest there. */
__noinline int list_call(__u32 tally)
{
	struct in_flight *in_flight = &state.in_flight[mask_index(tally, MAX_TALLIES)];
	const struct call_scan *scan = get_call_scan();
	__u32 index = in_flight->youngest_index;

	if (!scan || scan->call.age_ns <= in_flight->youngest_ns)
		return 0;
	if (in_flight->listed_count < MAX_LISTED_CALLS)
		index = in_flight->listed_count++;

	struct listed_call *call = get_listed_call(tally, index);

	if (call)
		bpf_probe_read_kernel(call, sizeof(*call), &scan->call);
	if (in_flight->listed_count == MAX_LISTED_CALLS)
		bpf_loop(MAX_LISTED_CALLS, find_youngest, &tally, 0);
	return 0;
}

/* Whether a call of @age_ns belongs in the list of any of @tallies. */
__noinline int is_among_oldest(__u32 tallies, __u64 age_ns)
{
	for (__u32 tally = 0; tally < config.nr_tallies; tally++)
		if (tallies >> tally & 1 && age_ns > state.in_flight[tally].youngest_ns)
			return age_ns >= MIN_LISTED_AGE_NS;
	return false;
}

static long count_foreign_call(void *map, const __u32 *key, const struct thread *thread,
			       void *unused)
{
	if (thread->is_foreign && thread->entered_ns && thread->in_call & config.timed)
		record_in_flight(thread->in_call & config.timed, thread->entered_ns);
	return 0;
}

static long count_foreign_table_entry(void *map, const __u32 *key, const struct thread *thread,
				      void *unused)
{
	return thread->tid ? count_foreign_call(map, key, thread, unused) : 0;
}

/* The iterator visits only the reader's PID namespace. Other threads are known by their state. */
static __always_inline void count_foreign_calls(void)
{
	bpf_for_each_map_elem(&thread_table, count_foreign_table_entry, NULL, 0);
	bpf_for_each_map_elem(&threads, count_foreign_call, NULL, 0);
}

SEC("?iter/task")
int count_in_flight(struct bpf_iter__task *ctx)
{
	struct call_scan *scan = get_call_scan();
	struct task_struct *task = ctx->task;
	struct event *event;
	__u32 syscall_index;

	if (!task && config.timed && config.has_threads && state.pid_level)
		count_foreign_calls();
	if (!scan || !task || task->flags & (PF_KTHREAD | PF_IO_WORKER) || is_self(task) ||
	    !in_syscall(get_user_regs(task)))
		return 0;
	syscall_index = get_current_syscall_index(task);
	event = begin_event(CONTEXT_ITERATOR, get_syscall_selection(syscall_index)->any);
	if (!event || !event->tallies ||
	    get_syscall_traits(syscall_index)->return_kind == RETURN_EXIT)
		return 0;
	WRITE_ONCE(event->tallies, measure_age(&scan->call, task, syscall_index, event->tallies));
	if (config.task_filtered)
		event->tallies &= match_process(task, CONTEXT_ITERATOR) &
				  match_cgroup_filter(event, get_cgroup(task));
	if (!READ_ONCE(event->tallies))
		return 0;

	find_files(scan, event, task, syscall_index);
	if (IS_FULL_OBJECT && config.file.type_filtered)
		event->tallies = filter_by_type(scan, event, syscall_index);
	if (IS_FULL_OBJECT &&
	    config.by_source[SOURCE_SYSCALL] & config.needs_path & ~config.path.unscoped)
		filter_by_scope(scan, event, syscall_index);
	record_in_flight(event->tallies, bpf_ktime_get_ns() - scan->call.age_ns);

	if (!is_among_oldest(event->tallies, scan->call.age_ns))
		return 0;
	describe_call(scan, task, syscall_index);
	for (__u32 tally = 0; tally < config.nr_tallies; tally++)
		if (READ_ONCE(event->tallies) & BIT(tally))
			list_call(tally);
	return 0;
}
