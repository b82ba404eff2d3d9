// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <bpf/libbpf.h>

#include "base/error.h"
#include "plan/keys.h"
#include "plan/patterns.h"
#include "reader/config.h"

void select_probe_point(struct selection *selection, const struct plan *plan,
			enum probe_point point)
{
	for_each_tally(tally, plan) {
		/* Such a call is in no scope, and matters only as the end of a gap. */
		if (tally->source == SOURCE_SYSCALL && tally->nr_scopes && tally->count_only &&
		    !has_files(&probe_points[point].traits))
			continue;
		for (enum outcome outcome = 0; outcome < NR_OUTCOMES; outcome++) {
			if (!(tally->outcomes[point] & BIT(outcome)))
				continue;
			selection->any |= BIT(tally->index);
			selection->by_outcome[outcome] |= BIT(tally->index);
		}
	}
}

static void add_tally_to_config(struct config *config, const struct tally *tally)
{
	struct tally_spec *spec = &config->tallies[tally->index];
	unsigned int traits = get_key_traits(tally);
	tallies_t bit = BIT(tally->index);

	spec->timed = !tally->count_only;
	spec->hist = tally->hist;
	spec->has_details = tally->breakdown || tally->slowest || tally->distinct;
	spec->slower_ns = tally->slower_ns;

	config->by_source[tally->source] |= bit;
	config->timed |= spec->timed ? bit : 0;
	config->needs_path |= tally->nr_scopes || traits & BY_PATH ? bit : 0;
	config->task_keyed |= traits & BY_TASK ? bit : 0;
	config->decoder_keyed |= traits & BY_DECODER ? bit : 0;
	config->owner_filtered |= tally_filters_owners(tally) ? bit : 0;
	config->keyed[KEY_CGROUP] |= traits & BY_CGROUP ? bit : config->owner_filtered;
	config->task_keyed |= config->owner_filtered;
	config->slower_filtered |= tally->slower_ns ? bit : 0;
	config->errno_filtered |= tally->nr_errnos ? bit : 0;
	for (enum key key = 0; key < NR_KEYS; key++)
		config->keyed[key] |= tally_computes_key(tally, key) ? bit : 0;
	config->breakdown |= tally->breakdown ? bit : 0;
	config->slowest |= tally->slowest ? bit : 0;
	config->distinct |= tally->distinct ? bit : 0;
	if (tally->source == SOURCE_SYSCALL)
		config->tracks_waits |= (config->breakdown | config->keyed[KEY_KSTACK]) & bit;
	config->splits_transfers |=
		(traits & BY_PATH ? bit : 0) | config->keyed[KEY_FD] | config->keyed[KEY_TYPE];
	for (enum probe_point point = 0; point < NR_POINTS; point++)
		if (tally->outcomes[point] && tally->outcomes[point] != ALL_OUTCOMES)
			config->outcome_filtered |= bit;
	config->outcome_filtered |= config->slower_filtered | config->errno_filtered;
	spec->needs_arguments = !tally_is_minimal(tally);
	config->syscalls_need_arguments |= spec->needs_arguments && tally->source == SOURCE_SYSCALL;
	config->post_scope_keyed |= traits & POST_SCOPE_KEYS ? bit : 0;
	for (size_t i = 0; i < tally->nr_errnos; i++)
		config->with_errno[tally->errnos[i]] |= bit;
}

int build_bpf_config(struct config *config, const struct plan *plan)
{
	config->nr_tallies = plan->nr_tallies;
	config->can_retire_tallies = plan->is_reloadable && plan->nr_tallies > 1;
	config->page_size = getpagesize();
	config->nr_cpus = libbpf_num_possible_cpus();
	for_each_tally(tally, plan)
		add_tally_to_config(config, tally);
	if (getentropy(&config->seed, sizeof(config->seed)))
		return report_errno(-errno, "cannot get random bytes");
	return 0;
}
