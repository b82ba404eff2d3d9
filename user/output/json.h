/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The pieces of the JSON format. */
#pragma once

#include "summary/summary.h"

#define JSON_SCHEMA 1

/* Writes null if @text is NULL. @text is sanitised, so it has no control characters. */
void write_json_string(FILE *out, const char *text);

/* Writes @delimiter, a comma or a brace, and then "@name":. @name needs no escaping. */
void write_json_name(FILE *out, char delimiter, const char *name);

/* An object with one member for each key of @tally. */
void write_json_key(FILE *out, const struct tally *tally, const struct key_value *values);

/* The members of a row, after @delimiter. The object is left open. */
void write_json_counts(FILE *out, char delimiter, const struct tally *tally,
		       const struct counts *counts);

/* A summary's object up to its rows, and from after its total to the closing brace. */
void write_json_head(FILE *out, const struct summary *summary);
void write_json_tail(FILE *out, const struct summary *summary);

/* Writes the member notes, after a comma. */
void write_json_notes(FILE *out, const struct summary *summary);
