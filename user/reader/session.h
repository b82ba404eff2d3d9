/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A plan, loaded into the kernel. */
#pragma once

#include "base/loop.h"
#include "plan/keys.h"
#include "reader/bpf_object.h"
#include "reader/config.h"
#include "reader/features.h"
#include "reader/key_format.h"
#include "summary/summary.h"

#define MAX_HOOKS      128
#define MAX_CONSUMERS  2
#define MAX_COMPONENTS 16

struct hook {
	int program, link;
	tallies_t tallies; /* those that lose events if the kernel skips it */
	__u64 misses;	   /* those already reported */
	bool has_backup;   /* a kprobe whose skipped runs state.recovered_runs compensates for */
};

struct session;

/*
 * A component is the user-space side of one feature. Every callback but create() is optional, and
 * receives the state that create() returned. Programs and maps are loaded only if a component
 * enables them.
 */
struct component_ops {
	/* Returns NULL if the plan does not need it. build_bpf_config() has run. */
	void *(*create)(struct session *session);
	/* Before the load: complete session->config, and enable programs and maps. */
	int (*configure)(void *state);
	/* After the load: fill maps, attach programs, and add handlers to session->loop. */
	int (*start)(void *state);
	/* The run is ending, and its last drain comes next. */
	int (*finish)(void *state);
	/* BPF has left @generation, whose rows are about to be read. */
	int (*drain)(void *state, __u32 generation);
	/* @summaries, one per tally, are about to be written. See summary_ends_interval(). */
	int (*report)(void *state, struct summary *summaries);
	/* Called even after a failure. Loop handlers whose context is @state are removed already.
	 */
	void (*destroy)(void *state);
};

struct component {
	const struct component_ops *ops;
	void *state;
};

struct session {
	/* Set by the caller of session_start(). */
	const struct plan *plan;
	struct loop *loop;
	pid_t command;	      /* waiting just before its execve; or 0 */
	loop_handler on_done; /* called by session_mark_done() */
	void *done_context;

	struct kernel_features kernel;
	struct systally_bpf *bpf;
	struct config *config;	    /* writable until the load */
	struct shared_state *state; /* valid after it */
	bool count_only_fast_path;  /* its one tally is: see bpf/syscall/count_only.h */

	bool is_done;

	struct component components[MAX_COMPONENTS];
	size_t component_count;
	struct key_formatter formatters[NR_KEYS];
	struct string_table *strings;

	/* For config.owner_filtered: the tallies that accept the owner of @cgroup. */
	tallies_t (*match_owner)(void *state, const struct interned_string *cgroup);
	void *match_owner_state;

	/* Components set these in configure(). */
	bool needs_threads;    /* thread state */
	bool needs_entry_hook; /* for a syscall tally, even if it is not timed */
	__u64 keep_caps;       /* BIT(CAP_...) still needed once attached, besides BPF's own */
	GString *scopes;       /* as they resolved, for the start message */

	struct hook hooks[MAX_HOOKS];
	size_t nr_hooks;
	__u64 unrecovered_runs; /* those already reported */

	/* Each is one summary per tally. Every drain adds to them all. */
	struct summary *consumers[MAX_CONSUMERS];
	size_t consumer_count;
};

/* Lays out the store, and drains it when it fills. Every session needs it. */
extern const struct component_ops store_component;

/* Makes @format, which receives @state, the formatter of @key. */
void session_register_formatter(struct session *session, enum key key, key_format_fn *format,
				void *state);

/* Returns the value of the text key @key, whose words are @words, as a new string; or NULL. */
char *session_format_text_key(const struct session *session, const struct tally *tally,
			      enum key key, const __u64 *words);

void enable_program(struct bpf_program *program);
void enable_map(struct bpf_map *map);

/* Before the load: where the kernel needs it, replaces tracepoint programs by their kprobes. */
void session_select_hooks(struct session *session);

/* The kprobe that has replaced @program, or else @program. */
const struct bpf_program *session_get_loaded_program(const struct session *session,
						     const struct bpf_program *program);

void session_detach(struct session *session);
int session_report_skipped_runs(struct session *session);

/* Attaches @program, if it is enabled. Runs that the kernel skips count against @tallies. */
int session_attach(struct session *session, const struct bpf_program *program, tallies_t tallies);

/* The same for each of @programs, a list ended by NULL. */
int session_attach_each(struct session *session, const struct bpf_program *const *programs,
			tallies_t tallies);

/* The same for a tracing program that was loaded without the skeleton. The session takes ownership
 * of @fd. */
int session_attach_fd(struct session *session, int fd, tallies_t tallies);

/* Makes @program the one that tail calls through @map reach. */
int session_set_tail_call(const struct session *session, const struct bpf_map *map,
			  const struct bpf_program *program);

/* Runs an iterator program to its end, if it is enabled. */
int run_iterator(const struct bpf_program *program);

/* Returns a descriptor from which to read what @program writes, or -errno. */
int open_iterator(const struct bpf_program *program);

/* Loads and attaches the plan. @components ends with NULL. Call session_stop() even if it fails. */
int session_start(struct session *session, const struct component_ops *const *components);
void session_stop(struct session *session);

/* Makes a set of summaries that every later drain adds to. The session owns it. */
struct summary *session_add_consumer(struct session *session, bool cumulative);

/* Moves everything counted so far out of the kernel. */
int session_drain(struct session *session);

/* Adds to the health of @tallies in every consumer. */
void session_add_health(struct session *session, tallies_t tallies, enum health reason,
			__u64 count);

/* Before the last drain of the run. */
int session_finish_components(struct session *session);

/* After a drain: closes a consumer's summaries, and lets the components complete them. */
int session_close_summaries(struct session *session, struct summary *summaries);

/* Declares that nothing more can be counted. */
int session_mark_done(struct session *session);
