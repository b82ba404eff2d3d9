// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"

void *check_allocation(void *allocation)
{
	if (!allocation) {
		fputs("systally: out of memory\n", stderr);
		exit(EXIT_FAILURE);
	}
	return allocation;
}

void *grow_array(void *array, size_t count, size_t element_size)
{
	if (array && count & (count - 1))
		return array;
	return g_realloc_n(array, count ? 2 * count : 1, element_size);
}

/* These pages are clean and file-backed, so any that is needed again faults back in. */
static int drop_read_only_pages(struct dl_phdr_info *object, size_t size, void *context)
{
	uintptr_t page_size = getpagesize();

	for (const ElfW(Phdr) *segment = object->dlpi_phdr;
	     segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
		uintptr_t start = object->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))
			madvise((void *)(start & -page_size), segment->p_memsz, MADV_DONTNEED);
	}
	return 0;
}

void release_startup_memory(void)
{
	/* Freeing the BTF raised this threshold, and every later array would stay in the heap. */
	mallopt(M_MMAP_THRESHOLD, 32 * 1024);
	malloc_trim(0);
	dl_iterate_phdr(drop_read_only_pages, NULL);
}
