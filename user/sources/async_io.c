// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <string.h>

#include <bpf/bpf.h>
#include <bpf/btf.h>

#include "base/error.h"
#include "sources/async_io.h"

int scan_in_flight_io(struct session *session, enum source source,
		      const struct bpf_program *program, __u64 generation)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &generation,
		    .ctx_size_in = sizeof(generation));

	for_each_tally(tally, session->plan)
		if (tally->source == source)
			session->state->in_flight[tally->index] = (struct in_flight){ 0 };
	if (bpf_prog_test_run_opts(bpf_program__fd(program), &run))
		return report_errno(-errno, "cannot run %s", bpf_program__name(program));
	for_each_tally(tally, session->plan) {
		__u64 *lost = &session->state->lost_completions[tally->index];

		session_add_health(session, BIT(tally->index), HEALTH_SKIPPED, *lost);
		*lost = 0;
	}
	return 0;
}

__u64 find_kernel_flag(const struct session *session, const char *name)
{
	const struct btf *btf = session->kernel.btf;

	for (__u32 id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		for (__u16 i = 0; btf_is_enum(type) && i < btf_vlen(type); i++)
			if (!strcmp(name, btf__name_by_offset(btf, btf_enum(type)[i].name_off)))
				return BIT(btf_enum(type)[i].val);
	}
	return 0;
}
