// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The page fault source: faults on file mappings. It runs on the kernel's software perf events,
 * which every architecture has, and which fire next to the counters that getrusage() reports. They
 * run with preemption off and never nest, so they share one context.
 */
#include "aggregate.h"
#include "core/outcome_filter.h"
#include "core/thread.h"
#include "kernel/mm.h"
#include "unwind/stack.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct fault_runs);
} fault_runs SEC(".maps");

struct mapped_page {
	__u64 address;
	const struct file *file; /* NULL in an anonymous mapping */
	__u64 offset;
};

/* An exiting task faults after its state has been removed, and must not create it again. */
static __always_inline struct thread *get_faulting_thread(const struct task_struct *task)
{
	return config.has_threads && !(task->flags & (PF_EXITING | PF_KTHREAD)) ?
		       get_thread(task->pid) :
		       NULL;
}

SEC("?perf_event")
int handle_fault_start(void *ctx)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = is_self(task) ? NULL : get_faulting_thread(task);

	if (thread)
		thread->fault_start_ns = bpf_ktime_get_ns();
	return 0;
}

static long read_vma(struct task_struct *task, struct vm_area_struct *vma, struct mapped_page *page)
{
	page->file = kread(vma, vm_file);
	page->offset = vma->vm_pgoff * config.page_size + (page->address - vma->vm_start);
	return 0;
}

static __always_inline __u32 match_fault(struct event *event, __u32 tally)
{
	__u32 operand_mask = match_scope(event, tally);

	if (operand_mask && config.keyed[KEY_STACK] & BIT(tally) && !event->has_stack) {
		event->key[WORD_STACK] = intern_user_stack(event);
		event->has_stack = true;
	}
	return operand_mask;
}

/* Sets the offset key, and returns the file that is mapped at @address, or 0. */
__noinline __u64 find_mapped_file(struct event *event, __u64 address)
{
	struct mapped_page page = { .address = address };

	if (!event)
		return 0;
	/* This fails while another thread waits to change the mappings, or once it has. */
	if (bpf_find_vma(bpf_get_current_task_btf(), address, read_vma, &page, 0))
		record_health(event->tallies, BIT(HEALTH_UNREADABLE));
	event->key[WORD_OFFSET] = page.offset & -get_file_region_size(page.offset);
	return (__u64)page.file;
}

SEC("?perf_event")
int handle_fault_done(struct perf_event_context *ctx)
{
	__u64 kind = mask_index(bpf_get_attach_cookie(ctx), NR_FAULT_KINDS);
	struct fault_runs *runs =
		bpf_map_lookup_elem(&fault_runs, &(__u32){ bpf_get_smp_processor_id() });
	struct task_struct *task = bpf_get_current_task_btf();
	tallies_t tallies = config.faults[kind].any;
	const struct file *file;
	struct thread *thread;
	struct event *event;

	if (runs)
		runs->count++;
	if (is_self(task))
		return 0;
	thread = get_faulting_thread(task);
	tallies &= match_task_filters_cached(thread, task, CONTEXT_FAULT);
	event = tallies ? begin_event(CONTEXT_FAULT, tallies) : NULL;
	if (!event)
		return 0;
	if (config.timed & tallies && thread && thread->fault_start_ns) {
		set_event_duration(event, thread->fault_start_ns, bpf_ktime_get_ns());
		thread->fault_start_ns = 0;
	} else if (!thread && !(task->flags & PF_EXITING)) {
		event->health_flags |= BIT(HEALTH_UNTRACKED);
	}
	if (!filter_by_outcome(event, &config.faults[kind]))
		return 0;
	file = (const void *)find_mapped_file(event, ctx->address);
	if (!file)
		return 0;

	event->key[WORD_OP] = kind;
	event->compat = in_compat_syscall(task);
	event->has_stack = false;
	compute_current_task_keys(event, task);
	clear_resolved_paths(event);
	if (has_any_tally(event, config.needs_path))
		resolve_path(event, OPERAND_FILE, get_mapped_path(file));
	count_in_tallies(event, SOURCE_FAULT, match_fault);
	return 0;
}
