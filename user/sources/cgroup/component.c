// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The keys and filters unit, container and pod. include/task_names.h describes the protocol.
 *
 * A container is named when its cgroup is announced, since its files may be gone by the next drain.
 * The name is kept until several scans of the tasks have not found the container.
 */
#include <poll.h>
#include <string.h>

#include "base/error.h"
#include "base/privileges.h"
#include "plan/patterns.h"
#include "sources/cgroup/runtime_files.h"
#include "sources/components.h"

#define RING_SIZE	     (128 << 10)
#define NEW_CGROUPS_PER_SCAN 64
/* The last rows of a container that one scan misses may be drained after the next. */
#define MAX_MISSED_SCANS 3

struct name_entry {
	struct owner_names names;
	unsigned int scan;   /* the latest before it was last seen */
	unsigned int series; /* the latest in which its files were searched */
};

struct cgroup_state {
	struct session *session;
	struct ring_buffer *announcements;
	struct verdict_set *verdicts; /* mapped; NULL if no tally filters */

	GHashTable *entries; /* by container id, or else by pod UID */
	struct runtime_files files;
	unsigned int series; /* counts the calls of release_runtime_files(), from 1 */
	unsigned int scan;
	size_t new_count; /* announcements since then */
};

/* The values of the keys. Each may be NULL. */
struct owner {
	struct cgroup_owner ids;
	const char *unit, *container, *pod;
	bool is_final; /* no name is missing */
	char short_id[SHORT_ID_LENGTH + 1];
};

static void free_entry(void *pointer)
{
	struct name_entry *entry = pointer;

	free(entry->names.container);
	free(entry->names.pod);
	free(entry);
}

static bool has_all_names(const struct cgroup_owner *ids, const struct owner_names *names)
{
	return (!*ids->container_id || names->container) && (!*ids->pod_uid || names->pod);
}

static bool needs_names(const struct config *config)
{
	return config->keyed[KEY_CONTAINER] | config->keyed[KEY_POD] |
	       config->filtered[FILTER_CONTAINER] | config->filtered[FILTER_POD];
}

static const struct owner_names *get_names(struct cgroup_state *cgroups,
					   const struct cgroup_owner *ids)
{
	const char *id = *ids->container_id ? ids->container_id : ids->pod_uid;
	struct name_entry *entry = g_hash_table_lookup(cgroups->entries, id);

	if (!entry) {
		entry = g_new0(struct name_entry, 1);
		g_hash_table_insert(cgroups->entries, g_strdup(id), entry);
	}
	if (entry->series != cgroups->series && !has_all_names(ids, &entry->names))
		find_owner_names(&cgroups->files, ids, &entry->names);
	entry->series = cgroups->series;
	entry->scan = cgroups->scan;
	return &entry->names;
}

static void end_series(struct cgroup_state *cgroups)
{
	release_runtime_files(&cgroups->files);
	cgroups->series++;
}

static void identify_owner(struct cgroup_state *cgroups, struct owner *owner, const char *path,
			   size_t size)
{
	const struct cgroup_owner *ids = &owner->ids;
	const struct owner_names *names;

	*owner = (struct owner){ .is_final = true };
	parse_cgroup_path(&owner->ids, path, size);
	owner->unit = *ids->unit ? ids->unit : NULL;
	if (!needs_names(cgroups->session->config) || (!*ids->container_id && !*ids->pod_uid))
		return;
	names = get_names(cgroups, ids);
	memcpy(owner->short_id, ids->container_id, SHORT_ID_LENGTH);
	owner->container = names->container ?: *owner->short_id ? owner->short_id : NULL;
	owner->pod = names->pod ?: *ids->pod_uid ? ids->pod_uid : NULL;
	owner->is_final = has_all_names(ids, names);
}

static void publish_verdict(struct cgroup_state *cgroups, __u64 key, tallies_t rejected)
{
	__u64 *ways = cgroups->verdicts[get_verdict_set_index(key)].ways;

	if (is_verdict_for(ways[0], key) || is_verdict_for(ways[1], key))
		return;
	__atomic_store_n(&ways[1], ways[0], __ATOMIC_RELAXED);
	__atomic_store_n(&ways[0], (key & ~(__u64)ALL_TALLIES) | rejected, __ATOMIC_RELAXED);
	__atomic_add_fetch(&cgroups->session->state->verdict_serial, 1, __ATOMIC_RELEASE);
}

/* Names the owner of a cgroup, and tells BPF which tallies reject it. Returns the others. */
static tallies_t match_cgroup(struct cgroup_state *cgroups, __u64 key, const char *path,
			      size_t size)
{
	tallies_t rejected = 0;
	struct owner owner;

	identify_owner(cgroups, &owner, path, size);
	for_each_tally(tally, cgroups->session->plan)
		if (!accepts_name(tally, FILTER_UNIT, owner.unit, NULL) ||
		    !accepts_name(tally, FILTER_CONTAINER, owner.container,
				  owner.ids.container_id) ||
		    !accepts_name(tally, FILTER_POD, owner.pod, owner.ids.pod_uid))
			rejected |= BIT(tally->index);
	if (rejected && owner.is_final)
		publish_verdict(cgroups, key, rejected);
	return ~rejected;
}

static tallies_t match_owner(void *state, const struct interned_string *cgroup)
{
	return match_cgroup(state, cgroup->id, cgroup->bytes, cgroup->size);
}

static int handle_announcement(void *state, void *record, size_t size)
{
	const struct cgroup_announcement *announcement = record;
	struct cgroup_state *cgroups = state;

	cgroups->new_count++;
	match_cgroup(cgroups, announcement->key, (const char *)(announcement + 1),
		     announcement->path_size);
	return 0;
}

/* Podman's list must be read after each cgroup was created, so these are no series. */
static int handle_new_cgroup(void *state, void *record, size_t size)
{
	end_series(state);
	return handle_announcement(state, record, size);
}

static int consume_announcements(void *state)
{
	struct cgroup_state *cgroups = state;

	ring_buffer__consume(cgroups->announcements);
	end_series(cgroups);
	return 0;
}

static int is_expired(void *id, void *entry, void *cgroups)
{
	return ((struct cgroup_state *)cgroups)->scan - ((struct name_entry *)entry)->scan >=
	       MAX_MISSED_SCANS;
}

static int scan_cgroups(struct cgroup_state *cgroups)
{
	int fd = open_iterator(cgroups->session->bpf->progs.announce_cgroups);
	FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
	struct {
		struct cgroup_announcement header;
		char path[MAX_CGROUP_PATH];
	} record;

	if (!stream)
		return report_errno(-errno, "cannot list the cgroups");
	cgroups->session->state->announced_cgroup = 0;
	cgroups->scan++;
	while (!feof(stream) && !ferror(stream) &&
	       fread(&record.header, sizeof(record.header), 1, stream) &&
	       fread(record.path, 1, MIN(record.header.path_size, sizeof(record.path)), stream) ==
		       record.header.path_size)
		handle_announcement(cgroups, &record, sizeof(record));
	fclose(stream);
	cgroups->new_count = 0;
	g_hash_table_foreach_remove(cgroups->entries, is_expired, cgroups);
	end_series(cgroups);
	return 0;
}

static struct key_value format_owner_key(void *state, const struct raw_key *raw, GString *buffer,
					 enum key key)
{
	struct owner owner;
	const char *name;

	identify_owner(state, &owner, raw->string->bytes, raw->string->size);
	name = key == KEY_UNIT ? owner.unit : key == KEY_CONTAINER ? owner.container : owner.pod;
	return name ? make_name_value(buffer, name, strlen(name)) : make_null_value();
}

static struct key_value format_unit_key(void *state, const struct raw_key *raw, GString *buffer)
{
	return format_owner_key(state, raw, buffer, KEY_UNIT);
}

static struct key_value format_container_key(void *state, const struct raw_key *raw,
					     GString *buffer)
{
	return format_owner_key(state, raw, buffer, KEY_CONTAINER);
}

static struct key_value format_pod_key(void *state, const struct raw_key *raw, GString *buffer)
{
	return format_owner_key(state, raw, buffer, KEY_POD);
}

static bool needs_announcements(const struct config *config)
{
	return config->owner_filtered || needs_names(config);
}

static void *cgroup_create(struct session *session)
{
	struct cgroup_state *cgroups;

	if (!session->config->keyed[KEY_UNIT] && !needs_announcements(session->config))
		return NULL;
	cgroups = g_new(struct cgroup_state, 1);
	*cgroups = (struct cgroup_state){
		.session = session,
		.entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_entry),
		.series = 1,
	};
	return cgroups;
}

static int cgroup_configure(void *state)
{
	struct session *session = ((struct cgroup_state *)state)->session;
	struct systally_bpf *bpf = session->bpf;

	session_register_formatter(session, KEY_UNIT, format_unit_key, state);
	session_register_formatter(session, KEY_CONTAINER, format_container_key, state);
	session_register_formatter(session, KEY_POD, format_pod_key, state);
	session->match_owner = match_owner;
	session->match_owner_state = state;
	if (needs_names(session->config))
		session->keep_caps |= BIT(CAP_DAC_READ_SEARCH);
	if (session->config->owner_filtered)
		enable_map(bpf->maps.cgroup_verdicts);
	if (needs_announcements(session->config)) {
		enable_program(bpf->progs.handle_cgroup_mkdir);
		enable_program(bpf->progs.announce_cgroups);
		enable_map(bpf->maps.cgroup_announcements);
		bpf_map__set_max_entries(bpf->maps.cgroup_announcements, RING_SIZE);
	}
	return 0;
}

static int cgroup_start(void *state)
{
	struct cgroup_state *cgroups = state;
	struct session *session = cgroups->session;
	int ring = bpf_map__fd(session->bpf->maps.cgroup_announcements);

	if (!needs_announcements(session->config))
		return 0;
	if (session->config->owner_filtered)
		cgroups->verdicts = mmap_array(session->bpf->maps.cgroup_verdicts);
	cgroups->announcements = ring_buffer__new(ring, handle_new_cgroup, cgroups, NULL);
	if (!cgroups->announcements)
		return report_errno(-errno, "cannot watch for new cgroups");
	loop_watch(session->loop, ring, POLLIN, consume_announcements, cgroups);
	return session_attach(session, session->bpf->progs.handle_cgroup_mkdir, 0) ?:
		       scan_cgroups(cgroups);
}

static int cgroup_drain(void *state, __u32 generation)
{
	struct cgroup_state *cgroups = state;

	if (!cgroups->announcements)
		return 0;
	consume_announcements(cgroups);
	return cgroups->new_count >= NEW_CGROUPS_PER_SCAN ? scan_cgroups(cgroups) : 0;
}

static void cgroup_destroy(void *state)
{
	struct cgroup_state *cgroups = state;

	ring_buffer__free(cgroups->announcements);
	if (cgroups->verdicts)
		munmap_array(cgroups->session->bpf->maps.cgroup_verdicts, cgroups->verdicts);
	release_runtime_files(&cgroups->files);
	g_hash_table_unref(cgroups->entries);
	free(cgroups);
}

const struct component_ops cgroup_component = {
	.create = cgroup_create,
	.configure = cgroup_configure,
	.start = cgroup_start,
	.drain = cgroup_drain,
	.destroy = cgroup_destroy,
};
