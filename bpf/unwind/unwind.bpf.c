// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The unwinder. Each step finds the module that pc lies in, records the frame, looks up the rule
 * for that address, and applies it to get the caller's registers. A frame is recorded only once
 * its pc is known to lie in code. The reason why unwinding stops becomes the stack's status.
 */
#include "kernel/mm.h"
#include "unwind/stack.h"
#include "unwind/state.h"

/* Registers are saved just below the return address, which is read first. */
#define WINDOW_LEAD 64

/* The most that the dynamic linker's entry code, which has no rules, takes from the stack. */
#define ENTRY_FRAME_SIZE 16

/* A frame pointer further than this above the stack pointer is rejected. */
#define MAX_RECORD_DISTANCE (1 << 20)

#define PLT_ENTRY_SIZE 16

/* A callback costs as much as a frame, but the verifier simulates each iteration of a plain loop.
 */
#define FRAMES_PER_CALLBACK 4

#define RULE_CACHE_SIZE 16384

/* Lockless and shared by all CPUs: a torn entry fails @check, and reads as a miss. */
struct cached_rule {
	__u64 check; /* the hash of the module and offset, XOR @rule */
	__u64 rule;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, RULE_CACHE_SIZE);
	__type(key, __u32);
	__type(value, struct cached_rule);
} rule_cache SEC(".maps");

/* The rule at @offset in the module of unwind->mapping. */
static __always_inline union unwind_rule find_rule(struct unwind_state *unwind, __u64 offset)
{
	__u64 hash = hash_word(unwind->mapping.module + READ_ONCE(state.stack.epoch), offset);
	__u32 index = hash % RULE_CACHE_SIZE;
	struct cached_rule *cached = bpf_map_lookup_elem(&rule_cache, &index);
	union unwind_rule rule = { .kind = RULE_UNAVAILABLE };

	if (!cached)
		return rule;
	rule.word = READ_ONCE(cached->rule);
	if (likely((READ_ONCE(cached->check) ^ rule.word) == hash))
		return rule;

	rule.word = search_rule_table(unwind, offset);
	if (rule.kind != RULE_PENDING && rule.kind != RULE_UNAVAILABLE) {
		WRITE_ONCE(cached->rule, rule.word);
		WRITE_ONCE(cached->check, hash ^ rule.word);
	}
	return rule;
}

/* Moves the window to @address. A read of user memory costs about the same for a word or a page. */
__noinline bool read_word_slow(struct unwind_state *unwind, __u64 address)
{
	__u64 page_offset = address % MIN_PAGE_SIZE;
	__u64 lead = page_offset < WINDOW_LEAD ? page_offset : WINDOW_LEAD;
	__u64 size = MIN_PAGE_SIZE - page_offset + lead;

	if (!can_unwind(unwind) || address % WORD_SIZE)
		return false;
	if (unlikely(unwind->from_snapshot))
		return read_snapshot_word(unwind, address);

	barrier_var(size);
	if (size > sizeof(unwind->window_words))
		size = sizeof(unwind->window_words);
	unwind->window = (struct address_range){ address - lead, size };
	if (bpf_probe_read_user(unwind->window_words, size, (void *)(address - lead))) {
		unwind->window.size = 0;
		return false;
	}
	unwind->word = unwind->window_words[mask_index(lead / WORD_SIZE, WINDOW_WORDS)];
	return true;
}

/* A register's value; 0 if it has been lost. */
static __always_inline __u64 restore_register(struct unwind_state *unwind, __u64 value,
					      __u64 saved_address)
{
	if (saved_address && !read_stack_word(unwind, saved_address, &value))
		return 0;
	return value;
}

static __always_inline void record_saved_register(__u64 *value, __u64 *saved_address, __u64 cfa,
						  __s64 offset)
{
	if (offset < 0)
		*saved_address = cfa + offset * WORD_SIZE;
	else if (unlikely(offset == SAVED_LOST))
		*value = *saved_address = 0;
}

/* Memory past the end of a truncated snapshot may have been readable. */
static __always_inline int get_read_failure_status(const struct unwind_state *unwind)
{
	return unwind->from_snapshot && unwind->snapshot.end ? STACK_UNKNOWN_MODULE :
							       STACK_UNREADABLE;
}

/* Returns from the frame that ends at @cfa. */
static __always_inline int pop_frame(struct unwind_state *unwind, union unwind_rule rule, __u64 cfa)
{
	struct unwind_registers *registers = &unwind->registers;
	__u64 pc = registers->link;

	if (unlikely(cfa < registers->sp || cfa % WORD_SIZE))
		return STACK_INVALID;
	if (unlikely(rule.return_address == SAVED_UNCHANGED)) {
		if (!pc)
			return STACK_UNSUPPORTED;
	} else if (!read_stack_word(unwind, cfa + rule.return_address * WORD_SIZE, &pc)) {
		return get_read_failure_status(unwind);
	}
	record_saved_register(&registers->fp, &unwind->fp_address, cfa, rule.fp);
	record_saved_register(&registers->base, &unwind->base_address, cfa, rule.base);
	registers->pc = pc;
	registers->sp = cfa;
	registers->link = 0;
	unwind->interrupted = false;
	unwind->via_frame_record = false;
	return UNWIND_CONTINUE;
}

static __always_inline int pop_signal_frame(struct unwind_state *unwind)
{
	struct unwind_registers *registers = &unwind->registers;
	__u64 sp = registers->sp;

	if (!read_stack_word(unwind, sp + SIGNAL_LINK, &registers->link) ||
	    !read_stack_word(unwind, sp + SIGNAL_SP, &registers->sp) ||
	    !read_stack_word(unwind, sp + SIGNAL_PC, &registers->pc))
		return get_read_failure_status(unwind);
	unwind->fp_address = sp + SIGNAL_FP;
	unwind->base_address = sp + SIGNAL_BASE;
	unwind->interrupted = true;
	unwind->via_frame_record = false;
	return UNWIND_CONTINUE;
}

/* A chain of frame records ends with a null pointer. Any other bad @fp is no frame pointer. */
static __always_inline int pop_frame_record(struct unwind_state *unwind, __u64 fp)
{
	const union unwind_rule rule = { .return_address = -1, .fp = -2, .base = SAVED_LOST };

	if (unwind->via_frame_record && fp == (unwind->from_snapshot ? SNAPSHOT_NULL : 0))
		return STACK_COMPLETE;
	if (!is_in_range(fp, unwind->registers.sp, MAX_RECORD_DISTANCE) ||
	    pop_frame(unwind, rule, fp + 2 * WORD_SIZE) != UNWIND_CONTINUE)
		return STACK_NO_INFORMATION;
	unwind->via_frame_record = true;
	return UNWIND_CONTINUE;
}

static __always_inline bool is_entry_code(const struct unwind_state *unwind)
{
	const struct mm_struct *mm = (void *)unwind->mm;
	__u64 initial_sp =
		unwind->from_snapshot ? unwind->snapshot.initial_sp : kread(mm, start_stack);

	return initial_sp - unwind->registers.sp <= ENTRY_FRAME_SIZE;
}

/* Applies any rule but the commonest. Returns UNWIND_CONTINUE or a status. */
__noinline int apply_rule(struct unwind_state *unwind, __u64 rule_word)
{
	union unwind_rule rule = { .word = rule_word };
	__u64 fp, cfa;

	if (!can_unwind(unwind))
		return 0;
	fp = restore_register(unwind, unwind->registers.fp, unwind->fp_address);

	switch (rule.kind) {
	case RULE_SP:
		/* sp is unknown, but a function that saves fp points it at where it did. */
		cfa = fp && rule.fp < 0 ? fp - rule.fp * WORD_SIZE : 0;
		break;
	case RULE_FP:
		cfa = fp ? fp + rule.cfa * WORD_SIZE : 0;
		break;
	case RULE_BASE:
		cfa = restore_register(unwind, unwind->registers.base, unwind->base_address);
		cfa = cfa ? cfa + rule.cfa * WORD_SIZE : 0;
		break;
	case RULE_REALIGNED:
		if (!read_stack_word(unwind, fp + rule.cfa * WORD_SIZE, &cfa))
			return get_read_failure_status(unwind);
		unwind->fp_address = fp;
		break;
	case RULE_PLT:
		cfa = unwind->registers.sp + WORD_SIZE;
		if (unwind->registers.pc % PLT_ENTRY_SIZE >= (__u64)rule.cfa)
			cfa += WORD_SIZE;
		break;
	case RULE_FRAME_RECORD:
		return pop_frame_record(unwind, fp);
	case RULE_SIGNAL:
		return pop_signal_frame(unwind);
	case RULE_NONE:
		return is_entry_code(unwind) ? STACK_COMPLETE : STACK_NO_INFORMATION;
	default:
		return STACK_UNSUPPORTED;
	}
	return cfa ? pop_frame(unwind, rule, cfa) : STACK_UNSUPPORTED;
}

static __always_inline int unwind_frame(struct unwind_state *unwind)
{
	__u64 pc = unwind->from_snapshot ? unwind->registers.pc :
					   strip_pointer_auth(unwind->registers.pc);
	__u64 depth = unwind->trace.nr_frames;
	/* A return address can lie past the end of the function that made the call. */
	__u64 lookup_pc = pc - !unwind->interrupted;
	struct frame_address frame;
	union unwind_rule rule;

	if (unlikely(!find_mapping(unwind, lookup_pc) || unwind->mapping.module == MODULE_NOT_CODE))
		return unwind->via_frame_record ? STACK_NO_INFORMATION : STACK_INVALID;
	barrier_var(depth);
	if (unlikely(depth >= MAX_FRAMES))
		return STACK_TRUNCATED;

	rule = find_rule(unwind, lookup_pc - unwind->mapping.bias);
	/* glibc ends the rules of clone() just before the syscall: they are wrong in the child. */
	if (unlikely(rule.kind == RULE_NONE && !depth))
		rule.word = search_rule_table(unwind,
					      lookup_pc - ARCH_SYSCALL_SIZE - unwind->mapping.bias);
	frame = (struct frame_address){ unwind->mapping.module, pc - unwind->mapping.bias,
					unwind->registers.sp };
	if (unlikely(unwind->interrupted || (rule.kind == RULE_SIGNAL && depth)))
		frame.offset |= FRAME_IS_EXACT;
	unwind->trace.frames[depth] = frame;
	unwind->trace.nr_frames = depth + 1;
	unwind->rule_bits |= rule.word;
	unwind->hash = hash_word(unwind->hash + frame.module, frame.offset);

	if (likely(rule.kind == RULE_SP && (ARCH_RECORD_ENDS_FRAME || !unwind->via_frame_record)))
		return pop_frame(unwind, rule, unwind->registers.sp + rule.cfa * WORD_SIZE);
	if (rule.kind == RULE_OUTERMOST)
		return STACK_COMPLETE;
	if (rule.kind == RULE_PENDING)
		return STACK_DEFERRED;
	if (rule.kind == RULE_UNAVAILABLE)
		return STACK_UNKNOWN_MODULE;
	return apply_rule(unwind, rule.word);
}

static long unwind_frames(__u64 index, struct unwind_state **context)
{
	struct unwind_state *unwind = *context;

	/* The verifier would lose track of a narrower counter when it is spilled. */
#pragma nounroll
	for (__u64 i = 0; i < FRAMES_PER_CALLBACK; i++) {
		int status = unwind_frame(unwind);

		if (unlikely(status != UNWIND_CONTINUE)) {
			unwind->trace.status = status;
			return 1;
		}
	}
	return 0;
}

/* Fills in unwind->trace and unwind->hash, starting from unwind->registers. */
static __always_inline void unwind_stack(struct unwind_state *unwind)
{
	unwind->fp_address = 0;
	unwind->base_address = 0;
	unwind->hash = config.seed;
	unwind->rule_bits = 0;
	unwind->has_generated_code = false;
	unwind->interrupted = false;
	unwind->via_frame_record = false;
	unwind->nr_cached_mappings = 0;
	unwind->mapping.size = 0;
	unwind->window.size = 0;
	unwind->trace.nr_frames = 0;
	bpf_loop((MAX_FRAMES + 1) / FRAMES_PER_CALLBACK, unwind_frames, &unwind, 0);
}

static __always_inline void load_registers(struct unwind_state *unwind)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const __u64 *saved = (void *)pointer_to_scalar(get_user_regs(task));

	unwind->mm = (__u64)task->mm;
	prefetch_kernel_words(unwind, saved, NR_REGS);
	unwind->registers = (struct unwind_registers){
		.pc = get_kernel_word(unwind, saved, REG_PC),
		.sp = get_kernel_word(unwind, saved, REG_SP),
		.fp = get_kernel_word(unwind, saved, REG_FP),
		.base = get_kernel_word(unwind, saved, REG_BASE),
		.link = get_kernel_word(unwind, saved, REG_LINK),
	};
}

/* Snapshots are large, so the last eighth of the string area is reserved for other strings. */
static __always_inline bool has_space_for_snapshot(const struct event *event)
{
	const struct store *store = get_store(event);

	return store && store->used < config.store.strings_limit / 8 * 7;
}

/* Interns the stack in @unwind, or its snapshot if @snapshot_size is not 0. */
static __always_inline __u64 intern_native_stack(struct unwind_state *unwind, struct event *event,
						 __u64 snapshot_size, __u64 salt)
{
	bool persistent = is_entry_stack(event);
	__u64 id;

	if (unlikely(snapshot_size)) {
		id = unwind->snapshot_hash + salt;
		if (is_string_interned(event, id, persistent))
			return id;
		if (has_space_for_snapshot(event)) {
			intern_string(event, id, &unwind->snapshot, snapshot_size, persistent);
			return id;
		}
		unwind->trace.status = STACK_UNKNOWN_MODULE;
	}
	id = hash_word(unwind->hash + salt, unwind->trace.status);
	if (unlikely(!is_string_interned(event, id, persistent)))
		intern_string(event, id, &unwind->trace,
			      offsetof(struct stack_trace, frames) +
				      mask_index(unwind->trace.nr_frames, MAX_FRAMES + 1) *
					      sizeof(struct frame_address),
			      persistent);
	return id;
}

__noinline __u64 intern_user_stack(struct event *event)
{
	__u64 snapshot_size = 0, runtime_hash = 0, id;
	struct unwind_state *unwind;

	if (!config.keyed[KEY_STACK] || !event)
		return KEY_NULL;
	unwind = get_unwind_state(get_unwind_context(event));
	if (!unwind)
		return KEY_NULL;
	unwind->from_snapshot = false;
	unwind->compat = event->compat;
	load_registers(unwind);
	unwind_stack(unwind);

	if (unlikely(unwind->trace.status == STACK_DEFERRED)) {
		load_registers(unwind);
		snapshot_size = snapshot_stack(unwind);
	}
	if (unlikely(unwind->trace.status != STACK_COMPLETE || unwind->has_generated_code ||
		     has_python_frame(unwind)))
		runtime_hash = collect_runtime_stack(unwind, event);
	/* With that hash in its id, the native stack's .sp values fit the runtime's frames. */
	id = intern_native_stack(unwind, event, snapshot_size, runtime_hash);
	return unlikely(runtime_hash) ? intern_runtime_stack(event, id) : id;
}

/* Run by the reader: replaces the snapshot in prog_run_buffer by its trace. */
SEC("?raw_tp")
int unwind_snapshot(void *ctx)
{
	struct unwind_state *unwind = get_unwind_state(UNWIND_CONTEXT_READER);
	union prog_run_buffer *buffer = get_prog_run_buffer();

	if (!unwind || !buffer)
		return false;
	bpf_probe_read_kernel(&unwind->snapshot, sizeof(unwind->snapshot), &buffer->snapshot);
	unwind->from_snapshot = true;
	unwind->registers = unwind->snapshot.registers;
	unwind_stack(unwind);
	unwind->trace.has_python_frame = has_python_frame(unwind);
	bpf_probe_read_kernel(&buffer->trace, sizeof(buffer->trace), &unwind->trace);
	return true;
}
