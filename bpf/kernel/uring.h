/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Kernel types: io_uring. */
#pragma once

#include "kernel/vfs.h"

/* A request's low flags are those of its SQE. */
#define REQ_F_FIXED_FILE    (1 << 0)
#define REQ_F_LINK	    (1 << 2)
#define REQ_F_HARDLINK	    (1 << 3)
#define REQ_F_BUFFER_SELECT (1 << 5)
#define REQ_F_CQE_SKIP	    (1 << 6)

#define IORING_OP_TIMEOUT	11
#define IORING_RECV_MULTISHOT	(1 << 1)
#define IORING_RECVSEND_BUNDLE	(1 << 4)
#define IORING_CQE_F_MORE	(1 << 1)
#define IORING_CQE_F_NOTIF	(1 << 3)
#define IORING_FILE_INDEX_ALLOC (~0U)
#define SPLICE_F_FD_IN_FIXED	(1U << 31)

#define MSG_CMSG_COMPAT	 (1U << 31)
#define RECVMSG_OUT_SIZE 16 /* sizeof(struct io_uring_recvmsg_out) */
#define IO_POLL_REF_MASK 0x3fffffff
#define GOLDEN_RATIO_64	 0x61c8864680b583ebULL
#define MUTEX_FLAGS	 7UL
#define PERCPU_REF_DEAD	 2
#define FIXED_FILE_FLAGS 7UL

struct io_uring_sqe {
	__u8 opcode;
	__s32 fd;
} __kernel_type;

struct io_uring_cqe {
	__u64 user_data;
	__s32 res;
	__u32 flags;
} __kernel_type;

struct io_cqe {
	__u64 user_data;
	__s32 res;
	__u32 flags;
	int fd; /* shares a union with flags */
} __kernel_type;

struct io_uring_task {
	struct task_struct *task;
} __kernel_type;

struct io_wq_work_node {
	struct io_wq_work_node *next;
} __kernel_type;

struct io_wq_work_list {
	struct io_wq_work_node *first;
} __kernel_type;

struct io_wq_work {
	struct io_wq_work_node list;
} __kernel_type;

struct io_worker {
	struct io_wq_work *cur_work;
} __kernel_type;

struct task_struct___uring {
	void *worker_private;
} __kernel_type;

struct hlist_node___uring {
	struct hlist_node **pprev;
} __kernel_type;

struct llist_node {
	struct llist_node *next;
} __kernel_type;

struct io_kiocb {
	struct file *file;
	__u8 opcode;
	struct io_cqe cqe;
	struct io_ring_ctx *ctx;
	struct task_struct *task; /* until 6.13 */
	struct io_uring_task *tctx;
	__u32 flags; /* the low half, from 6.9 */
	struct io_wq_work_node comp_list;
	struct hlist_node hash_node;
	struct {
		int counter;
	} __kernel_type poll_refs;
	struct {
		struct llist_node node;
	} __kernel_type io_task_work;
	void *async_data;
	struct io_kiocb *link;
	struct io_wq_work work;
} __kernel_type;

struct io_rsrc_node {
	unsigned long file_ptr;
} __kernel_type;

struct io_rsrc_data {
	unsigned int nr;
	struct io_rsrc_node **nodes;
} __kernel_type;

struct io_file_table {
	struct io_fixed_file *files; /* until 6.13 */
	struct io_rsrc_data data;
} __kernel_type;

struct percpu_ref {
	unsigned long percpu_count_ptr;
} __kernel_type;

struct mutex {
	struct {
		__s64 counter;
	} __kernel_type owner;
	struct {
		struct task_struct *owner;
	} __kernel_type rtmutex; /* with PREEMPT_RT */
} __kernel_type;

struct io_hash_bucket {
	struct hlist_head list;
} __kernel_type;

struct io_hash_table {
	struct io_hash_bucket *hbs;
	unsigned int hash_bits;
} __kernel_type;

struct io_submit_state {
	struct io_wq_work_node free_list;
	struct io_wq_work_list compl_reqs;
	struct {
		struct io_kiocb *head;
	} __kernel_type link;	 /* the chain that is being submitted */
	unsigned int cqes_count; /* from 6.2 to 6.9 */
} __kernel_type;

struct io_alloc_cache {
	unsigned int max_cached;
} __kernel_type;

struct work_struct {
	void (*func)(struct work_struct *work);
} __kernel_type;

struct io_ring_ctx {
	struct mutex uring_lock;
	struct io_submit_state submit_state;
	struct io_wq_work_list locked_free_list; /* until 6.10 */
	struct io_hash_table cancel_table;
	struct io_hash_table cancel_table_locked; /* until 6.13 */
	struct io_alloc_cache rw_cache;		  /* from 6.10 */
	struct work_struct exit_work;
	struct percpu_ref refs;
	struct io_file_table file_table;
	unsigned int nr_user_files; /* until 6.13 */
} __kernel_type;

/* Each of these overlays the start of a request. */
struct io_epoll {
	int epfd;
} __kernel_type;

struct io_close {
	int fd;
	__u32 file_slot;
} __kernel_type;

struct io_open {
	__u32 file_slot;
} __kernel_type;

struct io_accept {
	__u32 file_slot;
} __kernel_type;

struct io_socket {
	__u32 file_slot;
} __kernel_type;

struct io_connect {
	struct sockaddr *addr;
	int addr_len;
} __kernel_type;

struct io_splice {
	int splice_fd_in;
	unsigned int flags;
} __kernel_type;

struct io_sr_msg {
	struct user_msghdr *umsg;
	int len;
	unsigned int msg_flags;
	__u16 flags;
	struct io_kiocb *notif;
	void *addr; /* a destination; later kernels have it only in the async_data */
	__u16 addr_len;
} __kernel_type;

struct io_xattr {
	struct {
		unsigned long size;
	} __kernel_type ctx;
} __kernel_type;

/* The async_data of a message. */
struct io_async_msghdr {
	int namelen;
	unsigned long controllen;
	struct msghdr {
		void *msg_name;
		int msg_namelen;
	} __kernel_type msg;
} __kernel_type;

static __always_inline __u32 request_flags(const struct io_kiocb *request)
{
	return read_kernel(__u32, (__u64)request + bpf_core_field_offset(struct io_kiocb, flags));
}

static __always_inline const struct task_struct *request_owner(const struct io_kiocb *request)
{
	if (bpf_core_field_exists(request->task))
		return kread(request, task);
	return kread(kread(request, tctx), task);
}

/* The file registered with @ring at @index, or NULL. */
static __always_inline const struct file *fixed_file(const struct io_ring_ctx *ring, __u32 index)
{
	const struct io_rsrc_node *node;
	__u64 tagged = 0;

	if (bpf_core_field_exists(ring->nr_user_files)) {
		if (index < kread(ring, nr_user_files))
			tagged = read_kernel(__u64, (__u64 *)kread(ring, file_table.files) + index);
	} else if (index < kread(ring, file_table.data.nr)) {
		node = read_kernel(void *, kread(ring, file_table.data.nodes) + index);
		tagged = node ? kread(node, file_ptr) : 0;
	}
	return (const void *)(tagged & ~FIXED_FILE_FLAGS);
}

/* The request whose comp_list is @node, or NULL. */
static __always_inline const struct io_kiocb *get_listed_request(const struct io_wq_work_node *node)
{
	return node ? kernel_container(node, struct io_kiocb, comp_list) : NULL;
}

/* The request that the current task is running, if that is an io-wq worker; or else NULL. */
static __always_inline const struct io_kiocb *get_worker_request(void)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	const struct io_worker *worker =
		kread((const struct task_struct___uring *)task, worker_private);
	const struct io_wq_work *work =
		task->flags & PF_IO_WORKER && worker ? kread(worker, cur_work) : NULL;

	return work ? kernel_container(work, struct io_kiocb, work) : NULL;
}

/* Whether @request is in a cancel table, as it is from arming its poll until it ends. */
static __always_inline bool is_poll_armed(const struct io_kiocb *request)
{
	return kread((const struct hlist_node___uring *)&request->hash_node, pprev);
}

/* As io_poll_req_insert() chooses it. */
static __always_inline const struct hlist_node *get_cancel_chain(const struct io_hash_table *table,
								 __u64 user_data)
{
	__u64 index = user_data * GOLDEN_RATIO_64 >> (64 - kread(table, hash_bits));
	const struct io_hash_bucket *bucket =
		(const void *)kread(table, hbs) + index * bpf_core_type_size(struct io_hash_bucket);

	return kread(bucket, list.first);
}

static __always_inline bool holds_uring_lock(const struct io_ring_ctx *ring)
{
	__u64 owner;

	if (bpf_core_field_exists(ring->uring_lock.rtmutex))
		owner = (__u64)kread(ring, uring_lock.rtmutex.owner);
	else
		owner = kread(ring, uring_lock.owner.counter);
	return (owner & ~MUTEX_FLAGS) == bpf_get_current_task();
}

/* Whether its file has been released. With init_on_free, a freed ring reads as zeroes. */
static __always_inline bool is_ring_closed(const struct io_ring_ctx *ring)
{
	__u64 count = kread(ring, refs.percpu_count_ptr);

	return !count || count & PERCPU_REF_DEAD;
}

/* Whether a multishot's CQE can overflow. Other kernels end the request instead. */
static __always_inline bool can_multishot_overflow(void)
{
	return bpf_core_field_exists(struct io_submit_state, cqes_count);
}

/* Whether recv stores the length of the buffer that it selects in io_sr_msg.len. */
static __always_inline bool stores_selected_length(void)
{
	return bpf_core_field_exists(struct io_ring_ctx, rw_cache);
}

static __always_inline int get_epoll_fd(__u64 request)
{
	const struct io_epoll *command = (const void *)request;

	return bpf_core_type_exists(struct io_epoll) ? kread(command, epfd) : -1;
}
