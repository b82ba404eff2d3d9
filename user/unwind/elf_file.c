// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* ELF files, read and never mapped: a file that shrinks under a mapping raises SIGBUS. */
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <lzma.h>

#include "base/fd.h"
#include "unwind/elf_file.h"

int reopen_for_reading(int handle)
{
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	return open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

int open_regular_file(const char *path)
{
	__autoclose int handle = open(path, O_PATH | O_CLOEXEC);
	struct stat status;

	/* The size rules out files such as /proc/kmsg, which reading changes. */
	if (handle < 0 || fstat(handle, &status) || !S_ISREG(status.st_mode) || !status.st_size)
		return -1;
	return reopen_for_reading(handle);
}

/* libelf allocates for every section at once, and an extended count can be in the millions. */
static bool has_extended_section_count(int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header))
		return false;
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
		return header.narrow.e_shoff && !header.narrow.e_shnum;
	return header.wide.e_shoff && !header.wide.e_shnum;
}

static void read_layout(struct elf_file *file)
{
	struct code_layout *layout = &file->layout;
	GElf_Phdr header;

	for (int i = 0; i < file->header.e_phnum && layout->nr_segments < MAX_SEGMENTS; i++) {
		if (!gelf_getphdr(file->elf, i, &header))
			return;
		if (header.p_type == PT_LOAD && (header.p_flags & PF_X) &&
		    header.p_offset < UINT32_MAX && header.p_filesz < UINT32_MAX - header.p_offset)
			layout->segments[layout->nr_segments++] =
				(struct code_segment){ header.p_vaddr, header.p_offset,
						       header.p_filesz };
	}
}

static void read_headers(struct elf_file *file)
{
	if (gelf_getehdr(file->elf, &file->header) && file->header.e_phnum != PN_XNUM) {
		read_layout(file);
		return;
	}
	elf_end(file->elf);
	file->elf = NULL;
}

void open_elf_file(struct elf_file *file, int fd)
{
	*file = (struct elf_file){ .fd = fd };
	if (fd < 0 || has_extended_section_count(fd))
		return;
	elf_version(EV_CURRENT);
	file->elf = elf_begin(fd, ELF_C_READ, NULL);
	read_headers(file);
}

void open_embedded_elf_file(struct elf_file *file, const struct elf_file *outer, const char *name)
{
	GElf_Shdr header;
	const Elf_Data *data = get_section_data(find_section(outer, name, &header));
	uint64_t memory_limit = MAX_SECTION_SIZE;
	size_t consumed = 0, size = 0;

	*file = (struct elf_file){ .fd = -1 };
	if (!data)
		return;
	/* Only the pages that are written take memory. */
	file->memory = g_malloc(MAX_SECTION_SIZE);
	if (lzma_stream_buffer_decode(&memory_limit, 0, NULL, data->d_buf, &consumed, data->d_size,
				      file->memory, &size, MAX_SECTION_SIZE) != LZMA_OK)
		return;
	file->elf = elf_memory(file->memory, size);
	read_headers(file);
}

void detach_elf_file(struct elf_file *file)
{
	if (file->fd < 0)
		return;
	elf_cntl(file->elf, ELF_C_FDDONE);
	close(file->fd);
	file->fd = -1;
}

void close_elf_file(struct elf_file *file)
{
	elf_end(file->elf);
	free(file->memory);
	close_fd(&file->fd);
}

Elf_Data *get_section_data(Elf_Scn *section)
{
	GElf_Shdr header;
	GElf_Chdr packed;
	Elf_Data *data;

	if (!gelf_getshdr(section, &header) || header.sh_size > MAX_SECTION_SIZE)
		return NULL;
	if ((header.sh_flags & SHF_COMPRESSED) &&
	    (!gelf_getchdr(section, &packed) || packed.ch_size > MAX_SECTION_SIZE ||
	     elf_compress(section, 0, 0) < 0))
		return NULL;
	data = elf_getdata(section, NULL);
	return data && data->d_buf && data->d_size ? data : NULL;
}

Elf_Scn *get_next_section(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header,
			  const char **name)
{
	const Elf_Data *names = get_section_data(elf_getscn(file->elf, file->header.e_shstrndx));

	section = elf_nextscn(file->elf, section);
	if (!names || !gelf_getshdr(section, header))
		return NULL;
	*name = get_table_string(names, header->sh_name);
	return section;
}

Elf_Scn *find_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	const char *found;

	while ((section = get_next_section(file, section, header, &found)))
		if (!strcmp(found, name))
			break;
	return section;
}

const char *get_table_string(const Elf_Data *strings, size_t offset)
{
	const char *bytes = strings->d_buf;

	return offset < strings->d_size && !bytes[strings->d_size - 1] ? bytes + offset : "";
}

bool address_to_file_offset(const struct code_layout *layout, __u64 address, __u64 size,
			    __u32 *offset)
{
	for (size_t i = 0; i < layout->nr_segments; i++) {
		const struct code_segment *segment = &layout->segments[i];
		__u64 distance = address - segment->address;

		if (distance < segment->size && size <= segment->size - distance) {
			*offset = segment->offset + distance;
			return true;
		}
	}
	return false;
}

__u64 file_offset_to_address(const struct code_layout *layout, __u64 offset)
{
	for (size_t i = 0; i < layout->nr_segments; i++) {
		const struct code_segment *segment = &layout->segments[i];

		/* A return address can lie just past the end. */
		if (offset - segment->offset <= segment->size)
			return segment->address + offset - segment->offset;
	}
	return offset;
}
