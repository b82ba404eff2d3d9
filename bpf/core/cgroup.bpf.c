// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Cgroups, by path from the root of the reader's cgroup namespace. A filter holds a path and not
 * an id, so that it still matches after a service's cgroup has been removed and created again.
 */
#include "core/store.h"
#include "core/task_filter.h"

struct cgroup_walk {
	__u64 cgroup;
	__u64 hash;
	__u32 level; /* of the next component */
	__u32 length;
	__u32 matched; /* the tallies whose filter lists a cgroup on the path */
	__u64 name[CGROUP_NAME_WORDS];
	struct cgroup_announcement announcement;
	char path[MAX_CGROUP_PATH + sizeof(__u64[CGROUP_NAME_WORDS]) + 1];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, NR_CONTEXTS);
	__type(key, __u32);
	__type(value, struct cgroup_walk);
} cgroup_walks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} cgroup_announcements SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, NR_VERDICT_SETS);
	__type(key, __u32);
	__type(value, struct verdict_set);
} cgroup_verdicts SEC(".maps");

static __always_inline __u64 hash_cgroup(const struct cgroup *cgroup)
{
	return hash_word(hash_word(config.seed, KEY_CGROUP), kread(kread(cgroup, kn), id));
}

static __always_inline const struct kernfs_node *get_ancestor_node(const struct cgroup *cgroup,
								   __u64 level)
{
	const struct cgroup *above = get_cgroup_ancestor(cgroup, level);

	return kread(above, kn);
}

static long append_cgroup_name(__u32 iteration, struct cgroup_walk **context)
{
	struct cgroup_walk *walk = *context;
	const char *name = kread(get_ancestor_node((void *)walk->cgroup, walk->level++), name);
	__u64 length = walk->length;
	long size;

	__builtin_memset(walk->name, 0, sizeof(walk->name));
	size = bpf_probe_read_kernel_str(walk->name, sizeof(walk->name), name);
	walk->hash = hash_cgroup_name(walk->hash, walk->name);
	walk->matched |= lookup_filter_mask(FILTER_CGROUP, walk->hash, 0);

	barrier_var(length);
	if (length < MAX_CGROUP_PATH) {
		walk->path[length] = '/';
		bpf_probe_read_kernel(&walk->path[length + 1], sizeof(walk->name), walk->name);
	}
	walk->length += size;
	return 0;
}

/* The path of a cgroup outside the namespace is "/.." and its real path, and matches no filter. */
static __always_inline struct cgroup_walk *walk_cgroup_path(__u32 context_id,
							    const struct cgroup *cgroup)
{
	struct cgroup_walk *walk = bpf_map_lookup_elem(&cgroup_walks, &context_id);
	__u32 level = kread(cgroup, level);
	__u32 top = state.cgroup_level;

	if (!walk)
		return NULL;
	walk->cgroup = (__u64)cgroup;
	__builtin_memcpy(walk->path, (char[]){ '/', '.', '.' }, 3);
	if (level >= top && kread(get_ancestor_node(cgroup, top), id) == state.cgroup_root) {
		walk->hash = config.seed;
		walk->length = 0;
	} else {
		walk->hash = ~config.seed;
		walk->length = 3;
		top = 0;
	}
	walk->matched = lookup_filter_mask(FILTER_CGROUP, walk->hash, 0);
	walk->level = top + 1;
	bpf_loop(level - top, append_cgroup_name, &walk, 0);
	return walk;
}

/* The tallies that the reader has found to reject the owner of @cgroup. */
static __always_inline tallies_t lookup_verdict(const struct cgroup *cgroup)
{
	__u64 key = hash_cgroup(cgroup);
	const struct verdict_set *set =
		bpf_map_lookup_elem(&cgroup_verdicts, &(__u32){ get_verdict_set_index(key) });

	for (int i = 0; set && i < 2; i++) {
		__u64 way = READ_ONCE(set->ways[i]);

		if (is_verdict_for(way, key))
			return way;
	}
	return 0;
}

__noinline __u32 match_cgroup_filter(struct event *event, __u64 cgroup)
{
	tallies_t accepted = ALL_TALLIES;
	struct cgroup_walk *walk;

	if (config.owner_filtered)
		accepted = ~lookup_verdict((void *)cgroup);
	if (!config.filtered[FILTER_CGROUP] || !event)
		return accepted;
	walk = walk_cgroup_path(event->context_id, (void *)cgroup);
	return accepted & add_unfiltered_tallies(FILTER_CGROUP, walk ? walk->matched : 0);
}

__noinline __u64 compute_cgroup_key(struct event *event, __u64 cgroup, bool persistent)
{
	const struct cgroup *group = (void *)cgroup;
	struct cgroup_walk *walk;
	__u64 id, length;

	if (!config.keyed[KEY_CGROUP] || !event)
		return KEY_NULL;
	id = hash_cgroup(group);
	if (likely(is_string_interned(event, id, persistent)))
		return id;

	walk = walk_cgroup_path(event->context_id, group);
	if (!walk)
		return KEY_NULL;
	length = walk->length ?: 1;
	barrier_var(length);
	if (length > MAX_CGROUP_PATH) {
		set_health_flag(event, config.keyed[KEY_CGROUP], HEALTH_TRUNCATED);
		return KEY_NULL;
	}
	intern_string(event, id, walk->path, length, persistent);
	return id;
}

/* Returns a walk whose announcement and path take *@size bytes, or NULL. */
static __always_inline struct cgroup_walk *prepare_announcement(__u32 context_id,
								const struct cgroup *cgroup,
								__u64 *size)
{
	struct cgroup_walk *walk = walk_cgroup_path(context_id, cgroup);
	__u64 length = walk ? walk->length : 0;

	barrier_var(length);
	if (!walk || length > MAX_CGROUP_PATH)
		return NULL;
	walk->announcement = (struct cgroup_announcement){ hash_cgroup(cgroup), length };
	*size = sizeof(walk->announcement) + length;
	return walk;
}

/*
 * A runtime has written its files by the time that it creates a container's cgroup. The tracepoint
 * fires with interrupts off, so no run is skipped. If the ring is full, the reader meets the cgroup
 * when it drains its rows.
 */
SEC("?tp_btf/cgroup_mkdir")
int handle_cgroup_mkdir(__u64 *ctx)
{
	const struct cgroup *cgroup = read_kernel(void *, &ctx[0]);
	const struct cgroup *own = (void *)get_cgroup(bpf_get_current_task_btf());
	struct cgroup_walk *walk;
	__u64 size;

	if (get_cgroup_ancestor(cgroup, 0) != get_cgroup_ancestor(own, 0))
		return 0; /* cgroup v1 */
	walk = prepare_announcement(CONTEXT_CGROUP, cgroup, &size);
	if (walk)
		bpf_ringbuf_output(&cgroup_announcements, &walk->announcement, size, 0);
	return 0;
}

/* Announces every cgroup that has a task, once for each run of tasks that share it. */
SEC("?iter/task")
int announce_cgroups(struct bpf_iter__task *ctx)
{
	const struct task_struct *task = ctx->task;
	struct cgroup_walk *walk;
	__u64 cgroup, size;

	if (!task)
		return 0;
	cgroup = get_cgroup(task);
	if (cgroup == state.announced_cgroup)
		return 0;
	walk = prepare_announcement(CONTEXT_ITERATOR, (void *)cgroup, &size);
	/* If the write does not fit, the kernel runs this again for the same task. */
	if (walk && !bpf_seq_write(ctx->meta->seq, &walk->announcement, size))
		state.announced_cgroup = cgroup;
	return 0;
}
