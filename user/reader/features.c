// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What the kernel allows is found by loading tiny programs, since policy (capabilities, lockdown,
 * seccomp, a security module) shows nowhere else. The cause is diagnosed only after a failure.
 */
#include <string.h>
#include <unistd.h>

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/privileges.h"
#include "reader/features.h"

/* Reads no bytes of kernel memory, and returns 0. */
static const struct bpf_insn probe_read_program[] = {
	{ .code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_1, .src_reg = BPF_REG_10 },
	{ .code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8 },
	{ .code = BPF_ST | BPF_MEM | BPF_DW, .dst_reg = BPF_REG_10, .off = -8 },
	{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_2 },
	{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_3 },
	{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel },
	{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
	{ .code = BPF_JMP | BPF_EXIT },
};

/* Its last two instructions alone are a program that does nothing. */
#define NOOP_PROGRAM_SIZE 2
static const struct bpf_insn *const noop_program =
	probe_read_program + ARRAY_SIZE(probe_read_program) - NOOP_PROGRAM_SIZE;

static int try_tracepoint_program(const struct bpf_insn *program, size_t size)
{
	__autoclose int fd =
		bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, BPF_LICENSE, program, size, NULL);

	return fd < 0 ? fd : 0;
}

/* Compare-and-exchange needs support in the JIT as well as in the verifier. */
static bool has_atomics(void)
{
	static const struct bpf_insn program[] = {
		{ .code = BPF_ST | BPF_MEM | BPF_DW, .dst_reg = BPF_REG_10, .off = -8 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_STX | BPF_ATOMIC | BPF_DW,
		  .dst_reg = BPF_REG_10,
		  .src_reg = BPF_REG_0,
		  .off = -8,
		  .imm = BPF_CMPXCHG },
		{ .code = BPF_JMP | BPF_EXIT },
	};

	return !try_tracepoint_program(program, ARRAY_SIZE(program));
}

#define MISSING(feature)                   \
	"this kernel's BPF lacks " feature \
	": boot Linux 6.1 or later, or a kernel with its BPF features"

const char *kernel_diagnose_features(const struct btf *btf)
{
#define X(name)                                                   \
	{                                                         \
		BPF_FUNC_##name, MISSING("the helper bpf_" #name) \
	}
	static const struct {
		enum bpf_func_id id;
		const char *problem;
	} helpers[] = {
		X(ringbuf_output), X(get_current_task_btf), X(for_each_map_elem),
		X(snprintf),	   X(task_pt_regs),	    X(find_vma),
		X(loop),	   X(ktime_get_tai_ns),
	};
#undef X

	for (size_t i = 0; i < ARRAY_SIZE(helpers); i++)
		if (!libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, helpers[i].id, NULL))
			return helpers[i].problem;
	if (!has_atomics())
		return MISSING("atomic compare-and-exchange");
	if (btf__find_by_name_kind(btf, "bpf_iter__task", BTF_KIND_STRUCT) < 0)
		return MISSING("task iterators");
	return NULL;
}

int load_noop_program(void)
{
	return bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "noop", BPF_LICENSE, noop_program,
			     NOOP_PROGRAM_SIZE, NULL);
}

bool kernel_can_locate_variable(const struct kernel_features *kernel, const char *name)
{
	const struct bpf_insn program[] = {
		{ .code = BPF_LD | BPF_IMM | BPF_DW,
		  .src_reg = BPF_PSEUDO_BTF_ID,
		  .imm = btf__find_by_name_kind(kernel->btf, name, BTF_KIND_VAR) },
		{},
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};

	return !try_tracepoint_program(program, ARRAY_SIZE(program));
}

const char *kernel_diagnose_btf(void)
{
	if (!access(VMLINUX_BTF, R_OK))
		return NULL;
	if (access("/sys/kernel", F_OK))
		return "cannot read " VMLINUX_BTF ": mount sysfs on /sys";
	return "cannot read " VMLINUX_BTF ": boot a kernel built with CONFIG_DEBUG_INFO_BTF=y";
}

const char *kernel_diagnose_tracing(void)
{
	int error = try_tracepoint_program(probe_read_program, ARRAY_SIZE(probe_read_program));

	if (!error)
		return NULL;
	if (!has_tracing_capabilities())
		return "no privilege to trace: run as root, or with CAP_BPF and CAP_PERFMON";
	if (error == -EPERM || error == -EACCES)
		return "BPF is denied despite CAP_BPF and CAP_PERFMON: run outside any user "
		       "namespace, and allow bpf() in the seccomp or security policy";
	if (error == -EMFILE)
		return "no descriptor is left for BPF: RLIMIT_NOFILE is too low; raise it with ulimit -n";
	if (error == -ENOMEM)
		return "no memory is left for BPF: raise this cgroup's memory.max";
	if (!try_tracepoint_program(noop_program, NOOP_PROGRAM_SIZE))
		return "kernel lockdown forbids BPF to read kernel memory: boot with "
		       "lockdown=integrity instead of confidentiality";
	return "this kernel cannot trace with BPF: boot one built with CONFIG_BPF_SYSCALL=y and "
	       "CONFIG_BPF_EVENTS=y";
}

bool is_feature_disabled(const char *feature)
{
	const char *list = getenv("SYSTALLY_DISABLE");

	return list && strstr(list, feature);
}

/* A misspelt feature would leave a fallback untested, without any warning. */
static int check_disabled_features(void)
{
	g_autofree char *list = g_strdup(getenv("SYSTALLY_DISABLE") ?: "");
	char *rest;

	for (char *word = strtok_r(list, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest))
		if (strcmp(word, FUNCTION_HOOKS) != 0 && strcmp(word, DIRECT_LOADS) != 0 &&
		    strcmp(word, DENTRY_TABLE) != 0)
			return report_error("SYSTALLY_DISABLE takes %s, %s and %s, not \"%s\"",
					    FUNCTION_HOOKS, DIRECT_LOADS, DENTRY_TABLE, word);
	return 0;
}

int kernel_probe_features(struct kernel_features *kernel)
{
	const char *problem = kernel_diagnose_tracing() ?: kernel_diagnose_btf();

	*kernel = (struct kernel_features){};
	if (problem)
		return report_error("%s", problem);
	if (check_disabled_features())
		return -EINVAL;

	kernel->btf = btf__parse_raw(VMLINUX_BTF);
	if (!kernel->btf)
		return report_errno(-errno, errno == ENOMEM ?
						    "cannot read " VMLINUX_BTF :
						    "this libbpf cannot parse " VMLINUX_BTF
						    "; upgrade it");
	problem = kernel_diagnose_features(kernel->btf);
	if (problem) {
		kernel_free_btf(kernel);
		return report_error("%s", problem);
	}
	kernel->has_rdonly_cast = !is_feature_disabled(DIRECT_LOADS) &&
				  kernel_has_type(kernel, "bpf_rdonly_cast", BTF_KIND_FUNC);
	return 0;
}

void kernel_free_btf(struct kernel_features *kernel)
{
	btf__free(kernel->btf);
	kernel->btf = NULL;
}

bool kernel_has_type(const struct kernel_features *kernel, const char *name, __u32 kind)
{
	return btf__find_by_name_kind(kernel->btf, name, kind) > 0;
}

bool kernel_has_tracepoint(const struct kernel_features *kernel, const char *name)
{
	char type[64];

	snprintf(type, sizeof(type), "btf_trace_%s", name);
	return kernel_has_type(kernel, type, BTF_KIND_TYPEDEF);
}

/* A tracepoint's type is a pointer to a function, whose first parameter is the kernel's own. */
int kernel_count_tracepoint_arguments(const struct kernel_features *kernel, const char *name)
{
	g_autofree char *type = g_strconcat("btf_trace_", name, NULL);
	int id = btf__find_by_name_kind(kernel->btf, type, BTF_KIND_TYPEDEF);
	const struct btf_type *pointer;

	if (id < 0)
		return 0;
	pointer = btf__type_by_id(kernel->btf, btf__type_by_id(kernel->btf, id)->type);
	return btf_vlen(btf__type_by_id(kernel->btf, pointer->type)) - 1;
}

/*
 * Loading is not enough: arm64 before 6.4 accepts the program and cannot attach it. The target is
 * a function that only the kernel's own tests call.
 */
static bool can_attach_fentry(const struct kernel_features *kernel)
{
	int target = btf__find_by_name_kind(kernel->btf, "bpf_fentry_test1", BTF_KIND_FUNC);
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_FENTRY,
		    .attach_btf_id = target);

	if (target < 0)
		return false;

	__autoclose int program = bpf_prog_load(BPF_PROG_TYPE_TRACING, NULL, BPF_LICENSE,
						noop_program, NOOP_PROGRAM_SIZE, &options);
	__autoclose int link = program < 0 ? -1 : bpf_raw_tracepoint_open(NULL, program);

	return link >= 0;
}

bool kernel_allows_fentry(struct kernel_features *kernel)
{
	if (!kernel->fentry_probed)
		kernel->allows_fentry =
			!is_feature_disabled(FUNCTION_HOOKS) && can_attach_fentry(kernel);
	kernel->fentry_probed = true;
	return kernel->allows_fentry;
}
