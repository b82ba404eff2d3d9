// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Takes a snapshot of a stack whose rule table is not installed yet, and reads it back.
 *
 * The process may have exited by then, so a snapshot has an address space of its own. It is divided
 * into 4 GiB zones: one for each module, in which an address is a file offset, and one for the
 * stack. Generated code keeps its addresses, which lie below all zones. An element of .words[] is
 * a word's index on the stack, then such an address. Every other stack word reads as 0.
 *
 * Equal snapshots are interned once, so repeated calls take no more memory than one.
 */
#include "kernel/mm.h"
#include "unwind/state.h"

#define ZONE_SIZE	 (1ULL << 32)
#define FIRST_ZONE	 (1ULL << 48)
#define STACK_ZONE	 (FIRST_ZONE + SNAPSHOT_MODULES * ZONE_SIZE)
#define WORD_INDEX_SHIFT 49
#define SEARCH_STRIDE	 512

/* Marks an address in MODULE_TRAMPOLINES. x86-64 gives a process no such address unasked. */
#define TRAMPOLINE_TAG (ARCH_PYTHON_TRAMPOLINE ? 1ULL << 47 : 0)

/* Most pointers into a stack are to variables. Past this many words, only frame pointers stay. */
#define FRAME_POINTERS_ONLY_THRESHOLD 256

static_assert(SNAPSHOT_STACK_WORDS == 1ULL << (64 - WORD_INDEX_SHIFT), "an index fits its bits");
static_assert(SNAPSHOT_WORDS <= 2 * SEARCH_STRIDE, "the search reaches every word");

/* The zone of unwind->mapping's module, or 0 if there are too many. */
static __always_inline __u64 get_module_zone(struct unwind_state *unwind)
{
	struct stack_snapshot *snapshot = &unwind->snapshot;
	__u64 module = unwind->mapping.module;
	__u64 i;

	for (i = 0; i < SNAPSHOT_MODULES && i < READ_ONCE(snapshot->nr_modules); i++)
		if (snapshot->modules[i] == module)
			return FIRST_ZONE + i * ZONE_SIZE;

	i = READ_ONCE(snapshot->nr_modules);
	if (i >= SNAPSHOT_MODULES)
		return 0;
	snapshot->modules[i] = module;
	unwind->snapshot_biases[i] = unwind->mapping.bias;
	snapshot->nr_modules++;
	unwind->snapshot_hash = hash_word(unwind->snapshot_hash, module);
	request_rule_table(unwind);
	return FIRST_ZONE + i * ZONE_SIZE;
}

/* Translates @value to the snapshot's address space. Returns 0 if it has no equivalent there. */
__noinline __u64 translate_value(struct unwind_state *unwind, __u64 value)
{
	const struct address_range *stacks;
	__u64 offset, zone;

	if (!can_unwind(unwind))
		return 0;
	stacks = unwind->stacks;
	if (is_in_range(value, stacks[0].start, stacks[0].size))
		return STACK_ZONE + value - stacks[0].start;
	if (is_in_range(value, stacks[1].start, stacks[1].size))
		return STACK_ZONE + stacks[0].size + value - stacks[1].start;

	value = strip_pointer_auth(value);
	if (value >= FIRST_ZONE || !find_mapping(unwind, value) ||
	    unwind->mapping.module == MODULE_NOT_CODE)
		return 0;
	if (is_generated_code(unwind->mapping.module))
		return unwind->mapping.module == MODULE_TRAMPOLINES ? value | TRAMPOLINE_TAG :
								      value;
	offset = value - unwind->mapping.bias;
	zone = get_module_zone(unwind);
	if (!zone)
		unwind->snapshot.end = STACK_ZONE + unwind->word_index * WORD_SIZE;
	return zone && offset < ZONE_SIZE ? zone + offset : 0;
}

/* From @sp to the end of its stack. The first thread's is followed by argv and the environment. */
static __always_inline struct address_range get_stack_range(struct unwind_state *unwind, __u64 sp)
{
	__u64 initial_sp = kread((const struct mm_struct *)unwind->mm, start_stack);
	struct address_range stack = { sp, 0 };

	if (find_mapping(unwind, sp))
		stack.size = unwind->mapping.start + unwind->mapping.size - sp;
	if (is_in_range(initial_sp, sp, stack.size))
		stack.size = initial_sp + WORD_SIZE - sp;
	return stack;
}

/* If @sp is where a handler on the alternate stack returns, adds the interrupted stack. */
static __always_inline void follow_signal_stack(struct unwind_state *unwind, __u64 sp)
{
	__u64 size, interrupted;

	if (!read_stack_word(unwind, sp + SIGNAL_STACK_SIZE, &size) ||
	    size != unwind->signal_stack.size ||
	    !read_stack_word(unwind, sp + SIGNAL_SP, &interrupted) ||
	    is_in_range(interrupted, unwind->signal_stack.start, size))
		return;
	unwind->stacks[0].size = sp + SIGNAL_PC + WORD_SIZE - unwind->stacks[0].start;
	unwind->stacks[1] = get_stack_range(unwind, interrupted);
	unwind->signal_stack.start = 0;
}

static __always_inline void append_snapshot_word(struct unwind_state *unwind, __u64 word_index,
						 __u64 value)
{
	__u64 count = READ_ONCE(unwind->snapshot.nr_words);

	if (count >= SNAPSHOT_WORDS)
		return;
	unwind->snapshot.words[count] = word_index << WORD_INDEX_SHIFT | value;
	unwind->snapshot_hash = hash_word(unwind->snapshot_hash, unwind->snapshot.words[count]);
	unwind->snapshot.nr_words = count + 1;
}

static __always_inline bool points_to_frame_record(struct unwind_state *unwind, __u64 address)
{
	__u64 pc;

	return !bpf_probe_read_user(&pc, sizeof(pc), (void *)(address + WORD_SIZE)) &&
	       find_mapping(unwind, strip_pointer_auth(pc)) &&
	       unwind->mapping.module != MODULE_NOT_CODE;
}

static __always_inline void append_if_pointer(struct unwind_state *unwind, __u64 value)
{
	__u64 translated = translate_value(unwind, value);

	if (!translated)
		return;
	if (translated < STACK_ZONE && unwind->word_index == unwind->index_after_null)
		append_snapshot_word(unwind, unwind->word_index - 1, SNAPSHOT_NULL);
	if (translated < STACK_ZONE || unwind->snapshot.nr_words < FRAME_POINTERS_ONLY_THRESHOLD ||
	    points_to_frame_record(unwind, value))
		append_snapshot_word(unwind, unwind->word_index, translated);
}

static long snapshot_word(__u64 index, struct unwind_state **context)
{
	struct unwind_state *unwind = *context;
	struct stack_snapshot *snapshot = &unwind->snapshot;
	__u64 distance = unwind->word_index * WORD_SIZE;
	__u64 address, value;

	if (distance < unwind->stacks[0].size)
		address = unwind->stacks[0].start + distance;
	else if (distance - unwind->stacks[0].size < unwind->stacks[1].size)
		address = unwind->stacks[1].start + distance - unwind->stacks[0].size;
	else
		return 1;

	if (snapshot->nr_words >= SNAPSHOT_WORDS - 1 || unwind->word_index >= SNAPSHOT_STACK_WORDS)
		snapshot->end = STACK_ZONE + distance;
	if (READ_ONCE(snapshot->end))
		return 1;

	/* A large buffer may span pages that were never touched. */
	if (!read_stack_word(unwind, address, &value)) {
		unwind->word_index += (MIN_PAGE_SIZE - address % MIN_PAGE_SIZE) / WORD_SIZE;
		return 0;
	}
	if (!value)
		unwind->index_after_null = unwind->word_index + 1;
	else if (unlikely(value == unwind->signal_stack.start))
		follow_signal_stack(unwind, address - SIGNAL_STACK);

	if (value >= MIN_PAGE_SIZE)
		append_if_pointer(unwind, value);
	unwind->word_index++;
	return 0;
}

static __always_inline __u64 translate_register(struct unwind_state *unwind, __u64 value)
{
	value = translate_value(unwind, value);
	unwind->snapshot_hash = hash_word(unwind->snapshot_hash, value);
	return value;
}

/*
 * Fills in unwind->snapshot and unwind->snapshot_hash from the stack at unwind->registers, and
 * requests the tables of all the modules that it points into. Returns the snapshot's size.
 */
__noinline __u64 snapshot_stack(struct unwind_state *unwind)
{
	const struct task_struct___signal_stack *task;
	struct stack_snapshot *snapshot;
	__u64 sp;

	if (!can_unwind(unwind))
		return 0;
	task = (void *)bpf_get_current_task();
	snapshot = &unwind->snapshot;
	sp = unwind->registers.sp;

	unwind->signal_stack =
		(struct address_range){ kread(task, sas_ss_sp), kread(task, sas_ss_size) };
	if (!is_in_range(sp, unwind->signal_stack.start, unwind->signal_stack.size))
		unwind->signal_stack.start = 0;
	unwind->stacks[0] = get_stack_range(unwind, sp);
	unwind->stacks[1] = (struct address_range){};
	unwind->word_index = 0;
	unwind->index_after_null = SNAPSHOT_STACK_WORDS;
	unwind->snapshot_hash = hash_word(config.seed, STACK_DEFERRED);

	snapshot->status = STACK_DEFERRED;
	snapshot->nr_modules = 0;
	snapshot->nr_words = 0;
	snapshot->end = 0;
	snapshot->registers.sp = STACK_ZONE;
	snapshot->registers.pc = translate_register(unwind, unwind->registers.pc);
	snapshot->registers.link = translate_register(unwind, unwind->registers.link);
	bpf_loop(SNAPSHOT_STACK_WORDS + 1, snapshot_word, &unwind, 0);

	/* These may point into the second stack, which is known only now. */
	snapshot->registers.fp = translate_register(unwind, unwind->registers.fp);
	snapshot->registers.base = translate_register(unwind, unwind->registers.base);
	snapshot->initial_sp = translate_register(
		unwind, kread((const struct mm_struct *)unwind->mm, start_stack));
	unwind->snapshot_hash = hash_word(unwind->snapshot_hash, snapshot->end);
	return offsetof(struct stack_snapshot, words) + snapshot->nr_words * WORD_SIZE;
}

__noinline bool read_snapshot_word(struct unwind_state *unwind, __u64 address)
{
	__u64 word_index = (address - STACK_ZONE) / WORD_SIZE;
	const struct stack_snapshot *snapshot;

	if (!can_unwind(unwind))
		return false;
	snapshot = &unwind->snapshot;
	if (word_index >= SNAPSHOT_STACK_WORDS || (snapshot->end && address >= snapshot->end))
		return false;

	/* unwind->search_index counts the elements whose index is below @word_index. */
	unwind->word = 0;
	WRITE_ONCE(unwind->search_index, 0);
	for (__u32 stride = SEARCH_STRIDE; stride; stride /= 2) {
		__u64 index = READ_ONCE(unwind->search_index) + stride - 1;
		__u64 word;

		barrier_var(index);
		if (index >= SNAPSHOT_WORDS || index >= READ_ONCE(snapshot->nr_words))
			continue;
		word = snapshot->words[index];
		if (word >> WORD_INDEX_SHIFT == word_index)
			unwind->word = word & (BIT(WORD_INDEX_SHIFT) - 1);
		if (word >> WORD_INDEX_SHIFT < word_index)
			WRITE_ONCE(unwind->search_index, index + 1);
	}
	return true;
}

__noinline bool find_snapshot_mapping(struct unwind_state *unwind, __u64 address)
{
	__u64 zone = address & ~(ZONE_SIZE - 1);
	__u64 index = (address - FIRST_ZONE) / ZONE_SIZE;

	if (!can_unwind(unwind))
		return false;
	if (address >= MIN_PAGE_SIZE && address < FIRST_ZONE) {
		__u64 tag = address & TRAMPOLINE_TAG;

		unwind->mapping =
			(struct mapping){ address, 1, tag ? MODULE_TRAMPOLINES : MODULE_NONE, tag,
					  0 };
		return true;
	}
	if (index >= unwind->snapshot.nr_modules)
		return false;
	unwind->mapping =
		(struct mapping){ zone, ZONE_SIZE,
				  unwind->snapshot.modules[mask_index(index, SNAPSHOT_MODULES)],
				  zone, 0 };
	return true;
}
