/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The sessions that count one plan. At first there is one. A reload loads only the tallies that are
 * new or changed, as a further session, and leaves the others counting where they are: two BPF
 * programs cannot hand over atomically, so this is what keeps those exact.
 */
#pragma once

#include "reader/session.h"

/* Where a tally of the plan is counted. */
struct tally_location {
	struct session *session;
	unsigned int index;
};

struct session_set {
	/* Set by the caller of session_set_load(). */
	const struct component_ops *const *components;
	struct loop *loop;
	pid_t command;
	bool is_cumulative[MAX_CONSUMERS];
	size_t consumer_count;

	GPtrArray *sessions;
	const struct plan *plan;
	struct tally_location locations[MAX_TALLIES];
};

/* A plan that is loaded, but whose summaries are not reported yet. */
struct plan_change {
	const struct plan *plan;
	struct tally_location locations[MAX_TALLIES];
	struct session *session; /* NULL if every tally was being counted already */
	size_t kept_count;
};

/*
 * Starts to count the tallies of @plan, a GRcBox, that @set does not have. After a success, call
 * one of the next two.
 */
int session_set_load(struct session_set *set, const struct plan *plan, struct plan_change *change);

/* Makes it the plan of @set, and stops the tallies that it does not have. */
void session_set_commit(struct session_set *set, const struct plan_change *change);
void session_set_abort(struct session_set *set, const struct plan_change *change);

void session_set_stop(struct session_set *set);

/* Before the last report of the run. */
int session_set_finish(struct session_set *set);

/* Moves everything counted so far out of the kernel. */
int session_set_drain(struct session_set *set);

/*
 * Drains, and closes the summaries of @consumer. Sets *@summaries to shallow copies of them, in the
 * plan's order, which last until session_set_reopen().
 */
int session_set_report(struct session_set *set, size_t consumer, struct summary **summaries);
void session_set_reopen(struct session_set *set, size_t consumer, struct summary *summaries);

/* Like the last two around a call of @write, but leaves the interval open and unchanged. */
int session_set_peek(struct session_set *set, size_t consumer,
		     void (*write)(void *context, struct summary *summaries), void *context);
