// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A process's perf map is opened when BPF requests it. It is parsed, if it has changed, by each
 * drain that needs it, and once more when the process exits. The file is then closed, and the names
 * are kept for the rows that have not been drained yet.
 */
#include <poll.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "base/fd.h"
#include "sources/stack/perf_map_file.h"
#include "sources/stack/perf_maps.h"

#define MAX_WATCHED_PROCESSES 512 /* each takes two descriptors */
#define IDLE_NS		      (600 * NS_PER_SEC)

struct perf_map_table {
	struct loader *loader;
	GHashTable *processes; /* by id */
	size_t nr_watched;
	__u64 nr_drains;
};

struct jit_process {
	struct perf_map_table *table;
	struct perf_map_request request;
	int pidfd; /* -1 once it has exited */
	__u64 used_ns;

	struct perf_map_file file; /* a job takes it while it runs */
	bool has_job;
	__u64 submitted_ns;
	__u64 parsed_at; /* the count of drains when the last job to parse it was submitted */
	bool is_final;	 /* that job was submitted after the exit */

	struct perf_map map;
	size_t size;	       /* its share of MEMORY_BUDGET */
	__u64 registered_size; /* of the file when BPF was told of it; 0 before that */
};

struct perf_map_job {
	struct job job;
	struct jit_process *process;
	struct perf_map_request request;
	struct perf_map_file file;
	bool should_parse, is_parsed;
	struct perf_map map;
};

static void submit_job(struct jit_process *process, bool should_parse);

/* With an @fd of -1, BPF forgets the process. Returns the file's size. */
static __u32 register_file(const struct jit_process *process, int fd)
{
	const struct session *session = process->table->loader->session;

	return run_reader_program(bpf_program__fd(session->bpf->progs.set_perf_map_file),
				  process->request.process, fd);
}

static void run_perf_map_job(struct job *base)
{
	struct perf_map_job *job = (struct perf_map_job *)base;

	open_perf_map_file(&job->file, &job->request);
	job->is_parsed =
		job->should_parse && parse_changed_perf_map(&job->map, &job->file, base->loader);
}

static void replace_map(struct jit_process *process, struct perf_map *map)
{
	struct loader *loader = process->table->loader;
	size_t size = map->nr_entries * sizeof(*map->entries) + map->names_size;

	loader->used_bytes -= process->size;
	free_perf_map(&process->map);
	process->size = reserve_memory(&loader->used_bytes, size, MEMORY_BUDGET) ? size : 0;
	if (process->size)
		SWAP(process->map, *map);
}

static void finish_perf_map_job(struct job *base)
{
	struct perf_map_job *job = (struct perf_map_job *)base;
	struct jit_process *process = job->process;

	process->has_job = false;
	if (job->file.fd >= 0 && !process->registered_size)
		process->registered_size = register_file(process, job->file.fd) ?: 1;
	if (job->is_parsed)
		replace_map(process, &job->map);
	if (process->is_final)
		return;
	SWAP(process->file, job->file);
	if (process->pidfd < 0)
		submit_job(process, true);
}

static void free_perf_map_job(struct job *base)
{
	struct perf_map_job *job = (struct perf_map_job *)base;

	close_perf_map_file(&job->file);
	free_perf_map(&job->map);
	free(job);
}

static void submit_job(struct jit_process *process, bool should_parse)
{
	struct perf_map_job *job = g_new(struct perf_map_job, 1);

	*job = (struct perf_map_job){
		.job = { .run = run_perf_map_job,
			 .finish = finish_perf_map_job,
			 .free = free_perf_map_job },
		.process = process,
		.request = process->request,
		.file = { .directory = -1, .fd = -1 },
		.should_parse = should_parse,
	};
	SWAP(process->file, job->file);
	process->has_job = true;
	process->submitted_ns = get_monotonic_ns();
	process->is_final = process->pidfd < 0;
	if (should_parse)
		process->parsed_at = process->table->nr_drains;
	loader_submit(process->table->loader, &job->job);
}

static void stop_watching(struct jit_process *process)
{
	if (process->pidfd < 0)
		return;
	loop_unwatch(process->table->loader->session->loop, process->pidfd);
	close(process->pidfd);
	process->pidfd = -1;
	process->table->nr_watched--;
}

static int handle_exit(void *context)
{
	struct jit_process *process = context;

	stop_watching(process);
	if (!process->has_job)
		submit_job(process, true);
	return 0;
}

static void free_process(void *pointer)
{
	struct jit_process *process = pointer;

	stop_watching(process);
	close_perf_map_file(&process->file);
	process->table->loader->used_bytes -= process->size;
	free_perf_map(&process->map);
	free(process);
}

/* A process that cannot be watched is treated as exited, and so is requested again later. */
void perf_map_table_handle_request(struct perf_map_table *table,
				   const struct perf_map_request *request)
{
	struct jit_process *process = g_hash_table_lookup(table->processes, &request->process);

	if (process) {
		if (process->file.fd >= 0)
			register_file(process, process->file.fd);
		return;
	}
	process = g_new(struct jit_process, 1);
	*process = (struct jit_process){
		.table = table,
		.request = *request,
		.pidfd = table->nr_watched < MAX_WATCHED_PROCESSES ?
				 pidfd_open((pid_t)request->pid, 0) :
				 -1,
		.used_ns = get_monotonic_ns(),
		.file = { .directory = -1, .fd = -1 },
	};
	g_hash_table_insert(table->processes, &process->request.process, process);
	if (process->pidfd >= 0) {
		table->nr_watched++;
		loop_watch(table->loader->session->loop, process->pidfd, POLLIN, handle_exit,
			   process);
	}
	submit_job(process, process->pidfd < 0);
}

static gboolean expire_process(void *key, void *value, void *context)
{
	const struct perf_map_table *table = context;
	const struct jit_process *process = value;
	bool has_expired = process->is_final ? table->nr_drains > process->parsed_at + 2 :
					       table->loader->drain_ns - process->used_ns > IDLE_NS;

	if (process->has_job || !has_expired)
		return false;
	register_file(process, -1);
	return true;
}

void perf_map_table_begin_drain(struct perf_map_table *table)
{
	table->nr_drains++;
	g_hash_table_foreach_remove(table->processes, expire_process, table);
}

static void wait_for_current_map(struct jit_process *process)
{
	do {
		if (process->has_job)
			continue;
		if (process->is_final || process->parsed_at == process->table->nr_drains)
			return;
		submit_job(process, true);
	} while (loader_wait(process->table->loader, process->submitted_ns));
}

const char *find_generated_name(struct perf_map_table *table, __u64 id, __u64 address,
				__u64 map_size)
{
	struct jit_process *process = g_hash_table_lookup(table->processes, &id);

	if (!process)
		return NULL;
	process->used_ns = table->loader->drain_ns;
	wait_for_current_map(process);
	/* An older copy may lack the line that gave the address to another function. */
	if (process->has_job)
		return NULL;
	return find_perf_map_name(&process->map, address, map_size ?: process->registered_size,
				  !map_size);
}

struct perf_map_table *perf_map_table_new(struct loader *loader)
{
	struct perf_map_table *table = g_new0(struct perf_map_table, 1);

	table->loader = loader;
	table->processes = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_process);
	return table;
}

void perf_map_table_free(struct perf_map_table *table)
{
	g_hash_table_unref(table->processes);
	free(table);
}
