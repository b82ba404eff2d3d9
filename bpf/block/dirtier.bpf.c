// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Writeback has no process for a task filter to match. But a tally can be missing it only if one of
 * its processes has dirtied the file, so this records who has.
 */
#include "block/completion.h"
#include "block/file.h"
#include "block/submitter.h"

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, __u64);   /* a struct inode * */
	__type(value, __u32); /* tallies */
} file_dirtiers SEC(".maps");

DEFINE_HOOK(handle_writeback_dirty_folio, writeback_dirty_folio)
{
	const struct address_space *mapping = (const void *)get_hook_address(hook, 1);
	__u64 inode = mapping ? (__u64)kread(mapping, host) : 0;
	__u32 *known = bpf_map_lookup_elem(&file_dirtiers, &inode);
	__u32 tallies = config.block.tracks_dirtiers;

	if (known && !(tallies & ~*known))
		return;
	/* A kernel thread, such as a loop device's, may be writing for any process. */
	if (!is_kernel_thread())
		tallies &= match_process_filters(CONTEXT_DIRTY_FOLIO);
	if (!known && !bpf_map_update_elem(&file_dirtiers, &inode, &tallies, BPF_NOEXIST))
		return;
	known = bpf_map_lookup_elem(&file_dirtiers, &inode);
	if (known && tallies)
		__sync_fetch_and_or(known, tallies);
}

__noinline __u32 get_possible_dirtiers(__u64 inode)
{
	const __u32 *known =
		config.block.tracks_dirtiers ? bpf_map_lookup_elem(&file_dirtiers, &inode) : NULL;

	/* With no entry, it was dirtied before the start. */
	return known ? *known | ~config.block.tracks_dirtiers : ALL_TALLIES;
}
