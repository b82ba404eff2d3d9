/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The file stage: the type of a call's file, which can filter the call, and the keys of a socket.
 * A source fills a struct file_keys, and passes it to apply_file_keys(). No path is resolved here.
 */
#pragma once

#include "core/event.h"
#include "core/file_type.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, NR_FILE_TRAITS);
	__type(key, __u32);
	__type(value, struct file_traits);
} file_traits __shared_map;

static __always_inline const struct file_traits *get_file_traits(__u32 index)
{
	return bpf_map_lookup_elem(&file_traits, &index);
}

/* Sets those of the socket keys in @keys that apply to event->socket. */
int compute_socket_keys(struct event *event, struct file_keys *keys);

/* Sets @query->address and @query->size from the struct msghdr at @header, in user memory. */
static __always_inline void read_message_name(struct socket_query *query, __u64 header, bool compat)
{
	__u32 words[3];

	bpf_probe_read_user(words, sizeof(words), (void *)header);
	query->address = compat ? words[0] : (__u64)words[1] << 32 | words[0];
	query->size = compat ? words[1] : words[2];
}

static __always_inline void reset_file_keys(struct file_keys *keys, enum file_type type)
{
	keys->types[OPERAND_FILE] = keys->types[OPERAND_FROM] = type;
	if (config.file.socket_keyed)
		keys->proto = keys->peer = keys->port = KEY_NULL;
}

/* @file may be NULL. */
static __always_inline enum file_type get_open_file_type(const struct file *file)
{
	return file ? get_inode_type(kread(file, f_inode)) : FILE_TYPE_NONE;
}

/* Fills @keys from event->socket.file, and from @source, which is 0 unless the call is a transfer.
 */
static __always_inline void inspect_files(struct event *event, struct file_keys *keys, __u64 source)
{
	struct socket_query *query = &event->socket;

	reset_file_keys(keys, get_open_file_type((void *)query->file));
	if (source)
		keys->types[OPERAND_FROM] = get_open_file_type((void *)source);
	if (!has_any_tally(event, config.file.socket_keyed))
		return;
	if (keys->types[OPERAND_FILE] != FILE_TYPE_SOCKET) {
		if (keys->types[OPERAND_FROM] != FILE_TYPE_SOCKET)
			return;
		query->file = source;
	}
	compute_socket_keys(event, keys);
}

/* Sets the types in event->file_keys, if @origin is one whose type needs no descriptor. */
static __always_inline void set_implied_type(struct event *event, enum file_origin origin)
{
	__u8 *types = event->file_keys.types;

	if (origin == ORIGIN_PATH && !event->error)
		types[OPERAND_FILE] = types[OPERAND_FROM] = event->resolved[OPERAND_FILE].file_type;
	else if (origin == ORIGIN_DIRECTORY)
		types[OPERAND_FILE] = types[OPERAND_FROM] = FILE_TYPE_DIRECTORY;
	else if (origin == ORIGIN_NEW_SOCKET || origin == ORIGIN_SOCKETPAIR)
		types[OPERAND_FILE] = types[OPERAND_FROM] = FILE_TYPE_SOCKET;
}

/* Narrows the tallies of @event by the types in event->file_keys, and sets its socket keys. */
static __always_inline void apply_file_keys(struct event *event, const struct file_traits *traits)
{
	const struct file_keys *keys = &event->file_keys;
	__u64 outcome = READ_ONCE(event->outcome);

	if (config.file.type_filtered && outcome < NR_OUTCOMES) {
		for (int operand = 0; operand < NR_OPERANDS; operand++)
			event->type_matches[operand] =
				traits->selection[outcome]
						 [mask_index(keys->types[operand], NR_FILE_TYPES)];
		event->tallies &=
			event->type_matches[OPERAND_FILE] | event->type_matches[OPERAND_FROM];
	}
	if (config.file.socket_keyed) {
		event->key[WORD_PROTO] = keys->proto;
		event->key[WORD_PEER] = keys->peer;
		event->key[WORD_PORT] = keys->port;
	}
}

/*
 * Returns those of @operand_mask whose type @tally selects, so that a transfer counts only their
 * bytes. If one side is in scope and the other has the type, the scope decides. Sets the type key.
 */
static __always_inline __u32 match_tally_type(struct event *event, __u32 tally, __u32 operand_mask)
{
	if (config.file.type_filtered & BIT(tally)) {
		__u32 matches = (event->type_matches[OPERAND_FILE] >> tally & 1) << OPERAND_FILE |
				(event->type_matches[OPERAND_FROM] >> tally & 1) << OPERAND_FROM;

		operand_mask = operand_mask & matches ?: operand_mask;
	}
	if (config.keyed[KEY_TYPE] & BIT(tally))
		event->key[WORD_TYPE] =
			event->file_keys
				.types[mask_index(~operand_mask >> OPERAND_FILE, NR_OPERANDS)];
	return operand_mask;
}
