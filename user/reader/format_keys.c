// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The formatters of the keys that need no component. */
#include <string.h>

#include <asm/fcntl.h>
#include <sys/epoll.h>

#include "base/text.h"
#include "reader/key_format.h"

struct key_value format_number_key(void *state, const struct raw_key *raw, GString *buffer)
{
	return make_number_value((__s64)raw->words[0]);
}

struct key_value format_interned_key(void *state, const struct raw_key *raw, GString *buffer)
{
	return make_name_value(buffer, raw->string->bytes, raw->string->size);
}

static struct key_value format_syscall_key(void *state, const struct raw_key *raw, GString *buffer)
{
	__u32 syscall_index = raw->words[0] % BIT(UNKNOWN_NUMBER_SHIFT);
	const char *name = probe_points[get_syscall_point(syscall_index)].name;
	int number = (int)(raw->words[0] >> UNKNOWN_NUMBER_SHIFT);
	const char *x32_name = get_x32_name(number);

	if (name)
		return make_string_value(name);
	if (x32_name)
		return make_formatted_value(buffer, "x32_%s", x32_name);
	if (syscall_index == UNKNOWN_SYSCALL_INDEX)
		return make_formatted_value(buffer, "syscall_%d", number);
	return make_formatted_value(buffer, "syscall_%u", syscall_index % SYSCALLS_PER_ABI);
}

static struct key_value format_errno_key(void *state, const struct raw_key *raw, GString *buffer)
{
	const char *name = get_errno_name(raw->words[0]);

	if (name)
		return make_string_value(name);
	return make_formatted_value(buffer, "errno_%llu", raw->words[0]);
}

static struct key_value format_comm_key(void *state, const struct raw_key *raw, GString *buffer)
{
	const char *name = (const char *)raw->words;

	return make_name_value(buffer, name, strnlen(name, TASK_NAME_SIZE));
}

static struct key_value format_cgroup_key(void *state, const struct raw_key *raw, GString *buffer)
{
	const char *path = raw->string->bytes;
	int level = 0;
	size_t size = 0;

	while (size < raw->string->size &&
	       (path[size] != '/' || level++ != raw->tally->cgroup_depth))
		size++;
	return make_name_value(buffer, path, size ?: 1);
}

/* NULs separate the arguments, and pad a title. */
static struct key_value format_cmdline_key(void *state, const struct raw_key *raw, GString *buffer)
{
	size_t size = MIN(raw->string->size, MAX_CMDLINE_SIZE);
	char text[MAX_CMDLINE_SIZE];

	while (size && !raw->string->bytes[size - 1])
		size--;
	for (size_t i = 0; i < size; i++)
		text[i] = raw->string->bytes[i] ?: (char)' ';
	return make_name_value(buffer, text, size);
}

static struct key_value format_event_key(void *state, const struct raw_key *raw, GString *buffer)
{
#define X(id, name) name,
	static const char *const names[] = { FILE_EVENTS(X) };
#undef X

	return make_string_value(names[raw->words[0]]);
}

static struct key_value format_fd_key(void *state, const struct raw_key *raw, GString *buffer)
{
	return make_number_value((int)raw->words[0]);
}

/* Newer than the kernel headers of Debian 12. */
#define LINUX_O_EMPTYPATH     BIT(26)
#define LINUX_OPENAT2_REGULAR BIT(32)

static struct key_value format_flags_key(void *state, const struct raw_key *raw, GString *buffer)
{
	static const char *const modes[] = { "O_RDONLY", "O_WRONLY", "O_RDWR", "O_ACCMODE" };
	/* O_SYNC includes O_DSYNC, and O_TMPFILE O_DIRECTORY, so they come first. */
#define X(flag)             \
	{                   \
		flag, #flag \
	}
	static const struct flag_name names[] = {
		X(O_CREAT),
		X(O_EXCL),
		X(O_NOCTTY),
		X(O_TRUNC),
		X(O_APPEND),
		X(O_NONBLOCK),
		X(O_SYNC),
		X(O_DSYNC),
		{ FASYNC, "O_ASYNC" },
		X(O_DIRECT),
		X(O_LARGEFILE),
		X(O_TMPFILE),
		X(O_DIRECTORY),
		X(O_NOFOLLOW),
		X(O_NOATIME),
		X(O_CLOEXEC),
		X(O_PATH),
		{ LINUX_O_EMPTYPATH, "O_EMPTYPATH" },
		{ LINUX_OPENAT2_REGULAR, "OPENAT2_REGULAR" },
		{ 0 },
	};
#undef X
	__u64 flags = raw->words[0] & ~(__u64)O_ACCMODE;

	g_string_append(buffer, modes[raw->words[0] & O_ACCMODE]);
	if (flags) {
		g_string_append(buffer, "|");
		append_flag_names(buffer, flags, names);
	}
	return make_string_value(buffer->str);
}

static struct key_value format_epoll_op_key(void *state, const struct raw_key *raw, GString *buffer)
{
	static const char *const names[] = {
		[EPOLL_CTL_ADD] = "ADD",
		[EPOLL_CTL_DEL] = "DEL",
		[EPOLL_CTL_MOD] = "MOD",
	};
	__u64 op = raw->words[0];

	if (op >= ARRAY_SIZE(names) || !names[op])
		return make_formatted_value(buffer, "%d", (int)op);
	return make_string_value(names[op]);
}

static struct key_value format_epoll_events_key(void *state, const struct raw_key *raw,
						GString *buffer)
{
#define X(flag)                            \
	{                                  \
		(__u32) EPOLL##flag, #flag \
	}
	static const struct flag_name names[] = {
		X(IN),	   X(PRI),     X(OUT),	  X(ERR), X(HUP),   X(RDNORM),
		X(RDBAND), X(WRNORM),  X(WRBAND), X(MSG), X(RDHUP), X(EXCLUSIVE),
		X(WAKEUP), X(ONESHOT), X(ET),	  { 0 },
	};
#undef X

	append_flag_names(buffer, raw->words[0], names);
	return make_string_value(buffer->str);
}

static struct key_value format_op_key(void *state, const struct raw_key *raw, GString *buffer)
{
	__u64 op = raw->words[0];

	if (raw->tally->source == SOURCE_BLOCK)
		return make_string_value(probe_points[FIRST_BLOCK_POINT + op].name);
	if (raw->tally->source == SOURCE_FAULT)
		return make_string_value(probe_points[FIRST_FAULT_POINT + op].name);
	if (FIRST_URING_POINT + op < POINT_OTHER_URING)
		return make_string_value(probe_points[FIRST_URING_POINT + op].name);
	return make_formatted_value(buffer, "opcode_%llu", op);
}

void register_builtin_formatters(struct key_formatter formatters[NR_KEYS])
{
	formatters[KEY_SYSCALL].format = format_syscall_key;
	formatters[KEY_ERRNO].format = format_errno_key;
	formatters[KEY_PID].format = format_number_key;
	formatters[KEY_TID].format = format_number_key;
	formatters[KEY_UID].format = format_number_key;
	formatters[KEY_COMM].format = format_comm_key;
	formatters[KEY_PARENT].format = format_comm_key;
	formatters[KEY_THREAD].format = format_comm_key;
	formatters[KEY_CGROUP].format = format_cgroup_key;
	formatters[KEY_EXE].format = format_interned_key;
	formatters[KEY_CMDLINE].format = format_cmdline_key;
	formatters[KEY_EXT].format = format_interned_key;
	formatters[KEY_PREFIX].format = format_interned_key;
	formatters[KEY_EVENT].format = format_event_key;
	formatters[KEY_FD].format = format_fd_key;
	formatters[KEY_FLAGS].format = format_flags_key;
	formatters[KEY_EPOLL_OP].format = format_epoll_op_key;
	formatters[KEY_EPOLL_FD].format = format_fd_key;
	formatters[KEY_EPOLL_EVENTS].format = format_epoll_events_key;
	formatters[KEY_OP].format = format_op_key;
}
