// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The state is in two maps: a table whose values start with their TID, and a hash keyed by TID. */
#include <glob.h>

#include <bpf/bpf.h>
#include <bpf/btf.h>

#include "internal.h"

#define MAX_STATE_SIZE 4096

struct thread_map {
	int fd;
	struct bpf_map_info info;
};

static struct thread_map open_map(const struct run *run, const char *name)
{
	glob_t files;

	ASSERT_EQ(0, glob(textf("/proc/%d/fdinfo/*", run->pid), 0, NULL, &files));
	for (size_t i = 0; i < files.gl_pathc; i++) {
		struct thread_map map = {};
		__u32 size = sizeof(map.info);
		char text[1024] = "", *id;
		int file = open(files.gl_pathv[i], O_RDONLY | O_CLOEXEC);

		/* The reader may have closed it since. */
		if (read(file, text, sizeof(text) - 1) < 0 || !(id = strstr(text, "\nmap_id:")))
			continue;
		map.fd = OK(bpf_map_get_fd_by_id(strtoul(strchr(id, ':') + 1, NULL, 10)));
		OK(bpf_obj_get_info_by_fd(map.fd, &map.info, &size));
		if (!strcmp(map.info.name, name)) {
			ASSERT_LE(map.info.value_size, MAX_STATE_SIZE);
			return map;
		}
		close(map.fd);
	}
	FAIL("systally has no map named %s", name);
}

/* The thread whose state is at @key, which is left in @state, or 0. */
static pid_t get_state_owner(const struct thread_map *map, __u32 key, char *state)
{
	if (bpf_map_lookup_elem(map->fd, &key, state))
		return 0;
	if (map->info.type == BPF_MAP_TYPE_ARRAY)
		memcpy(&key, state, sizeof(key));
	return (pid_t)key;
}

#define for_each_key(key, map)                                                             \
	for (__u32 key, *previous = NULL; !bpf_map_get_next_key((map).fd, previous, &key); \
	     previous = &key)

static const char *const map_names[] = { "thread_table", "threads" };

int count_stale_threads(const struct run *run)
{
	char state[MAX_STATE_SIZE];
	int stale = 0;

	for (size_t i = 0; i < 2; i++) {
		struct thread_map map = open_map(run, map_names[i]);

		for_each_key(key, map) {
			pid_t tid = get_state_owner(&map, key, state);

			/* Look again, in case it exited just now. */
			stale += tid && kill(tid, 0) && get_state_owner(&map, key, state) == tid;
		}
	}
	return stale;
}

static size_t get_member_offset(const struct thread_map *map, const char *name)
{
	const struct btf *btf = btf__load_from_kernel_by_id(map->info.btf_id);

	ASSERT_TRUE(btf);

	const struct btf_type *type = btf__type_by_id(btf, map->info.btf_value_type_id);

	for (__u32 i = 0; i < btf_vlen(type); i++)
		if (!strcmp(btf__name_by_offset(btf, btf_members(type)[i].name_off), name))
			return btf_member_bit_offset(type, i) / 8;
	FAIL("a thread's state has no %s", name);
}

void set_thread_state(const struct run *run, pid_t tid, const char *member, __u64 value)
{
	char state[MAX_STATE_SIZE];

	for (size_t i = 0; i < 2; i++) {
		struct thread_map map = open_map(run, map_names[i]);

		for_each_key(key, map) {
			if (get_state_owner(&map, key, state) != tid)
				continue;
			memcpy(state + get_member_offset(&map, member), &value, sizeof(value));
			OK(bpf_map_update_elem(map.fd, &key, state, BPF_EXIST));
			return;
		}
	}
	FAIL("thread %d has no state", tid);
}
