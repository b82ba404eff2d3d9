// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include <bpf/bpf.h>

#include "base/error.h"
#include "sources/scope/query.h"

void enable_dentry_queries(struct session *session)
{
	enable_map(session->bpf->maps.path_contexts);
	enable_program(session->bpf->progs.query_file);
	enable_program(session->bpf->progs.query_child);
}

int run_path_query(struct session *session, const struct bpf_program *program, __u64 argument)
{
	LIBBPF_OPTS(bpf_test_run_opts, options);

	session->state->path.query.argument = argument;
	if (bpf_prog_test_run_opts(bpf_program__fd(program), &options))
		return report_errno(-errno, "cannot run %s", bpf_program__name(program));
	return 0;
}

int query_file(struct session *session, int fd, struct dentry_info *dentry,
	       struct namespace_info *namespace)
{
	const struct path_query *query = &session->state->path.query;
	int error = run_path_query(session, session->bpf->progs.query_file, fd);

	if (dentry)
		*dentry = query->dentry;
	if (namespace)
		*namespace = query->namespace;
	return error;
}

int query_path(struct session *session, __u64 start, const char *path, struct dentry_info *dentry)
{
	struct path_query *query = &session->state->path.query;

	query->previous = *dentry;
	dentry->dentry = start;
	do {
		size_t length;
		int error;

		path += strspn(path, "/");
		length = strcspn(path, "/");
		snprintf(query->text, sizeof(query->text), "%.*s", (int)length, path);
		path += length;
		error = run_path_query(session, session->bpf->progs.query_child, dentry->dentry);
		if (error)
			return error;
		*dentry = query->dentry;
	} while (*path && query->status == DENTRY_PRESENT && !dentry->is_symlink);
	return query->status;
}
