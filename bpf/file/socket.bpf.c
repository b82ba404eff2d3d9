// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The keys proto, peer and port. The peer is an interned sockaddr whose port is 0. It comes from
 * the socket if that is connected, and otherwise from the address that the call passed.
 */
#include "core/store.h"
#include "file/file.h"
#include "kernel/net.h"

#define INET_ADDRESS_SIZE  8   /* of a sockaddr_in, without its padding */
#define INET6_ADDRESS_SIZE 24  /* of a sockaddr_in6, without its scope id */
#define UNIX_ADDRESS_SIZE  110 /* of a sockaddr_un */

union address_buffer {
	struct {
		__u16 family;
		__be16 port;
		__be32 inet; /* for IPv6, the flow label */
		__u64 inet6[2];
	};
	__u64 words[16]; /* a sockaddr_un, and a word of zeros after it */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, NR_CONTEXTS);
	__type(key, __u32);
	__type(value, union address_buffer);
} address_buffers SEC(".maps");

/* Copies at most @limit bytes of the address in @query. Returns their number, or 0 on failure. */
static __always_inline __u64 copy_address(union address_buffer *buffer,
					  const struct socket_query *query, __u64 limit)
{
	__u64 size = query->has_received || query->size > limit ? limit : query->size;

	barrier_var(size);
	if (size > UNIX_ADDRESS_SIZE ||
	    (query->in_kernel ? bpf_probe_read_kernel(buffer, size, (void *)query->address) :
				bpf_probe_read_user(buffer, size, (void *)query->address)))
		return 0;
	*(__u64 *)((char *)buffer + size) = 0;
	return size;
}

static __always_inline __u64 intern_peer(struct event *event, const union address_buffer *buffer,
					 __u64 size, bool persistent)
{
	__u64 id = hash_word(config.seed, size << 8 | KEY_PEER);

#pragma nounroll
	for (__u64 i = 0; i < sizeof(*buffer) / sizeof(__u64) && i * sizeof(__u64) < size; i++)
		id = hash_word(id, buffer->words[i]);
	if (unlikely(!is_string_interned(event, id, persistent)))
		intern_string(event, id, buffer, size, persistent);
	return id;
}

/* Copies the name of the service to @buffer. Returns its size, or 0 if there is none. */
static __always_inline __u64 read_unix_peer(union address_buffer *buffer, const struct sock *sock,
					    const struct socket_query *query)
{
	struct socket_query name = *query;
	__u64 size;

	if (!bpf_core_type_exists(struct unix_sock))
		return 0;
	if (!name.address || name.has_received) {
		const struct unix_address *bound = kread(get_service_socket((void *)sock), addr);

		if (!bound)
			return 0;
		name = (struct socket_query){ .address = (__u64)bound->name,
					      .size = kread(bound, len),
					      .in_kernel = true };
	}
	size = copy_address(buffer, &name, UNIX_ADDRESS_SIZE);
	return size > sizeof(buffer->family) && buffer->family == AF_UNIX ? size : 0;
}

/*
 * Whether @sock listens or was accepted. An accepted socket inherits the listener's backlog. If
 * that is 0, TCP still leaves the interface of the SYN in a member that is otherwise for
 * multicast. A datagram socket listens if it was bound to a given port and is not connected.
 */
static __always_inline bool is_server(const struct sock *sock, bool is_stream, bool is_connected)
{
	const struct inet_sock *inet = (const void *)sock;
	const struct ipv6_pinfo *inet6;

	if (kread(sock, sk_max_ack_backlog) || kread(sock, __sk_common.skc_state) == TCP_LISTEN)
		return true;
	if (!is_stream)
		return !is_connected &&
		       BPF_CORE_READ_BITFIELD_PROBED(sock, sk_userlocks) & SOCK_BINDPORT_LOCK;
	inet6 = bpf_core_field_exists(inet->pinet6) ? kread(inet, pinet6) : NULL;
	return (inet6 && kread(inet6, mcast_oif)) || kread(inet, mc_index);
}

static __always_inline void read_connected_address(union address_buffer *buffer,
						   const struct sock *sock, __u16 family)
{
	const struct sock_common *common = &sock->__sk_common;

	buffer->family = family;
	buffer->port = kread(common, skc_dport);
	if (family == AF_INET) {
		buffer->inet = kread(common, skc_daddr);
	} else if (bpf_core_field_exists(common->skc_v6_daddr)) {
		buffer->inet6[0] = read_kernel(__u64, (__u64 *)&common->skc_v6_daddr);
		buffer->inet6[1] = read_kernel(__u64, (__u64 *)&common->skc_v6_daddr + 1);
	}
}

/* Copies the remote address to @buffer, and sets keys->port. Returns the address's size, or 0. */
static __always_inline __u64 read_inet_peer(struct event *event, struct file_keys *keys,
					    union address_buffer *buffer, const struct sock *sock,
					    const struct socket_query *query)
{
	union socket_protocol protocol = { .word = READ_ONCE(keys->proto) };
	bool is_stream = protocol.type == SOCK_STREAM;
	/* A reset changes the state, but leaves the port. */
	bool is_connected = kread(sock, __sk_common.skc_dport) ||
			    kread(sock, __sk_common.skc_state) == TCP_ESTABLISHED;
	bool needs_port = config.keyed[KEY_PORT] && protocol.type != SOCK_RAW &&
			  protocol.protocol != IPPROTO_ICMP && protocol.protocol != IPPROTO_ICMPV6;

	if (needs_port && is_server(sock, is_stream, is_connected)) {
		keys->port = __builtin_bswap16(kread((const struct inet_sock *)sock, inet_sport));
		needs_port = false;
	}

	/* A datagram goes to the address that is given, even from a connected socket. */
	if (is_connected && (is_stream || query->has_received || !query->address)) {
		read_connected_address(buffer, sock, protocol.family);
	} else if (query->has_received ? is_stream : !query->address) { /* NOLINT(*branch-clone) */
		return 0;
	} else if (!query->address ||
		   !copy_address(buffer, query,
				 protocol.family == AF_INET ? INET_ADDRESS_SIZE :
							      INET6_ADDRESS_SIZE)) {
		/* A receive that does not ask for the sender leaves no record of it. */
		if (!event->error)
			set_health_flag(event,
					config.keyed[KEY_PEER] |
						(needs_port ? config.keyed[KEY_PORT] : 0),
					HEALTH_UNREADABLE);
		return 0;
	} else if (buffer->family != AF_INET && buffer->family != protocol.family) {
		return 0;
	}

	if (needs_port)
		keys->port = __builtin_bswap16(buffer->port);
	buffer->port = 0;
	if (buffer->family == AF_INET)
		return INET_ADDRESS_SIZE;
	buffer->inet = 0;
	return INET6_ADDRESS_SIZE;
}

__noinline int compute_socket_keys(struct event *event, struct file_keys *keys)
{
	const struct socket_query *query;
	union socket_protocol protocol = {};
	union address_buffer *buffer;
	const struct sock *sock;
	__u64 size = 0;
	__u32 index;

	if (!config.file.socket_keyed || !event || !keys)
		return 0;
	query = &event->socket;
	sock = get_file_socket((const void *)query->file);
	if (!sock)
		return 0;
	protocol.family = kread(sock, __sk_common.skc_family);
	protocol.type = kread(sock, sk_type);
	protocol.protocol = kread(sock, sk_protocol);
	keys->proto = protocol.word;
	if (!has_any_tally(event, config.keyed[KEY_PEER] | config.keyed[KEY_PORT]))
		return 0;

	index = event->context_id;
	buffer = bpf_map_lookup_elem(&address_buffers, &index);
	if (!buffer)
		return 0;
	if (protocol.family == AF_INET || protocol.family == AF_INET6)
		size = read_inet_peer(event, keys, buffer, sock, query);
	else if (protocol.family == AF_UNIX && config.keyed[KEY_PEER])
		size = read_unix_peer(buffer, sock, query);
	if (size && needs_key(event, KEY_PEER))
		keys->peer = intern_peer(event, buffer, size, query->persistent);
	return 0;
}
