// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Adds to a native stack what a language runtime needs: Python's frames, or a JIT's perf map. */
#include "kernel/task.h"
#include "unwind/python.h"

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, UNWIND_CONTEXT_READER);
	__type(key, __u32);
	__type(value, struct python_state);
} python_states SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64); /* from get_process_id() */
	__type(value, struct python_process);
} python_processes SEC(".maps");

static __always_inline struct python_state *get_python_state(const struct event *event)
{
	__u32 index = get_unwind_context(event);

	return bpf_map_lookup_elem(&python_states, &index);
}

/* It differs after a fork, after an exec, and when a pid is reused. */
static __always_inline __u64 get_process_id(const struct task_struct *task)
{
	return hash_word(hash_word(config.seed + task->tgid, task->group_leader->start_time),
			 task->self_exec_id);
}

/* A native stack that is incomplete may end before it reaches the interpreter. */
static __always_inline int collect_python_frames(struct python_state *python,
						 struct unwind_state *unwind)
{
	const struct python_process *process =
		bpf_map_lookup_elem(&python_processes, &python->process_id);
	int status;

	if (likely(process))
		python->process = *process;
	else if (detect_python(python, unwind))
		bpf_map_update_elem(&python_processes, &python->process_id, &python->process,
				    BPF_ANY);
	else
		return has_python_frame(unwind) ? STACK_UNKNOWN_MODULE : STACK_COMPLETE;
	python->stack.is_python = true;
	python->sp = unwind->trace.frames[0].sp;
	status = read_python_frames(python);
	/* It is not initialized yet, or libpython has been unloaded and may return elsewhere. */
	if (unlikely(python->process.minor && !python->newest_interpreter))
		bpf_map_delete_elem(&python_processes, &python->process_id);
	return status;
}

__noinline __u64 collect_runtime_stack(struct unwind_state *unwind, struct event *event)
{
	struct python_state *python = can_unwind(event) ? get_python_state(event) : NULL;
	struct runtime_stack *stack;

	if (!python || !unwind)
		return 0;
	python->process_id = get_process_id(bpf_get_current_task_btf());
	python->hash = config.seed;
	python->anchor_hash = config.seed;
	stack = &python->stack;
	stack->status = STACK_HAS_RUNTIME;
	stack->is_python = false;
	stack->nr_python_frames = 0;
	stack->process = unwind->has_generated_code ? python->process_id : 0;
	stack->perf_map_size = stack->process ? get_perf_map_size(unwind, stack->process) : 0;
	stack->python_status = collect_python_frames(python, unwind);
	if (!stack->process && !stack->is_python && stack->python_status == STACK_COMPLETE)
		return 0;
	return python->anchor_hash | 1;
}

__noinline __u64 intern_runtime_stack(struct event *event, __u64 native)
{
	struct python_state *python = can_unwind(event) ? get_python_state(event) : NULL;
	struct runtime_stack *stack;
	__u64 id;

	if (!python)
		return KEY_NULL;
	stack = &python->stack;
	stack->native = native;
	id = hash_word(hash_word(python->hash + stack->python_status, native) + stack->process,
		       stack->perf_map_size);
	if (likely(is_string_interned(event, id, is_entry_stack(event))))
		return id;
	/* If the store has space for the stack, it had space for all that the stack refers to. */
	intern_python_locations(python, event);
	intern_string(event, id, stack,
		      offsetof(struct runtime_stack, python_frames) +
			      (__u64)stack->nr_python_frames * sizeof(struct python_frame),
		      is_entry_stack(event));
	return id;
}
