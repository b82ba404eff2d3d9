/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Filesystems whose dentries are unusual: NFS, and case-insensitive directories. */
#pragma once

#include <sys/ioctl.h>

#include <linux/fs.h>

#include "scopes.h"

#define RPCBIND_PORT 111
#define MOUNTD_PORT  20048

static inline void wait_for_listener(int port)
{
	run_shell("until grep -q ':%04X 0*:0000 0A' /proc/net/tcp; do sleep 0.05; done", port);
}

/* Only in a guest. Exports a new tmpfs at @directory on the loopback interface, as its NFSv4 root.
 */
static inline const char *start_nfs_server(const char *directory)
{
	const char *root = mount_filesystem("tmpfs", directory);

	run_shell(
		"modprobe -a nfsd nfsv3 nfsv4 && mount -t nfsd nfsd /proc/fs/nfsd && "
		"mkdir -p /var/lib/nfs /run/rpcbind && touch /etc/exports /var/lib/nfs/etab && "
		"exportfs -o rw,no_root_squash,no_subtree_check,fsid=0 127.0.0.1:%s && exportfs -f",
		root);
	/* It would switch to a user that the guest lacks. */
	run_shell("grep -q ^_rpc: /etc/passwd || echo _rpc:x:900:900::/:/bin/false >> /etc/passwd");
	start_shell("exec rpcbind -f");
	wait_for_listener(RPCBIND_PORT);
	start_shell("exec rpc.mountd -F -p %d", MOUNTD_PORT);
	wait_for_listener(MOUNTD_PORT);
	run_shell("rpc.nfsd -H 127.0.0.1 2");
	return root;
}

/* The kernel would otherwise stop it once rpcbind has been killed, and wait minutes for that. */
static inline void stop_nfs_server(void)
{
	run_shell("rpc.nfsd 0");
}

/* For version "3", @export is the server's own path, and for "4.2" the path below its root. */
static inline const char *mount_nfs(const char *version, const char *export, const char *directory)
{
	const char *path = make_directory(directory);

	OK(mount(textf("127.0.0.1:%s", export), path, "nfs", 0,
		 textf("vers=%s,addr=127.0.0.1,proto=tcp,port=2049,%s", version,
		       *version == '3' ?
			       "nolock,mountproto=tcp,mountport=" G_STRINGIFY(MOUNTD_PORT) :
			       "clientaddr=127.0.0.1")));
	return path;
}

/* Only in a guest, which has CONFIG_UNICODE. Mounts an ext4 at @directory, and returns a
 * case-insensitive directory on it. */
static inline const char *create_casefold_directory(const char *directory)
{
	const char *device = create_loop_device(64 << 20), *path;
	int fd, flags;

	run_shell("mkfs.ext4 -q -b 4096 -i 4096 -O casefold,^has_journal %s", device);
	OK(mount(device, make_directory(directory), "ext4", 0, NULL));
	path = make_directory(textf("%s/folded", directory));
	fd = OK(open(path, O_RDONLY));
	OK(ioctl(fd, FS_IOC_GETFLAGS, &flags));
	flags |= FS_CASEFOLD_FL;
	OK(ioctl(fd, FS_IOC_SETFLAGS, &flags));
	close(fd);
	return path;
}
