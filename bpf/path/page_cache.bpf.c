// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * From a page to its contents. The kernel keeps its struct pages in one array and maps all memory
 * in the same order, but BPF is told the base of neither. A slab of one page relates the two: it
 * is a struct page, and it has the address of a free object in that page.
 */
#include "path/page_cache.h"

#define SLAB_ORDER_SHIFT 16

/* This differs from the address of the page's contents by the same amount for every page. */
static __always_inline __u64 scale_page_address(const void *page)
{
	return (__u64)page / bpf_core_type_size(struct page) * config.page_size;
}

static __always_inline const struct slab *find_partial_slab(const struct kmem_cache *cache)
{
	const struct kmem_cache_node *node = bpf_core_field_exists(cache->node) ?
						     kread(cache, node[0]) :
						     kread(cache, per_node[0].node);
	const struct list_head *first = kread(node, partial.next);

	return first && first != &node->partial ? kernel_container(first, struct slab, slab_list) :
						  NULL;
}

/* A slab can be freed while it is being read, so it takes two that agree. */
SEC("?iter/kmem_cache")
int find_page_bias(struct bpf_iter__kmem_cache *loop_data)
{
	const struct kmem_cache *cache = loop_data->s;
	const struct slab *slab;
	__u64 object, bias;

	if (!cache || state.path.page_bias || kread(cache, oo.x) >> SLAB_ORDER_SHIFT)
		return 0;
	slab = find_partial_slab(cache);
	object = slab ? (__u64)kread(slab, freelist) : 0;
	if (!object)
		return 0;
	bias = (object & -(__u64)config.page_size) - scale_page_address(slab);
	if (bias == state.path.candidate_page_bias)
		state.path.page_bias = bias;
	state.path.candidate_page_bias = bias;
	return 0;
}

__noinline __u64 find_first_page(__u64 mapping)
{
	const struct folio *folio;

	if (!config.path.reads_page_cache || !state.path.page_bias)
		return 0;
	folio = find_cached_folio((const void *)mapping, 0);
	return folio ? scale_page_address(folio) + state.path.page_bias : 0;
}
