// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * There are four BPF objects: with and without direct loads, and full or minimal. All have the same
 * globals, and the minimal ones some of the maps and programs, so one skeleton serves for any.
 * Subskeletons would suit this, but bpftool 7.1 generates none for an object with a string literal.
 */
#include <errno.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "config.h"

#define SYSTALLY_LAYOUT_H /* the skeleton has the same struct */
#include "systally.skel.h"

#include "reader/bpf_object.h"

#define EMBED(name)                                                                        \
	__asm__(".pushsection .rodata\n.balign 8\n" #name ":\n"                            \
		".incbin \"" BUILD_DIR "/" #name ".bpf.o\"\n" #name "_end:\n.popsection"); \
	extern __attribute__((visibility("hidden"))) const char name[], name##_end[]

EMBED(probed_minimal);
EMBED(direct_minimal);
EMBED(direct_full);

static void use_object(struct bpf_object_skeleton *skeleton, const char *start, const char *end)
{
	skeleton->data = start;
	skeleton->data_sz = (uintptr_t)end - (uintptr_t)start;
}

/* What the object lacks stays NULL in struct systally_bpf. */
static int drop_absent(struct bpf_object_skeleton *skeleton)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = skeleton->name);
	struct bpf_object *object =
		bpf_object__open_mem(skeleton->data, skeleton->data_sz, &options);

	if (!object)
		return -errno;
	for (int i = skeleton->map_cnt; i--;)
		if (!bpf_object__find_map_by_name(object, skeleton->maps[i].name))
			skeleton->maps[i] = skeleton->maps[--skeleton->map_cnt];
	for (int i = skeleton->prog_cnt; i--;)
		if (!bpf_object__find_program_by_name(object, skeleton->progs[i].name))
			skeleton->progs[i] = skeleton->progs[--skeleton->prog_cnt];
	bpf_object__close(object);
	return 0;
}

struct systally_bpf *embedded_open(bool direct_loads, bool minimal,
				   const struct bpf_object_open_opts *options)
{
	struct systally_bpf *bpf = g_malloc0(sizeof(*bpf));
	int error = systally_bpf__create_skeleton(bpf);

	if (!error && minimal && direct_loads)
		use_object(bpf->skeleton, direct_minimal, direct_minimal_end);
	else if (!error && minimal)
		use_object(bpf->skeleton, probed_minimal, probed_minimal_end);
	else if (!error && direct_loads)
		use_object(bpf->skeleton, direct_full, direct_full_end);
	if (!error && minimal)
		error = drop_absent(bpf->skeleton);
	if (!error)
		error = bpf_object__open_skeleton(bpf->skeleton, options);
	if (!error)
		return bpf;
	systally_bpf__destroy(bpf);
	errno = -error;
	return NULL;
}

void embedded_close(struct systally_bpf *bpf)
{
	systally_bpf__destroy(bpf);
}

static size_t get_map_size(const struct bpf_map *map)
{
	return (size_t)bpf_map__max_entries(map) * bpf_map__value_size(map);
}

void *mmap_array(const struct bpf_map *map)
{
	void *values = mmap(NULL, get_map_size(map), PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_map__fd(map), 0);

	return check_allocation(values == MAP_FAILED ? NULL : values);
}

void munmap_array(const struct bpf_map *map, void *values)
{
	munmap(values, get_map_size(map));
}
