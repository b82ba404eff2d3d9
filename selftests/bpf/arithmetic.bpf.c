// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Runs systally's own arithmetic, compiled for BPF, on inputs that a test chooses. */
#include "arithmetic.h"
#include "core/outcome_filter.h"
#include "kernel/block.h"

const volatile struct config config;
static struct event scratch;

SEC("syscall")
int calculate(struct calculation *sum)
{
	struct event *event = &scratch;

	event->health_flags = event->error = 0;
	event->outcome = OUTCOME_OK;
	set_event_duration(event, sum->start_ns, sum->end_ns);
	set_event_result(event, sum->result);

	sum->duration_ns = event->duration_ns;
	sum->time_bucket = event->time_bucket;
	sum->log2_bucket = get_log2_bucket(event->duration_ns);
	sum->health_flags = event->health_flags;
	sum->outcome = event->outcome;
	sum->error = event->error;
	sum->block_errno = errno_of_status(sum->block_status, sum->has_zone_resource);
	return 0;
}
