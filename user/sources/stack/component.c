// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The reader's side of the stack keys: their programs, maps and formatters. See include/unwind.h.
 */
#include <string.h>

#include <linux/capability.h>

#include "base/error.h"
#include "sources/components.h"
#include "sources/stack/symbolize.h"
#include "unwind/python_module.h"

static const char *const status_texts[] = {
#define X(id, text) [STACK_##id] = (text),
	STACK_STATUSES(X)
#undef X
};

struct stack_source {
	struct session *session;
	struct symbolizer symbolizer;
	/* A busy stack has a row on each CPU, and is symbolized once per drain. */
	GHashTable *cache; /* of struct symbolized_stack, by .key */
};

struct symbolized_stack {
	__u64 key; /* its id, inverted if it has source lines */
	enum stack_status status;
	GString *frames;
};

static void free_symbolized_stack(void *pointer)
{
	struct symbolized_stack *stack = pointer;

	g_string_free(stack->frames, true);
	free(stack);
}

static struct key_value get_stack_value(struct stack_source *source, const struct raw_key *raw,
					symbolize_fn *symbolize)
{
	__u64 key = raw->tally->with_source ? ~raw->string->id : raw->string->id;
	struct symbolized_stack *stack = g_hash_table_lookup(source->cache, &key);

	if (!stack) {
		stack = g_new(struct symbolized_stack, 1);
		stack->key = key;
		stack->frames = g_string_new(NULL);
		stack->status = symbolize(&source->symbolizer, stack->frames, raw->string);
		g_hash_table_insert(source->cache, &stack->key, stack);
	}
	*raw->truncated |= stack->status == STACK_TRUNCATED;
	return make_stack_value(status_texts[stack->status], stack->frames);
}

static struct key_value format_stack_key(void *state, const struct raw_key *raw, GString *buffer)
{
	return get_stack_value(state, raw,
			       raw->tally->with_source ? symbolize_user_stack_with_source :
							 symbolize_user_stack);
}

static struct key_value format_kstack_key(void *state, const struct raw_key *raw, GString *buffer)
{
	return get_stack_value(state, raw, symbolize_kernel_stack);
}

/* Whether a tally with the stack key selects a call that destroys its stack. */
static bool needs_entry(const struct session *session)
{
	struct selection selection = {};

	for (enum probe_point point = 0; point < POINT_OTHER_SYSCALL; point++)
		if (get_syscall_flags(&probe_points[point].traits) & SYSCALL_LOSES_STACK)
			select_probe_point(&selection, session->plan, point);
	return selection.any & session->config->keyed[KEY_STACK];
}

static void configure_user_stacks(struct session *session)
{
	const struct systally_bpf *bpf = session->bpf;

	/* The first thread's stack is at the top of the address space. */
	session->config->stack.address_mask = ~0ULL >> __builtin_clzll((__u64)&session);
	strcpy(session->config->stack.perf_map_format, PERF_MAP_FORMAT);
	init_python_config(&session->config->stack.python);
	session->needs_entry_hook |= needs_entry(session);
	/* To open the files of other users' processes, and deleted files. */
	session->keep_caps |=
		BIT(CAP_SYS_PTRACE) | BIT(CAP_DAC_READ_SEARCH) | BIT(CAP_CHECKPOINT_RESTORE);

	enable_map(bpf->maps.prog_run_buffer);
	enable_map(bpf->maps.unwind_states);
	enable_map(bpf->maps.rule_cache);
	enable_map(bpf->maps.rule_tables);
	enable_map(bpf->maps.module_requests);
	enable_map(bpf->maps.request_ring);
	enable_map(bpf->maps.python_states);
	enable_map(bpf->maps.python_processes);
	enable_map(bpf->maps.python_thread_cache);
	enable_map(bpf->maps.perf_map_files);
	enable_program(bpf->progs.set_perf_map_file);
	enable_program(bpf->progs.check_module_identity);
	enable_program(bpf->progs.set_request_state);
	enable_program(bpf->progs.unwind_snapshot);
}

static int stack_configure(void *state)
{
	struct session *session = ((struct stack_source *)state)->session;
	const struct systally_bpf *bpf = session->bpf;

	if (session->config->keyed[KEY_STACK])
		configure_user_stacks(session);
	if (session->config->keyed[KEY_KSTACK]) {
		strcpy(session->config->stack.symbol_format, "%pB");
		enable_map(bpf->maps.prog_run_buffer);
		enable_map(bpf->maps.kernel_stacks);
		enable_program(bpf->progs.symbolize_kernel_address);
	}
	return 0;
}

static void handle_request(void *context, const union stack_request *request)
{
	struct symbolizer *symbolizer = context;

	if (request->kind == REQUEST_MODULE)
		module_table_handle_request(symbolizer->modules, &request->module);
	else
		perf_map_table_handle_request(symbolizer->perf_maps, &request->perf_map);
}

static int stack_start(void *state)
{
	struct stack_source *source = state;
	const struct session *session = source->session;
	struct symbolizer *symbolizer = &source->symbolizer;

	symbolizer->run_buffer = mmap_array(session->bpf->maps.prog_run_buffer);
	if (!session->config->keyed[KEY_STACK])
		return 0;
	symbolizer->loader = loader_start(session, handle_request, symbolizer);
	if (!symbolizer->loader)
		return -EINVAL;
	symbolizer->modules = module_table_new(symbolizer->loader);
	symbolizer->perf_maps = perf_map_table_new(symbolizer->loader);
	symbolizer->unnamed_code = g_hash_table_new(NULL, NULL);
	return 0;
}

static int stack_drain(void *state, __u32 generation)
{
	struct stack_source *source = state;
	struct symbolizer *symbolizer = &source->symbolizer;

	g_hash_table_remove_all(source->cache);
	if (!symbolizer->loader)
		return 0;
	loader_begin_drain(symbolizer->loader);
	module_table_evict(symbolizer->modules);
	perf_map_table_begin_drain(symbolizer->perf_maps);
	apply_late_names(symbolizer);
	return 0;
}

static void stack_destroy(void *state)
{
	struct stack_source *source = state;
	struct symbolizer *symbolizer = &source->symbolizer;

	g_clear_pointer(&symbolizer->modules, module_table_free);
	g_clear_pointer(&symbolizer->perf_maps, perf_map_table_free);
	g_clear_pointer(&symbolizer->unnamed_code, g_hash_table_unref);
	g_clear_pointer(&symbolizer->loader, loader_stop);
	if (symbolizer->run_buffer)
		munmap_array(source->session->bpf->maps.prog_run_buffer, symbolizer->run_buffer);
	g_hash_table_unref(source->cache);
	free(source);
}

static void *stack_create(struct session *session)
{
	struct stack_source *source;

	if (!session->config->keyed[KEY_STACK] && !session->config->keyed[KEY_KSTACK])
		return NULL;
	source = g_new0(struct stack_source, 1);
	source->session = session;
	source->symbolizer.session = session;
	source->cache =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_symbolized_stack);
	session_register_formatter(session, KEY_STACK, format_stack_key, source);
	session_register_formatter(session, KEY_KSTACK, format_kstack_key, source);
	return source;
}

const struct component_ops stack_component = {
	.create = stack_create,
	.configure = stack_configure,
	.start = stack_start,
	.drain = stack_drain,
	.destroy = stack_destroy,
};
