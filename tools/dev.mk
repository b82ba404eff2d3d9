# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Installing dependencies, testing and linting. Any .mk file can add a "ci-extra::" rule to CI.

CLANG_FORMAT ?= clang-format-22
CLANG_TIDY   ?= clang-tidy-22
KERNEL       ?= 6.12

.PHONY: deps deps-dev test test-sanitized arm64 test-arm64 stress lint format ci-extra

# In "make -j deps test", nothing can start until the tools are there.
ifneq ($(filter deps deps-dev,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

deps: ## install the Debian packages needed to build and test (needs root)
	$(Q)tools/deps

deps-dev: ## the same, and those for lint, arm64, stress and bench
	$(Q)tools/deps tools/packages/*.txt tools/packages/dev/*.txt

test: selftests ## run the tests here, and in QEMU on Linux 6.1, 6.12 and Debian's newest
	$(Q)O=$(O) selftests/run-everywhere

SANITIZE = -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

test-sanitized: selftests ## run the tests here, with the reader under ASan and UBSan
	$(Q)$(MAKE) --no-print-directory O=$(O)/sanitized CFLAGS='$(SANITIZE)'
	$(Q)SYSTALLY=$(O)/sanitized/systally SELFTEST_SANITIZED=1 $(O)/selftests/run \
		$$($(O)/selftests/workloads/can_trace || echo --no-bpf)

# Two unpacked arm64 systems, to link against and to boot. Each is named after what it holds.
ARM64_LIBRARIES := $(shell grep -hx 'lib.*-dev' tools/packages/*.txt | sort -u)
ARM64_GUEST     := $(ARM64_LIBRARIES) $(shell grep '^[a-z]' selftests/guest/arm64.packages)
arm64_system     = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/systally/arm64-$(firstword $(shell echo $(1) | cksum))
SYSROOT         := $(call arm64_system,$(ARM64_LIBRARIES))
GUEST_ROOT      := $(call arm64_system,$(ARM64_GUEST))

$(SYSROOT)/.unpacked: PACKAGES = $(ARM64_LIBRARIES)
$(GUEST_ROOT)/.unpacked: PACKAGES = $(ARM64_GUEST)
$(SYSROOT)/.unpacked $(GUEST_ROOT)/.unpacked:
	$(call step,UNPACK)
	$(Q)tools/deps-unpack arm64 $(@D) $(PACKAGES)
	$(Q)touch $@

arm64: $(SYSROOT)/.unpacked ## cross-build systally and the tests into build/arm64
	$(Q)PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
		PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/aarch64-linux-gnu/pkgconfig:$(SYSROOT)/usr/share/pkgconfig \
		$(MAKE) --no-print-directory O=$(O)/arm64 CROSS_COMPILE=aarch64-linux-gnu- \
		CC='$(CLANG) --target=aarch64-linux-gnu --gcc-toolchain=/usr' TRIPLET=aarch64-linux-gnu \
		PKG_CONFIG=pkg-config CPPFLAGS=--sysroot=$(SYSROOT) LDFLAGS=--sysroot=$(SYSROOT) selftests

test-arm64: arm64 $(GUEST_ROOT)/.unpacked ## run the tests in QEMU on arm64; TESTS=REGEX picks some
	$(Q)O=$(O)/arm64 VM_SYSROOT=$(GUEST_ROOT) tools/vm $(KERNEL) '$(TESTS)'

stress: selftests ## count stress-ng in a guest, beside perf events; KERNEL=6.1 for the other one
	$(Q)O=$(O) VM_CARRY=stress-ng VM_THREADS=multi tools/vm $(KERNEL) --on-request --verbose '^stress'

SOURCE_DIRECTORIES = bpf include selftests tools user
C_FILES := $(sort $(shell find $(SOURCE_DIRECTORIES) -name '*.[ch]'))
SCRIPTS  = $(shell grep -rlE '^(.!/bin/(ba)?sh|. shellcheck shell=)' .ci $(SOURCE_DIRECTORIES))
TIDY    := $(addprefix tidy/,$(filter %.c,$(C_FILES)))

TIDY_FLAGS = $(SELFTEST_FLAGS)
# BPF code is inlined throughout, so most functions would use up the default of 225,000 nodes.
$(filter %.bpf.c,$(TIDY)): TIDY_FLAGS = $(BPF_FLAGS) -Xclang -analyzer-config -Xclang max-nodes=20000

# "make tidy/user/main.c" checks one file. A .mk file can give that target prerequisites or flags.
.PHONY: $(TIDY)
$(TIDY): tidy/%: | $(O)/systally.layout.h
	$(Q)$(CLANG_TIDY) --quiet $* -- $(TIDY_FLAGS) -fno-caret-diagnostics

.PHONY: lint-format lint-scripts lint-layers
lint: lint-format lint-scripts lint-layers $(TIDY) ## run clang-format, shellcheck, clang-tidy and the layer check

lint-format:
	$(Q)$(CLANG_FORMAT) --dry-run --Werror $(C_FILES)

lint-scripts:
	$(Q)shellcheck -x $(SCRIPTS)

lint-layers: all
	$(Q)tools/check-layers $(O)

format: ## reformat the C files
	$(Q)$(CLANG_FORMAT) -i $(C_FILES)

ci-extra::
