/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Kernel types: the page cache, and the slabs that relate a struct page to its address. */
#pragma once

#include "kernel/vfs.h"

#define XA_CHUNK_SIZE 64

struct xarray {
	void *xa_head;
} __kernel_type;

struct xa_node {
	unsigned char shift;
	void *slots[XA_CHUNK_SIZE];
} __kernel_type;

struct address_space___pages {
	struct xarray i_pages;
} __kernel_type;

struct folio {
	void *private;
} __kernel_type;

struct page {
	char opaque;
} __kernel_type;

struct slab {
	struct kmem_cache *slab_cache;
	struct list_head slab_list;
	void *freelist;
} __kernel_type;

struct kmem_cache_node {
	struct list_head partial;
} __kernel_type;

struct kmem_cache_order_objects {
	unsigned int x;
} __kernel_type;

struct kmem_cache_per_node_ptrs {
	struct kmem_cache_node *node;
} __kernel_type;

struct kmem_cache {
	struct kmem_cache_order_objects oo;
	struct kmem_cache_node *node[1];
	struct kmem_cache_per_node_ptrs per_node[1]; /* its place in the newest kernels */
} __kernel_type;

struct bpf_iter__kmem_cache {
	struct kmem_cache *s;
} __kernel_type;
