// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* After EACCES: which directory on the way refused to be searched? */
#include "kernel/cred.h"
#include "path/lookup.h"

#define MAX_GROUPS 64

#define CAP_DAC_OVERRIDE    1
#define CAP_DAC_READ_SEARCH 2

#define S_IXUSR 0100
#define S_IXGRP 0010
#define S_IXOTH 0001

static __always_inline bool is_in_group(struct path_context *context,
					const struct cred___access *cred, __u32 gid)
{
	const struct group_info *groups = kread(cred, group_info);
	__u32 count = kread(groups, ngroups);

	if (kread(cred, fsgid.val) == gid)
		return true;
	for (__u64 i = 0; i < MAX_GROUPS; i++) {
		if (i >= count)
			return false;
		if (read_kernel(__u32, (__u64)groups->gid + i * sizeof(__u32)) == gid)
			return true;
	}
	mark_inexact(context);
	return false;
}

static __always_inline bool may_have_acl(const struct inode *inode)
{
	__s64 acl = (__s64)kread(inode, i_acl);

	/* ACL_NOT_CACHED is -1, and ACL_DONT_CACHE -3. */
	return acl && acl != -1 && acl != -3;
}

int may_search_directory(struct path_context *context)
{
	const struct user_namespace *namespace;
	const struct cred___access *cred;
	const struct inode *inode;
	__u32 needed, capabilities;

	if (!config.path.resolves_path_strings || !context)
		return true;
	inode = kread(context->dentry, d_inode);
	cred = (void *)kread(bpf_get_current_task_btf(), real_cred);
	namespace = kread(cred, user_ns);
	capabilities = read_kernel(__u32, &cred->cap_effective) &
		       (BIT(CAP_DAC_OVERRIDE) | BIT(CAP_DAC_READ_SEARCH));
	if (capabilities && !kread(namespace, level))
		return true;

	if (kread(cred, fsuid.val) == kread(inode, i_uid.val)) {
		needed = S_IXUSR;
	} else {
		if (may_have_acl(inode))
			mark_inexact(context);
		needed = is_in_group(context, cred, kread(inode, i_gid.val)) ? S_IXGRP : S_IXOTH;
	}
	if (kread(inode, i_mode) & needed)
		return true;
	/* In a user namespace, capabilities hold only over the owners that it maps. */
	if (capabilities)
		mark_inexact(context);
	return false;
}
