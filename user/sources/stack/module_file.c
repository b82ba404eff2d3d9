// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bpf/bpf.h>

#include "base/fd.h"
#include "sources/stack/module_file.h"

/* Where a module's debug file is searched for. */
struct module_location {
	char root[32];
	const char *path; /* below @root */
};

char *build_request_path(const struct module_request *request, bool below_root)
{
	size_t size = below_root && request->size_below_root ? request->size_below_root :
							       request->path_size;
	char *path = g_malloc0(size + 1);

	for (const char *name = request->path; size; name += strlen(name) + 1) {
		size_t length = strnlen(name, size);

		size -= length + 1;
		path[size] = '/';
		memcpy(path + size + 1, name, length);
	}
	return path;
}

/*
 * stat() cannot tell whether @fd is the requested file, since overlayfs and btrfs report numbers of
 * their own. So BPF identifies a mapping of it, just as it did the process's.
 */
static bool is_requested_file(struct loader *loader, const struct module_request *request, int fd)
{
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
	bool matches;

	if (page == MAP_FAILED)
		return false;
	g_mutex_lock(&loader->program_lock);
	matches = run_reader_program(loader->check_module_identity, (__u64)page, request->module,
				     request->unlinked_id);
	g_mutex_unlock(&loader->program_lock);
	munmap(page, 1);
	return matches;
}

/* The first two candidates reach deleted files. The last two outlast the process. */
static int open_module(struct loader *loader, const struct module_request *request,
		       const char *path_below_root)
{
	g_auto(GStrv) candidates = g_new0(char *, 6);

	candidates[0] = g_strdup_printf("/proc/%u/map_files/%llx-%llx", request->tid,
					request->start, request->end);
	candidates[1] = g_strdup_printf("/proc/%u/exe", request->tid);
	candidates[2] = g_strdup_printf("/proc/%u/root%s", request->tid, path_below_root);
	candidates[3] = g_strdup_printf("/proc/%u/root%s", request->parent, path_below_root);
	candidates[4] = build_request_path(request, false);
	for (char **candidate = candidates; *candidate; candidate++) {
		int fd = open_regular_file(*candidate);

		if (is_requested_file(loader, request, fd))
			return fd;
		close_fd(&fd);
	}
	return -1;
}

/* Every 64-bit process has the same vDSO as the reader. Its section headers come last. */
static int open_vdso(void)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd < 0 || write(fd, header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)) > 0)
		return fd;
	close(fd);
	return -1;
}

static bool install_rule_table(const struct loader *loader, __u64 module,
			       const struct rule_table *table)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_INNER_MAP | BPF_F_MMAPABLE);
	__autoclose int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, "unwind_table", sizeof(__u32),
					     sizeof(*table->entries), table->nr_entries, &options);
	size_t size = table->nr_entries * sizeof(*table->entries);
	void *entries = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);

	if (entries == MAP_FAILED)
		return false;
	memcpy(entries, table->entries, size);
	munmap(entries, size);
	return !bpf_map_update_elem(loader->rule_tables, &module, &map, BPF_ANY);
}

static int open_candidate(void *context, const struct debug_link *link, __u32 index)
{
	const struct module_location *location = context;

	return open_debug_candidate(link, index, location->root, location->path);
}

static bool parse_requested_file(struct parsed_module *module, struct loader *loader,
				 const struct module_request *request)
{
	g_autofree char *path = build_request_path(request, true);
	__autoclose int fd =
		request->module == MODULE_VDSO ? open_vdso() : open_module(loader, request, path);
	struct module_location location = { .path = path };
	const struct debug_file_opener opener = { open_candidate, &location };
	bool is_parsed;

	if (fd < 0 && request->module != MODULE_VDSO32)
		return false;
	snprintf(location.root, sizeof(location.root), "/proc/%u/root", request->tid);
	sem_wait(&loader->parser_slots);
	is_parsed = parse_module(&loader->parser, module, fd, &opener, loader->with_source);
	sem_post(&loader->parser_slots);
	/* The file may have been rewritten meanwhile. */
	return is_parsed && (!request->path_size || is_requested_file(loader, request, fd));
}

static void reserve_source_memory(struct parsed_module *module, struct loader *loader)
{
	module->source_size = MAX(module->source_size, MIN_SOURCE_SIZE);
	if (module->source_channel >= 0 &&
	    reserve_memory(&loader->source_bytes, module->source_size, SOURCE_BUDGET))
		return;
	close_fd(&module->source_channel);
	module->source_channel = -1;
	module->source_size = 0;
}

size_t load_module(struct parsed_module *module, struct loader *loader,
		   const struct module_request *request)
{
	size_t size;

	if (!parse_requested_file(module, loader, request))
		return 0;
	size = module->table.nr_entries * sizeof(*module->table.entries) +
	       module->symbols.names_size + module->symbols.count * sizeof(struct symbol);
	if (!reserve_memory(&loader->used_bytes, size, MEMORY_BUDGET))
		return 0;
	if (!install_rule_table(loader, request->module, &module->table)) {
		loader->used_bytes -= size;
		return 0;
	}
	g_clear_pointer(&module->table.entries, free);
	reserve_source_memory(module, loader);
	return size;
}
