// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "base/error.h"
#include "output/key_text.h"
#include "report/regroup.h"

#define MAX_DEPTH 2048

int parse_key_spec(const char *option, const char *text, struct key_spec *spec)
{
	g_auto(GStrv) parts = g_strsplit(text, ":", 2);
	guint64 depth;

	*spec = (struct key_spec){ find_key_by_name(parts[0] ?: ""), -1 };
	if (spec->key == NR_LOGGED_KEYS)
		return report_error("%s: unknown key '%s'; --list-keys shows them all", option,
				    text);
	if (!parts[1])
		return 0;
	if (spec->key != KEY_DIR && spec->key != KEY_CGROUP)
		return report_error("%s %s: only dir and cgroup take a number of levels", option,
				    text);
	if (!g_ascii_string_to_unsigned(parts[1], 10, 0, MAX_DEPTH, &depth, NULL))
		return report_error("%s %s: the number of levels must be from 0 to %d", option,
				    text, MAX_DEPTH);
	spec->depth = (int)depth;
	return 0;
}

static bool is_derived_from_file(enum key key)
{
	return key == KEY_DIR || key == KEY_EXT || key == KEY_PREFIX;
}

bool record_provides_key(const struct log_record *record, enum key key)
{
	return key == KEY_HOST || record->key_mask & BIT(key) ||
	       (is_derived_from_file(key) && record->key_mask & BIT(KEY_FILE));
}

/* Whether @file is "/path" or "[MAJOR:MINOR]/path", rather than "[pipe]" or the like. */
static bool is_in_directory(const char *file)
{
	return *file == '/' || (*file == '[' && g_ascii_isdigit(file[1]) && strchr(file, '/'));
}

/* The first @length bytes of @path, where the root keeps its slash. */
static struct key_value make_directory_value(GString *buffer, const char *path, size_t length)
{
	g_string_append_len(buffer, path, (gssize)length);
	if (!memchr(path, '/', length))
		g_string_append_c(buffer, '/');
	return make_string_value(buffer->str);
}

/* The length of the deepest scope that contains @path, or else of what precedes its first slash. */
static size_t get_scope_length(const struct log_record *record, const char *path)
{
	size_t longest = strcspn(path, "/");

	for (size_t i = 0; i < record->scopes->len; i++) {
		const char *scope = record->scopes->pdata[i];
		size_t length = strlen(scope);

		while (length && scope[length - 1] == '/')
			length--;
		if (!strncmp(path, scope, length) && (!path[length] || path[length] == '/'))
			longest = MAX(longest, length);
	}
	return longest;
}

/* Cuts the first @length bytes of @path to spec.depth levels. Those of dir start at the scope. */
static struct key_value cut_path(const struct log_record *record, struct key_spec spec,
				 const char *path, size_t length, GString *buffer)
{
	size_t cut = spec.key == KEY_DIR ? get_scope_length(record, path) : 0;

	for (int level = 0; level < spec.depth && cut < length; level++)
		cut += 1 + strcspn(path + cut + 1, "/");
	return make_directory_value(buffer, path, spec.depth < 0 ? length : MIN(cut, length));
}

/* The digits of an escape such as \x01 are part of one byte, which is no digit. */
static size_t get_length_without_digits(const char *name, size_t length)
{
	size_t kept = 0;

	for (size_t index = 0; index < length;) {
		bool is_digit = g_ascii_isdigit(name[index]);

		if (name[index] == '\\')
			index += name[index + 1] == 'x' ? strlen("\\x01") : strlen("\\\\");
		else
			index++;
		kept = is_digit ? kept : MIN(index, length);
	}
	return kept;
}

static struct key_value derive_from_file(const struct log_record *record, struct key_spec spec,
					 const char *file, GString *buffer)
{
	const char *name = strrchr(file, '/') + 1, *dot = strrchr(name, '.');
	bool has_extension = dot && dot > name && dot[1];

	if (spec.key == KEY_DIR)
		return cut_path(record, spec, file, name - 1 - file, buffer);
	if (spec.key == KEY_EXT)
		return has_extension ? make_string_value(dot + 1) : make_null_value();
	g_string_append_len(buffer, name,
			    (gssize)get_length_without_digits(
				    name, has_extension ? (size_t)(dot - name) : strlen(name)));
	return make_string_value(buffer->str);
}

struct key_value derive_value(const struct log_record *record, const struct key_value *values,
			      struct key_spec spec, GString *buffer)
{
	int index = record_find_key(record, spec.key), file = record_find_key(record, KEY_FILE);
	/* The logged dir may have been cut to fewer levels. */
	bool prefers_file = spec.key == KEY_DIR && spec.depth >= 0 && file >= 0;

	g_string_truncate(buffer, 0);
	if (index >= 0 && !prefers_file) {
		const struct key_value *value = &values[index];

		if (spec.depth < 0 || value->type != VALUE_STRING ||
		    !is_in_directory(value->string))
			return *value;
		return cut_path(record, spec, value->string, strlen(value->string), buffer);
	}
	if (spec.key == KEY_HOST)
		return make_string_value(record->host);
	if (values[file].type != VALUE_STRING || !is_in_directory(values[file].string))
		return make_null_value();
	return derive_from_file(record, spec, values[file].string, buffer);
}

int parse_row_filter(const char *text, struct row_filter *filter)
{
	const char *equals = strchr(text, '=');
	g_autofree char *key = NULL, *pattern = NULL;
	bool not_equal;
	int error;

	if (!equals || equals == text)
		return report_error("--where %s: expected KEY=PATTERN or KEY!=PATTERN", text);
	not_equal = equals[-1] == '!';
	key = g_strndup(text, equals - text - not_equal);
	error = parse_key_spec("--where", key, &filter->spec);
	if (error)
		return error;
	filter->negated = not_equal != (equals[1] == '!');
	pattern = g_utf8_make_valid(equals + 1 + (equals[1] == '!'), -1);
	filter->pattern = g_pattern_spec_new(pattern);
	return 0;
}

static bool value_matches(const struct key_value *value, GPatternSpec *pattern, GString *buffer)
{
	g_autofree struct frame *frames = NULL;
	size_t frame_count = 0;

	if (value->type == VALUE_NULL)
		return g_pattern_spec_match_string(pattern, "null") &&
		       !g_pattern_spec_match_string(pattern, "");
	if (value->type == VALUE_STACK)
		frames = stack_unpack_frames(&value->stack, &frame_count);
	for (size_t i = 0; i < frame_count; i++)
		if (frames[i].symbol && g_pattern_spec_match_string(pattern, frames[i].symbol))
			return true;
	return g_pattern_spec_match_string(pattern, format_key_value(value, " < ", buffer));
}

bool row_matches_filters(const struct row_filter *filters, size_t count,
			 const struct log_record *record, const struct key_value *values,
			 GString *buffer)
{
	__u64 required = 0, matched = 0;

	for (const struct row_filter *filter = filters; filter < filters + count; filter++) {
		struct key_value value = derive_value(record, values, filter->spec, buffer);
		bool matches = value_matches(&value, filter->pattern, buffer);

		if (filter->negated && matches)
			return false;
		required |= filter->negated ? 0 : BIT(filter->spec.key);
		matched |= matches ? BIT(filter->spec.key) : 0;
	}
	return matched == required;
}
