// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The fork server and its parsers. parser.h has the design. */
#include <signal.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <seccomp.h>

#include "base/fd.h"
#include "unwind/parser_protocol.h"

#define MAX_PARSER_MEMORY (4ULL << 30)

static const int allowed_syscalls[] = {
	SCMP_SYS(read),	      SCMP_SYS(pread64),    SCMP_SYS(fstat),
	SCMP_SYS(newfstatat), SCMP_SYS(fcntl),	    SCMP_SYS(close),
	SCMP_SYS(recvfrom),   SCMP_SYS(recvmsg),    SCMP_SYS(sendto),
	SCMP_SYS(brk),	      SCMP_SYS(mmap),	    SCMP_SYS(mremap),
	SCMP_SYS(munmap),     SCMP_SYS(mprotect),   SCMP_SYS(madvise),
	SCMP_SYS(futex),      SCMP_SYS(alarm),	    SCMP_SYS(setitimer),
	SCMP_SYS(exit),	      SCMP_SYS(exit_group), SCMP_SYS(restart_syscall),
};

/* Root owns most files even without capabilities, so a parser may not open any. */
static scmp_filter_ctx build_seccomp_filter(void)
{
	scmp_filter_ctx filter = check_allocation(seccomp_init(SCMP_ACT_ERRNO(EPERM)));

	for (size_t i = 0; i < ARRAY_SIZE(allowed_syscalls); i++)
		seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed_syscalls[i], 0);
	return filter;
}

static int request_debug_file(void *context, const struct debug_link *link, __u32 index)
{
	const struct debug_file_request request = { *link, index };
	int channel = *(int *)context, fd;

	return send_bytes(channel, &request, sizeof(request)) && receive_fd(channel, &fd) ? fd : -1;
}

static bool send_module(int channel, const struct elf_file *file, const struct elf_file *debug,
			size_t source_size)
{
	const struct debug_file_request end = { .index = NO_MORE_DEBUG_FILES };
	struct symbol_table symbols;
	struct rule_table table;
	bool is_sent;

	read_symbols(&symbols, file, debug);
	build_rule_table(&table, file, &symbols);
	is_sent = send_bytes(channel, &end, sizeof(end)) &&
		  send_bytes(channel, &file->layout, sizeof(file->layout)) &&
		  send_bytes(channel, &source_size, sizeof(source_size)) &&
		  send_array(channel, symbols.all, symbols.count, sizeof(*symbols.all)) &&
		  send_array(channel, symbols.names, symbols.names_size, 1) &&
		  send_array(channel, table.entries, table.nr_entries, sizeof(*table.entries));
	free_symbols(&symbols);
	free(table.entries);
	return is_sent;
}

static void serve_source_queries(int channel, const struct source_reader *source)
{
	__u64 address;

	for (alarm(0); receive_bytes(channel, &address, sizeof(address)); alarm(0)) {
		g_autoptr(GString) frames = g_string_new(NULL);

		alarm(QUERY_TIMEOUT_SECONDS);
		find_source_frames(source, address, frames);
		send_array(channel, frames->str, frames->len, 1);
	}
}

static void serve_module(int channel, bool with_source)
{
	const struct debug_file_opener opener = { request_debug_file, &channel };
	struct source_reader source = {};
	struct elf_file file, debug;
	int fd;

	if (!receive_fd(channel, &fd))
		return;
	open_elf_file(&file, fd);
	open_debug_file(&debug, &file, &opener);
	if (with_source)
		open_source_reader(&source, &file, &debug, &opener);
	if (!send_module(channel, &file, &debug, source.size) || !source.size)
		return;
	/* The DWARF is in memory, and an open file would keep its filesystem busy. */
	detach_elf_file(&file);
	detach_elf_file(&debug);
	serve_source_queries(channel, &source);
}

static void serve_perf_map(int channel)
{
	struct perf_map map;
	int fd;

	if (!receive_fd(channel, &fd))
		return;
	read_perf_map(&map, fd);
	send_array(channel, map.entries, map.nr_entries, sizeof(*map.entries));
	send_array(channel, map.names, map.names_size, 1);
}

static void serve_demangler(int channel)
{
	size_t length;

	for (;;) {
		g_autofree char *symbol = NULL, *demangled = NULL;

		alarm(0);
		symbol = receive_array(channel, &length, MAX_SYMBOL_NAME, 1);
		if (!symbol)
			return;
		alarm(QUERY_TIMEOUT_SECONDS);
		demangled = demangle_symbol(symbol);
		send_array(channel, demangled, strlen(demangled), 1);
	}
}

static bool confine_parser(scmp_filter_ctx filter)
{
	const struct rlimit memory = { MAX_PARSER_MEMORY, MAX_PARSER_MEMORY }, no_core = {};

	close(STDIN_FILENO);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setrlimit(RLIMIT_CORE, &no_core);
	/* AddressSanitizer reserves terabytes. A lower hard limit just stays. */
	if (!__has_feature(address_sanitizer))
		setrlimit(RLIMIT_AS, &memory);
	alarm(PARSE_TIMEOUT_SECONDS);
	return !seccomp_load(filter);
}

static void run_parser(int channel, scmp_filter_ctx filter)
{
	enum parser_task task;

	if (!confine_parser(filter) || !receive_bytes(channel, &task, sizeof(task)))
		return;
	if (task == TASK_DEMANGLE)
		serve_demangler(channel);
	else if (task == TASK_PERF_MAP)
		serve_perf_map(channel);
	else
		serve_module(channel, task == TASK_MODULE_WITH_SOURCE);
}

static int drop_all_capabilities(void)
{
	cap_t none = check_allocation(cap_init());
	int error = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || cap_set_proc(none) ? -errno : 0;

	cap_free(none);
	return error;
}

int run_parser_server(void)
{
	scmp_filter_ctx filter = build_seccomp_filter();
	int error = drop_all_capabilities(), channel;

	prctl(PR_SET_NAME, PARSER_NAME);
	signal(SIGCHLD, SIG_IGN);
	/* A service manager signals every process of a unit, and the last summary needs these. */
	signal(SIGTERM, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	send_bytes(STDIN_FILENO, &error, sizeof(error));
	while (!error && receive_fd(STDIN_FILENO, &channel)) {
		if (channel >= 0 && !fork()) {
			run_parser(channel, filter);
			_exit(EXIT_SUCCESS);
		}
		close_fd(&channel);
	}
	seccomp_release(filter);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
