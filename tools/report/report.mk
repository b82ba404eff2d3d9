# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# systally-report. The shared code is an archive, so only what it uses is linked, and no libbpf.

REPORT_LIBRARIES = glib-2.0 ncursesw smartcols yajl zlib libzstd
REPORT_OBJECTS  := $(patsubst %.c,$(O)/%.o,$(sort $(wildcard tools/report/*.c)))
REPORT_FLAGS     = $(USER_FLAGS) -iquote tools

all selftests: $(O)/systally-report

$(patsubst $(O)/%.o,tidy/%.c,$(REPORT_OBJECTS)): TIDY_FLAGS = $(REPORT_FLAGS)

$(O)/tools/report/%.o: tools/report/%.c | check-compiler
	$(call step,CC)
	$(Q)$(CC) $(REPORT_FLAGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c $< -o $@

$(O)/tools/report/shared.a: $(filter $(foreach layer,base plan summary output,$(O)/user/$(layer)/%),$(USER_OBJECTS))
	$(call step,AR)
	$(Q)rm -f $@ && $(CROSS_COMPILE)ar qcsT $@ $^

$(O)/systally-report: $(REPORT_OBJECTS) $(O)/tools/report/shared.a
	$(call step,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ -Wl,--as-needed,--build-id \
		$(shell $(PKG_CONFIG) --libs $(REPORT_LIBRARIES)) -lm -o $@
