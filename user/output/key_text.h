/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Key values as text, for the formats that have no types. */
#pragma once

#include "summary/key.h"

/*
 * Returns NULL for a null. The result may be in @buffer, whose content is replaced. A stack is each
 * frame as "symbol (module+0x1a2b)" followed by @frame_separator, and then "[status]".
 */
const char *format_key_value(const struct key_value *value, const char *frame_separator,
			     GString *buffer);
