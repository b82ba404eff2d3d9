// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * --check: one line for each thing that systally needs or can make use of. "FAIL" stops it from
 * counting, and "no" costs speed or a feature.
 */
#include <sys/utsname.h>

#include <bpf/btf.h>

#include "base/privileges.h"
#include "cli/check.h"
#include "reader/features.h"
#include "sources/fentry.h"
#include "sources/scope/hooks.h"
#include "sources/scope/query.h"

static const struct {
	cap_value_t cap;
	const char *name;
	const char *purpose;
} optional_caps[] = {
	{ CAP_SYSLOG, "CAP_SYSLOG", "names in kernel stacks" },
	{ CAP_SYS_PTRACE, "CAP_SYS_PTRACE", "names in other users' stacks" },
	{ CAP_CHECKPOINT_RESTORE, "CAP_CHECKPOINT_RESTORE",
	  "stacks through deleted or replaced programs" },
	{ CAP_DAC_READ_SEARCH, "CAP_DAC_READ_SEARCH",
	  "scopes and programs that this user cannot reach" },
};

static void print_line(const char *subject, const char *status, const char *detail,
		       const char *more)
{
	printf("%-23s %-5s %s%s\n", subject, status, detail, more);
}

static bool print_required(const char *subject, const char *problem, const char *detail)
{
	print_line(subject, problem ? "FAIL" : "ok", problem ?: detail, "");
	return !problem;
}

/* @disabled_as is the feature's word in SYSTALLY_DISABLE, or NULL. */
static void print_optional(const char *subject, bool present, const char *use, const char *remedy,
			   const char *disabled_as)
{
	if (present)
		print_line(subject, "ok", use, "");
	else if (disabled_as && is_feature_disabled(disabled_as))
		print_line(subject, "no", "turned off by SYSTALLY_DISABLE=", disabled_as);
	else
		print_line(subject, "no", remedy, "");
}

static void print_preemption(struct kernel_features *kernel)
{
	static const char *const modes[] = {
		[PREEMPTION_UNKNOWN] = "not observed, so assumed possible",
		[PREEMPTION_NONE] = "none or voluntary",
		[PREEMPTION_LAZY] = "lazy",
		[PREEMPTION_FULL] = "full",
	};
	bool is_exact = !kernel_preempts_tracepoints(kernel) || kernel_needs_kprobes(kernel);

	print_line("preemption", is_exact ? "ok" : "no", modes[kernel_get_preemption(kernel)],
		   is_exact ? "" :
			      "; runs will be skipped: boot a kernel built with CONFIG_FPROBE=y");
}

/* Kernels that have lazy preemption are dropping the voluntary mode. */
static const char *get_fentry_remedy(struct kernel_features *kernel)
{
	if (syscall_fentry_is_supported(kernel) &&
	    kernel_has_type(kernel, "preempt_model_voluntary", BTF_KIND_FUNC) &&
	    !kernel_has_type(kernel, "preempt_model_lazy", BTF_KIND_FUNC))
		return "every call costs a little; boot with preempt=voluntary to allow them";
	return "every call costs a little; this kernel cannot run them exactly";
}

static bool check_hooks(struct kernel_features *kernel)
{
	bool has_fentry = kernel_allows_fentry(kernel);
	bool uses_namei_hooks = can_use_namei_hooks(kernel);
	bool syscalls = kernel_has_tracepoint(kernel, "sys_exit");
	const char *hooks = kernel_needs_kprobes(kernel) ?
				    "kprobes, since this kernel can preempt a tracepoint program" :
				    "tracepoints";

	print_preemption(kernel);
	print_required("syscall probes",
		       syscalls ? NULL :
				  "no syscall tracepoints: boot a kernel with CONFIG_FTRACE=y",
		       hooks);
	print_optional("block probes", kernel_has_tracepoint(kernel, "block_rq_complete"),
		       kernel->has_rdonly_cast ? hooks : "tracepoints",
		       "they need a kernel with CONFIG_BLOCK=y", NULL);
	print_optional("io_uring probes", kernel_has_tracepoint(kernel, "io_uring_complete"), hooks,
		       "they need a kernel with CONFIG_IO_URING=y", NULL);
	print_optional("direct loads", kernel->has_rdonly_cast,
		       "kernel memory is read without helper calls",
		       "scopes and file keys cost more; Linux 6.2 has bpf_rdonly_cast",
		       DIRECT_LOADS);
	print_optional("function hooks", has_fentry, "fentry and fexit",
		       "this kernel's build or policy refuses fentry; systally works without",
		       FUNCTION_HOOKS);
	print_optional("narrow hooks", syscall_fentry_is_usable(kernel),
		       "calls outside a small selection cost nothing", get_fentry_remedy(kernel),
		       NULL);
	print_line("path resolution", "ok",
		   uses_namei_hooks ? "by function hooks on the kernel's own path walk" :
				      "by lookups in the dentry cache",
		   !uses_namei_hooks && has_stat_tracepoint(kernel) ?
			   ", helped by a tracepoint in stat" :
			   "");
	print_optional("dentry table", can_locate_dentry_table(kernel), "located and verified",
		       "not verified; paths that need it count as located_by_name", DENTRY_TABLE);
	return syscalls;
}

static bool check_features(void)
{
	struct btf *btf = btf__parse_raw(VMLINUX_BTF);
	const char *problem = btf ? kernel_diagnose_features(btf) : "cannot parse " VMLINUX_BTF;
	struct utsname system = {};

	btf__free(btf);
	uname(&system);
	return print_required("kernel", problem, system.release);
}

int run_checks(void)
{
	__u64 effective = get_effective_capabilities();
	struct kernel_features kernel;
	bool usable;

	usable = print_required("BTF", kernel_diagnose_btf(), "the kernel describes its own types");
	usable &=
		print_required("privileges", kernel_diagnose_tracing(), "BPF may trace the kernel");
	usable = usable && check_features();
	for (size_t i = 0; i < ARRAY_SIZE(optional_caps); i++) {
		bool is_held = effective & BIT(optional_caps[i].cap);

		print_line(optional_caps[i].name, is_held ? "ok" : "no",
			   is_held ? "for " : "grant it for ", optional_caps[i].purpose);
	}
	if (!usable || kernel_probe_features(&kernel))
		return EXIT_FAILURE;
	usable = check_hooks(&kernel);
	kernel_free_btf(&kernel);
	return usable ? EXIT_SUCCESS : EXIT_FAILURE;
}
