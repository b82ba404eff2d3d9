// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The reader's side of bpf/file/: its table of probe points, and the text of its keys. */
#include <arpa/inet.h>
#include <linux/net.h>
#include <string.h>
#include <sys/un.h>

#include <bpf/bpf.h>

#include "base/error.h"
#include "sources/components.h"

static struct key_value format_type_key(void *state, const struct raw_key *raw, GString *buffer)
{
	const char *name = file_type_names[raw->words[0]];

	return name ? make_string_value(name) : make_null_value();
}

static struct key_value format_proto_key(void *state, const struct raw_key *raw, GString *buffer)
{
	static const char *const families[] = {
		[AF_UNIX] = "unix",	[AF_NETLINK] = "netlink",
		[AF_PACKET] = "packet", [AF_KEY] = "key",
		[AF_RDS] = "rds",	[AF_CAN] = "can",
		[AF_TIPC] = "tipc",	[AF_BLUETOOTH] = "bluetooth",
		[AF_ALG] = "alg",	[AF_VSOCK] = "vsock",
		[AF_SMC] = "smc",	[AF_XDP] = "xdp",
	};
	static const char *const protocols[] = {
		[IPPROTO_ICMP] = "icmp",       [IPPROTO_TCP] = "tcp",	  [IPPROTO_UDP] = "udp",
		[IPPROTO_DCCP] = "dccp",       [IPPROTO_ICMPV6] = "icmp", [IPPROTO_SCTP] = "sctp",
		[IPPROTO_UDPLITE] = "udplite", [IPPROTO_MPTCP] = "mptcp",
	};
	union socket_protocol socket = { .word = raw->words[0] };

	if (socket.family != AF_INET && socket.family != AF_INET6) {
		if (socket.family < ARRAY_SIZE(families) && families[socket.family])
			return make_string_value(families[socket.family]);
		return make_formatted_value(buffer, "family_%u", socket.family);
	}
	if (socket.type == SOCK_RAW)
		return make_string_value("raw");
	if (socket.protocol < ARRAY_SIZE(protocols) && protocols[socket.protocol])
		return make_string_value(protocols[socket.protocol]);
	return make_formatted_value(buffer, "protocol_%u", socket.protocol);
}

static struct key_value format_peer_key(void *state, const struct raw_key *raw, GString *buffer)
{
	union {
		union socket_address inet;
		struct sockaddr_un local;
	} peer = {};
	size_t size = MIN(raw->string->size, sizeof(peer.local));
	const struct in6_addr *inet6 = &peer.inet.v6.sin6_addr;
	char text[INET6_ADDRSTRLEN];

	memcpy(&peer, raw->string->bytes, size);
	if (peer.local.sun_family == AF_UNIX) {
		char *name = peer.local.sun_path;

		size -= offsetof(struct sockaddr_un, sun_path);
		if (*name)
			return make_name_value(buffer, name, strnlen(name, size));
		*name = '@';
		return make_name_value(buffer, name, size);
	}
	/* An IPv4 peer is the same whether or not the socket is dual-stack. */
	if (peer.inet.any.sa_family == AF_INET)
		inet_ntop(AF_INET, &peer.inet.v4.sin_addr, text, sizeof(text));
	else if (IN6_IS_ADDR_V4MAPPED(inet6))
		inet_ntop(AF_INET, &inet6->s6_addr32[3], text, sizeof(text));
	else
		inet_ntop(AF_INET6, inet6, text, sizeof(text));
	return make_name_value(buffer, text, strlen(text));
}

static struct file_traits build_file_traits(const struct plan *plan, enum probe_point point)
{
	struct file_traits traits = { .origin = get_file_origin(point),
				      .address = get_address_argument(point) };

	for_each_tally(tally, plan) {
		selection_t selection = tally->selections[point];
		bool is_keyed = traits.origin == ORIGIN_PATH ?
					find_key_index(tally, KEY_TYPE) >= 0 :
					get_key_traits(tally) & BY_FILE;

		if (selection && (is_keyed || depends_on_type(selection)))
			traits.inspected |= BIT(tally->index);
		for (enum file_type type = 0; selection && type < NR_FILE_TYPES; type++)
			for (enum outcome outcome = 0; outcome < NR_OUTCOMES; outcome++)
				if (get_type_outcomes(selection, type) & BIT(outcome))
					traits.selection[outcome][type] |= BIT(tally->index);
	}
	return traits;
}

/* Returns the probe point that describes the element @index of the file_traits map. */
static enum probe_point get_traits_point(__u32 index)
{
	/* The others act on the descriptor in their first argument, as shutdown does. */
	static const enum probe_point socketcalls[NR_SOCKETCALLS] = {
		[0] = POINT_OTHER_SYSCALL,
		[SYS_SOCKET] = POINT_SYS_socket,
		[SYS_CONNECT] = POINT_SYS_connect,
		[SYS_ACCEPT] = POINT_SYS_accept,
		[SYS_SOCKETPAIR] = POINT_SYS_socketpair,
		[SYS_RECV] = POINT_SYS_recv,
		[SYS_SENDTO] = POINT_SYS_sendto,
		[SYS_RECVFROM] = POINT_SYS_recvfrom,
		[SYS_SENDMSG] = POINT_SYS_sendmsg,
		[SYS_RECVMSG] = POINT_SYS_recvmsg,
		[SYS_ACCEPT4] = POINT_SYS_accept4,
		[SYS_RECVMMSG] = POINT_SYS_recvmmsg,
		[SYS_SENDMMSG] = POINT_SYS_sendmmsg,
	};

	if (index < FIRST_SOCKETCALL)
		return get_syscall_point(index);
	if (index >= FIRST_URING_TRAITS)
		return MIN(FIRST_URING_POINT + index - FIRST_URING_TRAITS, POINT_OTHER_URING);
	return socketcalls[index - FIRST_SOCKETCALL] ?: POINT_SYS_shutdown;
}

/* The state is the session. */
static void *file_create(struct session *session)
{
	struct config *config = session->config;

	for_each_tally(tally, session->plan) {
		if (tally_filters_types(tally))
			config->file.type_filtered |= BIT(tally->index);
		if (get_key_traits(tally) & BY_FILE)
			config->file.inspected |= BIT(tally->index);
	}
	config->file.inspected |= config->file.type_filtered;
	return config->file.inspected ? session : NULL;
}

static int file_configure(void *state)
{
	struct session *session = state;
	struct config *config = session->config;

	config->file.socket_keyed =
		config->keyed[KEY_PROTO] | config->keyed[KEY_PEER] | config->keyed[KEY_PORT];
	config->post_scope_keyed |= config->file.inspected;
	for (enum probe_point point = 0; point < NR_POINTS; point++) {
		struct file_traits traits = build_file_traits(session->plan, point);
		const struct syscall_traits *syscall = &probe_points[point].traits;

		if (traits.origin == ORIGIN_PATH)
			config->needs_path |= traits.inspected;
		/* By the exit, the descriptor may be closed, or stand for another file. */
		if (traits.inspected && syscall->file.lookup_mode == LOOKUP_MODE_FD &&
		    !syscall->nonblocking)
			session->needs_entry_hook = true;
	}
	enable_map(session->bpf->maps.file_traits);
	if (config->keyed[KEY_PEER] | config->keyed[KEY_PORT])
		enable_map(session->bpf->maps.address_buffers);

	session_register_formatter(session, KEY_TYPE, format_type_key, NULL);
	session_register_formatter(session, KEY_PROTO, format_proto_key, NULL);
	session_register_formatter(session, KEY_PEER, format_peer_key, NULL);
	session_register_formatter(session, KEY_PORT, format_number_key, NULL);
	return 0;
}

static int file_start(void *state)
{
	struct session *session = state;
	g_autofree struct file_traits *traits = g_new(struct file_traits, NR_FILE_TRAITS);
	__u32 indexes[NR_FILE_TRAITS], count = NR_FILE_TRAITS;

	for (__u32 index = 0; index < count; index++) {
		indexes[index] = index;
		traits[index] = build_file_traits(session->plan, get_traits_point(index));
	}
	if (bpf_map_update_batch(bpf_map__fd(session->bpf->maps.file_traits), indexes, traits,
				 &count, NULL))
		return report_errno(-errno, "cannot store the selected file types");
	return 0;
}

const struct component_ops file_component = {
	.create = file_create,
	.configure = file_configure,
	.start = file_start,
};
