// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Formats the path keys. BPF interns a file's path within its filesystem, and its mount point too
 * if the call came through one of the reader's mounts. This chooses the mount to write it through:
 * one within the tally's scope if there is one, else the one that the call took, else any.
 */
#include <string.h>

#include "base/text.h"
#include "sources/scope/scopes.h"

struct display_path {
	char *path; /* as in mounts.h, or after "[MAJOR:MINOR]" */
	size_t mount_point_size;
	size_t base_size; /* of the scope that contains it; else up to its first slash */
	bool is_in_scope;
};

static void free_display_path(struct display_path *display)
{
	free(display->path);
}

#define __autofree_display __attribute__((cleanup(free_display_path)))

static struct display_path join_display_path(const struct scope_set *set, const struct tally *tally,
					     const char *mount_point, const char *below)
{
	struct display_path display = { .path = g_strconcat(mount_point, below, NULL),
					.mount_point_size = strlen(mount_point) };

	display.base_size = strcspn(display.path, "/");
	for_each_scope(scope, set) {
		if (scope->tallies & BIT(tally->index) &&
		    get_path_below(display.path, scope->location.path)) {
			display.base_size = strlen(scope->location.path);
			display.is_in_scope = true;
			break;
		}
	}
	return display;
}

/* The part of @path, within the filesystem of @header, that is below @mount's root; or NULL. */
static const char *get_path_in_mount(const struct mountinfo_entry *mount,
				     const struct path_header *header, const char *path)
{
	if (mount->device != header->device)
		return NULL;
	if (header->kind == PATH_KIND_FILESYSTEM)
		return "";
	/* The root of an NFS export is the top of its paths until a lookup reaches it from above.
	 */
	if (header->top && header->top == mount->kernel.root)
		return path;
	return header->top && header->top != mount->kernel.top ? NULL :
								 get_path_below(path, mount->root);
}

/* Improves on @best, whose path is NULL if there is none yet. */
static void choose_mount(const struct scope_set *set, const struct tally *tally,
			 const struct path_header *header, const char *path,
			 struct display_path *best)
{
	size_t best_cost = 0;

	for_each_mount(mount, &set->mounts) {
		const char *below = get_path_in_mount(mount, header, path);
		size_t cost = strlen(mount->root) + (mount->pid ? MAX_PATH : 0);

		if (!below)
			continue;
		__autofree_display struct display_path display =
			join_display_path(set, tally, mount->target, below);

		if (find_mount_for_path(&set->mounts, display.path) == mount &&
		    (!best->path || display.is_in_scope > best->is_in_scope ||
		     (display.is_in_scope == best->is_in_scope && cost < best_cost))) {
			SWAP(*best, display);
			best_cost = cost;
		}
	}
}

/* The part of a failed path that was never looked up is as the caller wrote it. */
static char *copy_without_double_slashes(const char *text, size_t size)
{
	char *copy = g_malloc(size + 1), *end = copy;

	for (size_t i = 0; i < size; i++)
		if (text[i] != '/' || (i + 1 < size && text[i + 1] != '/'))
			*end++ = text[i];
	*end = '\0';
	return copy;
}

static const struct path_header *get_header(const struct raw_key *raw)
{
	return (const struct path_header *)raw->string->bytes;
}

static const char *get_text(const struct raw_key *raw, size_t *size)
{
	*size = raw->string->size - sizeof(struct path_header);
	return raw->string->bytes + sizeof(struct path_header);
}

static struct display_path build_display_path(const struct scope_set *set,
					      const struct raw_key *raw)
{
	const struct path_header *header = get_header(raw);
	size_t size;
	const char *text = get_text(raw, &size);
	g_autofree char *mount_point = g_strndup(text, header->mount_point_size);
	g_autofree char *path = copy_without_double_slashes(text + header->mount_point_size,
							    size - header->mount_point_size);
	struct display_path display = {};
	char device[32];

	if (header->kind == PATH_KIND_REACHABLE)
		display = join_display_path(set, raw->tally, mount_point,
					    path + strnlen(path, header->root_size));
	if (!display.path || (raw->tally->nr_scopes && !display.is_in_scope))
		choose_mount(set, raw->tally, header, path, &display);
	if (display.path)
		return display;
	snprintf(device, sizeof(device), "[%u:%u]", header->device >> 20, header->device & 0xfffff);
	return join_display_path(set, raw->tally, device, path);
}

static struct key_value make_path_value(GString *buffer, const char *path, size_t size)
{
	append_sanitized_name(buffer, path, size);
	if (!memchr(path, '/', size))
		g_string_append_c(buffer, '/');
	return make_string_value(buffer->str);
}

static struct key_value format_scope_key(void *state, const struct raw_key *raw, GString *buffer)
{
	const struct scope_set *set = state;
	const char *argument;

	if (!raw->words[0])
		return make_null_value();
	argument = set->scopes[__builtin_ctzll(raw->words[0])].scope->argument;
	return make_name_value(buffer, argument, strlen(argument));
}

static struct key_value format_fs_key(void *state, const struct raw_key *raw, GString *buffer)
{
	__autofree_display struct display_path display = build_display_path(state, raw);

	if (display.path[0] == '[')
		return make_name_value(buffer, display.path, display.mount_point_size);
	return make_path_value(buffer, display.path, display.mount_point_size);
}

static struct key_value format_file_key(void *state, const struct raw_key *raw, GString *buffer)
{
	__autofree_display struct display_path display = { 0 };
	size_t size;
	const char *text = get_text(raw, &size);
	bool bracketed = size && text[0] == '[';

	switch (get_header(raw)->kind) {
	case PATH_KIND_PIPE:
		return make_string_value("[pipe]");
	case PATH_KIND_SOCKET:
		return make_string_value("[socket]");
	case PATH_KIND_PIDFD:
		return make_string_value("[pidfd]");
	case PATH_KIND_NAMESPACE:
		return make_string_value("[namespace]");
	case PATH_KIND_TEXT:
		return make_name_value(buffer, text, size);
	case PATH_KIND_ANONYMOUS:
		g_string_append(buffer, bracketed ? "" : "[");
		append_sanitized_name(buffer, text, size);
		g_string_append(buffer, bracketed ? "" : "]");
		return make_string_value(buffer->str);
	default:
		display = build_display_path(state, raw);
		return make_path_value(buffer, display.path, strlen(display.path));
	}
}

static struct key_value format_dir_key(void *state, const struct raw_key *raw, GString *buffer)
{
	__autofree_display struct display_path display = build_display_path(state, raw);
	const char *last = strrchr(display.path, '/');
	size_t size = last ? (size_t)(last - display.path) : strlen(display.path);
	size_t cut = display.base_size;

	if (raw->tally->dir_depth < 0)
		return make_path_value(buffer, display.path, size);
	for (int level = 0; level < raw->tally->dir_depth && cut < size; level++)
		cut += 1 + strcspn(display.path + cut + 1, "/");
	return make_path_value(buffer, display.path, cut < size ? cut : size);
}

void register_scope_formatters(struct scope_set *set)
{
	session_register_formatter(set->session, KEY_SCOPE, format_scope_key, set);
	session_register_formatter(set->session, KEY_FS, format_fs_key, set);
	session_register_formatter(set->session, KEY_FILE, format_file_key, set);
	session_register_formatter(set->session, KEY_FROM, format_file_key, set);
	session_register_formatter(set->session, KEY_DIR, format_dir_key, set);
}
