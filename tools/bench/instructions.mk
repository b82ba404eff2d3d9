# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
.PHONY: bench-instructions
bench-tools: $(O)/tools/bench/count-instructions

$(O)/tools/bench/count-instructions: tools/bench/count-instructions.c
	$(call step,CC)
	$(Q)$(CC) $(USER_FLAGS) $(CFLAGS) $< -luring -o $@

bench-instructions: bench-tools selftests ## count added instructions in guests; JOBS=REGEX picks jobs
	$(Q)status=0; for kernel in $(or $(KERNELS),6.1 6.12 latest); do \
		O=$(O) tools/bench/instructions $$kernel '$(JOBS)' || status=1; \
	done; exit $$status
