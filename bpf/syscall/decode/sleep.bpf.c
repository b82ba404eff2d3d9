// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* How long nanosleep and clock_nanosleep asked to sleep. */
#include "syscall/decode/decode.h"

#define NS_PER_SEC    1000000000ULL
#define TIMER_ABSTIME 1

#define UNKNOWN_NS (~0ULL)

/* Over two years means "until a signal", as in "sleep infinity". It would swamp the sum. */
#define INFINITE_SLEEP_NS (1ULL << 56)

enum clock {
	CLOCK_REALTIME,
	CLOCK_MONOTONIC,
	CLOCK_BOOTTIME = 7,
	CLOCK_REALTIME_ALARM,
	CLOCK_BOOTTIME_ALARM,
	CLOCK_TAI = 11,
};

static __always_inline bool has_clock(const struct event *event)
{
	return get_syscall_traits(event->syscall_index)->decoder != DECODE_NANOSLEEP;
}

static __always_inline __u64 get_request_address(const struct event *event)
{
	return get_argument(event, has_clock(event) ? 2 : 0);
}

static __always_inline __u64 get_remainder_address(const struct event *event)
{
	return get_argument(event, has_clock(event) ? 3 : 1);
}

/* The request in nanoseconds, or UNKNOWN_NS. On entry its page may simply not be in memory yet. */
__noinline __u64 decode_sleep_entry(struct event *event)
{
	union {
		__u32 narrow[2];
		__u64 wide[2];
	} time = { .wide = { 0 } };
	__u64 seconds;
	bool narrow;

	if (!config.timed || !event)
		return UNKNOWN_NS;
	narrow = event->compat &&
		 get_syscall_traits(event->syscall_index)->decoder != DECODE_CLOCK_NANOSLEEP64;
	if (bpf_probe_read_user(&time, narrow ? sizeof(time.narrow) : sizeof(time.wide),
				(const void *)get_request_address(event)))
		return UNKNOWN_NS;
	seconds = narrow ? time.narrow[0] : time.wide[0];
	if (seconds >= (1ULL << 63) / NS_PER_SEC)
		return 1ULL << 63;
	return seconds * NS_PER_SEC + (narrow ? time.narrow[1] : (__u32)time.wide[1]);
}

static __always_inline __u64 get_time_namespace_offset(bool boottime)
{
	const struct time_namespace *ns = kread(bpf_get_current_task_btf()->nsproxy, time_ns);
	const struct timespec64 *offset;

	if (!bpf_core_field_exists(ns->offsets))
		return 0;
	offset = boottime ? &ns->offsets.boottime : &ns->offsets.monotonic;
	return kread(offset, tv_sec) * NS_PER_SEC + kread(offset, tv_nsec);
}

/* As the caller would read it, or UNKNOWN_NS for a clock of CPU time. */
static __always_inline __u64 read_clock(__u32 clock)
{
	switch (clock) {
	case CLOCK_MONOTONIC:
		return bpf_ktime_get_ns() + get_time_namespace_offset(false);
	case CLOCK_BOOTTIME:
	case CLOCK_BOOTTIME_ALARM:
		return bpf_ktime_get_boot_ns() + get_time_namespace_offset(true);
	case CLOCK_REALTIME:
	case CLOCK_REALTIME_ALARM:
		return bpf_ktime_get_tai_ns() - state.tai_offset_ns;
	case CLOCK_TAI:
		return bpf_ktime_get_tai_ns();
	default:
		return UNKNOWN_NS;
	}
}

static __always_inline __u64 compute_time_to_deadline(const struct event *event, __u64 deadline)
{
	__u64 now = read_clock(event->args[0]);
	__u64 entered = now - event->duration_ns;

	if (now == UNKNOWN_NS)
		return UNKNOWN_NS;
	return deadline > entered ? deadline - entered : 0;
}

/* Only timed calls count, so that the request can be set beside time_ns. */
__noinline int decode_sleep(struct event *event)
{
	bool absolute;
	__u64 ns;

	if (!config.timed || !event || !event->timed)
		return 0;
	if (event->outcome == OUTCOME_ERROR && event->error != EFAULT)
		return 0;

	absolute = has_clock(event) && event->args[1] & TIMER_ABSTIME;
	ns = event->entry_value;
	if (ns == UNKNOWN_NS && (!event->error || absolute ||
				 get_remainder_address(event) != get_request_address(event)))
		ns = decode_sleep_entry(event);
	if (ns != UNKNOWN_NS && absolute)
		ns = compute_time_to_deadline(event, ns);

	if (ns == UNKNOWN_NS) {
		if (!is_rejected_argument(event->error))
			set_health_flag(event, config.timed, HEALTH_UNREADABLE);
	} else if (ns < INFINITE_SLEEP_NS) {
		clear_event_values(event);
		EVENT_VALUE(event, SLEEP_REQUESTED) = ns;
	}
	return 0;
}
