// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Locates the kernel's dentry hash table, which has no symbol. A dentry at the head of its chain
 * has d_hash.pprev == table + 8 * (hash >> shift), and new dentries are at the head. So of a few
 * new ones, most agree on one table and shift. BPF must then find each of them by name.
 */
#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "sources/scope/query.h"

#define MIN_AGREEING_SAMPLES 4

/* In /proc/thread-self, so nothing has looked them up before. The hash differs from 8 bytes on. */
static const char *const sample_names[] = { "cmdline", "comm",	    "environ",	     "fd",
					    "fdinfo",  "limits",    "maps",	     "mountinfo",
					    "statm",   "oom_score", "oom_score_adj", "status" };

constexpr size_t SAMPLE_COUNT = ARRAY_SIZE(sample_names);

static __u64 compute_table_address(const struct dentry_info *head, __u32 shift)
{
	return head->hash_link - (head->name_hash >> shift) * sizeof(__u64);
}

static struct dentry_table infer_table(const struct dentry_info *samples)
{
	for (__u32 shift = 1; shift < 32; shift++) {
		for (size_t head = 0; head < SAMPLE_COUNT; head++) {
			__u64 address = compute_table_address(&samples[head], shift);
			int agreeing = 0;

			for (size_t i = 0; i < SAMPLE_COUNT; i++)
				agreeing += compute_table_address(&samples[i], shift) == address;
			if (agreeing >= MIN_AGREEING_SAMPLES)
				return (struct dentry_table){ address, shift };
		}
	}
	return (struct dentry_table){};
}

static int verify_table(struct session *session, int directory_fd,
			const struct dentry_info *samples)
{
	struct dentry_info directory;
	int status = query_file(session, directory_fd, &directory, NULL);

	for (size_t i = 0; i < SAMPLE_COUNT && status >= 0; i++) {
		struct dentry_info found = {};

		status = query_path(session, directory.dentry, sample_names[i], &found);
		if (status != DENTRY_PRESENT || found.dentry != samples[i].dentry)
			session->state->path.dentry_table.address = 0;
	}
	return MIN(status, 0);
}

static int locate_from_samples(struct session *session)
{
	__autoclose int directory_fd = open("/proc/thread-self", O_PATH | O_CLOEXEC);
	struct dentry_info samples[SAMPLE_COUNT];
	int fds[SAMPLE_COUNT], error = 0;

	/* A sample that cannot be opened is all zeros, and fails the verification. */
	for (size_t i = 0; i < SAMPLE_COUNT; i++) {
		fds[i] = directory_fd < 0 ?
				 -1 :
				 openat(directory_fd, sample_names[i], O_PATH | O_CLOEXEC);
		error = error ?: query_file(session, fds[i], &samples[i], NULL);
	}
	if (!error) {
		session->state->path.dentry_table = infer_table(samples);
		error = verify_table(session, directory_fd, samples);
	}
	for (size_t i = 0; i < SAMPLE_COUNT; i++)
		close_fd(&fds[i]);
	return error;
}

static void *locate_in_thread(void *session)
{
	return GINT_TO_POINTER(locate_from_samples(session));
}

int locate_dentry_table(struct session *session)
{
	GThread *thread;
	int error;

	if (is_feature_disabled(DENTRY_TABLE))
		return 0;
	error = locate_from_samples(session);
	if (error || session->state->path.dentry_table.address)
		return error;
	/* By a reload, this thread's samples are old. A new thread has new ones. */
	thread = g_thread_try_new("locate", locate_in_thread, session, NULL);
	return thread ? GPOINTER_TO_INT(g_thread_join(thread)) : 0;
}

bool can_locate_dentry_table(const struct kernel_features *kernel)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = VMLINUX_BTF);
	struct session session = {};
	bool is_located = false;
	struct bpf_map *map;

	libbpf_set_print(NULL);
	session.bpf = embedded_open(kernel->has_rdonly_cast, false, &options);
	if (!session.bpf)
		return false;
	bpf_object__for_each_map(map, session.bpf->obj)
		bpf_map__set_autocreate(map, bpf_map__is_internal(map));
	enable_dentry_queries(&session);
	session.bpf->rodata->config.needs_path = BIT(0);
	if (!bpf_object__load_skeleton(session.bpf->skeleton)) {
		session.state = &session.bpf->bss->state;
		is_located =
			!locate_dentry_table(&session) && session.state->path.dentry_table.address;
	}
	embedded_close(session.bpf);
	return is_located;
}
