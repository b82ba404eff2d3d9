// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Finds the module of an address in the process's VMA maple tree. The tree is searched for every
 * stack, so exec, dlopen and dlclose need no tracking.
 *
 * bpf_find_vma() is several times slower, and fails whenever another thread holds the mmap lock.
 * This takes no lock, and validates the VMA that it finds instead.
 */
#include "unwind/module_id.h"
#include "unwind/state.h"

#define MAX_TREE_HEIGHT 8
#define MAX_SEARCHES	3

/* Slot i covers addresses up to pivot i. The last slot has no pivot. */
static __always_inline __u64 find_maple_slot(struct unwind_state *unwind,
					     const unsigned long *pivots, void *const *slots,
					     __u32 nr_pivots, __u64 address)
{
	__u32 i = 0;

	prefetch_kernel_words(unwind, pivots, nr_pivots);
	while (i < nr_pivots && get_kernel_word(unwind, pivots, i) < address)
		i++;
	return read_kernel(__u64, slots + i);
}

__noinline __u64 find_maple_child(struct unwind_state *unwind, __u64 node, __u64 address)
{
	const struct maple_arange_64 *arange = (void *)(node & ~MAPLE_NODE_MASK);
	const struct maple_range_64 *range = (void *)arange;

	if (!can_unwind(unwind))
		return 0;
	if (MAPLE_TYPE(node) == MAPLE_ARANGE)
		return find_maple_slot(unwind, arange->pivot, arange->slot,
				       sizeof(arange->pivot) / WORD_SIZE, address);
	return find_maple_slot(unwind, range->pivot, range->slot, sizeof(range->pivot) / WORD_SIZE,
			       address);
}

static __always_inline __u64 find_vma(struct unwind_state *unwind, __u64 address)
{
	const struct mm_struct *mm = (void *)unwind->mm;
	__u64 node = (__u64)kread(mm, mm_mt.ma_root);

	for (int height = 0; node && height < MAX_TREE_HEIGHT; height++) {
		__u64 child = find_maple_child(unwind, node, address);

		if (MAPLE_TYPE(node) == MAPLE_LEAF)
			return child;
		node = child;
	}
	return 0;
}

/* CPython fills a mapping with copies of its trampoline. Some builds begin it with endbr64. */
static __always_inline bool has_python_trampolines(struct unwind_state *unwind, __u64 start)
{
	__u32 *code = unwind->first_instructions;

	return ARCH_PYTHON_TRAMPOLINE &&
	       !bpf_probe_read_user(code, sizeof(unwind->first_instructions), (void *)start) &&
	       (((__u64)code[1] << 32 | code[0]) == ARCH_PYTHON_TRAMPOLINE ||
		((__u64)code[2] << 32 | code[1]) == ARCH_PYTHON_TRAMPOLINE);
}

/* Sets unwind->mapping from @candidate, if that is this process's VMA for @address. */
__noinline bool load_vma(struct unwind_state *unwind, __u64 candidate, __u64 address)
{
	const struct vm_area_struct *vma = (void *)candidate;
	const struct mm_struct *mm;
	const struct file *file;
	__u64 start, size, flags;

	if (!can_unwind(unwind))
		return false;
	mm = (void *)unwind->mm;
	if (!vma || kread(vma, vm_mm) != mm)
		return false;
	start = kread(vma, vm_start);
	size = kread(vma, vm_end) - start;
	if (!is_in_range(address, start, size))
		return false;

	unwind->mapping = (struct mapping){ start, size, MODULE_NOT_CODE, 0, candidate };
	flags = kread(vma, vm_flags);
	if (!(flags & VM_EXEC))
		return true;

	/* Code in a shared mapping is a JIT's, which writes it through another. */
	file = kread(vma, vm_file);
	if (file && !(flags & VM_SHARED)) {
		unwind->mapping.module = compute_module_id(kread(file, f_inode));
		unwind->mapping.bias = start - kread(vma, vm_pgoff) * config.page_size;
	} else if (start == (__u64)kread(mm, context.vdso)) {
		unwind->mapping.module = unwind->compat ? MODULE_VDSO32 : MODULE_VDSO;
		unwind->mapping.bias = start;
	} else {
		unwind->mapping.module =
			has_python_trampolines(unwind, start) ? MODULE_TRAMPOLINES : MODULE_NONE;
		unwind->has_generated_code = true;
	}
	return true;
}

/* A search can fail while another thread changes the tree. */
__noinline bool search_vma_tree(struct unwind_state *unwind, __u64 address)
{
	for (__u64 i = 0; can_unwind(unwind) && i < MAX_SEARCHES; i++)
		if (load_vma(unwind, find_vma(unwind, address), address))
			return true;
	return false;
}

/*
 * Before 6.4 the tree is changed in place, and stays inconsistent while the writer is preempted.
 * The VMAs cached for earlier stacks are then the only ones that can be found.
 */
static __always_inline bool revalidate_cached_vma(struct unwind_state *unwind, __u64 address)
{
	for (__u64 i = 0; i < MAPPING_CACHE_SIZE; i++)
		if (is_in_range(address, unwind->mapping_cache[i].start,
				unwind->mapping_cache[i].size) &&
		    load_vma(unwind, unwind->mapping_cache[i].vma, address))
			return true;
	return false;
}

__noinline bool find_mapping_slow(struct unwind_state *unwind, __u64 address)
{
	if (!can_unwind(unwind))
		return false;
	if (unlikely(unwind->from_snapshot))
		return find_snapshot_mapping(unwind, address);

	for (__u32 i = 0; i < MAPPING_CACHE_SIZE && i < READ_ONCE(unwind->nr_cached_mappings);
	     i++) {
		if (is_in_range(address, unwind->mapping_cache[i].start,
				unwind->mapping_cache[i].size)) {
			unwind->mapping = unwind->mapping_cache[i];
			return true;
		}
	}
	if (!search_vma_tree(unwind, address) && !revalidate_cached_vma(unwind, address))
		return false;
	unwind->mapping_cache[mask_index(unwind->nr_cached_mappings++, MAPPING_CACHE_SIZE)] =
		unwind->mapping;
	return true;
}

/*
 * Run by the reader: whether its own mapping at args[0] is of the module args[1], or of a file that
 * has been unlinked since its compute_unlinked_id() was args[2].
 */
SEC("?raw_tp")
int check_module_identity(struct bpf_raw_tracepoint_args *ctx)
{
	struct unwind_state *unwind = get_unwind_state(UNWIND_CONTEXT_READER);
	const struct inode *inode;

	if (!unwind)
		return false;
	unwind->mm = (__u64)kread((struct task_struct *)bpf_get_current_task(), mm);
	unwind->from_snapshot = false;
	unwind->nr_cached_mappings = 0;
	if (!find_mapping_slow(unwind, ctx->args[0]))
		return false;
	inode = kread(kread((const struct vm_area_struct *)unwind->mapping.vma, vm_file), f_inode);
	return compute_module_id(inode) == ctx->args[1] ||
	       (!kread((const struct inode___version *)inode, i_nlink) &&
		compute_unlinked_id(inode) == ctx->args[2]);
}
