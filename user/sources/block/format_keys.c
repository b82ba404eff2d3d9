// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The formatters of the block keys, and the description of each disk. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "sources/block/block.h"

static size_t get_name_length(const struct disk *disk)
{
	return strnlen(disk->name, sizeof(disk->name));
}

static struct key_value format_device_key(void *state, const struct raw_key *raw, GString *buffer)
{
	const struct disk *disks = state;
	__u64 key = raw->words[0];
	const struct disk *disk = &disks[DISK_INDEX(key)];

	if (disk->key == key)
		return make_name_value(buffer, disk->name, get_name_length(disk));
	return make_formatted_value(buffer, "%u:%u", DISK_MAJOR(key), DISK_MINOR(key));
}

static struct key_value format_ioflags_key(void *state, const struct raw_key *raw, GString *buffer)
{
#define X(id, name) { BIT(IO_##id), #name },
	static const struct flag_name names[] = { IO_FLAGS(X){ 0, NULL } };
#undef X

	append_flag_names(buffer, raw->words[0], names);
	return make_string_value(buffer->str);
}

static struct key_value format_hint_key(void *state, const struct raw_key *raw, GString *buffer)
{
	/* RWH_WRITE_LIFE_..., from 1. */
	static const char *const names[] = { "none", "short", "medium", "long", "extreme" };
	__u64 index = raw->words[0] - 1;

	if (index < ARRAY_SIZE(names))
		return make_string_value(names[index]);
	return make_formatted_value(buffer, "%llu", raw->words[0]);
}

void register_block_formatters(struct session *session, const struct disk *disks)
{
	session_register_formatter(session, KEY_DEVICE, format_device_key, (void *)disks);
	session_register_formatter(session, KEY_IOFLAGS, format_ioflags_key, NULL);
	session_register_formatter(session, KEY_HINT, format_hint_key, NULL);
	session_register_formatter(session, KEY_LBA, format_number_key, NULL);
	session_register_formatter(session, KEY_OFFSET, format_number_key, NULL);
}

/* The kernel caches these attributes, so reading one never wakes or waits for the disk. */
static bool read_model(GString *out, const struct disk *disk)
{
	static const char *const attributes[] = { "device/model", "device/name", "dm/name" };

	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++) {
		g_autofree char *path =
			g_strdup_printf("/sys/block/%.*s/%s", (int)get_name_length(disk),
					disk->name, attributes[i]);
		g_autofree char *model = NULL;

		if (!g_file_get_contents(path, &model, NULL, NULL))
			continue;
		g_strchomp(model);
		append_sanitized_name(out, model, strlen(model));
		return *model;
	}
	return false;
}

static struct device_info get_device_info(const struct disk *disk)
{
	GString *name = g_string_new(NULL), *model = g_string_new(NULL);
	bool has_model = read_model(model, disk);

	append_sanitized_name(name, disk->name, get_name_length(disk));
	return (struct device_info){ g_string_free(name, false), g_string_free(model, !has_model),
				     disk->bytes };
}

void report_disks(struct summary *summary, const struct disk *disks,
		  const struct working_set_sketch *sketch)
{
	for (size_t i = 0; i < MAX_DISKS - 1; i++)
		if (sketch->disks[i])
			APPEND(summary->devices, summary->nr_devices) = get_device_info(&disks[i]);
}
