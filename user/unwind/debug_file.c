// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <elfutils/libdwelf.h>
#include <zlib.h>

#include "base/fd.h"
#include "unwind/debug_file.h"

#define DEBUG_ROOT	     "/usr/lib/debug"
#define PATHS_PER_ROOT	     4
#define MAX_NOTE_SIZE	     (1 << 20)
#define MAX_CHECKSUMMED_SIZE (1LL << 30)

/* libdw reads notes and the link whatever their size, and without sections it reads segments. */
static bool has_bounded_notes(const struct elf_file *file)
{
	Elf_Scn *section = NULL;
	bool has_sections = false;
	const char *name;
	GElf_Shdr header;

	while ((section = get_next_section(file, section, &header, &name))) {
		if (header.sh_size > MAX_NOTE_SIZE &&
		    (header.sh_type == SHT_NOTE || !strcmp(name, ".gnu_debuglink")))
			return false;
		has_sections = true;
	}
	return has_sections;
}

static void set_build_id(struct debug_link *link, const __u8 *bytes, ssize_t size)
{
	for (ssize_t i = 0; i < MIN(size, MAX_BUILD_ID_SIZE); i++)
		sprintf(link->build_id + 2 * i, "%02x", bytes[i]);
}

static struct debug_link read_debug_link(const struct elf_file *file)
{
	struct debug_link link = {};
	const void *build_id = NULL;
	ssize_t size;

	if (!has_bounded_notes(file))
		return link;
	size = dwelf_elf_gnu_build_id(file->elf, &build_id);
	set_build_id(&link, build_id, size);
	g_strlcpy(link.name, dwelf_elf_gnu_debuglink(file->elf, &link.crc) ?: "",
		  sizeof(link.name));
	return link;
}

static bool has_crc(int fd, __u32 expected)
{
	uLong crc = crc32(0, NULL, 0);
	__u8 buffer[1 << 16];
	struct stat status;
	ssize_t size;

	if (fstat(fd, &status) || status.st_size > MAX_CHECKSUMMED_SIZE)
		return false;
	for (off_t offset = 0;
	     offset < status.st_size && (size = pread(fd, buffer, sizeof(buffer), offset)) > 0;
	     offset += size)
		crc = crc32(crc, buffer, size);
	return crc == expected;
}

static bool matches_link(const struct elf_file *debug, const struct debug_link *link)
{
	if (link->build_id[0])
		return !strcmp(link->build_id, read_debug_link(debug).build_id);
	return debug->elf && has_crc(debug->fd, link->crc);
}

static void open_linked_file(struct elf_file *debug, const struct debug_link *link,
			     const struct debug_file_opener *opener)
{
	for (__u32 i = 0; (link->build_id[0] || link->name[0]) && i < NR_DEBUG_CANDIDATES; i++) {
		open_elf_file(debug, opener->open(opener->context, link, i));
		if (matches_link(debug, link))
			return;
		close_elf_file(debug);
	}
	open_elf_file(debug, -1);
}

void open_debug_file(struct elf_file *debug, const struct elf_file *file,
		     const struct debug_file_opener *opener)
{
	struct debug_link link = read_debug_link(file);

	open_linked_file(debug, &link, opener);
}

void open_shared_debug_file(struct elf_file *shared, Dwarf *dwarf,
			    const struct debug_file_opener *opener)
{
	struct debug_link link = {};
	const void *build_id;
	const char *name;
	ssize_t size = dwarf ? dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &build_id) : 0;

	if (size > 0) {
		set_build_id(&link, build_id, size);
		g_strlcpy(link.name, name, sizeof(link.name));
	}
	open_linked_file(shared, &link, opener);
}

/* The paths that gdb tries, below @root and then below the reader's; then debuginfod's cache. */
static char *build_candidate_path(const char *build_id, const char *name, __u32 index,
				  const char *root, const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);

	if (index >= 2 * PATHS_PER_ROOT)
		return g_strdup_printf("%s/debuginfod_client/%s/debuginfo", g_get_user_cache_dir(),
				       build_id);
	if (index >= PATHS_PER_ROOT)
		root = "";
	if (index % PATHS_PER_ROOT == 0)
		return g_strdup_printf("%s" DEBUG_ROOT "/.build-id/%.2s/%s.debug", root, build_id,
				       build_id + strnlen(build_id, 2));
	if (g_str_has_prefix(name, DEBUG_ROOT "/") && !strstr(name, ".."))
		return g_strconcat(root, name, NULL);
	name = basename(name);
	if (index % PATHS_PER_ROOT == 1)
		return g_strdup_printf("%s%s/%s", root, directory, name);
	if (index % PATHS_PER_ROOT == 2)
		return g_strdup_printf("%s%s/.debug/%s", root, directory, name);
	return g_strdup_printf("%s" DEBUG_ROOT "%s/%s", root, directory, name);
}

int open_debug_candidate(const struct debug_link *link, __u32 index, const char *root,
			 const char *path)
{
	g_autofree char *build_id = g_strndup(link->build_id, sizeof(link->build_id) - 1);
	g_autofree char *name = g_strndup(link->name, sizeof(link->name) - 1);
	g_autofree char *candidate = build_candidate_path(build_id, name, index, root, path);
	char magic[SELFMAG];
	int fd;

	if (build_id[strspn(build_id, "0123456789abcdef")])
		return -1;
	fd = open_regular_file(candidate);
	if (pread(fd, magic, SELFMAG, 0) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG))
		return fd;
	close_fd(&fd);
	return -1;
}
