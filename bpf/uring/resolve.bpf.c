// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Resolves the operands of an io_uring operation. A descriptor is resolved at submission, in case
 * no CQE is traced, and again at completion if the request used another file. A path is resolved at
 * completion, when the kernel's own lookup has filled the dentry cache. The kernel has freed its
 * struct filename by then, so the string is saved here.
 */
#include <linux/fcntl.h>

#include "path/lookup_flags.h"
#include "uring/files.h"

#define MAX_SEARCHED_LINKS 16

struct saved_filename {
	struct path_operand lookup;
	char text[MAX_PATH];
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 8192);
	__type(key, __u64); /* the request's address, plus the operand index */
	__type(value, struct saved_filename);
} uring_saved_paths SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct saved_filename);
} uring_path_scratch SEC(".maps");

static __always_inline __u32 get_resolve_flags(const struct uring_operation *op,
					       __u32 operand_index)
{
	__u8 from = get_uring_traits(op)->from.lookup_mode;

	return operand_index | PATH_PERSISTENT | PATH_KERNEL_STRING |
	       (from && from != LOOKUP_MODE_TEXT ? PATH_PAIRED : 0);
}

static __always_inline void save_resolved_paths(struct event *event, struct uring_operation *op)
{
	__u8 from = get_uring_traits(op)->from.lookup_mode;

	if (get_uring_traits(op)->target == TARGET_SPLICE)
		set_source_kind(event, FROM_TRANSFER_SOURCE);
	else if (from)
		set_source_kind(event,
				from == LOOKUP_MODE_TEXT ? FROM_SYMLINK_TARGET : FROM_OLD_NAME);
	__builtin_memcpy(op->resolved, event->resolved, sizeof(op->resolved));
}

/* The fixed file index, plus 1, at which @op installs a file. */
static __always_inline __u32 get_open_slot(const struct uring_operation *op)
{
	if (get_uring_traits(op)->target != TARGET_OPEN)
		return 0;
	return kread((const struct io_open *)op->request, file_slot);
}

/*
 * A silent operation on a fixed file is never resolved again. If an earlier link is yet to open
 * that file, this gives it the path of that link.
 */
__noinline int inherit_linked_open(struct event *event, struct uring_operation *op)
{
	const struct io_kiocb *link;
	__u32 slot = 0;

	if (!uring_needs_path() || !event || !op)
		return 0;
	if (get_uring_traits(op)->target == TARGET_CLOSE)
		slot = kread((const struct io_close *)op->request, file_slot);
	else if (request_flags((const void *)op->request) & REQ_F_FIXED_FILE)
		slot = op->submitted_fd + 1;
	link = kread((const struct io_ring_ctx *)op->ring, submit_state.link.head);
#pragma nounroll
	for (__u32 i = 0; i < MAX_SEARCHED_LINKS && slot && link; i++, link = kread(link, link)) {
		const struct uring_operation *open = lookup_operation((__u64)link);

		if (!open || get_open_slot(open) != slot)
			continue;
		event->resolved[OPERAND_FILE] = open->resolved[OPERAND_FILE];
		/* No tally selected the open, so it was not resolved. */
		if (!(open->tallies & config.needs_path))
			event->resolved[OPERAND_FILE].health_flags = BIT(HEALTH_UNREADABLE);
		op->file = 0;
	}
	return 0;
}

static __always_inline bool is_linked(const struct uring_operation *op)
{
	return request_flags((const void *)op->request) & (REQ_F_LINK | REQ_F_HARDLINK) ||
	       kread((const struct io_ring_ctx *)op->ring, submit_state.link.head);
}

/* Saves one path of @op. Also resolves it now if it may end silently, as any link of a chain can.
 */
__noinline int save_uring_path(struct event *event, struct uring_operation *op, __u32 operand_index)
{
	const volatile struct operand *operand;
	struct saved_filename *name;
	__u64 filename, flags, key;
	__u32 zero = 0;

	if (!config.uring.resolves_paths || !event || !op)
		return 0;
	operand = operand_index == OPERAND_FILE ? &get_uring_traits(op)->file :
						  &get_uring_traits(op)->from;
	name = bpf_map_lookup_elem(&uring_path_scratch, &zero);
	if (!name || !operand->lookup_mode)
		return 0;

	/* A struct filename starts with a pointer to its text. */
	filename = read_kernel(__u64, op->request + operand->path);
	name->lookup = (struct path_operand){
		.path = filename ? read_kernel(__u64, filename) : 0,
		.dirfd =
			operand->fd == CWD ? AT_FDCWD : read_kernel(int, op->request + operand->fd),
		.lookup_mode = operand->lookup_mode,
	};
	flags = op->request + operand->flags;
	if (operand->lookup_mode != LOOKUP_MODE_OPEN_HOW)
		flags = read_kernel(__u32, flags);
	decode_lookup_flags(&name->lookup, flags, true);
	if (!(request_flags((const void *)op->request) & REQ_F_CQE_SKIP)) {
		key = op->request + operand_index;
		bpf_probe_read_kernel_str(name->text, sizeof(name->text),
					  (const void *)name->lookup.path);
		if (!bpf_map_update_elem(&uring_saved_paths, &key, name, BPF_ANY)) {
			op->has_saved_paths = true;
			op->is_unresolved = !is_linked(op);
			if (op->is_unresolved)
				return 0;
		}
	}
	return resolve_operand(event, get_resolve_flags(op, operand_index), &name->lookup);
}

__noinline int resolve_uring_submission(struct event *event, struct uring_operation *op)
{
	__u8 target;

	if (!uring_needs_path() || !event || !op)
		return 0;

	clear_resolved_paths(event);
	target = get_uring_traits(op)->target;
	if (target == TARGET_PATHS || target == TARGET_OPEN) {
		save_uring_path(event, op, OPERAND_FILE);
		save_uring_path(event, op, OPERAND_FROM);
	} else if (target) {
		op->file = (__u64)get_submitted_file(op);
		resolve_file(event, OPERAND_FILE | PATH_PERSISTENT, (const void *)op->file);
		if (request_flags((const void *)op->request) & REQ_F_CQE_SKIP)
			inherit_linked_open(event, op);
	}
	if (target == TARGET_SPLICE)
		resolve_file(event, OPERAND_FROM | PATH_PERSISTENT, get_splice_source(op));
	save_resolved_paths(event, op);
	return 0;
}

__noinline int resolve_invalid_submission(struct event *event, struct uring_operation *op)
{
	if (!uring_needs_path() || !event || !op || !has_fd_operand(op))
		return 0;
	clear_resolved_paths(event);
	resolve_file(event, OPERAND_FILE | PATH_PERSISTENT, get_submitted_file(op));
	save_resolved_paths(event, op);
	return 0;
}

static __always_inline void resolve_saved_path(struct event *event, struct uring_operation *op,
					       __u32 operand_index, __s32 result)
{
	__u64 key = op->request + operand_index;
	struct saved_filename *name = bpf_map_lookup_elem(&uring_saved_paths, &key);

	if (!name)
		return;
	event->resolved[operand_index] = (struct resolved_path){ 0 };
	name->lookup.path = (__u64)name->text;
	name->lookup.error = result < 0 ? -result : 0;
	resolve_operand(event, get_resolve_flags(op, operand_index), &name->lookup);
}

__noinline int resolve_uring_completion(struct event *event, struct uring_operation *op,
					__s32 result)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	const struct io_kiocb *request;
	const struct file *file = NULL;
	bool is_owner;
	__u8 target;

	if (!uring_needs_path() || !event || !op)
		return 0;
	request = (const void *)op->request;
	target = get_uring_traits(op)->target;
	/* A kernel thread cancels the requests of a task that has exited. */
	is_owner = kread(request_owner(request), tgid) == task->tgid;

	if (has_fd_operand(op))
		file = kread(request, file);
	else if (target == TARGET_OPEN && result >= 0 && is_owner)
		file = get_installed_file(op, kread((const struct io_open *)request, file_slot),
					  result);
	if (file ? (__u64)file == op->file : !op->has_saved_paths)
		return 0;

	__builtin_memcpy(event->resolved, op->resolved, sizeof(op->resolved));
	if (file) {
		event->resolved[OPERAND_FILE] = (struct resolved_path){ 0 };
		resolve_file(event, OPERAND_FILE | PATH_PERSISTENT, file);
		op->file = (__u64)file;
	} else if (!is_owner) {
		if (op->is_unresolved)
			event->resolved[OPERAND_FILE].health_flags |= BIT(HEALTH_UNREADABLE);
	} else if (config.uring.resolves_paths) {
		resolve_saved_path(event, op, OPERAND_FILE, result);
		resolve_saved_path(event, op, OPERAND_FROM, result);
	}
	save_resolved_paths(event, op);
	return 0;
}

__noinline int delete_saved_paths(struct uring_operation *op)
{
	if (!config.uring.resolves_paths || !op)
		return 0;
	for (__u64 operand_index = 0; operand_index < NR_OPERANDS; operand_index++)
		bpf_map_delete_elem(&uring_saved_paths, &(__u64){ op->request + operand_index });
	return 0;
}
