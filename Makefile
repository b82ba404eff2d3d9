# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# "make help" lists the targets. V=1 shows the commands, and O=DIR builds elsewhere.

VERSION := 0.1.0

O             ?= build
PREFIX        ?= /usr/local
CROSS_COMPILE ?=
CLANG         ?= clang-22
BPFTOOL       ?= $(firstword $(wildcard /usr/sbin/bpftool) bpftool)
PKG_CONFIG    ?= $(CROSS_COMPILE)pkg-config
CFLAGS        ?= -O2 -g
ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
endif

# Expanded late, so that "make deps all" works before the tools exist.
LIBRARIES = libbpf glib-2.0 libelf libdw smartcols json-c mount libmicrohttpd libcap libseccomp liblzma zlib
TRIPLET   = $(shell $(CC) -print-multiarch)
BPF_ARCH  = $(if $(filter aarch64%,$(TRIPLET)),arm64,x86)

WARNINGS    = -Wall -Wextra -Wshadow -Wno-unused-parameter $(if $(WERROR),-Werror)
USER_FLAGS  = -std=gnu23 -D_GNU_SOURCE -DVERSION='"$(VERSION)"' $(WARNINGS) -Wmissing-prototypes \
	      -iquote user -iquote include -isystem $(O) -DBUILD_DIR='"$(O)"' \
	      $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES)))
USER_LIBS   = -Wl,--as-needed,--build-id $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -lm
BPF_FLAGS   = -target bpf -mcpu=v3 -std=gnu23 -O2 -g -ffreestanding -fno-strict-aliasing \
	      $(WARNINGS) -D__TARGET_ARCH_$(BPF_ARCH) -iquote bpf -iquote include \
	      -idirafter /usr/include/$(TRIPLET) -idirafter /usr/$(TRIPLET)/include

ifeq ($(V),1)
Q :=
step = @mkdir -p $(@D)
else
Q := @
step = @mkdir -p $(@D); printf '  %-6s %s\n' $(1) $@
endif

# BPF is built twice, since a kernel without bpf_rdonly_cast must not even be asked for it. Each
# build is linked twice: the minimal object has only the core and the syscall source, to start fast.
BPF_FIRST    := bpf/core/task_filter.bpf.c
BPF_SOURCES  := $(BPF_FIRST) $(filter-out $(BPF_FIRST) bpf/core/preemption.bpf.c,$(sort $(wildcard bpf/*/*.bpf.c bpf/*/*/*.bpf.c)))
BPF_MINIMAL  := $(filter-out %/async_io.bpf.c,$(filter bpf/core/%,$(BPF_SOURCES))) \
		$(foreach name,fentry_stub hooks.minimal in_flight.minimal skipped_entry special_return \
			  decode/aio decode/bytes decode/memory decode/sleep,bpf/syscall/$(name).bpf.c)
BPF_OBJECTS  := $(foreach loads,probed direct,$(O)/$(loads)_full.bpf.o $(O)/$(loads)_minimal.bpf.o)
USER_SOURCES := $(sort $(wildcard user/*.c user/*/*.c user/*/*/*.c))
USER_OBJECTS := $(USER_SOURCES:%.c=$(O)/%.o)

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all check-compiler clean help run

all: $(O)/systally ## build build/systally

# A prerequisite of compilation only, so that deps, help and clean work without a compiler.
# The cross-build uses clang, since Debian 12 has no cross GCC with C23.
check-compiler:
	$(Q)printf '#if __GNUC__ < 16 && __clang_major__ < 22\n#error\n#endif\n' | \
		$(CC) -E -x c - > /dev/null 2>&1 || { \
		echo "systally needs GCC 16 or later, but CC=$(CC) is version" \
		     "$$($(CC) -dumpversion 2> /dev/null || echo unknown): see README.md" >&2; exit 1; }

$(O)/direct/%.o: BPF_VARIANT += -DDIRECT_LOADS $(if $(filter $(BPF_FIRST),$<),-DLINKED_FIRST)
$(O)/%.minimal.bpf.o: BPF_VARIANT += -DMINIMAL_OBJECT
define compile_bpf
$(call step,BPF)
$(Q)$(CLANG) $(BPF_FLAGS) $(BPF_VARIANT) -MMD -MP -c $< -o $@
endef

$(O)/probed/%.o: bpf/%.c | check-compiler
	$(compile_bpf)

$(O)/direct/%.o: bpf/%.c | check-compiler
	$(compile_bpf)

$(O)/probed/%.minimal.bpf.o: bpf/%.bpf.c | check-compiler
	$(compile_bpf)

$(O)/direct/%.minimal.bpf.o: bpf/%.bpf.c | check-compiler
	$(compile_bpf)

$(O)/probed_full.bpf.o: $(BPF_SOURCES:bpf/%.c=$(O)/probed/%.o)
$(O)/direct_full.bpf.o: $(BPF_SOURCES:bpf/%.c=$(O)/direct/%.o)
$(O)/probed_minimal.bpf.o: $(BPF_MINIMAL:bpf/%.c=$(O)/probed/%.o)
$(O)/direct_minimal.bpf.o: $(BPF_MINIMAL:bpf/%.c=$(O)/direct/%.o)
$(BPF_OBJECTS):
	$(call step,LINK)
	$(Q)$(BPFTOOL) gen object $@ $^

$(O)/systally.skel.h: $(O)/probed_full.bpf.o
	$(call step,SKEL)
	$(Q)$(BPFTOOL) gen skeleton $< name systally_bpf > $@

$(O)/preemption.skel.h: $(O)/probed/core/preemption.bpf.o
	$(call step,SKEL)
	$(Q)$(BPFTOOL) gen skeleton $< name preemption_bpf > $@

tidy/user/reader/preemption.c $(O)/user/reader/preemption.o: $(O)/preemption.skel.h

# Only bpf_object.c holds the BPF objects. The rest see the skeleton's struct alone, and are not
# rebuilt unless that changes.
$(O)/systally.layout.h: $(O)/systally.skel.h
	$(Q)new=$@.$$$$; sed -n '/^struct systally_bpf {/,/^};/p' $< | \
		sed '1i #ifndef SYSTALLY_LAYOUT_H' | sed '$$a #endif' > $$new; \
		cmp -s $$new $@ && rm $$new || mv $$new $@

tidy/user/reader/bpf_object.c $(O)/user/reader/bpf_object.o: $(O)/systally.skel.h $(BPF_OBJECTS)
$(O)/user/cli/parse.o: user/cli/builtin.conf

$(O)/user/%.o: user/%.c | $(O)/systally.layout.h
	$(call step,CC)
	$(Q)$(CC) $(USER_FLAGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c $< -o $@

$(O)/systally: $(USER_OBJECTS)
	$(call step,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(USER_LIBS) -o $@

run: $(O)/systally ## show live counts for a few seconds (needs root)
	$(O)/systally --top 10 1 3

clean: ## remove what was built
	rm -rf $(O)

help: ## list the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | sort | expand -t 16

include $(wildcard selftests/*.mk tools/*.mk tools/*/*.mk)
-include $(shell find $(O) -type f -name '*.d' 2>/dev/null)
