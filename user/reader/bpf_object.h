/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The BPF objects that are built into the program. */
#pragma once

#include <bpf/libbpf.h>

#include "config.h"
#include "systally.layout.h"

/* A @minimal object has no maps or programs for paths, stacks, block I/O or io_uring. */
struct systally_bpf *embedded_open(bool direct_loads, bool minimal,
				   const struct bpf_object_open_opts *options);
void embedded_close(struct systally_bpf *bpf);

/* Maps the values of @map, a BPF_F_MMAPABLE array. Exits if there is no memory. */
void *mmap_array(const struct bpf_map *map);
void munmap_array(const struct bpf_map *map, void *values);
