// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Attaches programs to tracepoints or kprobes (see bpf/core/hook.h), and counts skipped runs. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include <bpf/bpf.h>
#include <bpf/btf.h>

#include "base/error.h"
#include "base/fd.h"
#include "reader/session.h"

#define MAX_RECOVERY_WAITS 3
#define RECOVERY_WAIT_US   1000

static struct bpf_program *find_variant(const struct session *session,
					const struct bpf_program *program, const char *suffix)
{
	g_autofree char *name = g_strdup_printf("%s_%s", bpf_program__name(program), suffix);

	return bpf_object__find_program_by_name(session->bpf->obj, name);
}

void session_select_hooks(struct session *session)
{
	struct bpf_program *program;

	session->config->uses_kprobes = kernel_needs_kprobes(&session->kernel);
	if (!session->config->uses_kprobes)
		return;
	session->config->has_syscall_wrappers =
		kernel_has_type(&session->kernel, "trace_syscall_enter", BTF_KIND_FUNC) &&
		kernel_has_type(&session->kernel, "trace_syscall_exit", BTF_KIND_FUNC);
	bpf_object__for_each_program(program, session->bpf->obj) {
		struct bpf_program *kprobe = find_variant(session, program, "kprobe");
		struct bpf_program *backup = find_variant(session, program, "backup");

		if (!kprobe || !bpf_program__autoload(program))
			continue;
		bpf_program__set_autoload(program, false);
		enable_program(kprobe);
		if (backup && kernel_can_locate_variable(&session->kernel, "bpf_prog_active"))
			enable_program(backup);
	}
}

const struct bpf_program *session_get_loaded_program(const struct session *session,
						     const struct bpf_program *program)
{
	const struct bpf_program *kprobe = find_variant(session, program, "kprobe");

	return kprobe && bpf_program__autoload(kprobe) ? kprobe : program;
}

/* Takes ownership of both of @hook's descriptors. Its link is -errno if the kernel has refused it.
 */
static int add_hook(struct session *session, struct hook hook, const char *target)
{
	if (session->nr_hooks == MAX_HOOKS)
		return report_error("more than %d hooks", MAX_HOOKS);
	session->hooks[session->nr_hooks++] = hook;
	return hook.link < 0 ? report_errno(hook.link, "cannot attach to %s", target) : 0;
}

static int attach_tracing(struct session *session, int fd, tallies_t tallies, const char *target)
{
	struct hook hook = { .program = fd, .tallies = tallies };

	hook.link = fd < 0 ? -EMFILE : bpf_raw_tracepoint_open(NULL, fd);
	return add_hook(session, hook, target);
}

static int attach_noop(struct session *session, const char *tracepoint)
{
	struct hook hook = { .program = load_noop_program() };

	hook.link =
		hook.program < 0 ? hook.program : bpf_raw_tracepoint_open(tracepoint, hook.program);
	return add_hook(session, hook, tracepoint);
}

static int attach_kprobe(struct session *session, struct hook hook, const char *function)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .kprobe_multi.syms = &function,
		    .kprobe_multi.cnt = 1);

	hook.link = hook.program < 0 ?
			    -EMFILE :
			    bpf_link_create(hook.program, 0, BPF_TRACE_KPROBE_MULTI, &options);
	return add_hook(session, hook, function);
}

/*
 * The kernel calls a tracepoint's only probe directly, and __traceiter_NAME() only for two or more.
 * It calls both wrappers of the syscall tracepoints as soon as either has a probe.
 */
static int attach_replacement_kprobe(struct session *session, const struct bpf_program *program,
				     const struct bpf_program *kprobe, tallies_t tallies)
{
	const char *tracepoint = strchr(bpf_program__section_name(program), '/') + 1;
	const struct bpf_program *backup = find_variant(session, program, "backup");
	struct hook hook = { .program = dup(bpf_program__fd(kprobe)),
			     .tallies = tallies,
			     .has_backup = backup && bpf_program__autoload(backup) };
	bool has_wrappers = session->config->has_syscall_wrappers;
	g_autofree char *iterator = g_strdup_printf("__traceiter_%s", tracepoint);
	int error;

	if (has_wrappers && !strcmp(tracepoint, "sys_enter"))
		return attach_kprobe(session, hook, "trace_syscall_enter");
	if (has_wrappers && !strcmp(tracepoint, "sys_exit"))
		return attach_kprobe(session, hook, "trace_syscall_exit") ?:
			       attach_noop(session, tracepoint);
	error = attach_kprobe(session, hook, iterator) ?: attach_noop(session, tracepoint);
	if (error)
		return error;
	return hook.has_backup ?
		       attach_tracing(session, dup(bpf_program__fd(backup)), 0, tracepoint) :
		       attach_noop(session, tracepoint);
}

int session_attach_fd(struct session *session, int fd, tallies_t tallies)
{
	return attach_tracing(session, fd, tallies, "a function");
}

int session_attach(struct session *session, const struct bpf_program *program, tallies_t tallies)
{
	const struct bpf_program *loaded = session_get_loaded_program(session, program);

	if (loaded != program)
		return attach_replacement_kprobe(session, program, loaded, tallies);
	if (!bpf_program__autoload(program))
		return 0;
	return attach_tracing(session, dup(bpf_program__fd(program)), tallies,
			      bpf_program__section_name(program));
}

int session_attach_each(struct session *session, const struct bpf_program *const *programs,
			tallies_t tallies)
{
	int error = 0;

	while (*programs && !error)
		error = session_attach(session, *programs++, tallies);
	return error;
}

int session_set_tail_call(const struct session *session, const struct bpf_map *map,
			  const struct bpf_program *program)
{
	int fd = bpf_program__fd(session_get_loaded_program(session, program));
	__u32 zero = 0;

	if (bpf_map_update_elem(bpf_map__fd(map), &zero, &fd, BPF_ANY))
		return report_errno(-errno, "cannot set up %s", bpf_map__name(map));
	return 0;
}

void session_detach(struct session *session)
{
	for (size_t i = session->nr_hooks; i--;) {
		close_fd(&session->hooks[i].link);
		close_fd(&session->hooks[i].program);
	}
}

/* Reads each hook's skipped runs, and reports the new ones of those that have no backup. */
static int update_misses(struct session *session)
{
	for (size_t i = 0; i < session->nr_hooks; i++) {
		struct hook *hook = &session->hooks[i];
		struct bpf_prog_info info = {};
		__u32 size = sizeof(info);

		if (!hook->tallies)
			continue;
		if (bpf_obj_get_info_by_fd(hook->program, &info, &size))
			return report_errno(-errno, "cannot read a program's recursion_misses");
		if (!hook->has_backup)
			session_add_health(session, hook->tallies, HEALTH_SKIPPED,
					   info.recursion_misses - hook->misses);
		hook->misses = info.recursion_misses;
	}
	return 0;
}

/* The runs that neither a kprobe nor its backup has handled, and that have not been reported. */
static __s64 count_unrecovered_runs(const struct session *session, tallies_t *tallies)
{
	__s64 count = 0;

	for (size_t i = 0; i < session->nr_hooks; i++) {
		if (session->hooks[i].has_backup) {
			count += session->hooks[i].misses;
			*tallies |= session->hooks[i].tallies;
		}
	}
	return count - __atomic_load_n(&session->state->recovered_runs, __ATOMIC_RELAXED) -
	       session->unrecovered_runs;
}

/* A backup on another CPU may be just about to run, so only a deficit that lasts is a loss. */
int session_report_skipped_runs(struct session *session)
{
	__s64 lost = INT64_MAX;
	tallies_t tallies = 0;

	for (int i = 0; i <= MAX_RECOVERY_WAITS; i++) {
		int error = update_misses(session);
		__s64 deficit = count_unrecovered_runs(session, &tallies);

		if (error || deficit <= 0)
			return error;
		lost = MIN(lost, deficit);
		usleep(RECOVERY_WAIT_US);
	}
	session_add_health(session, tallies, HEALTH_SKIPPED, lost);
	session->unrecovered_runs += lost;
	return 0;
}
