// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <sys/prctl.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/privileges.h"

#define TRACING_CAPS (BIT(CAP_BPF) | BIT(CAP_PERFMON))

__u64 get_effective_capabilities(void)
{
	cap_t caps = check_allocation(cap_get_proc());
	cap_flag_value_t value;
	__u64 effective = 0;

	for (cap_value_t cap = 0; cap < cap_max_bits(); cap++)
		if (!cap_get_flag(caps, cap, CAP_EFFECTIVE, &value) && value == CAP_SET)
			effective |= BIT(cap);
	cap_free(caps);
	return effective;
}

/* The kernel accepts CAP_SYS_ADMIN in place of either. */
static __u64 get_tracing_capabilities(__u64 effective)
{
	return (effective & TRACING_CAPS) == TRACING_CAPS ? TRACING_CAPS : BIT(CAP_SYS_ADMIN);
}

bool has_tracing_capabilities(void)
{
	__u64 effective = get_effective_capabilities();

	return effective & get_tracing_capabilities(effective);
}

int drop_privileges(__u64 keep)
{
	__u64 effective = get_effective_capabilities();
	cap_t caps = check_allocation(cap_init());
	int error = 0;

	keep = effective & (keep | get_tracing_capabilities(effective));
	for (cap_value_t cap = 0; cap < cap_max_bits(); cap++) {
		if (keep & BIT(cap)) {
			cap_set_flag(caps, CAP_PERMITTED, 1, &cap, CAP_SET);
			cap_set_flag(caps, CAP_EFFECTIVE, 1, &cap, CAP_SET);
		}
	}
	/* Without no_new_privs, root would regain them all by running any program. */
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || cap_set_proc(caps))
		error = report_errno(-errno, "cannot drop privileges");
	cap_free(caps);
	return error;
}
