# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The stack tests' programs, built without frame pointers as distributions do.

STACKS      := $(O)/selftests/stacks
STACK_FLAGS := -std=gnu23 -D_GNU_SOURCE $(WARNINGS) -O2 -fomit-frame-pointer -fno-optimize-sibling-calls
NO_TABLES   := -fno-asynchronous-unwind-tables -fno-unwind-tables
PLUGINS     := first second framed bare debug_frame stripped go crc_link mini_debug inlined inlined_split

STACK_HEADERS := selftests/stacks/callers.h selftests/stacks/frame.h

$(O)/selftests/run: $(O)/selftests/stacks/support.o

selftests: $(addprefix $(STACKS)/,blocked blocked_static edge_cases $(PLUGINS:%=%.so) stripped.debug)
selftests: $(O)/selftests/workloads/deep_calls32

$(addprefix $(STACKS)/,blocked edge_cases embed_python jit): $(STACKS)/%: selftests/stacks/%.c $(STACK_HEADERS)
	$(call step,CC)
	$(Q)$(CC) $(STACK_FLAGS) -fPIE -pie -Wl,-z,lazy -Wl,--build-id -pthread $< -o $@

$(STACKS)/blocked_static: selftests/stacks/blocked.c $(STACK_HEADERS)
	$(call step,CC)
	$(Q)$(CC) $(STACK_FLAGS) -DSTATIC -static -Wl,--build-id -pthread $< -o $@

$(STACKS)/framed.so: PLUGIN_FLAGS = $(NO_TABLES) -fno-omit-frame-pointer
$(STACKS)/bare.so: PLUGIN_FLAGS = $(NO_TABLES)
$(STACKS)/debug_frame.so: PLUGIN_FLAGS = $(NO_TABLES) -g -gz

$(STACKS)/%.so: selftests/stacks/plugin.c $(STACK_HEADERS)
	$(call step,CC)
	$(Q)$(CC) $(STACK_FLAGS) $(PLUGIN_FLAGS) -DINNER=in_$* -fPIC -shared -Wl,--build-id $< -o $@

$(STACKS)/go.so: selftests/stacks/go.c $(STACK_HEADERS)
	$(call step,CC)
	$(Q)$(CC) $(STACK_FLAGS) $(NO_TABLES) -g -fno-omit-frame-pointer -momit-leaf-frame-pointer \
		-fPIC -shared $< -o $@

$(STACKS)/stripped.debug: $(STACKS)/first.so
	$(call step,STRIP)
	$(Q)$(CROSS_COMPILE)objcopy --only-keep-debug $< $@

$(STACKS)/stripped.so: $(STACKS)/first.so $(STACKS)/stripped.debug
	$(call step,STRIP)
	$(Q)$(CROSS_COMPILE)objcopy --strip-all --add-gnu-debuglink=$(STACKS)/stripped.debug $< $@

# A debug link without a build id is verified by its CRC.
$(STACKS)/crc_link.so: $(STACKS)/second.so
	$(call step,STRIP)
	$(Q)$(CROSS_COMPILE)objcopy --only-keep-debug $< $@.debug
	$(Q)$(CROSS_COMPILE)objcopy --strip-all -R .note.gnu.build-id --add-gnu-debuglink=$@.debug $< $@

# MiniDebugInfo, as Fedora and RHEL ship it.
$(STACKS)/mini_debug.so: $(STACKS)/debug_frame.so
	$(call step,STRIP)
	$(Q)$(CROSS_COMPILE)objcopy --only-keep-debug $< $@.symbols && xz -f $@.symbols
	$(Q)$(CROSS_COMPILE)objcopy --strip-all --keep-section=.debug_frame \
		--add-section .gnu_debugdata=$@.symbols.xz $< $@

$(STACKS)/inlined.so: selftests/stacks/inlined.c
	$(call step,CC)
	$(Q)$(CC) $(STACK_FLAGS) -g -fPIC -shared -Wl,--build-id $< -o $@

$(STACKS)/inlined_split.so: $(STACKS)/inlined.so
	$(call step,STRIP)
	$(Q)$(CROSS_COMPILE)objcopy --only-keep-debug --compress-debug-sections $< $@.debug
	$(Q)$(CROSS_COMPILE)objcopy --strip-all --add-gnu-debuglink=$@.debug $< $@

# The runtimes that "make deps-dev" installs. A test skips if its program has not been built.
RUNTIMES := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/systally/runtimes
GO       := $(wildcard $(RUNTIMES)/go/bin/go)

.PHONY: deps-runtimes
deps-dev: deps-runtimes
deps-runtimes:
	$(Q)tools/deps-runtimes $(RUNTIMES)

selftests: $(if $(GO),$(STACKS)/go_stripped)

$(STACKS)/go_stripped: selftests/stacks/runtimes/calls.go
	$(call step,GO)
	$(Q)CGO_ENABLED=0 GOARCH=$(BPF_ARCH:x86=amd64) $(GO) build -ldflags='-s -w' -o $@ $<

selftests: $(STACKS)/jit $(STACKS)/embed_python

# Guests carry the build directory, so each interpreter is copied there with the modules it needs.
ifndef CROSS_COMPILE
PYTHONS := $(patsubst $(RUNTIMES)/python%/.installed,%,$(wildcard $(RUNTIMES)/python*/.installed))
selftests: $(patsubst %,$(STACKS)/python/%/bin/python,system $(PYTHONS))
selftests: $(if $(shell command -v javac),$(STACKS)/Calls.class)
endif

$(STACKS)/python/%/bin/python: $(addprefix selftests/stacks/runtimes/,bundle.py frames.py)
	$(call step,BUNDLE)
	$(Q)$(if $(filter system,$*),/usr,$(RUNTIMES)/python$*)/bin/python3 -BI $< $(STACKS)/python/$*

$(STACKS)/Calls.class: selftests/stacks/runtimes/Calls.java
	$(call step,JAVAC)
	$(Q)javac -d $(@D) $<

UNWIND_FUZZ_SOURCES := selftests/stacks/fuzz.c \
		       $(filter-out %/channel.c user/unwind/parser_%,$(wildcard user/unwind/*.c))
UNWIND_FUZZ_SEEDS   := $(addprefix $(STACKS)/,fuzz_seed.so bare.so crc_link.so mini_debug.so go.so edge_cases)
# $(call fuzz_unwind,DIRECTORY) starts from those, and from a perf map.
fuzz_unwind = mkdir -p $(1) && cp $(UNWIND_FUZZ_SEEDS) $(1) && \
	printf '100 50 old\n0x120 0x10 new\r\n200 8 last' > $(1)/perf.map && \
	$(O)/fuzz/unwind $(1) -artifact_prefix=$(O)/fuzz/ -timeout=25

$(STACKS)/fuzz_seed.so: selftests/stacks/fuzz_seed.c
	$(call step,CC)
	$(Q)$(CC) $(STACK_FLAGS) -fPIC -shared -nostdlib -s -Wl,-z,noseparate-code,-z,norelro,-Ttext=0x800 $< -o $@

$(O)/fuzz/unwind: $(UNWIND_FUZZ_SOURCES:%.c=$(O)/fuzz/%.o) $(O)/selftests/reader.a
	$(call step,LD)
	$(Q)$(CLANG) $(FUZZ_FLAGS) $(LDFLAGS) $^ $(USER_LIBS) -o $@

.PHONY: fuzz-unwind
fuzz-unwind: $(O)/fuzz/unwind $(UNWIND_FUZZ_SEEDS) ## fuzz the ELF, CFI, Go and perf map parsers likewise
	$(Q)$(call fuzz_unwind,$(O)/fuzz/unwind-corpus) -max_total_time=$(FUZZ_SECONDS)

ci-extra:: $(O)/fuzz/unwind $(UNWIND_FUZZ_SEEDS)
	$(Q)rm -rf $(O)/fuzz/unwind-seeded
	$(Q)$(call fuzz_unwind,$(O)/fuzz/unwind-seeded) -seed=1 -runs=2000 -verbosity=0 -print_funcs=0
