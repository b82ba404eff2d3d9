/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What this kernel allows this process. */
#pragma once

#include "base/common.h"
#include "preemption.h"

#define VMLINUX_BTF "/sys/kernel/btf/vmlinux"
#define BPF_LICENSE "Dual BSD/GPL"

struct kernel_features {
	struct btf *btf;      /* vmlinux's; NULL once the programs are loaded */
	bool has_rdonly_cast; /* bpf_rdonly_cast */
	bool allows_fentry;   /* fentry and fexit; valid after kernel_allows_fentry() */
	bool fentry_probed;
	enum preemption preemption; /* valid after kernel_get_preemption() */
	bool preemption_probed;
	bool preemptible_tracepoints;
	bool tracepoints_probed;
};

/* Fails, in one line that gives the remedy, if systally cannot count here. */
int kernel_probe_features(struct kernel_features *kernel);
void kernel_free_btf(struct kernel_features *kernel);

/* Its three conditions. Each returns what is wrong and the remedy, or NULL. */
const char *kernel_diagnose_tracing(void);
const char *kernel_diagnose_btf(void);
/* Needs the other two to hold. Distributions backport BPF, so the version is not consulted. */
const char *kernel_diagnose_features(const struct btf *btf);

/* SYSTALLY_DISABLE, a list of these, forces the fallbacks. */
#define FUNCTION_HOOKS "function-hooks"
#define DIRECT_LOADS   "direct-loads"
#define DENTRY_TABLE   "dentry-table"

bool is_feature_disabled(const char *feature);

/* Loads a tiny program, so call it only if the answer matters. */
bool kernel_allows_fentry(struct kernel_features *kernel);

/* These observe the scheduler, which can take 15 ms, so the same holds. */
enum preemption kernel_get_preemption(struct kernel_features *kernel);
bool kernel_preempts_tracepoints(struct kernel_features *kernel);

/* Whether it preempts tracepoint programs, and has the kprobes to replace them: see
 * bpf/core/hook.h. */
bool kernel_needs_kprobes(struct kernel_features *kernel);

/* Whether a program may refer to the kernel's variable @name. */
bool kernel_can_locate_variable(const struct kernel_features *kernel, const char *name);

/* Loads a program that does nothing, for any raw tracepoint. Returns its descriptor, or -errno. */
int load_noop_program(void);

/* Whether the kernel has a type or function; @kind is a BTF_KIND_... */
bool kernel_has_type(const struct kernel_features *kernel, const char *name, __u32 kind);

bool kernel_has_tracepoint(const struct kernel_features *kernel, const char *name);

/* Returns 0 if there is no such tracepoint. */
int kernel_count_tracepoint_arguments(const struct kernel_features *kernel, const char *name);
