/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One self-contained page. It holds its data as JSON, which page.js draws. */
#pragma once

#include "report/result.h"

void write_html(FILE *out, const struct result *result);
