// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The reader's side of the parsers. It trusts nothing that they send. parser.h has the design. */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "unwind/parser_protocol.h"

/* A module's own debug file, and the one that dwz shares between modules. */
#define MAX_DEBUG_REQUESTS (2 * NR_DEBUG_CANDIDATES)

static int spawn_server(pid_t *pid, int channel)
{
	char *argv[] = { PARSER_NAME, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none, all;
	int error;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, channel, STDIN_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
						      POSIX_SPAWN_SETSIGDEF);
	error = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, argv, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return -error;
}

int ensure_parser_server(struct parser_server *server)
{
	int channels[2], error;

	if (server->pid && !waitpid(server->pid, NULL, WNOHANG))
		return 0;
	server->pid = 0;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channels))
		return -errno;
	set_channel_timeout(channels[0], PARSE_TIMEOUT_SECONDS);
	error = spawn_server(&server->pid, channels[1]);
	close(channels[1]);
	if (!error && !receive_bytes(channels[0], &error, sizeof(error)))
		error = -ECHILD;
	if (server->channel < 0) {
		server->channel = channels[0];
	} else {
		dup3(channels[0], server->channel, O_CLOEXEC);
		close(channels[0]);
	}
	return error;
}

void stop_parser_server(struct parser_server *server)
{
	if (server->pid && !kill(server->pid, SIGKILL))
		waitpid(server->pid, NULL, 0);
	server->pid = 0;
}

/* Returns a channel to a new parser, or -1. */
static int start_parser(const struct parser_server *server, enum parser_task task)
{
	int channels[2];
	bool is_started;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channels))
		return -1;
	set_channel_timeout(channels[0], PARSE_TIMEOUT_SECONDS);
	is_started = send_fd(server->channel, channels[1]);
	close(channels[1]);
	if (is_started && send_bytes(channels[0], &task, sizeof(task)))
		return channels[0];
	close(channels[0]);
	return -1;
}

static void close_channel(int *channel)
{
	close_fd(channel);
	*channel = -1;
}

static bool serve_debug_files(int channel, const struct debug_file_opener *opener)
{
	struct debug_file_request request;

	for (int i = 0;
	     i <= MAX_DEBUG_REQUESTS && receive_bytes(channel, &request, sizeof(request)); i++) {
		__autoclose int fd = -1;

		if (request.index == NO_MORE_DEBUG_FILES)
			return true;
		fd = opener->open(opener->context, &request.link, request.index);
		if (!send_fd(channel, fd))
			break;
	}
	return false;
}

static bool receive_symbols(int channel, struct symbol_table *symbols)
{
	symbols->all = receive_array(channel, &symbols->count, MAX_SYMBOLS, sizeof(*symbols->all));
	symbols->names = receive_array(channel, &symbols->names_size, MAX_SECTION_SIZE, 1);
	for (size_t i = 0; i < symbols->count; i++)
		if (symbols->all[i].name >= symbols->names_size)
			return false;
	return symbols->all && symbols->names;
}

/* BPF checks each index that it takes from a table. */
static bool receive_module(int channel, struct parsed_module *module)
{
	struct rule_table *table = &module->table;

	if (!receive_bytes(channel, &module->layout, sizeof(module->layout)) ||
	    module->layout.nr_segments > MAX_SEGMENTS ||
	    !receive_bytes(channel, &module->source_size, sizeof(module->source_size)) ||
	    module->source_size > MAX_SOURCE_SIZE || !receive_symbols(channel, &module->symbols))
		return false;
	table->entries = receive_array(channel, &table->nr_entries, MAX_TABLE_ENTRIES,
				       sizeof(*table->entries));
	return table->nr_entries;
}

bool parse_module(const struct parser_server *server, struct parsed_module *module, int fd,
		  const struct debug_file_opener *opener, bool with_source)
{
	int channel = start_parser(server, with_source ? TASK_MODULE_WITH_SOURCE : TASK_MODULE);

	*module = (struct parsed_module){ .source_channel = channel };
	if (!send_fd(channel, fd) || !serve_debug_files(channel, opener) ||
	    !receive_module(channel, module))
		return false;
	if (with_source && module->source_size)
		set_channel_timeout(channel, QUERY_TIMEOUT_SECONDS);
	else
		close_channel(&module->source_channel);
	return true;
}

void free_parsed_module(struct parsed_module *module)
{
	free_symbols(&module->symbols);
	free(module->table.entries);
	close_fd(&module->source_channel);
	*module = (struct parsed_module){ .source_channel = -1 };
}

bool parse_perf_map(const struct parser_server *server, struct perf_map *map, int fd)
{
	__autoclose int channel = start_parser(server, TASK_PERF_MAP);

	*map = (struct perf_map){};
	if (!send_fd(channel, fd))
		return false;
	map->entries = receive_array(channel, &map->nr_entries, MAX_PERF_MAP_ENTRIES,
				     sizeof(*map->entries));
	map->names = receive_array(channel, &map->names_size, MAX_PERF_MAP_SIZE, 1);
	for (size_t i = 0; i < map->nr_entries; i++)
		if (map->entries[i].name >= map->names_size)
			return false;
	return map->entries && map->names;
}

GBytes *query_source(int *channel, __u64 address)
{
	char *frames = NULL;
	size_t size;

	if (send_bytes(*channel, &address, sizeof(address)))
		frames = receive_array(*channel, &size, MAX_SOURCE_FRAMES_SIZE, 1);
	if (frames)
		return g_bytes_new_take(frames, size);
	close_channel(channel);
	return NULL;
}

char *query_demangler(const struct parser_server *server, int *channel, const char *symbol)
{
	char *demangled = NULL;
	size_t length;

	if (*channel < 0) {
		*channel = start_parser(server, TASK_DEMANGLE);
		set_channel_timeout(*channel, QUERY_TIMEOUT_SECONDS);
	}
	if (send_array(*channel, symbol, strnlen(symbol, MAX_SYMBOL_NAME), 1))
		demangled = receive_array(*channel, &length, MAX_SYMBOL_NAME, 1);
	if (!demangled)
		close_channel(channel);
	return demangled;
}
