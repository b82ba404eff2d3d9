// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Running with few capabilities, dropping them, and reporting those that are missing. */
#include <linux/capability.h>
#include <sys/mount.h>

#include <bpf/bpf.h>

#include "operating/support.h"

#define BPF_CAPS  (1LL << CAP_BPF | 1LL << CAP_PERFMON)
#define AS_NOBODY "setpriv --reuid 65534 --regid 65534 --clear-groups"

/* The build may be where other users cannot reach it. */
static void copy_program(void)
{
	run_shell("cp $SYSTALLY $SOURCE/tools/package/systally.conf . && chmod a+rX . *");
}

/* A setting of the unit such as "CAP_A CAP_B", in setpriv's syntax: "-all,+a,+b". */
static const char *get_unit_capabilities(const char *setting)
{
	return run_shell("sed -n 's/^%s=/-all /p' $SOURCE/tools/package/systally.service | "
			 "sed 's/ CAP_/,+/g' | tr A-Z a-z | tr -d '\\n'",
			 setting)
		->out;
}

static void stat_in_rounds(void *unused)
{
	struct stat file;

	for (;; child_pause())
		for (int i = 0; i < CALLS_PER_ROUND; i++)
			stat("systally.conf", &file);
}

/* The unit's own user exists only once it is installed; like nobody, it owns nothing. */
TEST(the_units_capabilities_are_enough)
{
	const char *ambient = get_unit_capabilities("AmbientCapabilities");
	pid_t child = child_start(stat_in_rounds, NULL);

	copy_program();
	run_shell("echo 'tally files = stat { path = %s; by = file }' >> systally.conf",
		  get_scratch_directory());

	struct run *run = start_shell("exec " AS_NOBODY " --no-new-privs --inh-caps %s "
				      "--ambient-caps %s --bounding-set %s "
				      "./systally -c systally.conf -p %d $JSON",
				      ambient, ambient,
				      get_unit_capabilities("CapabilityBoundingSet"), child);

	run_wait_for_text(run, "counting");
	EXPECT_EQ(BPF_CAPS,
		  read_labelled_number(textf("/proc/%d/status", run->pid), "CapPrm:", 16));
	child_resume(child);
	count_stop(run);
	EXPECT_EQ(CALLS_PER_ROUND, CALLS(run, "tally=syscalls", "syscall~stat"));
	EXPECT_EQ(CALLS_PER_ROUND, CALLS(run, "tally=files",
					 textf("file=%s/systally.conf", get_scratch_directory())));
}

static const struct {
	const char *label;
	int (*open)(__u32 id);
} bpf_objects[] = {
	{ "map_id:", bpf_map_get_fd_by_id },
	{ "prog_id:", bpf_prog_get_fd_by_id },
	{ "link_id:", bpf_link_get_fd_by_id },
};

TEST(root_drops_the_rest_and_a_kill_leaves_nothing)
{
	struct run *run = start_systally(textf("-p %d", child_start(run_getppid_rounds, NULL)));
	const char *status = textf("/proc/%d/status", run->pid);
	const char *held = run_shell("cat /proc/%d/fdinfo/* | grep _id:", run->pid)->out;

	EXPECT_EQ(0, read_labelled_number(status, "CapPrm:", 16) & ~(BPF_CAPS | 1LL << CAP_KILL));
	EXPECT_EQ(1, read_labelled_number(status, "NoNewPrivs:", 10));
	run_kill(run, SIGKILL);

	/* The kernel frees them after a grace period. */
	for (size_t i = 0; i < sizeof(bpf_objects) / sizeof(*bpf_objects); i++) {
		const char *label = bpf_objects[i].label;

		EXPECT_CONTAINS(held, label);
		for (const char *at = held; (at = strstr(at, label)); at++)
			while (!close(bpf_objects[i].open(strtoul(at + strlen(label), NULL, 10))))
				usleep(10000);
	}
}

TEST(no_output_holds_a_kernel_address, .where = HOST_ONLY)
{
	const char *device = create_loop_device(1 << 20);

	for (const char *const *format =
		     (const char *[]){ "table", "json", "csv", "prom", "folded", NULL };
	     *format; format++) {
		struct run *run = run_systally("-e block -b kstack -f %s -- dd if=/dev/zero of=%s "
					       "bs=4k count=1 oflag=direct",
					       *format, device);

		EXPECT_CONTAINS(run->err, "submit_bio");
		EXPECT_FALSE(text_matches(run->err, "ffff[0-9a-f]{12}|1844674[0-9]{13}"));
	}
}

static void expect_refusal(const char *wrapper, const char *remedy)
{
	struct run *run = try_shell("%s ./systally -- true", wrapper);

	EXPECT_EQ(1, run->status);
	EXPECT_CONTAINS(run->err, remedy);
	EXPECT_EQ(1, count_lines(run->err, ""));

	run = try_shell("%s ./systally --check", wrapper);
	EXPECT_EQ(1, run->status);
	EXPECT_MATCHES(run->out, textf("FAIL .*%s", remedy));
}

TEST(what_is_missing_gets_one_line_with_the_remedy, .where = HOST_ONLY)
{
	copy_program();
	expect_refusal(AS_NOBODY, "run as root, or with CAP_BPF and CAP_PERFMON");
	run_shell("LC_ALL=C sed 's/bpf_iter__task/bpf_iter__gone/g' /sys/kernel/btf/vmlinux > btf");
	OK(mount("btf", "/sys/kernel/btf/vmlinux", NULL, MS_BIND, NULL));
	expect_refusal("", "lacks task iterators");
	OK(mount("tmpfs", "/sys/kernel/btf", "tmpfs", 0, NULL));
	expect_refusal("", "CONFIG_DEBUG_INFO_BTF");
}

TEST(a_kernel_that_reports_an_old_version_is_accepted, .where = HOST_ONLY)
{
	EXPECT_MATCHES(run_shell("setarch --uname-2.6 $SYSTALLY --check")->out,
		       "^kernel +ok +2[.]6");
	EXPECT_MATCHES(run_shell("setarch --uname-2.6 $SYSTALLY -e exit_group -- true")->err,
		       "^(exit_group|total) +1 ");
}

/* In this test's copy of the kernel's BTF, one tracepoint has another name. */
TEST(a_missing_hook_is_a_refusal_and_not_a_zero, .where = HOST_ONLY)
{
	run_shell(
		"LC_ALL=C sed 's/btf_trace_sys_exit/btf_trace_sys_gone/' /sys/kernel/btf/vmlinux > btf");
	OK(mount("btf", "/sys/kernel/btf/vmlinux", NULL, MS_BIND, NULL));

	struct run *run = run_systally("-- true");

	EXPECT_EQ(1, run->status);
	EXPECT_NOT_CONTAINS(run->err, "counting");
	EXPECT_MATCHES(run_systally("--check")->out, "^syscall probes +FAIL");
}

TEST(check_reports_the_path_resolution_method)
{
	struct run *run = run_systally("--check");
	bool hooks = text_matches(run->out, "^function hooks +ok");

	EXPECT_EQ(0, run->status);
	EXPECT_TRUE(hooks || !is_in_guest() || strstr(run_shell("uname -m")->out, "aarch64"));
	EXPECT_MATCHES(run->out, hooks ? "^path resolution .*function hooks" :
					 "^path resolution .*dentry cache");

	run = run_shell("SYSTALLY_DISABLE=function-hooks,direct-loads $SYSTALLY --check");
	EXPECT_MATCHES(run->out, "^direct loads +no +turned off");
	EXPECT_MATCHES(run->out, "^path resolution .*dentry cache");
	EXPECT_CONTAINS(try_shell("SYSTALLY_DISABLE=hooks $SYSTALLY -- true")->err, "\"hooks\"");
}
