/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Kernel types: sockets. */
#pragma once

#include "kernel/vfs.h"

#define AF_UNIX	 1
#define AF_INET	 2
#define AF_INET6 10

#define SOCK_STREAM 1
#define SOCK_DGRAM  2
#define SOCK_RAW    3

#define IPPROTO_ICMP   1
#define IPPROTO_ICMPV6 58

#define TCP_ESTABLISHED 1
#define TCP_LISTEN	10

#define SOCK_BINDPORT_LOCK 8

struct sock_common {
	__be32 skc_daddr;
	__be16 skc_dport;
	unsigned short skc_family;
	unsigned char skc_state;
	struct in6_addr {
		__u8 bytes[16];
	} skc_v6_daddr;
} __kernel_type;

struct sock {
	struct sock_common __sk_common;
	__u8 sk_userlocks;
	__u16 sk_type;
	__u16 sk_protocol;
	__u32 sk_max_ack_backlog;
} __kernel_type;

struct socket {
	struct sock *sk;
} __kernel_type;

struct socket_alloc {
	struct socket socket;
	struct inode vfs_inode;
} __kernel_type;

struct ipv6_pinfo {
	int mcast_oif;
} __kernel_type;

/* This and struct unix_sock begin with a struct sock. */
struct inet_sock {
	struct ipv6_pinfo *pinet6;
	__be16 inet_sport;
	int mc_index;
} __kernel_type;

struct unix_address {
	struct sequence refcnt;
	int len;
	struct sockaddr_un {
		__u16 sun_family;
	} name[];
} __kernel_type;

struct unix_sock {
	struct unix_address *addr;
	struct path path;
	struct sock *peer;
} __kernel_type;

/* @file is of FILE_TYPE_SOCKET. Returns NULL if it was opened with O_PATH. */
static __always_inline const struct sock *get_file_socket(const struct file *file)
{
	const struct socket *socket = kread(file, private_data);

	return socket ? kread(socket, sk) : NULL;
}

/*
 * The end of a Unix connection that has the service's name: @sock if it listens or was accepted,
 * and otherwise its peer. An accepted socket shares the listener's unix_address.
 */
static __always_inline const struct unix_sock *get_service_socket(const struct unix_sock *sock)
{
	const struct unix_sock *peer = (const void *)kread(sock, peer);
	const struct unix_address *own = kread(sock, addr);

	if (!peer || !kread(peer, addr) || (own && read_kernel(__u32, &own->refcnt) > 1))
		return sock;
	return peer;
}
