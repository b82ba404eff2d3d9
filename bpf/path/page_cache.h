/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lookups in the page cache. */
#pragma once

#include "kernel/page_cache.h"

#define XA_MAX_HEIGHT 8

/* The folio that holds page @index, which must lie within the file; or NULL. */
static __always_inline struct folio *find_cached_folio(const struct address_space *mapping,
						       __u64 index)
{
	__u64 entry = (__u64)kread((const struct address_space___pages *)mapping, i_pages.xa_head);
	const struct xa_node *node = NULL;

	/* An entry that ends in binary 10 is a node, or if it is small, the number of a sibling. */
	for (int i = 0; i < XA_MAX_HEIGHT && (entry & 3) == 2; i++) {
		__u64 slot = entry >> 2;

		if (slot >= XA_CHUNK_SIZE) {
			node = (void *)(entry - 2);
			slot = (index >> kread(node, shift)) % XA_CHUNK_SIZE;
		}
		entry = read_kernel(__u64, (__u64)node->slots + slot * sizeof(void *));
	}
	/* An odd one is what an evicted page leaves behind. */
	return entry & 3 ? NULL : (struct folio *)entry;
}

/* The address of the first bytes of a struct address_space's file, or 0. */
__u64 find_first_page(__u64 mapping);
