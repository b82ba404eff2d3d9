# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
bench-tools: $(O)/tools/bench/block-load

$(O)/tools/bench/block-load: tools/bench/block-load.c
	$(call step,CC)
	$(Q)$(CC) $(USER_FLAGS) $(CFLAGS) $< $(USER_LIBS) -o $@
