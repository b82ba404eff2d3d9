# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Builds the suite: every selftests/*.c goes into one program, $(O)/selftests/run, and every
# selftests/workloads/*.c becomes a program of its own. A topic's .mk file can add to that:
#
#   selftests: $(O)/selftests/workloads/NAME32               a 32-bit build of NAME.c as well
#   selftests: $(O)/selftests/ANYTHING                       with a rule of the topic's own
#   $(O)/selftests/workloads/NAME: WORKLOAD_FLAGS = -O2 -g   for instance, not static
#   $(O)/selftests/workloads/NAME: WORKLOAD_LIBS = -luring
#   $(O)/selftests/run: $(O)/selftests/TOPIC/support.o       more code for the tests
#   SELFTEST_LIBS += -luring
#
# A unit test only includes a header from user/, since the reader's objects are on the link line.

SELFTEST_SOURCES := $(sort $(wildcard selftests/*.c selftests/harness/*.c))
WORKLOAD_SOURCES := $(sort $(wildcard selftests/workloads/*.c))

SELFTEST_FLAGS = $(USER_FLAGS) -iquote selftests -DSOURCE_DIR='"$(CURDIR)"' \
		 -Wno-missing-field-initializers
# Static, so that a workload makes no calls but its own and starts quickly under emulation.
WORKLOAD_FLAGS = -O2 -g -static
BUILD_WORKLOAD = -std=gnu23 -D_GNU_SOURCE $(WARNINGS) -pthread $(WORKLOAD_FLAGS) -MMD -MP \
		 -MF $@.d $< $(WORKLOAD_LIBS) -o $@

# GCC 16 may have no 32-bit runtime, so clang links against Debian's. gcc-multilib would only add
# a link to the headers named here, and conflicts with cross-compilers.
CC32_X86 = $(CLANG) -m32 -idirafter /usr/include/$(TRIPLET)
CC32_ARM = $(CLANG) --target=arm-linux-gnueabihf
CC32 ?= $(if $(filter arm64,$(BPF_ARCH)),$(CC32_ARM),$(CC32_X86))

.PHONY: selftests
selftests: $(O)/systally $(O)/selftests/run $(WORKLOAD_SOURCES:%.c=$(O)/%) ## build the tests

$(O)/selftests/%.o: selftests/%.c | $(O)/systally.layout.h
	$(call step,CC)
	$(Q)$(CC) $(SELFTEST_FLAGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c $< -o $@

$(O)/selftests/reader.a: $(USER_OBJECTS)
	$(call step,AR)
	$(Q)rm -f $@ && $(CROSS_COMPILE)ar qcsT $@ $^

$(O)/selftests/run: $(SELFTEST_SOURCES:%.c=$(O)/%.o) $(O)/selftests/reader.a
	$(call step,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(filter %.a,$^) $(USER_LIBS) \
		$(SELFTEST_LIBS) -pthread -o $@

$(O)/selftests/workloads/%: selftests/workloads/%.c
	$(call step,CC)
	$(Q)$(CC) $(CPPFLAGS) $(LDFLAGS) $(BUILD_WORKLOAD)

$(O)/selftests/workloads/%32: selftests/workloads/%.c
	$(call step,CC32)
	$(Q)$(CC32) $(BUILD_WORKLOAD)
