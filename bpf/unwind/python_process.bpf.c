// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Finds a process's _PyRuntime and the layout of its structures, once for each process.
 *
 * The rule table of the interpreter's module says where _PyRuntime is. But a script can finish
 * before that table is installed, and its frames are not in the snapshot. So for a deferred stack
 * the symbol is looked up in the process's memory, as the dynamic linker would. That is no
 * substitute for the table, since those pages need not be resident.
 */
#include <linux/elf.h>

#include "unwind/python.h"

#define DEBUG_OFFSETS_COOKIE 0x7970677562656478ULL /* "xdebugpy" */
enum { DEBUG_COOKIE, DEBUG_VERSION, DEBUG_FREE_THREADED };

/* PY_VERSION_HEX of a final release of Python 3, without the minor and micro versions. */
#define VERSION_MASK	0xff0000f0
#define VERSION_3_FINAL 0x030000f0

#define ELF64_MAGIC	 0x02464c457fULL /* ELFMAG and ELFCLASS64 */
#define ELF64_MAGIC_MASK 0xffffffffffULL
#define DYNAMIC_GNU_HASH 0x6ffffef5

#define MAX_PROGRAM_HEADERS 32
#define MAX_DYNAMIC_ENTRIES 128
#define MAX_CHAIN_LENGTH    64

/* lld maps a segment up to a page further from the ELF header, for each segment before it. */
#define MAX_HEADER_PAGES 4

struct gnu_hash_header {
	__u32 nr_buckets, first_symbol, nr_bloom_words, bloom_shift;
};

static long set_field_offset(__u64 field, struct python_state **context)
{
	struct python_process *process = &(*context)->process;
	__u64 version = (__u64)process->minor - FIRST_PYTHON_MINOR, offset;

	barrier_var(version);
	if (version >= NR_PYTHON_VERSIONS || field >= NR_PYTHON_FIELDS) {
		process->minor = 0;
		return 1;
	}
	offset = config.stack.python.layouts[version][field];
	if (process->minor >= PYTHON_DEBUG_OFFSETS_MINOR && offset)
		offset = read_user_word(process->runtime + offset * WORD_SIZE);
	process->offsets[field] = offset;
	return 0;
}

/* @minor need only be a lower bound, if it is one that has _Py_DebugOffsets. */
__noinline bool set_python_process(struct python_state *python, __u64 runtime, __u32 minor)
{
	struct python_process *process;

	if (!can_unwind(python))
		return false;
	process = &python->process;
	process->is_free_threaded = false;
	if (minor >= PYTHON_DEBUG_OFFSETS_MINOR) {
		__u64 header[3];

		if (bpf_probe_read_user(header, sizeof(header), (void *)runtime))
			return false;
		minor = header[DEBUG_VERSION] >> 16 & 0xff;
		process->is_free_threaded = header[DEBUG_FREE_THREADED] & 1;
		/* The layout of _Py_DebugOffsets itself changes until a version's first release. */
		if (header[DEBUG_COOKIE] != DEBUG_OFFSETS_COOKIE ||
		    minor < PYTHON_DEBUG_OFFSETS_MINOR ||
		    (header[DEBUG_VERSION] & VERSION_MASK) != VERSION_3_FINAL)
			minor = 0;
	}
	process->runtime = runtime;
	process->minor = minor;
	bpf_loop(NR_PYTHON_FIELDS, set_field_offset, &python, 0);
	return true;
}

static long read_program_header(__u64 index, struct dynamic_symbols **context)
{
	struct dynamic_symbols *dynamic = *context;
	__u64 address = dynamic->program_headers + index * sizeof(Elf64_Phdr);
	__u32 type = read_user_word(address + offsetof(Elf64_Phdr, p_type));
	__u64 link_address = read_user_word(address + offsetof(Elf64_Phdr, p_vaddr));

	if (type == PT_LOAD && !dynamic->has_bias) {
		dynamic->bias = dynamic->header - link_address;
		dynamic->has_bias = true;
	} else if (type == PT_DYNAMIC) {
		dynamic->dynamic = link_address;
	}
	return 0;
}

static long read_dynamic_entry(__u64 index, struct dynamic_symbols **context)
{
	struct dynamic_symbols *dynamic = *context;
	Elf64_Dyn entry;
	__u64 address;

	bpf_probe_read_user(&entry, sizeof(entry),
			    (void *)(dynamic->bias + dynamic->dynamic + index * sizeof(entry)));
	/* glibc relocates these entries in place, and musl does not. */
	address = entry.d_un.d_ptr + (entry.d_un.d_ptr < dynamic->bias ? dynamic->bias : 0);
	if (entry.d_tag == DYNAMIC_GNU_HASH)
		dynamic->hash_table = address;
	else if (entry.d_tag == DT_SYMTAB)
		dynamic->symbols = address;
	return entry.d_tag == DT_NULL;
}

/* Finds the dynamic symbols of the module whose code is mapped with @mapping_bias. */
__noinline bool find_dynamic_symbols(struct dynamic_symbols *dynamic, __u64 mapping_bias)
{
	__u64 count;

	if (!can_unwind(dynamic))
		return false;
	*dynamic = (struct dynamic_symbols){ .header = mapping_bias };
	for (int i = 1; (read_user_word(dynamic->header) & ELF64_MAGIC_MASK) != ELF64_MAGIC; i++) {
		if (i == MAX_HEADER_PAGES)
			return false;
		dynamic->header -= config.page_size;
	}
	dynamic->program_headers =
		dynamic->header + read_user_word(dynamic->header + offsetof(Elf64_Ehdr, e_phoff));
	count = (__u16)read_user_word(dynamic->header + offsetof(Elf64_Ehdr, e_phnum));
	bpf_loop(count < MAX_PROGRAM_HEADERS ? count : MAX_PROGRAM_HEADERS, read_program_header,
		 &dynamic, 0);
	if (dynamic->dynamic)
		bpf_loop(MAX_DYNAMIC_ENTRIES, read_dynamic_entry, &dynamic, 0);
	return dynamic->hash_table && dynamic->symbols;
}

/* An element of a chain is a symbol's hash, whose lowest bit is replaced by "last in the chain". */
static long search_hash_chain(__u64 index, struct dynamic_symbols **context)
{
	struct dynamic_symbols *dynamic = *context;
	__u32 element;

	if (bpf_probe_read_user(&element, sizeof(element), (void *)dynamic->chain_address)) {
		dynamic->is_unreadable = true;
		return 1;
	}
	dynamic->is_found = (element ^ dynamic->hash) <= 1;
	if (dynamic->is_found || element & 1)
		return 1;
	dynamic->chain_address += sizeof(element);
	return 0;
}

/* The address of the Elf64_Sym that has @hash, or 0. Sets .is_unreadable if that is not known. */
__noinline __u64 find_dynamic_symbol(struct dynamic_symbols *dynamic, __u32 hash)
{
	struct gnu_hash_header header;
	__u64 buckets, chains;
	__u32 first;

	if (!can_unwind(dynamic))
		return 0;
	bpf_probe_read_user(&header, sizeof(header), (void *)dynamic->hash_table);
	buckets = dynamic->hash_table + sizeof(header) + header.nr_bloom_words * WORD_SIZE;
	chains = buckets + ((__u64)header.nr_buckets - header.first_symbol) * sizeof(__u32);
	if (!header.nr_buckets ||
	    bpf_probe_read_user(&first, sizeof(first),
				(void *)(buckets + hash % header.nr_buckets * sizeof(__u32)))) {
		dynamic->is_unreadable = true;
		return 0;
	}
	if (!first)
		return 0;
	dynamic->hash = hash;
	dynamic->is_found = false;
	dynamic->chain_address = chains + first * sizeof(__u32);
	bpf_loop(MAX_CHAIN_LENGTH, search_hash_chain, &dynamic, 0);
	if (!dynamic->is_found)
		return 0;
	return dynamic->symbols +
	       (dynamic->chain_address - chains) / sizeof(__u32) * sizeof(Elf64_Sym);
}

/* Py_Version's own page is seldom resident, so the version is told by the symbols that exist. */
__noinline bool detect_python_in_memory(struct python_state *python, __u64 mapping_bias)
{
	const volatile __u32 *hashes = config.stack.python.symbol_hashes;
	__u32 minor = FIRST_PYTHON_MINOR - 1;
	struct dynamic_symbols *dynamic;
	__u64 symbol, value;

	if (!can_unwind(python))
		return false;
	dynamic = &python->dynamic;
	if (!find_dynamic_symbols(dynamic, mapping_bias))
		return false;
	symbol = find_dynamic_symbol(dynamic, hashes[0]);
	value = symbol ? read_user_word(symbol + offsetof(Elf64_Sym, st_value)) : 0;
	if (!value)
		return false;
	for (int i = 1; i < NR_PYTHON_SYMBOLS && find_dynamic_symbol(dynamic, hashes[i]); i++)
		minor++;
	return !dynamic->is_unreadable && set_python_process(python, dynamic->bias + value, minor);
}

struct detection_loop {
	struct python_state *python;
	struct unwind_state *unwind;
};

static long try_snapshot_module(__u64 index, struct detection_loop *loop)
{
	return detect_python_in_memory(
		       loop->python,
		       loop->unwind->snapshot_biases[mask_index(index, SNAPSHOT_MODULES)]) ?
		       1 :
		       0;
}

static long try_cached_mapping(__u64 index, struct detection_loop *loop)
{
	const struct mapping *mapping =
		&loop->unwind->mapping_cache[mask_index(index, MAPPING_CACHE_SIZE)];
	struct python_module *module = &loop->python->module;
	__u64 eval_address;

	if (index >= loop->unwind->nr_cached_mappings ||
	    !find_python_module(module, mapping->module))
		return 0;
	/* Each segment of code can have its own bias. */
	eval_address = mapping->bias + module->eval_offset;
	if (!is_in_range(eval_address, mapping->start, mapping->size))
		return 0;
	set_python_process(loop->python, eval_address + module->runtime_distance, module->minor);
	return 1;
}

__noinline bool detect_python(struct python_state *python, struct unwind_state *unwind)
{
	struct detection_loop loop;

	if (!can_unwind(python) || !unwind)
		return false;
	loop = (struct detection_loop){ python, unwind };
	python->process.runtime = 0;
	if (has_python_frame(unwind))
		bpf_loop(MAPPING_CACHE_SIZE, try_cached_mapping, &loop, 0);
	if (unwind->trace.status == STACK_DEFERRED && !python->process.runtime)
		bpf_loop(unwind->snapshot.nr_modules, try_snapshot_module, &loop, 0);
	return python->process.runtime;
}
