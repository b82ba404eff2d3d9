/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Counts an io_submit for the tallies that tell its files apart. Only hooks.bpf.c includes this. */
#pragma once

#include "aggregate.h"
#include "syscall/decode/aio.h"

static __always_inline __u32 match_aio_request(struct event *event, __u32 tally)
{
	return config.aio_by_file & BIT(tally) ? match_scope(event, tally) : 0;
}

static __always_inline void add_aio_bytes(struct event *event, struct store *store, __u32 tally)
{
	if (config.aio_by_file & BIT(tally) && READ_ONCE(event->tallies) & BIT(tally) &&
	    match_scope(event, tally))
		add_bytes_to_row(event, store, tally, EVENT_VALUE(event, BYTES_READ),
				 EVENT_VALUE(event, BYTES_WRITTEN));
}

/* Each tally counts the call with the first request in its scope, and only the bytes of the rest.
 */
__noinline int count_aio_request(struct event *event)
{
	struct store *store;
	tallies_t tallies;

	if (!IS_FULL_OBJECT || !config.aio_by_file || !event)
		return 0;
	store = get_store(event);
	if (!store)
		return 0;
	tallies = event->tallies;
	event->key[WORD_FD] = event->aio.fd_key;
	event->key[WORD_EVENT] = KEY_NULL;
	event->has_values = false;
	apply_byte_rule(event, event->aio.decoder, event->aio.bytes, 0, 0);

	event->tallies = event->has_values ? tallies & event->aio.counted : 0;
	for_each_index(tally, config.nr_tallies, add_aio_bytes(event, store, tally));
	event->tallies = tallies & ~event->aio.counted;
	count_in_tallies(event, SOURCE_SYSCALL, match_aio_request);
	event->aio.counted |= event->tallies;
	return 0;
}

/* The callback of a bpf_loop(), which must not be nested: resolving a path needs the call depth. */
static long count_next_aio_request(__u32 index, struct event **context)
{
	struct event *event = *context;
	const struct file_traits *traits;
	__u16 health_flags = event->health_flags;

	event->tallies = event->aio.tallies;
	read_aio_request(event, index);
	/* A call that submitted nothing may have passed anything. */
	if (event->result <= 0)
		event->health_flags = health_flags;
	clear_resolved_paths(event);
	if (has_any_tally(event, config.needs_path))
		resolve_file(event, OPERAND_FILE, (const void *)event->aio.file);
	traits = config.file.inspected ? get_file_traits(event->syscall_index) : NULL;
	if (traits) {
		event->socket = (struct socket_query){ .file = event->aio.file };
		inspect_files(event, &event->file_keys, 0);
		apply_file_keys(event, traits);
	}
	count_aio_request(event);
	return 0;
}

/* Counts @event for those of its tallies that are in config.aio_by_file, and removes them from it.
 */
static __always_inline void count_aio_by_file(struct event *event)
{
	tallies_t others = event->tallies & ~config.aio_by_file;

	event->aio.tallies = event->tallies & config.aio_by_file;
	event->aio.counted = 0;
	read_aio_ring(event);
	bpf_loop(event->result > 0 ? event->result : 1, count_next_aio_request, &event, 0);
	event->tallies = others;
	event->has_values = false;
}
