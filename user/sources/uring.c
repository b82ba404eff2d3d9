// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The reader's side of the io_uring source: what each opcode does, and which hooks to use. */
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include <bpf/bpf.h>
#include <bpf/btf.h>

#include "base/error.h"
#include "sources/async_io.h"
#include "sources/components.h"

#define TEARDOWN_TIMEOUT_MS 1000

/* The members of a kernel struct that name one file. A NULL @dirfd is the working directory. */
struct named_operand {
	enum lookup_mode lookup_mode;
	const char *dirfd, *path, *flags;
};

struct opcode {
	enum uring_target target;
	enum decoder decoder;
	unsigned int op_flags;
	const char *type;
	struct named_operand file, from;
};

/* clang-format off */
#define OP(name)	[POINT_URING_##name - FIRST_URING_POINT]
#define ON_FILE(bytes, flags) { .target = TARGET_FILE, .decoder = DECODE_##bytes, .op_flags = (flags) }
#define ON_PATHS(in, ...) { .target = TARGET_PATHS, .type = in, __VA_ARGS__ }
#define OPENS		{ .target = TARGET_OPEN, .type = "io_open", \
			  .file = { LOOKUP_MODE_OPEN_HOW, "dfd", "filename", "how" } }
#define SPLICES		{ .target = TARGET_SPLICE, .decoder = DECODE_TRANSFER }
#define NEW_NAME	.file = { LOOKUP_MODE_ENTRY, "new_dfd", "newpath", NULL }
#define ONE_NAME	.file = { LOOKUP_MODE_ENTRY, "dfd", "filename", NULL }
#define XATTR_NAME	.file = { LOOKUP_MODE_FOLLOW, NULL, "filename", NULL }

static const struct opcode opcodes[NR_OPCODES] = {
	OP(read)		= ON_FILE(READ, 0),
	OP(readv)		= ON_FILE(READ, 0),
	OP(read_fixed)		= ON_FILE(READ, 0),
	OP(readv_fixed)		= ON_FILE(READ, 0),
	OP(read_multishot)	= ON_FILE(READ, URING_MULTISHOT),
	OP(recv)		= ON_FILE(RECV, URING_BUFFER_MULTISHOT),
	OP(recvmsg)		= ON_FILE(RECVMSG, URING_BUFFER_MULTISHOT),
	OP(recv_zc)		= ON_FILE(NONE, URING_UNTRACED_BYTES),
	OP(write)		= ON_FILE(WRITE, 0),
	OP(writev)		= ON_FILE(WRITE, 0),
	OP(write_fixed)		= ON_FILE(WRITE, 0),
	OP(writev_fixed)	= ON_FILE(WRITE, 0),
	OP(send)		= ON_FILE(WRITE, URING_BUFFER_MULTISHOT | URING_BUNDLE),
	OP(sendmsg)		= ON_FILE(WRITE, 0),
	OP(send_zc)		= ON_FILE(WRITE, URING_NOTIFIES),
	OP(sendmsg_zc)		= ON_FILE(WRITE, URING_NOTIFIES),
	OP(accept)		= ON_FILE(NONE, URING_MULTISHOT),
	OP(poll_add)		= ON_FILE(NONE, URING_MULTISHOT),
	OP(uring_cmd)		= ON_FILE(NONE, URING_BUFFER_MULTISHOT),
	OP(uring_cmd128)	= ON_FILE(NONE, URING_BUFFER_MULTISHOT),
	OP(bind)		= ON_FILE(NONE, 0),
	OP(connect)		= ON_FILE(NONE, 0),
	OP(epoll_ctl)		= { .target = TARGET_EPOLL_CTL },
	OP(epoll_wait)		= ON_FILE(NONE, 0),
	OP(fadvise)		= ON_FILE(NONE, 0),
	OP(fallocate)		= ON_FILE(NONE, 0),
	OP(fgetxattr)		= ON_FILE(READ_SIZED, 0),
	OP(fixed_fd_install)	= ON_FILE(NONE, 0),
	OP(fsetxattr)		= ON_FILE(WRITE_SIZED, 0),
	OP(fsync)		= ON_FILE(NONE, 0),
	OP(ftruncate)		= ON_FILE(NONE, 0),
	OP(listen)		= ON_FILE(NONE, 0),
	OP(msg_ring)		= ON_FILE(NONE, 0),
	OP(shutdown)		= ON_FILE(NONE, 0),
	OP(sync_file_range)	= ON_FILE(NONE, 0),
	OP(splice)		= SPLICES,
	OP(tee)			= SPLICES,
	OP(close)		= { .target = TARGET_CLOSE },
	OP(timeout)		= { .op_flags = URING_MULTISHOT },
	OP(openat)		= OPENS,
	OP(openat2)		= OPENS,
	OP(statx)		= ON_PATHS("io_statx", .file = { LOOKUP_MODE_AT_FLAGS, "dfd", "filename", "flags" }),
	OP(unlinkat)		= ON_PATHS("io_unlink", ONE_NAME),
	OP(mkdirat)		= ON_PATHS("io_mkdir", ONE_NAME),
	OP(renameat)		= ON_PATHS("io_rename", NEW_NAME, .from = { LOOKUP_MODE_ENTRY, "old_dfd", "oldpath", NULL }),
	OP(linkat)		= ON_PATHS("io_link", NEW_NAME, .from = { LOOKUP_MODE_LINK_FLAGS, "old_dfd", "oldpath", "flags" }),
	OP(symlinkat)		= ON_PATHS("io_link", NEW_NAME, .from = { LOOKUP_MODE_TEXT, NULL, "oldpath", NULL }),
	OP(getxattr)		= ON_PATHS("io_xattr", XATTR_NAME, .decoder = DECODE_READ_SIZED),
	OP(setxattr)		= ON_PATHS("io_xattr", XATTR_NAME, .decoder = DECODE_WRITE_SIZED),
};
/* clang-format on */

/* Leaves @offset alone if @name is NULL. */
static int find_member(const struct btf *btf, const char *type_name, const char *name, __u8 *offset)
{
	int id = btf__find_by_name_kind(btf, type_name, BTF_KIND_STRUCT);
	const struct btf_type *type = id > 0 ? btf__type_by_id(btf, id) : NULL;

	if (!name)
		return 0;
	for (__u16 i = 0; type && i < btf_vlen(type); i++) {
		if (strcmp(name, btf__name_by_offset(btf, btf_members(type)[i].name_off)))
			continue;
		*offset = btf_member_bit_offset(type, i) / 8;
		return 0;
	}
	return report_error("cannot resolve io_uring paths: this kernel's struct %s has no %s",
			    type_name, name);
}

/* By name, because the type of a path changes between versions and CO-RE would insist on one. */
static int find_operand(const struct btf *btf, const char *type, const struct named_operand *named,
			struct operand *operand)
{
	int error;

	*operand = (struct operand){ .lookup_mode = named->lookup_mode, .fd = CWD };
	error = find_member(btf, type, named->dirfd, &operand->fd);
	if (!error)
		error = find_member(btf, type, named->path, &operand->path);
	return error ?: find_member(btf, type, named->flags, &operand->flags);
}

static int select_opcode(struct session *session, unsigned int number)
{
	struct uring_config *config = &session->config->uring;
	struct uring_traits *traits = &config->traits[number];
	const struct opcode *opcode = &opcodes[number];
	struct selection *selection = &config->ops[number];
	int error;

	select_probe_point(selection, session->plan,
			   MIN(FIRST_URING_POINT + number, POINT_OTHER_URING));
	traits->target = opcode->target;
	traits->op_flags = opcode->op_flags;
	traits->decoder = opcode->decoder;
	if (opcode->op_flags & (URING_MULTISHOT | URING_BUFFER_MULTISHOT))
		config->multishot |= selection->any;
	if (!opcode->type || !(selection->any & session->config->needs_path))
		return 0;
	config->resolves_paths = true;
	error = find_operand(session->kernel.btf, opcode->type, &opcode->file, &traits->file);
	if (error)
		return error;
	return find_operand(session->kernel.btf, opcode->type, &opcode->from, &traits->from);
}

static int configure_uring(void *state)
{
	struct session *session = state;
	struct systally_bpf *bpf = session->bpf;
	int error = 0, arguments;

	arguments = kernel_count_tracepoint_arguments(&session->kernel, "io_uring_complete");
	if (!arguments)
		return report_error("this kernel has no io_uring");
	for (unsigned int number = 0; number < NR_OPCODES && !error; number++)
		error = select_opcode(session, number);

	enable_program(arguments == 3 ? bpf->progs.handle_io_uring_complete :
					bpf->progs.handle_io_uring_complete_legacy);
	enable_program(kernel_count_tracepoint_arguments(&session->kernel, "io_uring_submit_req") ?
			       bpf->progs.handle_io_uring_submit_req :
			       bpf->progs.handle_io_uring_submit_sqe);
	enable_program(bpf->progs.handle_io_uring_cqe_overflow);
	enable_program(bpf->progs.handle_io_uring_req_failed);
	enable_program(bpf->progs.handle_ring_teardown_start);
	enable_program(bpf->progs.handle_ring_teardown_end);
	enable_program(bpf->progs.has_closing_operations);
	enable_program(bpf->progs.scan_uring_in_flight);
	enable_map(bpf->maps.uring_scratch);
	enable_map(bpf->maps.uring_multishots);
	enable_map(bpf->maps.uring_rings);
	enable_map(bpf->maps.uring_operations);
	bpf_map__set_max_entries(bpf->maps.uring_operations, session->plan->max_threads);
	bpf_map__set_max_entries(bpf->maps.uring_rings, session->plan->max_threads);
	session->config->uring.reissue_flag = find_kernel_flag(session, "REQ_F_REISSUE_BIT");
	if (session->config->uring.resolves_paths) {
		enable_map(bpf->maps.uring_saved_paths);
		enable_map(bpf->maps.uring_path_scratch);
	}
	return error;
}

static int start_uring(void *state)
{
	struct session *session = state;
	const struct systally_bpf *bpf = session->bpf;
	const struct bpf_program *const programs[] = {
		bpf->progs.handle_ring_teardown_end,
		bpf->progs.handle_ring_teardown_start,
		bpf->progs.handle_io_uring_complete,
		bpf->progs.handle_io_uring_complete_legacy,
		bpf->progs.handle_io_uring_cqe_overflow,
		bpf->progs.handle_io_uring_req_failed,
		bpf->progs.handle_io_uring_submit_req,
		bpf->progs.handle_io_uring_submit_sqe,
		NULL,
	};

	return session_attach_each(session, programs, session->config->by_source[SOURCE_URING]);
}

/* The kernel cancels the operations of a process asynchronously, after its exit. */
static int wait_for_closing_rings(void *state)
{
	const struct session *session = state;
	int program = bpf_program__fd(session->bpf->progs.has_closing_operations);
	LIBBPF_OPTS(bpf_test_run_opts, run);

	for (int waited_ms = 0; waited_ms < TEARDOWN_TIMEOUT_MS; waited_ms++) {
		if (bpf_prog_test_run_opts(program, &run))
			return report_errno(-errno, "cannot run has_closing_operations");
		if (!run.retval)
			break;
		usleep(1000);
	}
	return 0;
}

static int drain_uring(void *state, __u32 generation)
{
	struct session *session = state;

	return scan_in_flight_io(session, SOURCE_URING, session->bpf->progs.scan_uring_in_flight,
				 generation);
}

static int report_uring(void *state, struct summary *summaries)
{
	struct session *session = state;

	for_each_tally(tally, session->plan)
		if (tally->source == SOURCE_URING)
			summaries[tally->index].in_flight = session->state->in_flight[tally->index];
	return 0;
}

static void *create_uring(struct session *session)
{
	return session->config->by_source[SOURCE_URING] ? session : NULL;
}

const struct component_ops uring_component = {
	.create = create_uring,
	.configure = configure_uring,
	.start = start_uring,
	.finish = wait_for_closing_rings,
	.drain = drain_uring,
	.report = report_uring,
};
