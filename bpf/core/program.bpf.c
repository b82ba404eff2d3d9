// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* See program.h. The path of a program is built once per process; its title is read each time. */
#include "core/program.h"
#include "core/store.h"
#include "core/task.h"
#include "kernel/vfs.h"

#define MAX_EXE_SIZE	4096
#define NR_CACHED_NAMES 4096
#define MAX_MATCH_STEPS (1 << 21) /* more than the longest name times the longest pattern */
#define PATTERN_SIZE	sizeof(((struct name_pattern *)NULL)->text)

/* The state of the loops, which the verifier does not track here. */
struct name_context {
	/* A name is text[start..MAX_EXE_SIZE), and is followed by zeros. */
	const struct dentry *dentry;
	const struct mount *mount;
	__u32 start, basename;
	bool is_complete;
	__u64 hash;

	__u32 kind, accepted;
	__u32 pattern_index, text_index;	   /* the next bytes to compare */
	__u32 star_pattern_index, star_text_index; /* where to retry with a longer "*"; or 0 */
	bool matches;

	/* The verifier cannot relate an offset to a size, so there is capacity for both limits. */
	union {
		char text[2 * MAX_EXE_SIZE + sizeof(__u64)];
		__u64 words[MAX_CMDLINE_SIZE / sizeof(__u64)];
	};
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, NR_CONTEXTS);
	__type(key, __u32);
	__type(value, struct name_context);
} name_contexts SEC(".maps");

/* Direct-mapped and lockless: a torn entry fails its check, and reads as a miss. */
struct cached_name {
	__u64 check; /* the key plus the value */
	__u64 value;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, NR_CACHED_NAMES);
	__type(key, __u32);
	__type(value, struct cached_name);
} name_cache SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct name_pattern);
} name_patterns SEC(".maps");

static __always_inline struct cached_name *get_cache_slot(__u64 key)
{
	__u32 index = (key >> 32) % NR_CACHED_NAMES;

	return bpf_map_lookup_elem(&name_cache, &index);
}

static __always_inline bool read_cache_slot(const struct cached_name *slot, __u64 key, __u64 *value)
{
	*value = READ_ONCE(slot->value);
	return READ_ONCE(slot->check) == key + *value;
}

static __always_inline const struct file *get_exe_file(const struct task_struct *task)
{
	const struct mm_struct___exec *mm = (void *)kread(task, mm);

	return mm ? kread(mm, exe_file) : NULL;
}

/* The address of @exe alone could be reused for another file. */
static __always_inline __u64 hash_process_image(const struct task_struct *task,
						const struct file *exe, __u64 purpose)
{
	__u64 process = kread(kread(task, group_leader), start_time) + kread(task, self_exec_id);

	return hash_word(hash_word(config.seed + purpose, process), (__u64)exe);
}

/* Like d_path(), but it ends at the root of the mount namespace and marks no file as deleted. */
static long prepend_component(__u32 iteration, struct name_context **loop_context)
{
	struct name_context *context = *loop_context;
	const struct dentry *dentry = context->dentry, *parent = kread(dentry, d_parent);
	const struct mount *mount = context->mount;
	__u64 size = get_name_length(dentry), start = context->start - size - 1;

	if (dentry == kread(mount, mnt.mnt_root)) {
		context->dentry = kread(mount, mnt_mountpoint);
		context->mount = kread(mount, mnt_parent);
		return context->is_complete = context->mount == mount;
	}
	/* A memfd has a name but no parent. A file that was moved out of its mount has neither. */
	context->is_complete = parent == dentry;
	if (context->is_complete && context->start != MAX_EXE_SIZE)
		return 1;
	barrier_var(start);
	barrier_var(size);
	if (start >= MAX_EXE_SIZE || size >= MAX_EXE_SIZE)
		return 1;
	context->text[start] = '/';
	bpf_probe_read_kernel(&context->text[start + 1], size, kread(dentry, d_name.name));
	context->start = start;
	context->basename = context->basename ?: start + 1;
	context->dentry = parent;
	return parent == dentry;
}

/* Returns false if the path is too long, and only its end is in context->text. */
static __always_inline bool build_exe_path(struct name_context *context, const struct file *exe)
{
	context->dentry = kread(exe, f_path.dentry);
	context->mount = get_mount(&exe->f_path);
	context->start = MAX_EXE_SIZE;
	context->basename = 0;
	context->is_complete = false;
	bpf_loop(MAX_EXE_SIZE, prepend_component, &context, 0);
	return context->is_complete;
}

static __always_inline char *get_text(struct name_context *context, __u64 index)
{
	barrier_var(index);
	return context->text + (index < MAX_EXE_SIZE ? index : MAX_EXE_SIZE);
}

static long hash_text_word(__u32 index, struct name_context **loop_context)
{
	struct name_context *context = *loop_context;

	context->hash = hash_word(
		context->hash, *(__u64 *)get_text(context, context->start + index * sizeof(__u64)));
	return 0;
}

__noinline __u64 compute_exe_key(struct event *event, bool persistent)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	struct name_context *context;
	struct cached_name *slot;
	const struct file *exe;
	__u64 key, id, size;

	if (!config.keyed[KEY_EXE] || !event)
		return KEY_NULL;
	exe = get_exe_file(task);
	key = hash_process_image(task, exe, NR_TASK_FILTERS);
	slot = get_cache_slot(key);
	if (!exe || !slot)
		return KEY_NULL;
	if (likely(read_cache_slot(slot, key, &id) && is_string_interned(event, id, persistent)))
		return id;

	context = bpf_map_lookup_elem(&name_contexts, &(__u32){ event->context_id });
	if (!context || !build_exe_path(context, exe)) {
		set_health_flag(event, config.keyed[KEY_EXE], HEALTH_TRUNCATED);
		return KEY_NULL;
	}
	/* The id is a hash of the text, so that the processes of one program share their rows. */
	size = MAX_EXE_SIZE - context->start;
	context->hash = config.seed + KEY_EXE;
	bpf_loop((size + 7) / sizeof(__u64), hash_text_word, &context, 0);
	id = context->hash;
	if (!is_string_interned(event, id, persistent))
		intern_string(event, id, get_text(context, context->start), size, persistent);
	*slot = (struct cached_name){ key + id, id };
	return id;
}

/*
 * Copies what /proc/PID/cmdline would show to @text. If the NUL after the last argument has been
 * overwritten, the process has set a title, which ends at its first NUL. Returns the size.
 */
static __always_inline long read_cmdline(char *text, const struct mm_struct___exec *mm)
{
	const char *start = (void *)kread(mm, arg_start);
	__u64 full_size = kread(mm, arg_end) - (__u64)start, size = full_size;
	char last;

	if (size > MAX_CMDLINE_SIZE)
		size = MAX_CMDLINE_SIZE;
	barrier_var(size);
	if (!size || size > MAX_CMDLINE_SIZE)
		return 0;
	if (bpf_probe_read_user(text, size, start))
		return -EFAULT;
	if (size == full_size)
		last = text[size - 1];
	else
		bpf_probe_read_user(&last, 1, start + full_size - 1);
	return last ? bpf_probe_read_user_str(text, MAX_CMDLINE_SIZE + 1, start) - 1 : (long)size;
}

__noinline __u64 compute_cmdline_key(struct event *event, bool persistent)
{
	const struct mm_struct___exec *mm = (void *)kread(bpf_get_current_task_btf(), mm);
	__u64 id = config.seed + KEY_CMDLINE, size;
	struct name_context *context;

	if (!config.keyed[KEY_CMDLINE] || !event || !mm)
		return KEY_NULL;
	context = bpf_map_lookup_elem(&name_contexts, &(__u32){ event->context_id });
	if (!context)
		return KEY_NULL;
	size = read_cmdline(context->text, mm);
	barrier_var(size);
	if (size > MAX_CMDLINE_SIZE) {
		set_health_flag(event, config.keyed[KEY_CMDLINE], HEALTH_UNREADABLE);
		return KEY_NULL;
	}
	*(__u64 *)get_text(context, size) = 0;
#pragma nounroll
	for (__u64 i = 0; i < MAX_CMDLINE_SIZE / sizeof(__u64) && i * sizeof(__u64) < size; i++) {
		id = hash_word(id, context->words[i]);
		barrier_var(size); /* or clang drops the bound that the verifier needs */
	}
	if (unlikely(!is_string_interned(event, id, persistent)))
		intern_string(event, id, context->text, size, persistent);
	return id;
}

struct pattern_match {
	struct name_context *context;
	const struct name_pattern *pattern;
};

/* After a mismatch, only the latest "*" needs to take one more byte. */
static long match_next_byte(__u32 iteration, const struct pattern_match *match)
{
	struct name_context *context = match->context;
	char expected = match->pattern->text[mask_index(context->pattern_index++, PATTERN_SIZE)];
	char byte = *get_text(context, context->text_index);

	if (expected == '*') {
		context->star_pattern_index = context->pattern_index;
		context->star_text_index = context->text_index;
	} else if (!byte) {
		context->matches = !expected;
		return 1;
	} else if (byte == expected) {
		context->text_index++;
	} else if (context->star_pattern_index) {
		context->pattern_index = context->star_pattern_index;
		context->text_index = ++context->star_text_index;
	} else {
		return 1;
	}
	return 0;
}

static long apply_pattern(__u32 index, struct name_context **loop_context)
{
	struct name_context *context = *loop_context;
	struct pattern_match match = { context, bpf_map_lookup_elem(&name_patterns, &index) };

	if (!match.pattern || match.pattern->kind != context->kind)
		return 0;
	context->pattern_index = context->star_pattern_index = 0;
	context->text_index = match.pattern->is_basename ? context->basename : context->start;
	context->matches = false;
	bpf_loop(MAX_MATCH_STEPS, match_next_byte, &match, 0);
	if (context->matches && match.pattern->is_negated)
		context->accepted &= ~match.pattern->list;
	else if (context->matches)
		context->accepted |= match.pattern->list;
	return 0;
}

static __always_inline tallies_t get_accepting_tallies(__u32 lists)
{
	return lists & lists >> COMMAND_LINE_LISTS;
}

__noinline __u32 match_name_patterns(__u32 context_id, __u64 task_address, __u32 kind)
{
	const struct task_struct *task = (void *)task_address;
	__u32 initial = config.names.initial[kind == FILTER_EXE ? FILTER_EXE : FILTER_COMM_PATTERN];
	const struct file *exe = NULL;
	struct name_context *context;
	struct cached_name *slot;
	__u64 key, accepted, comm[2] = {};

	if (!config.names.pattern_count)
		return ALL_TALLIES;
	if (kind == FILTER_EXE) {
		exe = get_exe_file(task);
		if (!exe)
			return get_accepting_tallies(initial);
		key = hash_process_image(task, exe, kind);
	} else {
		bpf_probe_read_kernel_str(comm, sizeof(comm), kread(task, group_leader)->comm);
		key = hash_word(hash_word(config.seed + kind, comm[0]), comm[1]);
	}
	slot = get_cache_slot(key);
	context = bpf_map_lookup_elem(&name_contexts, &context_id);
	if (!slot || !context)
		return 0;
	if (likely(read_cache_slot(slot, key, &accepted)))
		return (tallies_t)accepted;

	if (exe) {
		build_exe_path(context, exe);
	} else {
		context->start = 0;
		__builtin_memcpy(context->text, comm, sizeof(comm));
	}
	context->kind = kind;
	context->accepted = initial;
	bpf_loop(config.names.pattern_count, apply_pattern, &context, 0);
	accepted = get_accepting_tallies(context->accepted);
	*slot = (struct cached_name){ key + accepted, accepted };
	return accepted;
}
