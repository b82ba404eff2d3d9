/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Drains what include/details.h describes. @key is NULL for a row that has lost its key. */
#pragma once

#include "reader/session.h"

/* Sets the counters of --breakdown in @counts, whose other counters are those of @row. */
void read_breakdown(const struct session *session, const struct percpu_row *row,
		    struct counts *counts);

/* Adds the slowest call of @row, or the sketch chunk that @row is, to every consumer. */
void drain_slowest(const struct session *session, const struct percpu_row *row,
		   const struct packed_key *key);
void drain_sketch_chunk(const struct session *session, const struct percpu_row *row,
			const struct packed_key *key);
