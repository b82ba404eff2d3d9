/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which calls of a probe point are selected: a set of pairs of a file type and an outcome. */
#pragma once

#include "base/common.h"
#include "file.h"
#include "plan/probe_points.h"

/* Bit (type * NR_OUTCOMES + outcome). Suffixes intersect such sets, and "!" subtracts them. */
typedef __u32 selection_t;

#define ALL_OUTCOMES   (BIT(NR_OUTCOMES) - 1)
#define ALL_FILE_TYPES (BIT(NR_FILE_TYPES) - 1)
#define ALL_CALLS      ((selection_t)BIT(NR_FILE_TYPES * NR_OUTCOMES) - 1)

/* The calls with any of @outcomes, a set of BIT(OUTCOME_...), and those on a file of @type. */
#define SELECT_OUTCOMES(outcomes) ((selection_t)(ALL_CALLS / ALL_OUTCOMES * (outcomes)))
#define SELECT_TYPE(type)	  ((selection_t)ALL_OUTCOMES << (type) * NR_OUTCOMES)

/* That of FILE_TYPE_NONE is NULL. */
extern const char *const file_type_names[NR_FILE_TYPES];

/* Returns the outcomes that @selection has for @type, as BIT(OUTCOME_...). */
static inline unsigned int get_type_outcomes(selection_t selection, enum file_type type)
{
	return selection >> type * NR_OUTCOMES & ALL_OUTCOMES;
}

/* Likewise for any type. */
unsigned int get_selected_outcomes(selection_t selection);

/* Whether BPF must know the type of a call's file to tell if it is in @selection. */
static inline bool depends_on_type(selection_t selection)
{
	return selection != SELECT_OUTCOMES(get_selected_outcomes(selection));
}

/* Returns the same calls of @point as @selection, without a dependence on types if possible. */
selection_t simplify_selection(enum probe_point point, selection_t selection);

enum file_origin get_file_origin(enum probe_point point);
enum address_argument get_address_argument(enum probe_point point);
