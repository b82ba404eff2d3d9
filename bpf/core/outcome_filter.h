/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Filters an event's tallies by its result and duration. */
#pragma once

#include "core/event.h"

/* ERESTARTSYS to ERESTART_RESTARTBLOCK. ENOIOCTLCMD lies among them, and is an error. */
static __always_inline bool is_restart(__u64 error)
{
	return error - 512 <= 4 && error != 515;
}

static __always_inline void set_event_result(struct event *event, __s64 result)
{
	event->result = result;
	if (likely((__u64)result < (__u64)-MAX_ERRNO))
		return;
	event->error = -result;
	event->outcome = is_restart(-result) ? OUTCOME_INTERRUPTED : OUTCOME_ERROR;
}

static __always_inline tallies_t drop_retired_tallies(tallies_t tallies)
{
	return config.can_retire_tallies ? tallies & ~READ_ONCE(state.retired_tallies) : tallies;
}

/* Applies suffixes, --errno and --slower, once the result and duration are set. */
static __always_inline tallies_t filter_by_outcome(struct event *event,
						   const volatile struct selection *selection)
{
	tallies_t tallies = event->tallies;
	__u64 outcome;

	if (config.can_retire_tallies)
		event->tallies = tallies &= ~READ_ONCE(state.retired_tallies);
	if (!config.outcome_filtered)
		return tallies;
	outcome = READ_ONCE(event->outcome);
	if (outcome < NR_OUTCOMES)
		tallies &= selection->by_outcome[outcome];
	if (config.errno_filtered)
		tallies &= ~config.errno_filtered |
			   config.with_errno[mask_index(event->error, MAX_ERRNO + 1)];
	event->tallies = tallies;

	if (config.slower_filtered) {
		if (!event->timed)
			event->tallies &= ~config.slower_filtered;
		for (__u32 i = 0; i < config.nr_tallies; i++)
			if (READ_ONCE(event->duration_ns) < config.tallies[i].slower_ns)
				WRITE_ONCE(event->tallies, READ_ONCE(event->tallies) & ~BIT(i));
	}
	return READ_ONCE(event->tallies);
}
