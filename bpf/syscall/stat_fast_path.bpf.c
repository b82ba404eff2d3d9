// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The hook behind stat_fast_path.h. */
#include "kernel/cred.h"
#include "syscall/operands.h"

#define MAX_ALIASES 64 /* beyond that, a dcache lookup is cheaper than a test of each */

/* get_user_regs() is a helper call, which would be a fifth of this hook's cost. */
static __always_inline const struct pt_regs *locate_user_regs(struct task_struct *task)
{
#ifdef DIRECT_LOADS
	return bpf_rdonly_cast((void *)((__u64)kread(task, stack) + state.path.regs_offset),
			       bpf_core_type_id_kernel(struct pt_regs));
#else
	return get_user_regs(task);
#endif
}

/* BPF has no read barrier, but no CPU reads an address before the load that it depends on. */
static __always_inline const struct dentry *order_after_load(__u64 value,
							     const struct dentry *dentry)
{
	__u64 copy = value;

	barrier_var(copy);
	return (void *)((__u64)dentry + (copy ^ value));
}

/*
 * Moves *@alias to the next dentry of @inode, or to NULL. Returns false unless it was an alias
 * throughout: one that has just been unlinked looks like the last, and may be linked again.
 */
static __always_inline bool advance_alias(const struct dentry **alias, __u64 inode)
{
	__u32 sequence = get_dentry_sequence(*alias);
	const struct dentry *dentry = order_after_load(sequence, *alias);
	const struct hlist_node *next = kread(get_alias_node(dentry), next);
	__u64 owner = (__u64)kread(dentry, d_inode);

	dentry = order_after_load((__u64)next + owner, dentry);
	*alias = get_alias_dentry(next);
	return owner == inode && get_dentry_sequence(dentry) == (sequence & ~1);
}

/* A filesystem that lives in the dcache holds a reference of its own to each dentry. */
static __always_inline bool is_referenced(const struct dentry *dentry)
{
	return kread(dentry, d_lockref.count) >
	       (is_fully_cached(kread(dentry, d_sb)) && is_hashed(dentry));
}

/* For an inode with several dentries. The call holds one, and perhaps nothing else holds any. */
__noinline __u64 select_alias(__u64 inode)
{
	const struct dentry *next =
		get_alias_dentry(kread((const struct inode *)inode, i_dentry.first));
	__u64 any = (__u64)next | STAT_DENTRY_AMBIGUOUS, referenced = 0;

#pragma nounroll
	for (int i = 0; i < MAX_ALIASES && next; i++) {
		const struct dentry *dentry = next;

		if (!advance_alias(&next, inode))
			return any;
		if (is_referenced(dentry)) {
			if (referenced)
				return any;
			referenced = (__u64)dentry;
		}
	}
	return next || !referenced ? any : referenced;
}

SEC("?tp_btf/fill_mg_cmtime")
int BPF_PROG(handle_fill_mg_cmtime, struct inode *inode)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *regs = locate_user_regs(task);
	struct stat_dentry_entry *entry = get_stat_dentry_entry(task);
	const struct dentry *alias;
	__u64 address, stat_dentry;

	/* An overlay queries a layer under its own credentials, and reports that inode as its own.
	 */
	if (!entry || ((struct task_struct___acting *)task)->cred != task->real_cred)
		return 0;
	address = pointer_to_scalar(inode);
	alias = get_alias_dentry((void *)pointer_to_scalar(inode->i_dentry.first));
	stat_dentry = (__u64)alias;
	if (unlikely(!advance_alias(&alias, address) || alias))
		stat_dentry = select_alias(address);
	entry->stat_dentry = stat_dentry;
	entry->checksum =
		compute_stat_checksum(task, get_syscall_number(regs), stat_dentry, address);
	return 0;
}

int clear_inexact_flag(struct event *event)
{
	const struct path_context *context;
	__u32 device;

	if (!config.path.resolves_path_strings || !event)
		return 0;
	context = bpf_map_lookup_elem(&path_contexts, &(__u32){ 0 });
	if (!context)
		return 0;
	device = get_dentry_device(context->dentry);
	if (is_device_out_of_scope(event, OPERAND_FILE, device) &&
	    device == read_stat_device(event->args, get_path_class(event)))
		event->resolved[OPERAND_FILE].health_flags &= ~BIT(HEALTH_LOCATED_BY_NAME);
	return 0;
}
