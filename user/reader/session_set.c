// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "reader/session_set.h"
#include "summary/series.h"

/* The first member of each element of session_set.sessions is its session. */
struct member {
	struct session session;
	struct plan plan; /* a shallow copy of @source, with only this session's tallies */
	const struct plan *source;
};

#define for_each_session(each, set)                                                          \
	for (struct session **each##_at = (struct session **)(set)->sessions->pdata, *each;  \
	     each##_at < (struct session **)(set)->sessions->pdata + (set)->sessions->len && \
	     (each = *each##_at);                                                            \
	     each##_at++)

static void free_member(void *element)
{
	struct member *member = element;

	session_stop(&member->session);
	plan_release(member->source);
	free(member);
}

static int stop_if_all_done(void *context)
{
	const struct session_set *set = context;

	for_each_session(session, set) if (!session->is_done) return 0;
	loop_stop(set->loop);
	return 0;
}

static bool are_tallies_equal(const struct tally *a, const struct tally *b)
{
	return !strcmp(a->name, b->name) && !strcmp(a->definition, b->definition) &&
	       a->hist == b->hist && a->sort == b->sort && a->top == b->top &&
	       a->max_rows == b->max_rows && a->has_max_rows == b->has_max_rows;
}

static const struct tally_location *find_tally(const struct session_set *set,
					       const struct plan *plan, const struct tally *tally)
{
	if (!set->plan || set->plan->max_threads != plan->max_threads)
		return NULL;
	for_each_tally(running, set->plan)
		if (are_tallies_equal(running, tally))
			return &set->locations[running->index];
	return NULL;
}

static int start_member(struct session_set *set, struct member *member)
{
	struct session *session = &member->session;
	int error;

	session->plan = &member->plan;
	session->loop = set->loop;
	session->command = set->command;
	session->on_done = stop_if_all_done;
	session->done_context = set;
	g_ptr_array_add(set->sessions, member);
	error = session_start(session, set->components);
	for (size_t i = 0; i < set->consumer_count && !error; i++)
		/* NOLINTNEXTLINE(*ArrayBound): consumer_count is at most MAX_CONSUMERS */
		session_add_consumer(session, set->is_cumulative[i]);
	if (error)
		g_ptr_array_remove(set->sessions, member);
	return error;
}

int session_set_load(struct session_set *set, const struct plan *plan, struct plan_change *change)
{
	struct member *member = g_new0(struct member, 1);
	struct plan *subset = &member->plan;

	set->sessions = set->sessions ?: g_ptr_array_new_with_free_func(free_member);
	*change = (struct plan_change){ .plan = plan };
	*subset = *plan;
	subset->nr_tallies = 0;
	for_each_tally(tally, plan) {
		const struct tally_location *running = find_tally(set, plan, tally);
		unsigned int index = subset->nr_tallies;

		change->locations[tally->index] =
			running ? *running : (struct tally_location){ &member->session, index };
		if (running)
			continue;
		subset->tallies[subset->nr_tallies++] = *tally;
		subset->tallies[index].index = index;
	}
	change->kept_count = plan->nr_tallies - subset->nr_tallies;
	if (!subset->nr_tallies) {
		free(member);
		return 0;
	}
	member->source = g_rc_box_acquire((void *)plan);
	change->session = &member->session;
	return start_member(set, member);
}

static tallies_t get_used_tallies(const struct session_set *set, const struct session *session)
{
	tallies_t used = 0;

	for (size_t i = 0; i < set->plan->nr_tallies; i++)
		if (set->locations[i].session == session)
			used |= BIT(set->locations[i].index);
	return used;
}

void session_set_commit(struct session_set *set, const struct plan_change *change)
{
	const struct plan *previous = set->plan;

	set->plan = g_rc_box_acquire((void *)change->plan);
	memcpy(set->locations, change->locations, sizeof(set->locations));
	for (unsigned int i = set->sessions->len; i--;) {
		struct session *session = set->sessions->pdata[i];
		tallies_t used = get_used_tallies(set, session);

		if (used)
			session->state->retired_tallies = ~used;
		else
			g_ptr_array_remove_index(set->sessions, i);
	}
	plan_release(previous);
	stop_if_all_done(set);
}

void session_set_abort(struct session_set *set, const struct plan_change *change)
{
	g_ptr_array_remove(set->sessions, change->session);
}

void session_set_stop(struct session_set *set)
{
	g_clear_pointer(&set->sessions, g_ptr_array_unref);
	g_clear_pointer(&set->plan, plan_release);
}

/* A session whose change is not committed yet keeps its counts for its own first summary. */
#define for_each_used_session(each, set) \
	for_each_session(each, set) if (get_used_tallies(set, each))

int session_set_finish(struct session_set *set)
{
	int error = 0;

	for_each_session(session, set) error = error ?: session_finish_components(session);
	return error;
}

int session_set_drain(struct session_set *set)
{
	int error = 0;

	for_each_used_session(session, set) error = error ?: session_drain(session);
	return error;
}

static int close_summaries(struct session_set *set, size_t consumer, struct summary **summaries)
{
	const struct session *oldest = set->sessions->pdata[0];
	struct summary *originals[MAX_TALLIES];
	int error = 0;

	for (size_t i = 0; i < set->plan->nr_tallies; i++)
		originals[i] =
			&set->locations[i].session->consumers[consumer][set->locations[i].index];
	if (set->is_cumulative[consumer])
		share_scrape_size(originals, set->plan->nr_tallies);
	for_each_used_session(session, set)
	{
		/* The summaries of one report share a sequence number. */
		for_each_tally(tally, session->plan)
			session->consumers[consumer][tally->index].seq =
				oldest->consumers[consumer]->seq;
		error = error ?: session_close_summaries(session, session->consumers[consumer]);
	}
	*summaries = error ? NULL : g_new(struct summary, set->plan->nr_tallies);
	for (size_t i = 0; i < set->plan->nr_tallies && !error; i++) {
		(*summaries)[i] = *originals[i];
		(*summaries)[i].tally = &set->plan->tallies[i];
	}
	return error;
}

int session_set_report(struct session_set *set, size_t consumer, struct summary **summaries)
{
	return session_set_drain(set) ?: close_summaries(set, consumer, summaries);
}

void session_set_reopen(struct session_set *set, size_t consumer, struct summary *summaries)
{
	for_each_used_session(session, set) for_each_tally(tally, session->plan)
		summary_reopen(&session->consumers[consumer][tally->index]);
	for_each_session(session, set) session->consumers[consumer]->seq = summaries->seq + 1;
	free(summaries);
}

int session_set_peek(struct session_set *set, size_t consumer,
		     void (*write)(void *context, struct summary *summaries), void *context)
{
	g_autoptr(GArray) saved = g_array_new(false, false, sizeof(struct summary));
	g_autofree struct summary *summaries = NULL;
	int error = session_set_drain(set);
	size_t index = 0;

	for_each_used_session(session, set)
	{
		g_array_append_vals(saved, session->consumers[consumer], session->plan->nr_tallies);
		for_each_tally(tally, session->plan)
			session->consumers[consumer][tally->index].recovered = true;
	}
	error = error ?: close_summaries(set, consumer, &summaries);
	if (!error)
		write(context, summaries);
	for_each_used_session(session, set) for_each_tally(tally, session->plan)
		summary_undo_close(&session->consumers[consumer][tally->index],
				   &g_array_index(saved, struct summary, index++));
	return error;
}
