// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A module is requested by BPF, loaded by a job, and evicted once no stack has named it for a
 * while. BPF requests an evicted module again when it next unwinds through it.
 */
#include <signal.h>

#include <bpf/bpf.h>

#include "base/fd.h"
#include "sources/stack/modules.h"

#define MAX_EVICTIONS 64 /* in one drain, since on some kernels each waits for RCU */

#define IDLE_NS		(600 * NS_PER_SEC)
#define IDLE_IF_FULL_NS (10 * NS_PER_SEC)
#define RETRY_NS	NS_PER_SEC

struct module_table {
	struct loader *loader;
	GHashTable *modules; /* by id */
	__u64 nr_drains;
	int demangler; /* a channel to a parser, or -1 */
};

struct module_job {
	struct job job;
	struct module_table *table;
	struct module_request request;
	struct parsed_module contents;
	size_t size;
};

static void free_module(void *pointer)
{
	struct module *module = pointer;

	free_parsed_module(&module->contents);
	g_hash_table_unref(module->demangled_names);
	g_hash_table_unref(module->source_frames);
	free(module->path);
	free(module);
}

static void set_request_state(const struct module_table *table, const struct module *module,
			      enum request_state state)
{
	const struct session *session = table->loader->session;

	run_reader_program(bpf_program__fd(session->bpf->progs.set_request_state), module->id,
			   state);
}

static void mark_evicted(const struct module_table *table, struct module *module)
{
	set_request_state(table, module, REQUEST_NONE);
	module->state = MODULE_EVICTED;
	module->evicted_at = table->nr_drains;
}

static void run_module_job(struct job *base)
{
	struct module_job *job = (struct module_job *)base;

	job->size = load_module(&job->contents, base->loader, &job->request);
}

static void finish_module_job(struct job *base)
{
	struct module_job *job = (struct module_job *)base;
	struct module *module = g_hash_table_lookup(job->table->modules, &job->request.module);
	pid_t requester = (pid_t)job->request.tid;

	module->used_ns = get_monotonic_ns();
	if (job->size) {
		SWAP(module->contents, job->contents);
		module->size = job->size;
		module->state = MODULE_LOADED;
	} else if (requester > 0 && kill(requester, 0) && errno == ESRCH) {
		/* The next process that uses it may live long enough. */
		mark_evicted(job->table, module);
	} else {
		/* BPF takes no more snapshots for it. */
		set_request_state(job->table, module, REQUEST_FAILED);
		module->state = MODULE_FAILED;
	}
}

static void free_module_job(struct job *base)
{
	struct module_job *job = (struct module_job *)base;

	free_parsed_module(&job->contents);
	free(job);
}

void module_table_handle_request(struct module_table *table, const struct module_request *request)
{
	struct module_job *job = g_new(struct module_job, 1);
	struct module *module = g_new(struct module, 1);

	*module = (struct module){
		.id = request->module,
		.path = request->path_size ? build_request_path(request, false) :
					     g_strdup("[vdso]"),
		.state = MODULE_LOADING,
		.used_ns = get_monotonic_ns(),
		.contents.source_channel = -1,
		.demangled_names = g_hash_table_new_full(NULL, NULL, NULL, free),
		.source_frames =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref),
	};
	/* BPF repeats a request only for a module that has been evicted. */
	g_hash_table_replace(table->modules, &module->id, module);
	*job = (struct module_job){
		.job = { .run = run_module_job,
			 .finish = finish_module_job,
			 .free = free_module_job },
		.table = table,
		.request = *request,
		.contents.source_channel = -1,
	};
	loader_submit(table->loader, &job->job);
}

struct module *get_module(struct module_table *table, __u64 id)
{
	struct module *module;

	while ((module = g_hash_table_lookup(table->modules, &id)) &&
	       module->state == MODULE_LOADING && loader_wait(table->loader, module->used_ns))
		continue;
	if (module && module->state == MODULE_LOADED)
		module->used_ns = table->loader->drain_ns;
	return module;
}

const char *get_function_name(struct module_table *table, struct module *module, __u64 offset)
{
	const char *symbol = find_symbol_name(&module->contents.symbols, offset);
	char *demangled;

	if (!symbol || !(g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R")))
		return symbol;
	demangled = g_hash_table_lookup(module->demangled_names, symbol);
	/* Past the deadline, a failed demangler is not restarted. */
	if (!demangled && (table->demangler >= 0 || !loader_is_past_deadline(table->loader))) {
		demangled = query_demangler(&table->loader->parser, &table->demangler, symbol) ?:
				    g_strdup(symbol);
		g_hash_table_insert(module->demangled_names, (char *)symbol, demangled);
	}
	return demangled ?: symbol;
}

GBytes *get_source_frames(struct module_table *table, struct module *module, __u64 offset)
{
	void *key = GSIZE_TO_POINTER(offset);
	GBytes *frames = g_hash_table_lookup(module->source_frames, key);

	if (frames || module->contents.source_channel < 0 || loader_is_past_deadline(table->loader))
		return frames;
	frames = query_source(&module->contents.source_channel,
			      file_offset_to_address(&module->contents.layout, offset));
	if (frames)
		g_hash_table_insert(module->source_frames, key, frames);
	return frames;
}

static bool should_evict(const struct module_table *table, const struct module *module)
{
	bool is_full = table->loader->used_bytes > MEMORY_BUDGET / 4 * 3 ||
		       table->loader->source_bytes > SOURCE_BUDGET / 4 * 3 ||
		       g_hash_table_size(table->modules) > MAX_MODULES / 4 * 3;
	__u64 idle_ns = table->loader->drain_ns - module->used_ns;

	if (module->state == MODULE_FAILED)
		return idle_ns > RETRY_NS;
	return module->state == MODULE_LOADED && idle_ns > (is_full ? IDLE_IF_FULL_NS : IDLE_NS);
}

/* Requests are deleted before tables, so that any stack that misses a table requests it. */
void module_table_evict(struct module_table *table)
{
	struct loader *loader = table->loader;
	__u64 evicted[MAX_EVICTIONS];
	GHashTableIter iterator;
	struct module *module;
	__u32 nr_evicted = 0;

	table->nr_drains++;
	g_hash_table_iter_init(&iterator, table->modules);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&module)) {
		if (module->state == MODULE_EVICTED && table->nr_drains > module->evicted_at + 2) {
			g_hash_table_iter_remove(&iterator);
		} else if (nr_evicted < MAX_EVICTIONS && should_evict(table, module)) {
			if (module->state == MODULE_LOADED)
				evicted[nr_evicted++] = module->id;
			mark_evicted(table, module);
			loader->used_bytes -= module->size;
			loader->source_bytes -= module->contents.source_size;
		}
	}
	if (!nr_evicted)
		return;
	bpf_map_delete_batch(loader->rule_tables, evicted, &nr_evicted, NULL);
	loader->session->state->stack.epoch++;
}

struct module_table *module_table_new(struct loader *loader)
{
	struct module_table *table = g_new0(struct module_table, 1);

	table->loader = loader;
	table->demangler = -1;
	table->modules = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_module);
	return table;
}

void module_table_free(struct module_table *table)
{
	g_hash_table_unref(table->modules);
	close_fd(&table->demangler);
	free(table);
}
