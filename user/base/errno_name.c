// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "base/text.h"

#define FIRST_KERNEL_ERRNO 512

/* Newer than the errno names in glibc. */
#define LINUX_EFTYPE 134

const char *get_errno_name(unsigned int error)
{
	/* The kernel's own, from include/linux/errno.h. The later ones do reach programs. */
	static const char *const internal[] = {
		"ERESTARTSYS",
		"ERESTARTNOINTR",
		"ERESTARTNOHAND",
		"ENOIOCTLCMD",
		"ERESTART_RESTARTBLOCK",
		"EPROBE_DEFER",
		"EOPENSTALE",
		"ENOPARAM",
		NULL,
		"EBADHANDLE",
		"ENOTSYNC",
		"EBADCOOKIE",
		"ENOTSUPP",
		"ETOOSMALL",
		"ESERVERFAULT",
		"EBADTYPE",
		"EJUKEBOX",
		"EIOCBQUEUED",
		"ERECALLCONFLICT",
		"ENOGRACE",
	};

	if (error - FIRST_KERNEL_ERRNO < ARRAY_SIZE(internal))
		return internal[error - FIRST_KERNEL_ERRNO];
	if (error == LINUX_EFTYPE)
		return "EFTYPE";
	return error ? strerrorname_np((int)error) : NULL;
}
