// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A Unix socket resolves to the file that the server bound, at either end of a connection. */
#include "kernel/net.h"
#include "path/cache.h"
#include "path/resolve.h"

static __always_inline const struct unix_sock *get_unix_socket(const struct dentry *dentry)
{
	const struct socket_alloc *container =
		kernel_container(kread(dentry, d_inode), struct socket_alloc, vfs_inode);
	const struct sock *sock = kread(container, socket.sk);

	return sock && kread(sock, __sk_common.skc_family) == AF_UNIX ? (const void *)sock : NULL;
}

/* The memory of @name can be reused for another, so the end of the text is part of the key. */
static __always_inline __u64 get_socket_cache_key(const struct unix_address *name)
{
	return compute_cache_key(
		CACHE_KIND_SOCKET, (__u64)name,
		read_kernel(__u64, (__u64)name->name + kread(name, len) - sizeof(__u64)));
}

/* It changes if the dentry is renamed, or freed and used again. */
static __always_inline __u64 get_dentry_version(const struct dentry *dentry)
{
	return kread(dentry, d_name.hash_len) + (__u64)kread(dentry, d_inode);
}

__noinline int find_socket_path(struct event *event, __u64 socket_dentry)
{
	const struct unix_address *name;
	const struct unix_sock *sock;
	__u64 key, mount = 0, dentry = 0, version;
	bool is_cached;

	if (!config.needs_path || !bpf_core_type_exists(struct unix_sock) || !event)
		return false;
	sock = get_unix_socket((const void *)socket_dentry);
	if (!sock)
		return false;
	sock = get_service_socket(sock);
	name = kread(sock, addr);
	/* An abstract name starts with a NUL. */
	if (!name || !read_kernel(char, (__u64)name->name + sizeof(__u16)))
		return false;

	/* The kernel drops the path when the server closes, but the client may still read and
	 * close. */
	key = get_socket_cache_key(name);
	is_cached = cache_lookup(key, &mount, &dentry, &version) &&
		    version == get_dentry_version((const void *)dentry);
	event->socket_path.mount = (__u64)get_mount(&sock->path);
	event->socket_path.dentry = (__u64)kread(sock, path.dentry);
	if (event->socket_path.dentry) {
		if (!is_cached || dentry != event->socket_path.dentry)
			cache_insert(key, event->socket_path.mount, event->socket_path.dentry,
				     get_dentry_version((const void *)event->socket_path.dentry));
		return true;
	}
	if (!is_cached)
		record_health(event->tallies & config.needs_path, BIT(HEALTH_UNREADABLE));
	event->socket_path.mount = mount;
	event->socket_path.dentry = dentry;
	return is_cached;
}
