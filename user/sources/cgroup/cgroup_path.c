// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * With systemd's cgroup driver, and with the cgroupfs driver:
 *
 *	Docker		docker-ID.scope				docker/ID
 *	Podman		libpod-ID.scope				libpod-ID, libpod-payload-ID
 *	containerd	cri-containerd-ID.scope			ID, SLICE:cri-containerd:ID
 *	CRI-O		crio-ID.scope				crio-ID
 *	kubelet		kubepods-QOS-podUID.slice		kubepods/QOS/podUID
 *
 * Podman and CRI-O put their monitor process beside the container, in NAME-conmon-ID.
 */
#include <string.h>

#include "plan/patterns.h"
#include "sources/cgroup/cgroup_path.h"

#define HEX_DIGITS	      "0123456789abcdef"
#define STATIC_POD_UID_LENGTH 32

static void parse_container_id(struct cgroup_owner *owner, const char *name)
{
	size_t length = strlen(name) - (g_str_has_suffix(name, ".scope") ? strlen(".scope") : 0);
	const char *id;

	if (length < CONTAINER_ID_LENGTH || strstr(name, "conmon"))
		return;
	id = name + length - CONTAINER_ID_LENGTH;
	if (strspn(id, HEX_DIGITS) == CONTAINER_ID_LENGTH && (id == name || strchr("-:", id[-1])))
		memcpy(owner->container_id, id, CONTAINER_ID_LENGTH);
}

/* A slice's name uses "-" for nesting, so the kubelet writes "_" for those of the UID. */
static void parse_pod_uid(struct cgroup_owner *owner, const char *name)
{
	const char *marker = g_str_has_prefix(name, "pod") ? name : strstr(name, "-pod");
	const char *uid = marker ? strchr(marker, 'd') + 1 : "";
	size_t length = strspn(uid, HEX_DIGITS "-_");

	if (length == POD_UID_LENGTH || length == STATIC_POD_UID_LENGTH)
		g_strdelimit(memcpy(owner->pod_uid, uid, length), "_", '-');
}

void parse_cgroup_path(struct cgroup_owner *owner, const char *path, size_t size)
{
	g_autofree char *copy = g_strndup(path, size);
	bool is_in_kubepods = false;

	*owner = (struct cgroup_owner){};
	for (char *rest = copy, *name; !*owner->container_id && (name = strsep(&rest, "/"));) {
		/* systemd puts "_" before a name that could be taken for a control file. */
		if (!*owner->unit && has_unit_suffix(name))
			g_strlcpy(owner->unit, name + (*name == '_'), sizeof(owner->unit));
		if (g_str_has_prefix(name, "user-") && g_str_has_suffix(name, ".slice") &&
		    !*owner->unit)
			owner->user = strtoul(name + strlen("user-"), NULL, 10);
		is_in_kubepods |= !!strstr(name, "kubepods");
		if (is_in_kubepods && !*owner->pod_uid)
			parse_pod_uid(owner, name);
		parse_container_id(owner, name);
	}
}
