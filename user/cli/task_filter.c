// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Parses the values of task filters, and checks that what they name exists. */
#include <ctype.h>
#include <errno.h>
#include <libmount.h>
#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/memory.h"
#include "cli/task_filter.h"
#include "plan/patterns.h"

#define MAX_TASK_FILTERS 4096
#define MAX_UID		 (UINT_MAX - 1)

void append_task_filter(struct tally *tally, struct task_filter filter)
{
	filter.name = g_strdup(filter.name);
	APPEND(tally->task_filters, tally->nr_task_filters) = filter;
}

static int add_task_filter(struct tally *tally, const struct token *token,
			   enum task_filter_kind kind, __u32 id, char *name)
{
	if (tally->nr_task_filters == MAX_TASK_FILTERS)
		return report_token_error(token, "a tally's filters have more than %d values",
					  MAX_TASK_FILTERS);
	append_task_filter(tally, (struct task_filter){ kind, id, name });
	return 0;
}

/* Asks the kernel and not /proc, which may belong to another PID namespace. */
static int parse_task_id(const struct token *token, const char *kind, __u64 *id)
{
	int err = parse_number(token, 1, INT_MAX, id);

	if (!err && getpgid((pid_t)*id) < 0 && errno == ESRCH)
		return report_token_error(token, "there is no %s %s", kind, token->text);
	return err;
}

int set_pid(union target target, const struct token *value)
{
	__autoclose int pidfd = -1;
	__u64 pid;
	int err = parse_task_id(value, "process", &pid);

	if (err)
		return err;
	pidfd = pidfd_open((pid_t)pid, 0);
	if (pidfd < 0 && (errno == EINVAL || errno == ENOENT))
		return report_token_error(value, "%s is a thread, not a process; use --tid",
					  value->text);
	return add_task_filter(target.tally, value, FILTER_DESCENDANTS, pid, NULL);
}

int set_no_children(union target target, const struct token *value)
{
	/* Only set_pid() has run so far. */
	if (!target.tally->nr_task_filters)
		return report_token_error(value, "needs --pid");
	for (size_t i = 0; i < target.tally->nr_task_filters; i++)
		target.tally->task_filters[i].kind = FILTER_PID;
	return 0;
}

int set_tid(union target target, const struct token *value)
{
	__u64 tid;
	int err = parse_task_id(value, "thread", &tid);

	return err ?: add_task_filter(target.tally, value, FILTER_TID, tid, NULL);
}

/* Adds @text, with the "!" of @token if that has one. */
static int add_pattern(struct tally *tally, const struct token *token, enum task_filter_kind kind,
		       const char *text)
{
	g_autofree char *pattern = g_strconcat(*token->text == '!' ? "!" : "", text, NULL);

	if (!strcmp(token->text, "!"))
		return report_token_error(token, "'!' needs a name after it");
	if (strlen(text) > MAX_NAME_PATTERN)
		return report_token_error(token, "a name is limited to %d bytes", MAX_NAME_PATTERN);
	return add_task_filter(tally, token, kind, OWN_LIST, pattern);
}

static const char *skip_negation(const struct token *token)
{
	return token->text + (*token->text == '!');
}

/* A list of plain names is a lookup in a hash map. The setter sees each value, and those after it.
 */
static bool is_in_pattern_list(const struct tally *tally, const struct token *value)
{
	enum task_filter_kind latest =
		tally->nr_task_filters ? tally->task_filters[tally->nr_task_filters - 1].kind :
					 NR_TASK_FILTERS;

	if (latest == FILTER_COMM || latest == FILTER_COMM_PATTERN)
		return latest == FILTER_COMM_PATTERN;
	while (value && *value->text != '!' && !strchr(value->text, '*'))
		value = STAILQ_NEXT(value, link);
	return value;
}

int set_comm(union target target, const struct token *value)
{
	const char *text = skip_negation(value);
	/* The kernel keeps only so much of a name. */
	g_autofree char *comm = strcspn(text, "*") < TASK_NAME_SIZE - 1 ?
					g_strdup(text) :
					g_strndup(text, TASK_NAME_SIZE - 1);

	if (is_in_pattern_list(target.tally, value))
		return add_pattern(target.tally, value, FILTER_COMM_PATTERN, comm);
	return add_task_filter(target.tally, value, FILTER_COMM, 0, comm);
}

/* The kernel knows a program by its real path. The path as given may be one in a container. */
int set_exe(union target target, const struct token *value)
{
	const char *text = skip_negation(value);
	bool is_relative = strchr(text, '/') && !strchr("/*", *text);
	g_autofree char *real = strchr(text, '/') ? realpath(text, NULL) : NULL;
	int err = 0;

	if (is_relative && !real)
		return report_token_error(
			value, "there is no file '%s'; a pattern starts with / or *, or has no /",
			text);
	if (!is_relative)
		err = add_pattern(target.tally, value, FILTER_EXE, text);
	if (!err && real && strcmp(real, text) != 0)
		err = add_pattern(target.tally, value, FILTER_EXE, real);
	return err;
}

/* As in systemctl, a name without a type is that of a service. */
int set_unit(union target target, const struct token *value)
{
	const char *text = skip_negation(value);
	bool is_complete = has_unit_suffix(text) || g_str_has_suffix(text, "*");
	g_autofree char *unit = g_strconcat(text, is_complete ? "" : ".service", NULL);

	if (g_str_has_suffix(text, ".slice"))
		return report_token_error(value, "'%s' is a slice, which holds units; use --cgroup",
					  text);
	return add_pattern(target.tally, value, FILTER_UNIT, unit);
}

int set_container(union target target, const struct token *value)
{
	return add_pattern(target.tally, value, FILTER_CONTAINER, skip_negation(value));
}

/* A name without a namespace is in any. */
int set_pod(union target target, const struct token *value)
{
	const char *text = skip_negation(value);
	g_autofree char *pod =
		g_strconcat(strchr(text, '/') || *text == '*' ? "" : "*/", text, NULL);

	return add_pattern(target.tally, value, FILTER_POD, pod);
}

static int parse_uid(const struct token *token, __u64 *uid)
{
	const struct passwd *user;

	if (!token->text[strspn(token->text, "-0123456789")])
		return parse_number(token, 0, MAX_UID, uid);
	user = getpwnam(token->text);
	*uid = user ? user->pw_uid : 0;
	return user ? 0 : report_token_error(token, "there is no user '%s'", token->text);
}

int set_uid(union target target, const struct token *value)
{
	__u64 uid;

	return parse_uid(value, &uid) ?:
					add_task_filter(target.tally, value, FILTER_UID, uid, NULL);
}

int set_user(union target target, const struct token *value)
{
	const struct passwd *user;
	__u64 uid;
	int err = parse_uid(value, &uid);

	if (err)
		return err;
	user = getpwnam(value->text) ?: getpwuid(uid);
	if (!user)
		return report_token_error(value, "there is no user '%s'", value->text);
	target.plan->user = g_strdup(user->pw_name);
	return 0;
}

const char *get_relative_path(const char *path, const char *ancestor)
{
	/* NOLINTNEXTLINE(*NonNullParamChecker): a FILTER_CGROUP value has a name */
	size_t length = strcmp(ancestor, "/") ? strlen(ancestor) : 0;

	if (strncmp(path, ancestor, length) != 0 || (path[length] && path[length] != '/'))
		return NULL;
	return path + length;
}

/* Returns the path of @directory in the hierarchy if it is a cgroup in @mount, or NULL. */
static char *resolve_cgroup_directory(struct libmnt_fs *mount, const char *directory)
{
	g_autofree char *real = realpath(directory, NULL);
	const char *rest = real ? get_relative_path(real, mnt_fs_get_target(mount)) : NULL;
	const char *root = mnt_fs_get_root(mount);
	struct stat status;

	if (!rest || stat(real, &status) || !S_ISDIR(status.st_mode) ||
	    status.st_dev != mnt_fs_get_devno(mount))
		return NULL;
	return g_strdup_printf("%s%s", *rest && !strcmp(root, "/") ? "" : root, rest);
}

/* @argument is a directory in a cgroup2 mount, or else a path from the hierarchy's root. */
static char *find_cgroup(struct libmnt_table *mounts, const char *argument)
{
	g_autofree char *path = g_strdup_printf("/%s", argument + strspn(argument, "/"));
	struct libmnt_iter *iter = check_allocation(mnt_new_iter(MNT_ITER_FORWARD));
	/* "." means the working directory, and must not come to mean every cgroup. */
	bool from_root = strcspn(argument, "/") != strspn(argument, ".") || *argument == '/';
	g_autofree char *as_path = NULL;
	char *as_directory = NULL;
	struct libmnt_fs *mount;

	while (!as_directory && !mnt_table_next_fs(mounts, iter, &mount)) {
		const char *rest = get_relative_path(path, mnt_fs_get_root(mount));

		/* A mount made outside our cgroup namespace does not show where its root is. */
		if (!mnt_fs_match_fstype(mount, "cgroup2") ||
		    get_relative_path(mnt_fs_get_root(mount), "/.."))
			continue;
		as_directory = resolve_cgroup_directory(mount, argument);
		if (from_root && rest && !as_path) {
			g_autofree char *directory =
				g_strconcat(mnt_fs_get_target(mount), rest, NULL);

			as_path = resolve_cgroup_directory(mount, directory);
		}
	}
	mnt_free_iter(iter);
	return as_directory ?: g_steal_pointer(&as_path);
}

int set_cgroup(union target target, const struct token *value)
{
	struct libmnt_table *mounts = mnt_new_table_from_file("/proc/self/mountinfo");
	g_autofree char *path = find_cgroup(mounts, value->text);

	mnt_unref_table(mounts);
	if (!path)
		return report_token_error(
			value, "there is no cgroup '%s' in a cgroup2 mount of this namespace%s",
			value->text,
			has_unit_suffix(value->text) && !strchr(value->text, '/') ?
				"; for a unit's name, use --unit" :
				"");
	return add_task_filter(target.tally, value, FILTER_CGROUP, 0, path);
}
