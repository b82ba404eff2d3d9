// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The table of options, and the setters that parse their values. */
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <stdint.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cli/options.h"
#include "cli/suggestion.h"
#include "cli/task_filter.h"
#include "output/format.h"
#include "plan/keys.h"
#include "summary/counts.h"

#define MIN_INTERVAL_MS 50
#define MAX_KEY_DEPTH	255

static int add_scope(struct tally *tally, const struct token *value, bool is_fs)
{
	struct scope scope = { value->text, is_fs };

	if (tally_has_scope(tally, &scope))
		return 0;
	if (tally->nr_scopes == MAX_SCOPES)
		return report_token_error(value, "more than %d scopes", MAX_SCOPES);
	scope.argument = g_strdup(scope.argument);
	APPEND(tally->scopes, tally->nr_scopes) = scope;
	return 0;
}

static int set_path(union target target, const struct token *value)
{
	return add_scope(target.tally, value, false);
}

static int set_fs(union target target, const struct token *value)
{
	return add_scope(target.tally, value, true);
}

static int set_type(union target target, const struct token *value)
{
	struct suggestion suggestion = { .input = value->text };

	for (enum file_type type = FILE_TYPE_NONE + 1; type < NR_FILE_TYPES; type++) {
		if (match_candidate(&suggestion, file_type_names[type])) {
			target.tally->selected_types |= SELECT_TYPE(type);
			return 0;
		}
	}
	return report_unknown_token(value, "file type", &suggestion);
}

static int set_device(union target target, const struct token *value)
{
	APPEND(target.tally->devices, target.tally->nr_devices) = g_strdup(value->text);
	return 0;
}

static int parse_errno(const struct token *token, __u64 *error)
{
	static const struct {
		const char *name;
		int error;
	} synonyms[] = {
		{ "EWOULDBLOCK", EWOULDBLOCK },
		{ "EDEADLOCK", EDEADLOCK },
		{ "ENOTSUP", ENOTSUP },
	};
	struct suggestion suggestion = { .input = token->text };

	if (!isalpha(*token->text))
		return parse_number(token, 1, MAX_ERRNO, error);
	for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++) {
		*error = synonyms[i].error;
		if (match_candidate(&suggestion, synonyms[i].name))
			return 0;
	}
	for (*error = 1; *error <= MAX_ERRNO; ++*error)
		if (get_errno_name(*error) && match_candidate(&suggestion, get_errno_name(*error)))
			return 0;
	return report_unknown_token(token, "error", &suggestion);
}

static int set_errno(union target target, const struct token *value)
{
	__u64 error;
	int err = parse_errno(value, &error);

	if (!err)
		APPEND(target.tally->errnos, target.tally->nr_errnos) = error;
	return err;
}

static int set_slower(union target target, const struct token *value)
{
	return parse_duration(value, &target.tally->slower_ns);
}

static int add_key(struct tally *tally, const struct token *value, enum key key, int depth)
{
	int *tally_depth = key == KEY_DIR    ? &tally->dir_depth :
			   key == KEY_CGROUP ? &tally->cgroup_depth :
					       NULL;
	size_t nr_words = keys[key].nr_words;

	for (size_t i = 0; i < tally->nr_keys; i++) {
		if (tally->keys[i] != key)
			nr_words += keys[tally->keys[i]].nr_words;
		else if (tally_depth && depth != *tally_depth)
			return report_token_error(value, "'%s' is a second depth for %s",
						  value->text, keys[key].name);
		else
			return 0;
	}
	if (nr_words > MAX_ROW_WORDS)
		return report_token_error(
			value,
			"'%s' is one key too many: a row holds %d, and comm, parent and thread count twice",
			value->text, MAX_ROW_WORDS);
	if (tally_depth)
		*tally_depth = depth;
	tally->keys[tally->nr_keys++] = key;
	return 0;
}

static int set_by(union target target, const struct token *value)
{
	static const enum key keys_with_depth[] = { KEY_DIR, KEY_CGROUP };
	struct suggestion suggestion = { .input = value->text };

	if (match_candidate(&suggestion, "none"))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(keys_with_depth); i++) {
		size_t length = strlen(keys[keys_with_depth[i]].name);
		struct token levels = *value;
		__u64 depth;

		if (strncasecmp(value->text, keys[keys_with_depth[i]].name, length) != 0 ||
		    value->text[length] != ':')
			continue;
		levels.text += length + 1;
		return parse_number(&levels, 0, MAX_KEY_DEPTH, &depth) ?:
			       add_key(target.tally, value, keys_with_depth[i], (int)depth);
	}
	for (enum key key = 0; key < NR_KEYS; key++)
		if (match_candidate(&suggestion, keys[key].name))
			return add_key(target.tally, value, key, -1);
	return report_unknown_token(value, "key", &suggestion);
}

static int set_count_only(union target target, const struct token *value)
{
	target.tally->count_only = true;
	return 0;
}

static int set_hist(union target target, const struct token *value)
{
	target.tally->hist = true;
	return 0;
}

static int set_source(union target target, const struct token *value)
{
	target.tally->with_source = true;
	return 0;
}

static int set_breakdown(union target target, const struct token *value)
{
	target.tally->breakdown = true;
	return 0;
}

static int set_slowest(union target target, const struct token *value)
{
	target.tally->slowest = true;
	return 0;
}

static int set_distinct(union target target, const struct token *value)
{
	target.tally->distinct = true;
	return 0;
}

static int set_sort(union target target, const struct token *value)
{
	g_autofree char *with_unit = g_strdup_printf("%s_ns", value->text);
	struct suggestion suggestion = { .input = value->text };

	for (unsigned int i = 0; i < nr_columns; i++) {
		target.tally->sort = i;
		if (match_candidate(&suggestion, columns[i].name) ||
		    !strcasecmp(with_unit, columns[i].name))
			return 0;
	}
	return report_unknown_token(value, "column", &suggestion);
}

static int set_top(union target target, const struct token *value)
{
	__u64 top;
	int err = parse_number(value, 0, MAX_MAX_ROWS, &top);

	target.tally->top = top;
	return err;
}

static int set_max_rows(union target target, const struct token *value)
{
	__u64 rows;
	int err = parse_number(value, 1, MAX_MAX_ROWS, &rows);

	target.tally->max_rows = rows;
	target.tally->has_max_rows = true;
	return err;
}

static int set_max_threads(union target target, const struct token *value)
{
	__u64 threads;
	int err = parse_number(value, 1, MAX_MAX_THREADS, &threads);

	target.plan->max_threads = threads;
	return err;
}

static int set_interval(union target target, const struct token *value)
{
	int err = parse_duration(value, &target.plan->interval_ns);

	if (!err && target.plan->interval_ns < MIN_INTERVAL_MS * NS_PER_MS)
		return report_token_error(value, "'%s' is shorter than %dms", value->text,
					  MIN_INTERVAL_MS);
	return err;
}

static int set_align(union target target, const struct token *value)
{
	target.plan->align = true;
	return 0;
}

static int set_format(union target target, const struct token *value)
{
	static const struct format *const formats[] = {
#define X(name) &format_##name,
		FORMATS(X)
#undef X
	};
	struct suggestion suggestion = { .input = value->text };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		target.plan->format = formats[i];
		if (match_candidate(&suggestion, formats[i]->name))
			return 0;
	}
	return report_unknown_token(value, "format", &suggestion);
}

static int set_output(union target target, const struct token *value)
{
	target.plan->output = g_strdup(value->text);
	return 0;
}

static int parse_period(const struct token *value, __u64 *ns)
{
	int err = parse_duration(value, ns);

	if (!err && *ns && *ns < MIN_INTERVAL_MS * NS_PER_MS)
		return report_token_error(value, "'%s' is shorter than %dms; 0 turns it off",
					  value->text, MIN_INTERVAL_MS);
	return err;
}

static int set_checkpoint(union target target, const struct token *value)
{
	return parse_period(value, &target.plan->checkpoint_ns);
}

static int set_keep(union target target, const struct token *value)
{
	return parse_period(value, &target.plan->keep_ns);
}

static int set_rotate(union target target, const struct token *value)
{
	return parse_size(value, &target.plan->rotate_bytes);
}

static bool parse_host(char *host, union socket_address *address)
{
	size_t length = strlen(host);

	if (*host == '[' && host[length - 1] == ']') {
		host[length - 1] = '\0';
		address->v6.sin6_family = AF_INET6;
		return inet_pton(AF_INET6, host + 1, &address->v6.sin6_addr) == 1;
	}
	address->v4.sin_family = AF_INET;
	return inet_pton(AF_INET, strcmp(host, "localhost") ? host : "127.0.0.1",
			 &address->v4.sin_addr) == 1;
}

static int set_listen(union target target, const struct token *value)
{
	char *colon = strrchr(value->text, ':');
	g_autofree char *host =
		colon ? g_strndup(value->text, colon - value->text) : g_strdup("localhost");
	struct token port = *value;
	__u64 number;
	int err;

	if (!parse_host(host, &target.plan->listen_address))
		return report_token_error(value,
					  "'%s' is not PORT, 0.0.0.0:PORT, [::1]:PORT or the like",
					  value->text);
	port.text = colon ? colon + 1 : value->text;
	err = parse_number(&port, 0, UINT16_MAX, &number);
	target.plan->listen = g_strdup(value->text);
	target.plan->listen_address.v4.sin_port = htons(number);
	return err;
}

static int set_token_file(union target target, const struct token *value)
{
	target.plan->token_file = g_strdup(value->text);
	return 0;
}

static int set_tls_cert(union target target, const struct token *value)
{
	target.plan->tls_cert = g_strdup(value->text);
	return 0;
}

static int set_tls_key(union target target, const struct token *value)
{
	target.plan->tls_key = g_strdup(value->text);
	return 0;
}

static int set_public(union target target, const struct token *value)
{
	target.plan->is_public = true;
	return 0;
}

const struct option_info options[NR_OPTIONS] = {
#define X(id, name, letter, argument, traits, setter, help) \
	{ name, argument, OPTION_KEY(id, letter), traits, setter },
	OPTIONS(NO_HEADING, X)
#undef X
};
