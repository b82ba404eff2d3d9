# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

$(O)/selftests/run: $(O)/selftests/language/plans.o

FUZZ_SECONDS ?= 600
FUZZ_SOURCES := selftests/language/fuzz.c $(filter-out %/check.c,$(wildcard user/cli/*.c))
FUZZ_FLAGS   := -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
# $(call fuzz,DIRECTORY) starts from the example, alone and with a command line after it.
fuzz = mkdir -p $(1) && cp docs/example.conf $(1) && \
	{ cat docs/example.conf; printf '\0%s' -e 'lookup,!{l,f}stat*' -b dir:2 --uid 0 5 -- true; } \
		> $(1)/arguments && \
	$(O)/fuzz/parser $(1) -dict=selftests/language/fuzz.dict -artifact_prefix=$(O)/fuzz/ \
		-close_fd_mask=3 -timeout=25

$(O)/fuzz/%.o: %.c user/cli/builtin.conf | $(O)/systally.layout.h
	$(call step,CC)
	$(Q)$(CLANG) $(USER_FLAGS) $(FUZZ_FLAGS) -MD -MP -c $< -o $@

$(O)/fuzz/parser: $(FUZZ_SOURCES:%.c=$(O)/fuzz/%.o) $(O)/selftests/reader.a
	$(call step,LD)
	$(Q)$(CLANG) $(FUZZ_FLAGS) $(LDFLAGS) $^ $(USER_LIBS) -o $@

.PHONY: fuzz
fuzz: $(O)/fuzz/parser ## fuzz the config parser for FUZZ_SECONDS (600)
	$(Q)$(call fuzz,$(O)/fuzz/corpus) -max_total_time=$(FUZZ_SECONDS)

ci-extra:: $(O)/fuzz/parser
	$(Q)rm -rf $(O)/fuzz/seeded
	$(Q)$(call fuzz,$(O)/fuzz/seeded) -seed=1 -runs=1000 -verbosity=0 -print_funcs=0
