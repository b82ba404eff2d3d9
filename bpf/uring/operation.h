/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The record of an io_uring operation, keyed by the address of its request.
 *
 * A ring caches its requests until it is torn down, so a record is reused in place, and deleted
 * only then. An operation can end without any tracepoint: under IOSQE_CQE_SKIP_SUCCESS, or as the
 * cancelled link of such a one. Its record then stays pending, and its result stays in the cached
 * request. It is counted from there when the request is reused, or by scan.bpf.c.
 */
#pragma once

#include "core/async_io.h"
#include "core/program.h"
#include "kernel/uring.h"

/* The last three share overflow rows with the first three. None of those six runs in an interrupt.
 */
enum uring_context {
	CONTEXT_SUBMIT = CONTEXT_URING,
	CONTEXT_URING_SCAN,
	CONTEXT_OVERFLOW,
	CONTEXT_COMPLETE,
	CONTEXT_PREP_FAILURE,
	CONTEXT_TEARDOWN_START,
	CONTEXT_TEARDOWN_END,
	NR_URING_CONTEXTS = CONTEXT_TEARDOWN_END - CONTEXT_URING + 1,
};

/* A pending state is the generation of the submission, until a scan has drained that generation. */
enum operation_state {
	PENDING_IN_GENERATION_0,
	PENDING_IN_GENERATION_1,
	PENDING_SINCE_EARLIER,
	OPERATION_COUNTED,
};

#define UNKNOWN_SIZE (~0U)

struct uring_operation {
	__u32 state; /* whoever changes it to OPERATION_COUNTED counts the operation */
	tallies_t tallies;
	__u64 request; /* the addresses of its io_kiocb and its ring */
	__u64 ring;
	__u64 user_data;

	/* init_operation() zeroes everything from here to task_keys. */
	__u64 began_ns; /* 0 if it is not to be timed */
	__u64 file;	/* the struct file that was resolved */
	__u64 fd_key;
	__u64 source_fd_key; /* of a splice */
	__u64 bundle_bytes;  /* sent so far */
	__u32 buffer_size;   /* if its decoder needs that; or UNKNOWN_SIZE */
	__u32 header_size;   /* what a multishot recvmsg adds to each result */
	__u32 msg_flags;
	int submitted_fd; /* request->cqe.fd, which the flags of the CQE overwrite */
	__u8 opcode;
	bool has_saved_paths;	 /* they are resolved at completion */
	bool is_unresolved;	 /* and were not at submission */
	bool has_failed_prep;	 /* its SQE was invalid */
	bool is_overflow_cursor; /* see find_overflowed_request() */

	struct task_keys task_keys;
	struct resolved_path resolved[NR_OPERANDS];
	struct program_keys program_keys;

	/* Valid for config.file.inspected. */
	struct file_keys file_keys;
	struct socket_query socket; /* as submitted */
};

struct uring_ring {
	__u64 overflow_cursor; /* a request */
	__u64 scan_number;     /* of the latest scan that walked its cache */
	__s32 nr_operations;   /* an upper bound on its records */
};

/* The state of a bpf_loop() over one of the kernel's lists of requests. */
struct request_search {
	__u64 node;
	__u64 task_work; /* the node of a nested loop */
	__u64 ring;
	__u64 user_data;
	__s32 result;
	__u32 nr_matches;
	__u64 found;
	tallies_t ambiguous; /* those for which another candidate would count differently */
};

struct uring_scratch {
	struct uring_operation operation;
	struct request_search search;
};

/* Above the number of requests that one ring can have in practice. */
#define MAX_LISTED_REQUESTS (1 << 20)

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, struct uring_operation);
} uring_operations __shared_map;

/* The rings that have records, by address. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, struct uring_ring);
} uring_rings __shared_map;

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, NR_URING_CONTEXTS);
	__type(key, __u32);
	__type(value, struct uring_scratch);
} uring_scratch __shared_map;

static __always_inline struct uring_operation *lookup_operation(__u64 request)
{
	return bpf_map_lookup_elem(&uring_operations, &request);
}

static __always_inline struct uring_ring *lookup_ring(__u64 ring)
{
	return bpf_map_lookup_elem(&uring_rings, &ring);
}

static __always_inline struct uring_scratch *get_uring_scratch(__u32 context_id)
{
	__u32 index = context_id - CONTEXT_URING;

	return bpf_map_lookup_elem(&uring_scratch, &index);
}

static __always_inline bool is_pending(const struct uring_operation *op)
{
	return op && READ_ONCE(op->state) != OPERATION_COUNTED;
}

static __always_inline const volatile struct uring_traits *get_uring_traits(
	const struct uring_operation *op)
{
	return &config.uring.traits[mask_index(op->opcode, NR_OPCODES)];
}

static __always_inline bool has_fd_operand(const struct uring_operation *op)
{
	__u8 target = get_uring_traits(op)->target;

	return target == TARGET_FILE || target == TARGET_SPLICE;
}

static __always_inline bool uring_needs_path(void)
{
	return config.needs_path & config.by_source[SOURCE_URING];
}

static __always_inline bool uring_inspects_files(void)
{
	return config.file.inspected & config.by_source[SOURCE_URING];
}

static __always_inline bool is_uring_timed(void)
{
	return config.timed & config.by_source[SOURCE_URING];
}

/* Adds a record in OPERATION_COUNTED for @request, unless the map is full. */
int insert_operation(__u32 context_id, __u64 request);

/* Starts a use of op->request by the current task. The caller then sets op->state. */
int init_operation(struct event *event, struct uring_operation *op, __u32 opcode, int fd);

/* The same for a request whose submission was not seen, in any task. */
int init_untracked_operation(struct event *event, struct uring_operation *op);

/* Saves the inputs of apply_byte_rule(), which the request will not keep. */
int save_byte_rule_inputs(struct event *event, struct uring_operation *op, bool is_issued);

/* Sets the result of @event, and returns the tallies that select it. */
__u32 set_operation_result(struct event *event, struct uring_operation *op, __s32 result,
			   bool timed);

/* Adds @event to the rows of event->tallies. */
int count_operation(struct event *event, struct uring_operation *op);

enum silent_flags {
	SILENT_GENERATION = 1 << 0,  /* the one to count in */
	SILENT_SKIPS_NEW = 1 << 1,   /* leave an operation that was submitted in the other one */
	SILENT_RESULT_LOST = 1 << 2, /* request->cqe.res has been overwritten */
};

/* Counts @op, which has ended without a tracepoint, unless it has been counted already. */
int count_silent_operation(struct uring_operation *op, __u32 context_id, __u32 silent_flags);

/* Makes the CQEs of @op, which is being submitted, find it if it is a multishot. */
int index_multishot(struct uring_operation *op);

/*
 * Both return the request behind a CQE that was traced without one, or 0. The caller sets the ring,
 * user_data and result in the scratch of @context_id.
 */
__u64 find_multishot_request(__u32 context_id);
__u64 find_overflowed_request(__u32 context_id);

/* These set op->resolved. They run in the submitting task or one of its io-wq workers. */
int resolve_uring_submission(struct event *event, struct uring_operation *op);
int resolve_invalid_submission(struct event *event, struct uring_operation *op);
int resolve_uring_completion(struct event *event, struct uring_operation *op, __s32 result);

/* The first two set op->file_keys, and the third applies those to @event. */
int inspect_uring_submission(struct event *event, struct uring_operation *op);
int inspect_uring_completion(struct event *event, struct uring_operation *op);
int apply_uring_file_keys(struct event *event, const struct uring_operation *op);

/* Deletes the paths that were saved for @op. */
int delete_saved_paths(struct uring_operation *op);
