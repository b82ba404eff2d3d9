// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Resolves a syscall's operands. Each comes from the first of these that has it: a struct file or
 * fs->pwd, a result saved before sys_exit, a dcache lookup.
 */
#include <linux/mman.h>

#include "path/lookup_flags.h"
#include "syscall/operands.h"

#define AT_EXECVE_CHECK 0x10000

/* From <linux/net.h>, which needs the C library. */
#define SYS_SOCKET     1
#define SYS_SOCKETPAIR 8
#define SYS_SENDMMSG   20

static __always_inline const volatile struct operand *get_operand_traits(const struct event *event,
									 __u32 resolve_flags)
{
	const volatile struct syscall_traits *traits = get_syscall_traits(event->syscall_index);

	return resolve_flags & PATH_OPERAND_MASK ? &traits->from : &traits->file;
}

/* Fills in @operand from the arguments. */
__noinline int read_operand(struct event *event, __u32 resolve_flags, struct path_operand *operand)
{
	const volatile struct operand *traits;
	__u32 shift;

	if (!config.path.resolves_path_strings || !event || !operand)
		return 0;
	traits = get_operand_traits(event, resolve_flags);
	shift = get_path_class(event) == PATH_CLASS_FANOTIFY32;
	*operand = (struct path_operand){
		.path = get_argument(event, traits->path + shift),
		.dirfd = traits->fd == CWD ? AT_FDCWD : get_argument(event, traits->fd + shift),
		.lookup_mode = traits->lookup_mode,
		.error = event->error,
	};
	decode_lookup_flags(operand, get_argument(event, traits->flags), false);
	return 0;
}

static __always_inline void resolve_path_argument(struct event *event, __u32 resolve_flags)
{
	struct path_operand operand;

	read_operand(event, resolve_flags, &operand);
	/* The kernel stops at the first path that fails, and leaves the second uncached. */
	if (event->resolved[OPERAND_FROM].missing && operand.error == ENOENT)
		operand.error = EIO;
	/* Without a path, some calls act on their descriptor and the rest on no file. */
	if (!operand.path &&
	    (operand.error == EFAULT || get_operand_traits(event, resolve_flags)->fd == CWD))
		return;
	resolve_operand(event, resolve_flags, &operand);
	if (unlikely(get_resolved_path(event, resolve_flags)->health_flags) &&
	    is_stat(get_path_class(event)) && !operand.error)
		clear_inexact_flag(event);
}

static __always_inline enum source_kind get_source_kind(const struct event *event)
{
	enum lookup_mode lookup_mode = get_syscall_traits(event->syscall_index)->from.lookup_mode;

	if (lookup_mode == LOOKUP_MODE_NONE)
		return FROM_NONE;
	if (lookup_mode == LOOKUP_MODE_FD)
		return FROM_TRANSFER_SOURCE;
	return lookup_mode == LOOKUP_MODE_TEXT ? FROM_SYMLINK_TARGET : FROM_OLD_NAME;
}

/* Returns the flag for any directory that a lookup may start from and that has changed. */
static __always_inline __u32 detect_start_change(const struct event *event, __u32 resolve_flags,
						 const struct path_entry_state *saved)
{
	if (!saved)
		return PATH_NO_ENTRY;
	if (unlikely(saved->root != get_current_root()))
		return PATH_ROOT_CHANGED;
	if (unlikely(saved->start[mask_index(resolve_flags, NR_OPERANDS)] !=
		     get_operand_start(event, get_operand_traits(event, resolve_flags))))
		return PATH_DIRFD_CHANGED;
	return 0;
}

static __always_inline void resolve_one_operand(struct event *event, __u32 resolve_flags,
						struct path_entry_state *saved)
{
	const volatile struct operand *traits = get_operand_traits(event, resolve_flags);

	if (saved && saved->saved_operands & BIT(resolve_flags & PATH_OPERAND_MASK))
		*get_resolved_path(event, resolve_flags) =
			saved->resolved[mask_index(resolve_flags, NR_OPERANDS)];
	else if (traits->lookup_mode == LOOKUP_MODE_FD)
		resolve_file(event, resolve_flags,
			     get_file_argument(event, resolve_flags,
					       get_argument(event, traits->fd), saved));
	else if (config.path.resolves_path_strings &&
		 (traits->lookup_mode != LOOKUP_MODE_TEXT || needs_key(event, KEY_FROM)))
		resolve_path_argument(
			event, resolve_flags | detect_start_change(event, resolve_flags, saved));
}

static __always_inline void resolve_both_operands(struct event *event, __u32 resolve_flags,
						  struct path_entry_state *saved)
{
	enum source_kind source_kind = get_source_kind(event);

	if (source_kind == FROM_OLD_NAME)
		resolve_flags |= PATH_PAIRED;
	if (source_kind != FROM_NONE) {
		resolve_one_operand(event, resolve_flags | OPERAND_FROM, saved);
		set_source_kind(event, source_kind);
	}
	resolve_one_operand(event, resolve_flags | OPERAND_FILE, saved);
}

/* Tells the namei hooks which lookups to expect. */
static __always_inline void arm_namei_hooks(struct event *event, struct namei_state *namei)
{
	bool has_two_paths =
		is_path_lookup(get_syscall_traits(event->syscall_index)->from.lookup_mode);
	struct path_operand operand = {};

	namei->pending_operands = 1 + has_two_paths;
	namei->tallies = event->tallies;
	namei->filename = 0;
	namei->is_ambiguous = has_two_paths || get_path_class(event) == PATH_CLASS_EXEC;
	for (int index = 0; index < NR_OPERANDS && namei->is_ambiguous; index++) {
		read_operand(event, index, &operand);
		namei->operands[index].path = operand.path;
		namei->operands[index].dirfd = operand.dirfd;
	}
}

/* A path that is not paged in or not cached yet will be by the exit, so it is not saved. */
static __always_inline void save_operands(struct event *event, struct path_entry_state *saved)
{
	for (int index = 0; index < NR_OPERANDS; index++) {
		const struct resolved_path *resolved = &event->resolved[index];

		saved->resolved[index] = *resolved;
		if (!(resolved->health_flags & BIT(HEALTH_UNREADABLE)) &&
		    (!resolved->uncached || get_path_class(event) == PATH_CLASS_MOUNT))
			saved->saved_operands |= BIT(index);
	}
}

int resolve_operands_at_entry(struct event *event, struct path_entry_state *saved)
{
	struct path_operand operand;
	enum path_class path_class;

	if (!config.path.needs_entry_state || !event || !saved)
		return 0;
	path_class = get_path_class(event);
	saved->syscall_index = event->syscall_index;
	saved->namei.pending_operands = 0;
	saved->replaces = false;
	saved->new_path = 0;
	if (config.path.uses_namei_hooks && path_class != PATH_CLASS_CLOSE &&
	    path_class != PATH_CLASS_MOUNT) {
		arm_namei_hooks(event, &saved->namei);
		return 0;
	}

	clear_resolved_paths(event);
	if (path_class == PATH_CLASS_CLOSE)
		resolve_file(event, OPERAND_FILE | PATH_PERSISTENT,
			     (void *)saved->start[OPERAND_FILE]);
	else if (config.path.resolves_at_entry)
		resolve_both_operands(event, PATH_PERSISTENT, saved);
	save_operands(event, saved);
	if (!config.path.uses_namei_hooks && path_class == PATH_CLASS_RENAME &&
	    needs_key(event, KEY_EVENT)) {
		read_operand(event, OPERAND_FILE, &operand);
		saved->new_path = operand.path;
		saved->new_dirfd = operand.dirfd;
		check_rename_target(saved);
	}
	return 0;
}

/* Returns false if another thread has closed the new descriptor already. */
static __always_inline bool resolve_opened_file(struct event *event,
						const struct path_entry_state *saved)
{
	const struct file *file = lookup_fd(bpf_get_current_task_btf(), event->result);

	if (!file)
		return false;
	/* The lookup for O_TMPFILE ends at the directory. */
	if (saved && saved->saved_operands && !(kread(file, f_flags) & __O_TMPFILE))
		event->resolved[OPERAND_FILE] = saved->resolved[OPERAND_FILE];
	else
		resolve_file(event, OPERAND_FILE, file);
	if (config.keyed[KEY_EVENT])
		event->resolved[OPERAND_FILE].created = kread(file, f_mode) & FMODE_CREATED;
	return true;
}

/* execveat() names its program "/dev/fd/N/REST". This turns that back into N and REST. */
__noinline int parse_descriptor_path(struct path_operand *operand)
{
	const __u64 directory = 0x2f64662f7665642f; /* "/dev/fd/" */
	char text[24] __attribute__((aligned(8))) = {};
	__u32 fd = 0, length = sizeof(directory);

	if (!config.path.resolves_path_strings || !operand)
		return 0;
	bpf_probe_read_user_str(text, sizeof(text), (void *)operand->path);
	if (*(__u64 *)text != directory)
		return 0;
	for (; length < sizeof(text) - 1 && text[length] >= '0' && text[length] <= '9'; length++)
		fd = fd * 10 + text[length] - '0';
	operand->dirfd = fd;
	operand->path += length + (text[length] == '/');
	return 0;
}

/*
 * The new program's stack has its path, after the environment. mm->exe_file would not do: for a
 * script it is the interpreter. But the kernel refuses a script whose dirfd closes on exec.
 */
static __always_inline void resolve_executed_file(struct event *event)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	const struct mm_struct___exec *mm = (void *)kread(task, mm);
	struct path_operand operand = { .path = kread(mm, env_end),
					.dirfd = AT_FDCWD,
					.lookup_mode = LOOKUP_MODE_FOLLOW };
	struct resolved_path *resolved = &event->resolved[OPERAND_FILE];
	__u16 health_flags = 0;

	parse_descriptor_path(&operand);
	if (operand.dirfd == AT_FDCWD || lookup_fd(task, operand.dirfd)) {
		resolve_operand(event, OPERAND_FILE, &operand);
		health_flags = resolved->health_flags;
		if (!health_flags)
			return;
	}
	clear_resolved_paths(event);
	resolve_file(event, OPERAND_FILE, kread(mm, exe_file));
	resolved->health_flags |= health_flags;
}

/* A real exec has cleared the registers. */
static __always_inline bool is_exec_check(const struct event *event)
{
	const volatile struct operand *traits = get_operand_traits(event, OPERAND_FILE);

	return traits->lookup_mode == LOOKUP_MODE_AT_FLAGS &&
	       get_argument(event, traits->flags) & AT_EXECVE_CHECK;
}

/* Returns whether the success of the call left something better than its arguments to go by. */
static __always_inline bool resolve_from_result(struct event *event, struct path_entry_state *saved)
{
	const struct fs_struct *fs = kread(bpf_get_current_task_btf(), fs);
	enum path_class path_class = get_path_class(event);

	if (path_class == PATH_CLASS_OPEN)
		return resolve_opened_file(event, saved);
	if (!config.path.resolves_path_strings || (saved && saved->saved_operands))
		return false;

	if (path_class != PATH_CLASS_EXEC)
		resolve_path(event, OPERAND_FILE,
			     path_class == PATH_CLASS_CHDIR ? &fs->pwd : &fs->root);
	else if (is_exec_check(event))
		return false;
	else
		resolve_executed_file(event);
	return true;
}

static __always_inline void resolve_mapped_file(struct event *event,
						const struct path_entry_state *saved)
{
	struct {
		__u32 flags, fd;
	} words = { event->args[3], event->args[4] };
	bool is_in_memory = get_path_class(event) == PATH_CLASS_OLD_MMAP;

	if (is_in_memory && bpf_probe_read_user(&words, sizeof(words), (__u32 *)event->args[0] + 3))
		event->resolved[OPERAND_FILE].health_flags = BIT(HEALTH_UNREADABLE);
	else if (!(words.flags & MAP_ANONYMOUS))
		resolve_file(event, OPERAND_FILE,
			     get_file_argument(event, OPERAND_FILE, words.fd,
					       is_in_memory ? NULL : saved));
}

static __always_inline void resolve_socketcall(struct event *event)
{
	int fd;

	if (event->args[0] != SYS_SOCKET && event->args[0] != SYS_SOCKETPAIR &&
	    event->args[0] - SYS_SOCKET < SYS_SENDMMSG &&
	    !bpf_probe_read_user(&fd, sizeof(fd), (void *)event->args[1]))
		resolve_file(event, OPERAND_FILE, get_file_argument(event, OPERAND_FILE, fd, NULL));
}

static __always_inline void record_replacement(struct event *event,
					       const struct path_entry_state *saved)
{
	if (saved && saved->replaces)
		event->resolved[OPERAND_FILE].replaced = true;
	else if (!saved || saved->new_path)
		event->resolved[OPERAND_FILE].health_flags |= BIT(HEALTH_LOCATED_BY_NAME);
}

int resolve_operands(struct event *event, struct path_entry_state *saved)
{
	enum path_class path_class;

	if (!config.needs_path || !event)
		return 0;
	path_class = get_path_class(event);
	/* It is NULL already, but the verifier checks a global function on its own. */
	if (!config.path.needs_entry_state)
		saved = NULL;
	/* A failed lookup in a call that succeeded was retried, and that hook was skipped. */
	if (config.path.uses_namei_hooks && saved && !event->error &&
	    saved->namei.pending_operands && saved->resolved[get_pending_operand(saved)].missing)
		saved->saved_operands &= ~BIT(get_pending_operand(saved));

	switch (path_class) {
	case PATH_CLASS_MMAP:
	case PATH_CLASS_OLD_MMAP:
		resolve_mapped_file(event, saved);
		return 0;
	case PATH_CLASS_SOCKETCALL:
		resolve_socketcall(event);
		return 0;
	case PATH_CLASS_MOUNT:
	case PATH_CLASS_RENAME:
	case PATH_CLASS_DELETE:
		/* After a failure the path still resolves as it did, and the errno says how far. */
		if (saved && event->error &&
		    (!config.path.uses_namei_hooks || path_class == PATH_CLASS_MOUNT))
			saved->saved_operands = 0;
		break;
	case PATH_CLASS_OPEN:
	case PATH_CLASS_CHDIR:
	case PATH_CLASS_CHROOT:
	case PATH_CLASS_EXEC:
		if (!event->error && resolve_from_result(event, saved))
			return 0;
		break;
	default:
		break;
	}

	resolve_both_operands(
		event,
		config.path.uses_stat_tracepoint && event->stat_dentry ? PATH_STAT_DENTRY : 0,
		saved);
	if (path_class == PATH_CLASS_RENAME && !event->error && needs_key(event, KEY_EVENT))
		record_replacement(event, saved);
	return 0;
}
