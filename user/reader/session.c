// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <unistd.h>

#include <bpf/bpf.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/memory.h"
#include "base/process.h"
#include "plan/keys.h"
#include "reader/drain.h"
#include "reader/string_table.h"

#define SPARE_DESCRIPTORS 4 /* for BTF, and the programs and maps of a feature probe */

/* Calls @callback of each component that has it, until one fails. */
#define call_components(session, callback, ...)                                         \
	({                                                                              \
		int result = 0;                                                         \
		for (size_t c = 0; c < (session)->component_count && !result; c++) {    \
			const struct component *each = &(session)->components[c];       \
			if (each->ops->callback)                                        \
				result = each->ops->callback(each->state __VA_OPT__(, ) \
								     __VA_ARGS__);      \
		}                                                                       \
		result;                                                                 \
	})

void session_register_formatter(struct session *session, enum key key, key_format_fn *format,
				void *state)
{
	session->formatters[key] = (struct key_formatter){ format, state };
}

char *session_format_text_key(const struct session *session, const struct tally *tally,
			      enum key key, const __u64 *words)
{
	const struct key_formatter *formatter = &session->formatters[key];
	struct raw_key raw = { tally, words, NULL, &(bool){ false } };
	g_autoptr(GString) buffer = g_string_new(NULL);
	struct key_value value;

	if (words[keys[key].nr_words - 1] == KEY_NULL)
		return NULL;
	if (keys[key].traits & IS_INTERNED) {
		raw.string = string_table_find(session->strings, words[0]);
		if (!raw.string)
			return NULL;
	}
	value = formatter->format(formatter->state, &raw, buffer);
	return value.type == VALUE_STRING ? g_strdup(value.string) : NULL;
}

void enable_program(struct bpf_program *program)
{
	bpf_program__set_autoload(program, true);
}

void enable_map(struct bpf_map *map)
{
	bpf_map__set_autocreate(map, true);
}

int open_iterator(const struct bpf_program *program)
{
	__autoclose int link = bpf_link_create(bpf_program__fd(program), 0, BPF_TRACE_ITER, NULL);

	return link < 0 ? link : bpf_iter_create(link);
}

int run_iterator(const struct bpf_program *program)
{
	__autoclose int iterator = -1;
	ssize_t length;
	char byte;

	if (!bpf_program__autoload(program))
		return 0;
	iterator = open_iterator(program);
	/* The kernel pauses an iterator that has written nothing after a million objects. */
	do
		length = iterator < 0 ? -1 : read(iterator, &byte, 1);
	while (length < 0 && errno == EAGAIN);
	return length < 0 ? report_errno(-errno, "cannot run %s", bpf_program__name(program)) : 0;
}

static bool can_read_module_btf(void)
{
	__u32 id;

	return !bpf_btf_get_next_id(0, &id);
}

static bool is_minimal(const struct plan *plan)
{
	for_each_tally(tally, plan) {
		if (tally->source != SOURCE_SYSCALL || tally->breakdown || !tally_is_minimal(tally))
			return false;
		/* Testing for these in the minimal object would cost every call. */
		for (size_t i = 0; i < tally->nr_keys; i++)
			if (tally->keys[i] == KEY_EXE || tally->keys[i] == KEY_CMDLINE)
				return false;
	}
	return true;
}

static int open_bpf(struct session *session)
{
	LIBBPF_OPTS(bpf_object_open_opts, options);
	bool minimal = is_minimal(session->plan);
	struct bpf_map *map;

	/*
	 * libbpf looks in the modules for a type that the kernel lacks, which takes CAP_SYS_ADMIN.
	 * Given a path it does not, but it then reads vmlinux's BTF twice.
	 */
	if (!can_read_module_btf())
		options.btf_custom_path = VMLINUX_BTF;
	session->bpf = embedded_open(session->kernel.has_rdonly_cast, minimal, &options);
	if (!session->bpf)
		return report_errno(-errno, "cannot open the BPF object");
	bpf_object__for_each_map(map, session->bpf->obj)
		bpf_map__set_autocreate(map, bpf_map__is_internal(map));

	session->config = &session->bpf->rodata->config;
	return build_bpf_config(session->config, session->plan);
}

/* When libbpf's own probes run out of descriptors, it blames the kernel. */
static int check_descriptors_for_load(const struct bpf_object *object)
{
	size_t count = SPARE_DESCRIPTORS;
	struct bpf_program *program;
	struct bpf_map *map;

	bpf_object__for_each_map(map, object)
		count += bpf_map__autocreate(map);
	bpf_object__for_each_program(program, object)
		count += bpf_program__autoload(program);
	return check_free_descriptors(count);
}

static int load_bpf(struct session *session)
{
	int error;

	session_select_hooks(session);
	kernel_free_btf(&session->kernel);
	error = check_descriptors_for_load(session->bpf->obj) ?:
			bpf_object__load_skeleton(session->bpf->skeleton);
	if (error == -EAGAIN) /* session_start() retries */
		return error;
	if (error == -EMFILE || error == -ENFILE || error == -ENOMEM)
		return report_errno(error, "cannot load the BPF programs and maps");
	if (error)
		return report_errno(error,
				    "this kernel refused the BPF programs (--verbose says why)");
	session->config = &session->bpf->rodata->config;
	session->state = &session->bpf->bss->state;
	return 0;
}

static int configure_components(struct session *session, const struct component_ops *const *ops)
{
	int error = 0;

	for (; *ops && !error; ops++) {
		void *state = (*ops)->create(session);

		if (!state)
			continue;
		g_assert(session->component_count < MAX_COMPONENTS);
		session->components[session->component_count++] = (struct component){ *ops, state };
		error = (*ops)->configure ? (*ops)->configure(state) : 0;
	}
	return error;
}

static int prepare_and_load(struct session *session, const struct component_ops *const *components)
{
	int error;

	session->scopes = g_string_new(NULL);
	register_builtin_formatters(session->formatters);
	error = kernel_probe_features(&session->kernel) ?: open_bpf(session);
	return error ?: configure_components(session, components) ?: load_bpf(session);
}

int session_start(struct session *session, const struct component_ops *const *components)
{
	const struct session initial = *session;
	int error;

	if (!session->plan->verbose)
		libbpf_set_print(NULL);
	/* A stop signal makes the verifier return EAGAIN, and libbpf gives up after a few. */
	while ((error = prepare_and_load(session, components)) == -EAGAIN) {
		session_stop(session);
		*session = initial;
	}
	if (!error)
		error = call_components(session, start);
	release_startup_memory();
	return error;
}

void session_stop(struct session *session)
{
	session_detach(session);
	loop_remove_context(session->loop, session);
	for (size_t i = session->component_count; i--;) {
		const struct component *component = &session->components[i];

		loop_remove_context(session->loop, component->state);
		if (component->ops->destroy)
			component->ops->destroy(component->state);
	}
	for (size_t i = 0; i < session->consumer_count; i++) {
		for_each_tally(tally, session->plan)
			summary_free(&session->consumers[i][tally->index]);
		free(session->consumers[i]);
	}
	embedded_close(session->bpf);
	kernel_free_btf(&session->kernel);
	if (session->scopes)
		g_string_free(session->scopes, true);
}

struct summary *session_add_consumer(struct session *session, bool cumulative)
{
	struct summary *summaries = g_new0(struct summary, session->plan->nr_tallies);

	for_each_tally(tally, session->plan) {
		summary_init(&summaries[tally->index], tally, cumulative);
		summaries[tally->index].start = summaries[0].start;
		summaries[tally->index].start_ns = summaries[0].start_ns;
	}
	session->consumers[session->consumer_count++] = summaries;
	return summaries;
}

void session_add_health(struct session *session, tallies_t tallies, enum health reason, __u64 count)
{
	for (size_t i = 0; count && i < session->consumer_count; i++)
		for_each_tally(tally, session->plan)
			if (tallies & BIT(tally->index))
				session->consumers[i][tally->index].health[reason] += count;
}

int session_drain(struct session *session)
{
	__u64 end_ns = get_monotonic_ns();
	struct timespec end;
	__u32 generation;
	int error;

	clock_gettime(CLOCK_REALTIME, &end);
	for (size_t i = 0; i < session->consumer_count; i++) {
		for_each_tally(tally, session->plan) {
			session->consumers[i][tally->index].end = end;
			session->consumers[i][tally->index].end_ns = end_ns;
		}
	}
	error = flip_generation(session, &generation) ?:
							call_components(session, drain, generation);
	if (error)
		return error;
	return drain_generation(session, generation) ?: session_report_skipped_runs(session);
}

int session_finish_components(struct session *session)
{
	return call_components(session, finish);
}

int session_close_summaries(struct session *session, struct summary *summaries)
{
	for_each_tally(tally, session->plan)
		summary_close(&summaries[tally->index]);
	return call_components(session, report, summaries);
}

int session_mark_done(struct session *session)
{
	session->is_done = true;
	return session->on_done(session->done_context);
}
