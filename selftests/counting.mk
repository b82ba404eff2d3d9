# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
selftests: $(O)/selftests/workloads/calls32 $(O)/selftests/bpf/arithmetic.bpf.o

$(O)/selftests/bpf/%.bpf.o: selftests/bpf/%.bpf.c
	$(call step,BPF)
	$(Q)$(CLANG) $(BPF_FLAGS) -MMD -MP -c $< -o $@
