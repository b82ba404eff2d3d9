// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "reader/string_table.h"
#include "sources/stack/symbolize.h"
#include "unwind/python_module.h"

/* The stack that is being symbolized. */
struct stack_builder {
	struct symbolizer *symbolizer;
	GString *frames;
	bool with_source;
	const struct runtime_stack *runtime;
	size_t next_python_frame;
};

/* Has BPF unwind the snapshot in @string, and retries if a missing table has since loaded. */
static void unwind_snapshot(struct symbolizer *symbolizer, const struct interned_string *string,
			    struct stack_trace *trace)
{
	int program = bpf_program__fd(symbolizer->session->bpf->progs.unwind_snapshot);

	*trace = (struct stack_trace){ .status = STACK_DEFERRED };
	for (int i = 0; i <= SNAPSHOT_MODULES && trace->status == STACK_DEFERRED; i++) {
		g_autoptr(GMutexLocker) lock = NULL;

		if (trace->nr_frames) {
			const struct module *missing = get_module(
				symbolizer->modules, trace->frames[trace->nr_frames - 1].module);

			if (!missing || missing->state != MODULE_LOADED)
				break;
		}
		memcpy(&symbolizer->run_buffer->snapshot, string->bytes, string->size);
		/* NOLINTNEXTLINE(*DeadStores): its cleanup unlocks the mutex */
		lock = g_mutex_locker_new(&symbolizer->loader->program_lock);
		if (!run_reader_program(program))
			break;
		*trace = symbolizer->run_buffer->trace;
	}
	if (trace->status == STACK_DEFERRED)
		trace->status = STACK_UNKNOWN_MODULE;
}

/* Appends the functions in @source that were inlined into @frame, and gives @frame its line. */
static void append_inlined_frames(struct stack_builder *builder, struct frame *frame,
				  GBytes *source)
{
	struct source_frame entry;

	for (size_t offset = 0; unpack_source_frame(source, &offset, &entry);) {
		struct frame inlined = *frame;

		inlined.file = entry.file;
		inlined.line = entry.line;
		if (offset == g_bytes_get_size(source)) {
			*frame = inlined;
			return;
		}
		inlined.symbol = entry.function;
		inlined.inlined = true;
		stack_append_frame(builder->frames, &inlined);
	}
}

static const char *get_generated_name(const struct stack_builder *builder, __u64 address,
				      __u64 call_address)
{
	const struct runtime_stack *runtime = builder->runtime;
	const char *name = find_generated_name(builder->symbolizer->perf_maps, runtime->process,
					       call_address, runtime->perf_map_size);

	if (!name)
		add_unnamed_code(builder->symbolizer, runtime->process, address);
	return name;
}

static void append_native_frame(struct stack_builder *builder, const struct frame_address *address)
{
	struct module_table *modules = builder->symbolizer->modules;
	struct module *module = get_module(modules, address->module);
	struct frame frame = { .offset = address->offset & ~FRAME_IS_EXACT };
	/* A return address may lie in the next line, or the next function. */
	__u64 call_offset = frame.offset - !(address->offset & FRAME_IS_EXACT);
	GBytes *source;

	if (is_generated_code(address->module)) {
		frame.symbol = get_generated_name(builder, frame.offset, call_offset);
	} else if (module) {
		frame.symbol = get_function_name(modules, module, call_offset);
		frame.module = module->path;
		frame.offset = file_offset_to_address(&module->contents.layout, frame.offset);
		if (builder->with_source &&
		    (source = get_source_frames(modules, module, call_offset)))
			append_inlined_frames(builder, &frame, source);
	}
	stack_append_frame(builder->frames, &frame);
}

/* Appends the Python frames before index @end that have not been appended yet. */
static void append_python_frames(struct stack_builder *builder, size_t end)
{
	for (; builder->next_python_frame < end; builder->next_python_frame++)
		append_python_frame(
			builder->symbolizer, builder->frames,
			builder->runtime->python_frames[builder->next_python_frame].location);
}

/* Appends the chains of Python frames whose markers lie below @stack_offset. */
static void append_python_chains(struct stack_builder *builder, __u64 stack_offset)
{
	const struct runtime_stack *runtime = builder->runtime;

	for (size_t i = builder->next_python_frame; i < runtime->nr_python_frames; i++) {
		if (runtime->python_frames[i].stack_offset >= stack_offset)
			break;
		if (runtime->python_frames[i].stack_offset)
			append_python_frames(builder, i + 1);
	}
}

/* Whether the next chain was cut off before its marker, and so is known only by @address's name. */
static bool runs_last_python_chain(const struct stack_builder *builder,
				   const struct frame_address *address)
{
	const struct runtime_stack *runtime = builder->runtime;
	const struct module *module;

	if (builder->next_python_frame == runtime->nr_python_frames)
		return false;
	for (size_t i = builder->next_python_frame; i < runtime->nr_python_frames; i++)
		if (runtime->python_frames[i].stack_offset)
			return false;
	module = get_module(builder->symbolizer->modules, address->module);
	return module &&
	       g_str_has_prefix(
		       find_symbol_name(&module->contents.symbols, address->offset & ~FRAME_IS_EXACT) ?:
			       "",
		       PYTHON_EVAL_SYMBOL);
}

/* Python frames precede the native frame of the evaluation loop that runs them. */
static void merge_frames(struct stack_builder *builder, const struct stack_trace *trace)
{
	for (const struct frame_address *frame = trace->frames;
	     frame < trace->frames + trace->nr_frames; frame++) {
		if (runs_last_python_chain(builder, frame))
			break;
		if (frame + 1 < trace->frames + trace->nr_frames)
			append_python_chains(builder, frame[1].sp - trace->frames[0].sp);
		append_native_frame(builder, frame);
	}
	append_python_frames(builder, builder->runtime->nr_python_frames);
}

static enum stack_status append_stack(struct stack_builder *builder,
				      const struct interned_string *string)
{
	static const struct runtime_stack no_runtime = { .python_status = STACK_COMPLETE };
	const struct runtime_stack *runtime = (const void *)string->bytes;
	const struct stack_trace *trace;
	struct stack_trace unwound;

	if (runtime->status == STACK_HAS_RUNTIME)
		string = string_table_find(builder->symbolizer->session->strings, runtime->native);
	else
		runtime = &no_runtime;
	/* The strings of a call that has been in flight for long can expire separately. */
	if (!string)
		return STACK_UNREADABLE;
	trace = (const void *)string->bytes;
	if (trace->status == STACK_DEFERRED) {
		unwind_snapshot(builder->symbolizer, string, &unwound);
		trace = &unwound;
	}
	builder->runtime = runtime;
	merge_frames(builder, trace);
	if (trace->status != STACK_COMPLETE)
		return trace->status;
	return trace->has_python_frame && !runtime->is_python ? STACK_UNKNOWN_MODULE :
								runtime->python_status;
}

enum stack_status symbolize_user_stack(struct symbolizer *symbolizer, GString *frames,
				       const struct interned_string *string)
{
	return append_stack(&(struct stack_builder){ symbolizer, frames, .with_source = false },
			    string);
}

enum stack_status symbolize_user_stack_with_source(struct symbolizer *symbolizer, GString *frames,
						   const struct interned_string *string)
{
	return append_stack(&(struct stack_builder){ symbolizer, frames, .with_source = true },
			    string);
}
