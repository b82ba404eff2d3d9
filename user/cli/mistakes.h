/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Command lines that would parse, but probably not as they were meant. Each check reports one. */
#pragma once

#include "cli/option_set.h"

/* @argument is the element of argv in which argp found option @id, with @value or NULL. */
int check_option_spelling(const char *argument, enum option_id id, const char *value);

/* @previous is the option directly before @operand, or NR_OPTIONS. Its values are in @set. */
int check_operand(const struct token *operand, enum option_id previous,
		  const struct option_set *set);

/* In many programs, -o selects the format. */
int check_output_name(const struct option_set *command_line);
