/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The state of unwinding one stack, and its two inputs: stack words, and the mappings that contain
 * code addresses. Both come from the current thread, or from a snapshot if .from_snapshot is set.
 */
#pragma once

#include "core/store.h"
#include "unwind.h"
#include "unwind_arch.h"

#define WORD_SIZE	    sizeof(__u64)
#define MIN_PAGE_SIZE	    4096
#define WINDOW_WORDS	    256
#define KERNEL_COPY_WORDS   40
#define MAPPING_CACHE_SIZE  8
#define PERF_MAP_NAME_WORDS 3

/* What a step returns in place of an enum stack_status. */
#define UNWIND_CONTINUE (-1)

struct mapping {
	__u64 start, size;
	__u64 module;
	__u64 bias; /* address - offset */
	__u64 vma;
};

struct address_range {
	__u64 start, size;
};

struct perf_map_search {
	__u64 pid;
	__u64 expected_name[PERF_MAP_NAME_WORDS], name[PERF_MAP_NAME_WORDS];
	__u64 file;	/* the struct file that has that name, or 0 */
	__u64 ancestor; /* a struct task_struct */
	struct perf_map_request request;
};

struct unwind_state {
	struct unwind_registers registers;
	/* Where a callee saved these, or 0. Few rules need them, so they are read on demand. */
	__u64 fp_address, base_address;
	__u64 mm;
	__u64 hash;
	__u64 rule_bits;	 /* the OR of the rules applied */
	bool has_generated_code; /* a mapping of it has been found */
	bool from_snapshot;
	bool compat;
	bool interrupted;      /* pc is the next instruction to run, and not a return address */
	bool via_frame_record; /* this frame was reached through a frame pointer */
	__u32 nr_cached_mappings;

	struct mapping mapping;	     /* the result of find_mapping() */
	__u64 word;		     /* the result of read_word_slow() */
	struct address_range window; /* of the stack, copied to window_words */

	struct stack_trace trace;
	struct mapping mapping_cache[MAPPING_CACHE_SIZE];
	__u64 window_words[WINDOW_WORDS];
	__u64 kernel_words[KERNEL_COPY_WORDS];

	__u32 first_instructions[3]; /* of a mapping of generated code */

	/* The lower bound of a binary search. With it in map memory, the verifier merges paths. */
	__u64 search_index;

	/* For snapshot_stack(): the current stack, and the one that a signal interrupted. */
	struct address_range stacks[2];
	struct address_range signal_stack;
	__u64 word_index;
	__u64 index_after_null; /* the word_index that follows the latest null word */
	struct stack_snapshot snapshot;
	__u64 snapshot_hash;
	__u64 snapshot_biases[SNAPSHOT_MODULES]; /* of a mapping of each module */

	/* For request_rule_table(). */
	__u64 dentry, mount;
	struct module_request request;

	struct perf_map_search perf_map;
};

static __always_inline bool is_in_range(__u64 address, __u64 start, __u64 size)
{
	return address - start < size;
}

/* For several words of one kernel array. Where each read is a helper call, one copy serves all. */
static __always_inline void prefetch_kernel_words(struct unwind_state *unwind, const void *array,
						  __u32 count)
{
#ifndef DIRECT_LOADS
	bpf_probe_read_kernel(unwind->kernel_words, count * WORD_SIZE, array);
#endif
}

static __always_inline __u64 get_kernel_word(const struct unwind_state *unwind, const void *array,
					     __u32 index)
{
#ifdef DIRECT_LOADS
	return read_kernel(__u64, (const __u64 *)array + index);
#else
	return unwind->kernel_words[index];
#endif
}

enum unwind_context {
	UNWIND_CONTEXT_EXIT,
	UNWIND_CONTEXT_ENTRY,
	UNWIND_CONTEXT_READER,
	NR_UNWIND_CONTEXTS
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, NR_UNWIND_CONTEXTS);
	__type(key, __u32);
	__type(value, struct unwind_state);
} unwind_states __shared_map;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, union prog_run_buffer);
} prog_run_buffer __shared_map;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 256 << 10);
} request_ring __shared_map;

/* A stack that is saved at a call's entry is counted later, so its strings must be persistent. */
static __always_inline bool is_entry_stack(const struct event *event)
{
	return event->context_id == CONTEXT_SYS_ENTER;
}

static __always_inline enum unwind_context get_unwind_context(const struct event *event)
{
	return is_entry_stack(event) ? UNWIND_CONTEXT_ENTRY : UNWIND_CONTEXT_EXIT;
}

static __always_inline bool has_python_frame(const struct unwind_state *unwind)
{
	return (union unwind_rule){ .word = unwind->rule_bits }.is_python;
}

/* The word at @address in the current process, or 0. */
static __always_inline __u64 read_user_word(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

static __always_inline struct unwind_state *get_unwind_state(__u32 context_index)
{
	return bpf_map_lookup_elem(&unwind_states, &context_index);
}

static __always_inline union prog_run_buffer *get_prog_run_buffer(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&prog_run_buffer, &zero);
}

/* The guard of each global function: it checks @unwind, and prunes the body without the key. */
#define can_unwind(unwind) (config.keyed[KEY_STACK] && (unwind))

/* unwind.bpf.c */
bool read_word_slow(struct unwind_state *unwind, __u64 address);

/* vma.bpf.c */
bool find_mapping_slow(struct unwind_state *unwind, __u64 address);
bool search_vma_tree(struct unwind_state *unwind, __u64 address);

/* rule_table.bpf.c */
__u64 search_rule_table(struct unwind_state *unwind, __u64 offset);
int request_rule_table(struct unwind_state *unwind);
bool find_python_module(struct python_module *python, __u64 module);

/* perf_map.bpf.c: the size of the perf map of the current process, whose id is @process; or 0. */
__u64 get_perf_map_size(struct unwind_state *unwind, __u64 process);

/*
 * runtime.bpf.c. The first returns 0 if the stack in @unwind involves no runtime. Otherwise it
 * returns a hash of where the runtime's frames lie, and the second interns what it has collected.
 */
__u64 collect_runtime_stack(struct unwind_state *unwind, struct event *event);
__u64 intern_runtime_stack(struct event *event, __u64 native);

/* snapshot.bpf.c */
#define SNAPSHOT_NULL 1 /* stands for the null pointer in the last frame record */
__u64 snapshot_stack(struct unwind_state *unwind);
bool read_snapshot_word(struct unwind_state *unwind, __u64 address);
bool find_snapshot_mapping(struct unwind_state *unwind, __u64 address);

/* Sets @value to the stack's word at @address, which must be aligned. */
static __always_inline bool read_stack_word(struct unwind_state *unwind, __u64 address,
					    __u64 *value)
{
	__u64 distance = address - unwind->window.start;

	if (likely(distance < unwind->window.size)) {
		*value = unwind->window_words[mask_index(distance / WORD_SIZE, WINDOW_WORDS)];
		return true;
	}
	if (!read_word_slow(unwind, address))
		return false;
	*value = unwind->word;
	return true;
}

/* Sets unwind->mapping to the mapping that contains @address. */
static __always_inline bool find_mapping(struct unwind_state *unwind, __u64 address)
{
	return is_in_range(address, unwind->mapping.start, unwind->mapping.size) ||
	       find_mapping_slow(unwind, address);
}

static __always_inline __u64 strip_pointer_auth(__u64 address)
{
	return ARCH_SIGNS_ADDRESSES ? address & config.stack.address_mask : address;
}
