// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * An fentry program is tied to one function when it is loaded, and the real programs take long to
 * verify. So each entry function gets its own copy of a tiny program that tail-calls them.
 */
#include <bpf/bpf.h>
#include <bpf/btf.h>

#include "base/error.h"
#include "sources/fentry.h"
#include "sources/x86_entry_names.h"

/* Where seccomp denies a call before it reaches its entry function. */
#define SECCOMP_CHECK "__secure_computing"

static bool add_function(struct entry_functions *functions, const struct btf *btf,
			 const char *prefix, const char *entry)
{
	char name[64];
	__s32 id;

	snprintf(name, sizeof(name), "%s%s", prefix, entry);
	id = btf__find_by_name_kind(btf, name, BTF_KIND_FUNC);
	for (size_t i = 0; i < functions->count; i++)
		if (functions->ids[i] == id)
			return true;
	if (id < 0 || functions->count == MAX_ENTRY_FUNCTIONS)
		return false;
	functions->ids[functions->count++] = id;
	return true;
}

/*
 * This finds none for a call without arguments, whose entry is a mere alias. A 32-bit
 * call may have two candidates. Only one is ever called, so both are hooked.
 */
static bool add_functions(struct entry_functions *functions, const struct btf *btf,
			  __u32 syscall_index)
{
	enum probe_point point = get_syscall_point(syscall_index);
	const char *entry;
	bool found;

	if (point == POINT_OTHER_SYSCALL || probe_points[point].traits.return_kind != RETURN_NORMAL)
		return false;
	if (syscall_index < SYSCALLS_PER_ABI)
		return add_function(functions, btf, "__x64_sys_",
				    native_entries[point] ?: probe_points[point].name);
	entry = compat_entries[point] ?: probe_points[point].name;
	found = add_function(functions, btf, "__ia32_compat_sys_", entry);
	return add_function(functions, btf, "__ia32_sys_", entry) || found;
}

/* A tail call needs that. They differ where BTF describes the stub of an optional syscall. */
static bool have_same_prototype(const struct entry_functions *functions, const struct btf *btf)
{
	for (size_t i = 1; i < functions->count; i++)
		if (btf__type_by_id(btf, functions->ids[i])->type !=
		    btf__type_by_id(btf, functions->ids[0])->type)
			return false;
	return true;
}

static void enable_on_function(struct bpf_program *program, const char *function)
{
	enable_program(program);
	bpf_program__set_attach_target(program, 0, function);
}

bool syscall_fentry_is_supported(struct kernel_features *kernel)
{
	return kernel_has_type(kernel, SECCOMP_CHECK, BTF_KIND_FUNC) &&
	       kernel_has_type(kernel, "__x64_sys_read", BTF_KIND_FUNC) &&
	       kernel_allows_fentry(kernel);
}

/* While a preempted fentry program waits, the kernel skips its other runs on that CPU. */
bool syscall_fentry_is_usable(struct kernel_features *kernel)
{
	return syscall_fentry_is_supported(kernel) &&
	       kernel_get_preemption(kernel) == PREEMPTION_NONE;
}

bool syscall_fentry_configure(struct session *session, struct entry_functions *functions)
{
	const struct btf *btf = session->kernel.btf;
	struct systally_bpf *bpf = session->bpf;
	const char *first;

	if (session->config->syscalls[UNKNOWN_SYSCALL_INDEX].any ||
	    !syscall_fentry_is_usable(&session->kernel))
		return false;
	for (__u32 syscall_index = 0; syscall_index < UNKNOWN_SYSCALL_INDEX; syscall_index++)
		if (session->config->syscalls[syscall_index].any &&
		    !add_functions(functions, btf, syscall_index))
			return false;
	if (!functions->count || functions->count == MAX_ENTRY_FUNCTIONS ||
	    !have_same_prototype(functions, btf))
		return false;

	first = btf__name_by_offset(btf, btf__type_by_id(btf, functions->ids[0])->name_off);
	enable_on_function(bpf->progs.handle_seccomp_denial, SECCOMP_CHECK);
	enable_on_function(bpf->progs.handle_fexit, first);
	enable_on_function(bpf->progs.fexit_stub, first);
	enable_map(bpf->maps.fexit_target);
	if (bpf_program__autoload(bpf->progs.handle_sys_enter)) {
		enable_on_function(bpf->progs.handle_fentry, first);
		enable_on_function(bpf->progs.fentry_stub, first);
		enable_map(bpf->maps.fentry_target);
	}
	return true;
}

static int attach_stubs(struct session *session, const struct entry_functions *functions,
			const struct bpf_program *stub, const struct bpf_map *map,
			const struct bpf_program *target)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options,
		    .expected_attach_type = bpf_program__expected_attach_type(stub));
	int fd, error;

	if (!bpf_program__autoload(stub))
		return 0;
	error = session_set_tail_call(session, map, target);
	for (size_t i = 0; i < functions->count && !error; i++) {
		options.attach_btf_id = functions->ids[i];
		fd = bpf_prog_load(BPF_PROG_TYPE_TRACING, bpf_program__name(stub), BPF_LICENSE,
				   bpf_program__insns(stub), bpf_program__insn_cnt(stub), &options);
		error = fd < 0 ? report_errno(-errno, "cannot hook a syscall's entry function") :
				 session_attach_fd(session, fd,
						   session->config->by_source[SOURCE_SYSCALL]);
	}
	return error;
}

int syscall_fentry_attach(struct session *session, const struct entry_functions *functions)
{
	const struct systally_bpf *bpf = session->bpf;
	tallies_t tallies = session->config->by_source[SOURCE_SYSCALL];
	int error = session_attach(session, bpf->progs.handle_seccomp_denial, tallies);

	if (!error)
		error = attach_stubs(session, functions, bpf->progs.fexit_stub,
				     bpf->maps.fexit_target, bpf->progs.handle_fexit);
	if (error)
		return error;
	return attach_stubs(session, functions, bpf->progs.fentry_stub, bpf->maps.fentry_target,
			    bpf->progs.handle_fentry);
}
