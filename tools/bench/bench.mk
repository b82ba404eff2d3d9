# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# ONLY=REGEX picks sections of the benchmark.
.PHONY: bench bench-tools
BENCH_TOOLS := $(addprefix $(O)/tools/bench/,baseline load scatter)

bench-tools: $(O)/systally $(O)/systally-report $(BENCH_TOOLS)

bench: bench-tools ## measure costs beside the baseline and the peers (needs root and deps-dev)
	tools/bench/run $(abspath $(O)) '$(ONLY)'

$(O)/tools/bench/baseline.bpf.o: tools/bench/baseline.bpf.c
	$(call step,BPF)
	$(Q)$(CLANG) $(BPF_FLAGS) -c $< -o $@

$(O)/baseline.skel.h: $(O)/tools/bench/baseline.bpf.o
	$(call step,SKEL)
	$(Q)$(BPFTOOL) gen skeleton $< name baseline_bpf > $@

tidy/tools/bench/baseline.c $(O)/tools/bench/baseline: $(O)/baseline.skel.h
$(BENCH_TOOLS): $(O)/%: %.c
	$(call step,CC)
	$(Q)$(CC) $(USER_FLAGS) $(CFLAGS) $< $(USER_LIBS) -pthread -o $@
