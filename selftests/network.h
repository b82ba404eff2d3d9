/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Sockets on the loopback interface of a network namespace that belongs to the test. */
#pragma once

#include <arpa/inet.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/un.h>
#include <unistd.h>

#include "harness.h"

struct endpoint {
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		struct sockaddr_un local;
	};
	socklen_t size;
};

static inline void enter_network_namespace(void)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP };

	OK(unshare(CLONE_NEWNET));
	OK(ioctl(OK(socket(AF_INET, SOCK_DGRAM, 0)), SIOCSIFFLAGS, &request));
}

/* @name is an IP address, a path, or "@" and an abstract name. */
static inline struct endpoint make_endpoint(const char *name, int port)
{
	struct endpoint endpoint = { .v4.sin_port = htons(port) };

	if (inet_pton(AF_INET, name, &endpoint.v4.sin_addr)) {
		endpoint.any.sa_family = AF_INET;
		endpoint.size = sizeof(endpoint.v4);
	} else if (inet_pton(AF_INET6, name, &endpoint.v6.sin6_addr)) {
		endpoint.any.sa_family = AF_INET6;
		endpoint.size = sizeof(endpoint.v6);
	} else {
		endpoint.any.sa_family = AF_UNIX;
		strcpy(endpoint.local.sun_path, name);
		endpoint.size = SUN_LEN(&endpoint.local);
		if (*name == '@')
			*endpoint.local.sun_path = '\0';
	}
	return endpoint;
}

static inline int bind_socket(int type, const char *name, int port)
{
	struct endpoint local = make_endpoint(name, port);
	int fd = OK(socket(local.any.sa_family, type, 0));

	OK(bind(fd, &local.any, local.size));
	return fd;
}

static inline int listen_on(const char *name, int port, int backlog)
{
	int fd = bind_socket(SOCK_STREAM, name, port);

	OK(listen(fd, backlog));
	return fd;
}

/* Returns the socket, or -1 if connect() failed. */
static inline int connect_to(int type, const char *name, int port)
{
	struct endpoint remote = make_endpoint(name, port);
	int fd = OK(socket(remote.any.sa_family, type, 0));

	return connect(fd, &remote.any, remote.size) ? -1 : fd;
}
