# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
$(O)/selftests/run: $(O)/selftests/report/support.o
