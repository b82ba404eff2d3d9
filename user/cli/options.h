/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The options. One table describes them to both the command line and the config file. */
#pragma once

#include "cli/token.h"
#include "plan/plan.h"

enum option_trait {
	/* An option that is neither of these two exists only on the command line. */
	IS_TALLY_SETTING = 1 << 0, /* a setting inside braces */
	IS_RUN_SETTING = 1 << 1,   /* a setting outside them */
	/* On the command line, it applies to the config file's tallies too, and... */
	OVERRIDES_FILE = 1 << 2,  /* replaces their setting */
	INTERSECTS_FILE = 1 << 3, /* adds to their setting */
	IS_REPEATABLE = 1 << 4,
	IS_LIST = 1 << 5 | IS_REPEATABLE,
	IGNORES_CASE = 1 << 6,
	SPLITS_AT_BLANKS = 1 << 7, /* no value of this list has a blank, so one separates values */
	IS_TASK_FILTER = IS_TALLY_SETTING | INTERSECTS_FILE | IS_LIST,
};

/*
 * X(ID, name, letter, argument, traits, setter, help), under H(heading). Setters run in this
 * order, once for each value.
 */
/* clang-format off */
#define OPTIONS(H, X) \
	H("What to count:") \
	X(PROBE, "probe", 'e', "LIST", IS_LIST | SPLITS_AT_BLANKS, NULL, \
	  "Probe points and aliases (default syscall.*)") \
	X(PATH, "path", 0, "DIR", IS_TALLY_SETTING | IS_REPEATABLE, set_path, \
	  "Only calls and I/O in this subtree; repeatable") \
	X(FS, "fs", 0, "MOUNT", IS_TALLY_SETTING | IS_REPEATABLE, set_fs, \
	  "Only those on this filesystem; repeatable") \
	X(TYPE, "type", 0, "LIST", IS_TALLY_SETTING | IS_LIST | IGNORES_CASE | SPLITS_AT_BLANKS, set_type, \
	  "Only calls on a file, directory, socket, pipe...") \
	X(DEVICE, "device", 0, "LIST", IS_TALLY_SETTING | IS_LIST | SPLITS_AT_BLANKS, set_device, \
	  "Only block requests to these disks") \
	X(ERRNO, "errno", 0, "LIST", IS_TALLY_SETTING | IS_LIST | IGNORES_CASE | SPLITS_AT_BLANKS, set_errno, \
	  "Only calls that fail with these errors") \
	X(SLOWER, "slower", 0, "TIME", IS_TALLY_SETTING, set_slower, \
	  "Only calls that take at least this long") \
	X(CONFIG, "config", 'c', "FILE", 0, NULL, \
	  "Read aliases and tallies from this file") \
	H("Whose calls (each filter given must match):") \
	X(PID, "pid", 'p', "LIST", IS_TASK_FILTER | SPLITS_AT_BLANKS, set_pid, \
	  "These processes and their descendants") \
	X(NO_CHILDREN, "no-children", 0, NULL, IS_TALLY_SETTING | INTERSECTS_FILE, set_no_children, \
	  "Leave the descendants out of --pid") \
	X(TID, "tid", 0, "LIST", IS_TASK_FILTER | SPLITS_AT_BLANKS, set_tid, \
	  "These threads") \
	X(COMM, "comm", 0, "LIST", IS_TASK_FILTER, set_comm, \
	  "Processes with these names; takes * and !") \
	X(EXE, "exe", 0, "LIST", IS_TASK_FILTER, set_exe, \
	  "Processes of these programs; takes * and !") \
	X(UID, "uid", 0, "LIST", IS_TASK_FILTER | SPLITS_AT_BLANKS, set_uid, \
	  "These users, by name or number") \
	X(CGROUP, "cgroup", 0, "LIST", IS_TASK_FILTER, set_cgroup, \
	  "These cgroups and those below them") \
	X(UNIT, "unit", 0, "LIST", IS_TASK_FILTER | SPLITS_AT_BLANKS, set_unit, \
	  "These systemd units; takes * and !") \
	X(CONTAINER, "container", 0, "LIST", IS_TASK_FILTER | SPLITS_AT_BLANKS, set_container, \
	  "These containers, by name or id; takes * and !") \
	X(POD, "pod", 0, "LIST", IS_TASK_FILTER | SPLITS_AT_BLANKS, set_pod, \
	  "These pods, as NAMESPACE/NAME; takes * and !") \
	X(USER, "user", 0, "NAME", 0, set_user, \
	  "Run COMMAND as this user") \
	H("Rows:") \
	X(BY, "by", 'b', "KEYS", IS_TALLY_SETTING | IS_LIST | IGNORES_CASE | SPLITS_AT_BLANKS, set_by, \
	  "What makes a row (see --list-keys), or none") \
	X(COUNT_ONLY, "count-only", 0, NULL, IS_TALLY_SETTING, set_count_only, \
	  "Do not time calls, which costs less") \
	X(HIST, "hist", 0, NULL, IS_TALLY_SETTING, set_hist, \
	  "Add histograms of duration, gap and size") \
	X(SOURCE, "source", 0, NULL, IS_TALLY_SETTING, set_source, \
	  "Add source lines and inlined functions to stacks") \
	X(BREAKDOWN, "breakdown", 0, NULL, IS_TALLY_SETTING, set_breakdown, \
	  "Split time into CPU, blocked and run queue") \
	X(SLOWEST, "slowest", 0, NULL, IS_TALLY_SETTING, set_slowest, \
	  "Show each row's slowest call") \
	X(DISTINCT, "distinct", 0, NULL, IS_TALLY_SETTING, set_distinct, \
	  "Estimate each row's distinct files and blocks") \
	X(SORT, "sort", 0, "COLUMN", IS_TALLY_SETTING | OVERRIDES_FILE | IGNORES_CASE, set_sort, \
	  "Order rows by this column (default calls)") \
	X(TOP, "top", 0, "N", IS_TALLY_SETTING | OVERRIDES_FILE, set_top, \
	  "Show N rows, or 0 for all (tables default to 20)") \
	X(MAX_ROWS, "max-rows", 0, "N", IS_TALLY_SETTING | OVERRIDES_FILE, set_max_rows, \
	  "Keep N rows per summary (default 16384)") \
	X(MAX_THREADS, "max-threads", 0, "N", IS_RUN_SETTING, set_max_threads, \
	  "Time the calls of N threads (default 65536)") \
	H("Output:") \
	X(INTERVAL, "interval", 0, "TIME", IS_RUN_SETTING, set_interval, \
	  "The same as INTERVAL") \
	X(ALIGN, "align", 0, NULL, IS_RUN_SETTING, set_align, \
	  "End intervals on multiples of the wall clock") \
	X(FORMAT, "format", 'f', "FORMAT", IS_RUN_SETTING | IGNORES_CASE, set_format, \
	  "table (default), json, csv, prom or folded") \
	X(OUTPUT, "output", 'o', "FILE", IS_RUN_SETTING, set_output, \
	  "Append here (prom, folded: replace it); - is stdout") \
	X(CHECKPOINT, "checkpoint", 0, "TIME", IS_RUN_SETTING, set_checkpoint, \
	  "Save a log's open interval this often (default 5s)") \
	X(ROTATE, "rotate", 0, "SIZE", IS_RUN_SETTING, set_rotate, \
	  "Start a new log file at this size, such as 100M") \
	X(KEEP, "keep", 0, "TIME", IS_RUN_SETTING, set_keep, \
	  "Delete rotated log files older than this") \
	X(LISTEN, "listen", 0, "[ADDR:]PORT", IS_RUN_SETTING, set_listen, \
	  "Serve /metrics (default address 127.0.0.1)") \
	X(TOKEN_FILE, "token-file", 0, "FILE", IS_RUN_SETTING, set_token_file, \
	  "Serve paths and stacks to this bearer token") \
	X(PUBLIC, "public", 0, NULL, IS_RUN_SETTING, set_public, \
	  "Let anyone read paths and stacks in metrics") \
	X(TLS_CERT, "tls-cert", 0, "FILE", IS_RUN_SETTING, set_tls_cert, \
	  "Serve HTTPS with this PEM certificate chain") \
	X(TLS_KEY, "tls-key", 0, "FILE", IS_RUN_SETTING, set_tls_key, \
	  "The PEM private key of --tls-cert") \
	X(LIVE, "live", 0, NULL, 0, NULL, \
	  "Show rates in the terminal, as top does; with -o, log too") \
	H("Information:") \
	X(LIST, "list", 'l', NULL, 0, NULL, \
	  "List the probes that match PATTERN, or all") \
	X(LIST_KEYS, "list-keys", 0, NULL, 0, NULL, \
	  "List the keys for --by") \
	X(CHECK, "check", 0, NULL, 0, NULL, \
	  "Say what this kernel and these privileges allow") \
	X(VERBOSE, "verbose", 'v', NULL, 0, NULL, \
	  "Say more; with --list, expand the aliases") \
	X(HELP, "help", 'h', NULL, 0, NULL, \
	  "Show this help") \
	X(SHOW_VERSION, "version", 'V', NULL, 0, NULL, \
	  "Show the version")

#define NO_HEADING(heading)

enum option_id {
#define X(id, ...) OPTION_##id,
	OPTIONS(NO_HEADING, X)
#undef X
	NR_OPTIONS
};
/* clang-format on */

/* The key of an option in argp. */
#define OPTION_KEY(id, letter) ((letter) ?: 256 + OPTION_##id)

#define for_each_option(id) for (enum option_id id = 0; id < NR_OPTIONS; id++)

/* What a setter fills in: the tally if its option is IS_TALLY_SETTING, and otherwise the plan. */
union target {
	struct tally *tally;
	struct plan *plan;
} __attribute__((transparent_union));

typedef int option_setter(union target target, const struct token *value);

struct option_info {
	const char *name;
	const char *argument; /* NULL for a flag, whose value is "yes" or "no" */
	int key;
	unsigned int traits;
	option_setter *set;
};

extern const struct option_info options[NR_OPTIONS];
