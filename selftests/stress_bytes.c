// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * "make stress": calls and bytes under stress-ng's filesystem, socket and io_uring stressors. The
 * independent counts are ftrace histograms of the tracepoints, which involve no BPF.
 */
#include <sys/syscall.h>

#include <linux/io_uring.h>

#include "harness.h"

#define TRACEFS "/sys/kernel/tracing"
#define OURS	"comm ~ \"stress-ng*\""

struct probe {
	const char *name;
	long number;
	const char *counter; /* what its result adds to */
};

#define SYSCALL(name, counter) { #name, SYS_##name, "bytes_" #counter }

static const struct probe syscalls[] = {
	SYSCALL(read, read),
	SYSCALL(readv, read),
	SYSCALL(pread64, read),
	SYSCALL(preadv, read),
	SYSCALL(recvfrom, read),
	SYSCALL(recvmsg, read),
	SYSCALL(write, written),
	SYSCALL(writev, written),
	SYSCALL(pwrite64, written),
	SYSCALL(pwritev, written),
	SYSCALL(sendto, written),
	SYSCALL(sendmsg, written),
	SYSCALL(sendfile, read),
	SYSCALL(sendfile, written),
	SYSCALL(splice, read),
	SYSCALL(splice, written),
	SYSCALL(copy_file_range, read),
	SYSCALL(copy_file_range, written),
};

static const struct probe opcodes[] = {
	{ "read", IORING_OP_READ, "bytes_read" },
	{ "readv", IORING_OP_READV, "bytes_read" },
	{ "write", IORING_OP_WRITE, "bytes_written" },
	{ "writev", IORING_OP_WRITEV, "bytes_written" },
};

static void add_trigger(const char *event, const char *trigger)
{
	run_shell("echo '%s' >> " TRACEFS "/events/%s/trigger", trigger, event);
}

static void start_histograms(void)
{
	const char *submit = access(TRACEFS "/events/io_uring/io_uring_submit_req", F_OK) ?
				     "io_uring_submit_sqe" :
				     "io_uring_submit_req";

	add_trigger("raw_syscalls/sys_exit", "hist:keys=id:vals=ret if ret >= 0 && " OURS);
	run_shell("echo 'done u8 id; int ret' >> " TRACEFS "/synthetic_events");
	add_trigger(textf("io_uring/%s", submit), "hist:keys=req:op=opcode:size=16384");
	add_trigger("io_uring/io_uring_complete",
		    textf("hist:keys=req:size=16384:onmatch(io_uring.%s).done($op,res)", submit));
	add_trigger("synthetic/done", "hist:keys=id:vals=ret if ret >= 0");
}

static void compare_with_histogram(struct run *run, const char *event, const char *tally,
				   const char *key, const struct probe *probe)
{
	const char *row = textf("%s=%s", key, probe->name);
	char *rest = run_shell("awk '$3 == %ld && $2 == \"id:\" { print $6, $8 }' " TRACEFS
			       "/events/%s/hist",
			       probe->number, event)
			     ->out;
	long long calls = strtoll(rest, &rest, 10), bytes = strtoll(rest, NULL, 10);

	printf("%-24s ftrace %7lld calls, %10lld %s\n", row, calls, bytes, probe->counter);
	EXPECT_EQ(calls, CALLS(run, tally, row));
	EXPECT_EQ(bytes, SUM(run, probe->counter, tally, row));
}

TEST(calls_and_bytes_equal_those_of_ftrace, .where = GUEST_ONLY, .on_request = true)
{
	struct run *run;

	mount_filesystem("ext4", "work");
	start_histograms();
	write_text("conf", "tally calls = read.ok, write.ok, transfer.ok, syscall.{recv*,send*}.ok "
			   "{ by = syscall,ext }\n"
			   "tally rings = io_uring.*.ok { by = op,ext }\n");
	run = count_command("-c conf -- stress-ng --temp-path work --timeout 4 --quiet "
			    "--hdd 1 --hdd-bytes 4M --sendfile 1 --splice 1 --sock 1 "
			    "--sockpair 1 --io-uring 1");

	for (size_t i = 0; i < sizeof(syscalls) / sizeof(*syscalls); i++)
		compare_with_histogram(run, "raw_syscalls/sys_exit", "tally=calls", "syscall",
				       &syscalls[i]);
	for (size_t i = 0; i < sizeof(opcodes) / sizeof(*opcodes); i++)
		compare_with_histogram(run, "synthetic/done", "tally=rings", "op", &opcodes[i]);
	printf("%s\n", get_json_text(SUMMARY(run, "tally=calls"), "health"));
	printf("%s\n", get_json_text(SUMMARY(run, "tally=rings"), "health"));
	EXPECT_GT(TOTAL(run, "bytes_written", "tally=rings"), 0);
	EXPECT_TRUE(IS_COMPLETE(run));
}
