# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
selftests: $(O)/selftests/workloads/denied32

# The guests of "make test" are preemptible, so there only fentry.c gets these hooks.
ci-extra:: selftests
	$(Q)O=$(O) VM_PREEMPT=voluntary tools/vm 6.1 '^(verifier_limits|decode|scopes|scopes_keys|stacks|tallies)\.'
