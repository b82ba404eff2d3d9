/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the command line and the config file ask for. Building it loads nothing into the kernel. */
#pragma once

#include <netinet/in.h>
#include <unistd.h>

#include "base/clock.h"
#include "config.h"
#include "plan/selection.h"

#define DEFAULT_MAX_ROWS      16384
#define MAX_MAX_ROWS	      1000000
#define DEFAULT_CHECKPOINT_NS (5 * NS_PER_SEC)
#define DEFAULT_MAX_THREADS   65536
#define MAX_MAX_THREADS	      4194304

struct scope {
	char *argument;
	bool is_fs;
};

/* One value of a task filter. */
struct task_filter {
	enum task_filter_kind kind;
	__u32 id;   /* a pid, tid or uid; for a pattern, 1 if it is from the command line */
	char *name; /* a comm, or a cgroup's path from the root of the hierarchy, as "/a/b"; or a
		       pattern */
};

struct tally {
	char *name;
	char *definition; /* JSON text, or NULL if it is unknown */
	unsigned int index;
	enum source source;
	__u8 outcomes[NR_POINTS];	   /* BIT(OUTCOME_...) for each selected point */
	selection_t selections[NR_POINTS]; /* the same by file type, with --type applied */
	selection_t selected_types;	   /* those of --type, or 0 */

	struct scope *scopes;
	size_t nr_scopes;
	/* A task must match one value of each kind that is present. */
	struct task_filter *task_filters;
	size_t nr_task_filters;
	char **devices; /* as given; the block source resolves them */
	size_t nr_devices;
	__u16 *errnos;
	size_t nr_errnos;
	__u64 slower_ns;

	enum key keys[MAX_ROW_WORDS];
	size_t nr_keys;
	int cgroup_depth; /* the N of cgroup:N, or -1 */
	int dir_depth;	  /* the N of dir:N, or -1 */
	bool count_only;
	bool hist;
	bool breakdown, slowest, distinct;
	bool logs_time_hist; /* JSON has it without --hist too, so that percentiles can be merged */
	bool with_source;    /* --source */

	unsigned int sort; /* an index into columns[] */
	size_t top;	   /* 0 for every row */
	size_t max_rows;
	bool has_max_rows; /* it was given, so a scrape has no limit in bytes */

	/* Of a tally that was read from logs: what they hold. Otherwise 0. */
	__u64 logged_columns;	/* BIT(index into columns[]) */
	__u8 logged_histograms; /* BIT(HIST_...) */
};

/* sin_port and sin6_port have the same offset. */
union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

enum action { ACTION_COUNT, ACTION_CHECK, ACTION_DONE };

struct plan {
	enum action action; /* ACTION_DONE after --list */
	struct tally tallies[MAX_TALLIES];
	size_t nr_tallies;

	__u64 interval_ns; /* 0 for one summary at the end */
	__u64 count;	   /* 0 for no limit */
	bool align;

	char **command; /* NULL-terminated, or NULL */
	char *user;	/* a name that exists, or NULL */

	bool live; /* summaries go to the live view, and to @output if there is one */
	const struct format *format;
	bool writes_tables;
	char *output;				    /* NULL if not given */
	__u64 checkpoint_ns, rotate_bytes, keep_ns; /* of a log file; 0 turns each off */
	char *listen;				    /* as given */
	union socket_address listen_address;
	char *token_file, *tls_cert, *tls_key; /* each NULL if not given */
	bool is_public;			       /* anyone may read private keys */

	/* For the "counting" line. */
	char *task_description;
	char *interval_description;

	__u32 max_threads;
	bool verbose;
	bool is_reloadable; /* its config file can be read again, and it has no command */
};

/* Returns the index in tally->scopes of a scope that equals @scope, or -1. */
int find_scope_index(const struct tally *tally, const struct scope *scope);
bool tally_has_scope(const struct tally *tally, const struct scope *scope);

/* Whether it selects only some file types of a probe point. */
bool tally_filters_types(const struct tally *tally);

void tally_free(struct tally *tally);
void plan_free(struct plan *plan);

/* An empty plan in a GRcBox. plan_release() drops a reference, and accepts NULL. */
struct plan *plan_new(void);
void plan_release(const struct plan *plan);

/* Whether the run serves metrics or has no end of its own, so that it must outlast a full disk. */
bool plan_is_always_on(const struct plan *plan);

static inline bool plan_writes_summaries(const struct plan *plan)
{
	return plan->interval_ns || !plan->listen;
}

/* Where summaries go unless -o names a file. A command keeps its own standard output. */
static inline int get_summary_fd(const struct plan *plan)
{
	return plan->command && !plan->output ? STDERR_FILENO : STDOUT_FILENO;
}

#define for_each_tally(each, plan)                       \
	for (const struct tally *each = (plan)->tallies; \
	     (each) < (plan)->tallies + (plan)->nr_tallies; (each)++)
